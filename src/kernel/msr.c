#include "kernel/msr.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "arch/cpuid.h"

bool tt_msr_cpuid(struct tt_cpuid *cpuid)
{
	return tt_cpuid_read(cpuid);
}

const char *tt_msr_system_root(void)
{
	return "";
}

int tt_msr_open(int cpu)
{
	char path[32];
	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", cpu);
	int fd = open(path, O_RDWR | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

static int outcome(ssize_t moved)
{
	if (moved < 0)
		return errno;
	return moved == sizeof(uint64_t) ? 0 : EIO;
}

int tt_msr_read(int handle, uint32_t address, uint64_t *value)
{
	return outcome(pread64(handle, value, sizeof(*value), address));
}

int tt_msr_write(int handle, uint32_t address, uint64_t value)
{
	return outcome(pwrite64(handle, &value, sizeof(value), address));
}

void tt_msr_close(int handle)
{
	close(handle);
}
