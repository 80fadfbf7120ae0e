/* Reading another process's memory while it runs. */
#pragma once

#include <sys/types.h>

#include "base/util.h"

/* How many bytes could be read before the first unmapped page, or -1 with errno. */
ssize_t tt_memory_read(uint32_t tid, uint64_t address, void *buffer, size_t size);
