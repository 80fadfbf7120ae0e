/* From the name in a binary to the name in the source. */
#pragma once

#include "base/arena.h"

/* Whether the name has the form of a C++ or a Rust symbol. */
bool tt_is_mangled(const char *symbol);
/* Whether this is a piece or a specialised copy that the compiler made of a function. */
bool tt_is_clone(const char *symbol);
/* Demangled, and without a version, a clone's suffix or a Rust hash. NULL when memory runs out. */
char *tt_readable_name(struct tt_arena *arena, const char *symbol);
