#include "kernel/memory.h"

#include <sys/uio.h>

#include "base/shortage.h"

ssize_t tt_memory_read(uint32_t tid, uint64_t address, void *buffer, size_t size)
{
	struct iovec ours = {buffer, size};
	struct iovec theirs = {(void *)(uintptr_t)address, size};
	return TT_NOTING_SHORTAGE(process_vm_readv((pid_t)tid, &ours, 1, &theirs, 1, 0));
}
