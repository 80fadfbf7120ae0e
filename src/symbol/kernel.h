/* Names for the kernel's code, its loadable modules and BPF programs. */
#pragma once

#include "symbol/hits.h"

/* Gives each of the sorted hits a routine, from the symbols listed at `path`, which is NULL when
 * there are none to be had. */
void tt_name_kernel(struct tt_module_names *names, const char *path);
/* The same from whatever suits the kernel of a recording from elsewhere. */
void tt_name_kernel_elsewhere(struct tt_module_names *names);
