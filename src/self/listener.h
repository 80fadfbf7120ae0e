/* Which recorder, if any, this process sends its notes to. */
#pragma once

#include "kernel/note_buffer.h"

/* NULL when nobody listens. The first call looks in the environment. A buffer that this has
 * returned can be written to for ever, and its address is never another's. */
struct tt_note_buffer *tt_listener(void);
/* Prefers the buffer at `path` to the environment's; NULL ends that. */
void tt_listener_choose(const char *path);
