/* The root directory of a process in a chroot, or in another mount namespace. */
#pragma once

#include "base/util.h"

/* The thread's root, or -1 if that is ours or out of reach. */
int tt_root_open(uint32_t tid);
/* What the process calls an open file that lies under `root`, with no links. NULL on failure. */
char *tt_root_name_of(int root, int fd);
