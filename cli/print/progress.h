/* A progress line on stderr, which appears only on a terminal, once work has taken a while. */
#pragma once

#include <stdint.h>

/* A tt_progress_fn. It needs no context, as there is one stderr. */
void progress_show(void *context, const char *task, uint64_t done, uint64_t total);
/* Call before printing anything else. */
void progress_clear(void);
/* Shows no progress from now on. */
void progress_disable(void);
