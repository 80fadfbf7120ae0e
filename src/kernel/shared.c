#include "kernel/shared.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)

static void *map(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return memory == MAP_FAILED ? NULL : memory;
}

/* Past the limit on file sizes, ftruncate would also raise SIGXFSZ. */
static int resize(int fd, size_t size)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_FSIZE, &limit) < 0 || size <= limit.rlim_cur)
		return ftruncate(fd, (off_t)size);
	errno = EFBIG;
	return -1;
}

struct tt_error *tt_shared_create(struct tt_shared *shared, const char *variable, size_t size)
{
	*shared = (struct tt_shared){0};
	TT_AUTO_CLOSE int fd = memfd_create(variable, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || resize(fd, size) < 0 || fcntl(fd, F_ADD_SEALS, SEALS) < 0 ||
	    !(shared->memory = map(fd, size)))
		return tt_error_system(errno, "cannot make memory to share with the command");
	(void)snprintf(shared->setting, sizeof(shared->setting), "%s=/proc/%d/fd/%d", variable,
		       getpid(), fd);
	shared->size = size;
	shared->fd = tt_take_fd(&fd);
	return NULL;
}

void tt_shared_close(struct tt_shared *shared)
{
	if (!shared->memory)
		return;
	munmap(TT_TAKE(shared->memory), shared->size);
	tt_closep(&shared->fd);
}

void *tt_shared_attach(const char *path, size_t *size)
{
	/* The measuring process may be gone, and its pid another's. Opening a device can act on it.
	 */
	struct stat status;
	if (!path || stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink)
		return NULL;
	TT_AUTO_CLOSE int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	int seals = fd < 0 ? -1 : fcntl(fd, F_GET_SEALS);
	if (seals < 0 || (seals & SEALS) != SEALS || fstat(fd, &status) < 0)
		return NULL;
	*size = (size_t)status.st_size;
	return map(fd, *size);
}
