/* The calls that can be made to fail, each only in ways that the real one can. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <pthread.h>
#include <regex.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plan.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
 */

#define MEMORY CAN(ENOMEM)
#define KERNEL CAN(KERNEL_MEMORY)
#define DESCRIPTOR (CAN(EMFILE) | KERNEL)
#define SPACE (CAN(ENOSPC) | CAN(EIO))
#define WAIT CAN(EINTR)

#define FAILS(name, possible) planned_failure(#name, possible, __builtin_return_address(0))

/* CMakeLists.txt takes the names from the lines that start with these two macros. */
#define WRAP_BY_HAND(type, name, parameters) \
	type __real_##name parameters;       \
	type __wrap_##name parameters;       \
	type __wrap_##name parameters

#define WRAP(type, name, possible, failure, parameters, arguments)                \
	WRAP_BY_HAND(type, name, parameters)                                      \
	{                                                                         \
		return FAILS(name, possible) ? failure : __real_##name arguments; \
	}

/* The argument that may follow the last named one. */
#define OPTIONAL(type, last)                    \
	({                                      \
		va_list rest;                   \
		va_start(rest, last);           \
		type next = va_arg(rest, type); \
		va_end(rest);                   \
		next;                           \
	})

int __real_fstat(int fd, struct stat *status);

static uint64_t ways_to_read(int fd)
{
	struct stat status;
	struct statfs system;
	if (__real_fstat(fd, &status) < 0 || fstatfs(fd, &system) < 0)
		return 0;
	if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
		return WAIT;
	if (system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC)
		return KERNEL;
	return system.f_type != ANON_INODE_FS_MAGIC && S_ISREG(status.st_mode) ? CAN(EIO) : 0;
}

static uint64_t ways_to_write(int fd)
{
	uint64_t ways = ways_to_read(fd);
	if (ways == WAIT)
		return WAIT | CAN(SHORT_COUNT);
	return ways == CAN(EIO) ? SPACE | CAN(SHORT_COUNT) : 0;
}

static uint64_t ways_to_open(int flags)
{
	bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
	return DESCRIPTOR | (creates ? CAN(ENOSPC) : 0);
}

/* clang-format off */
WRAP(void *, malloc, MEMORY, NULL, (size_t size), (size))
WRAP(void *, calloc, MEMORY, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, MEMORY, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, MEMORY, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(void *, aligned_alloc, MEMORY, NULL, (size_t alignment, size_t size), (alignment, size))
WRAP(char *, strdup, MEMORY, NULL, (const char *text), (text))
WRAP(char *, strndup, MEMORY, NULL, (const char *text, size_t size), (text, size))
WRAP(int, vasprintf, MEMORY, -1, (char **out, const char *format, va_list list), (out, format, list))
WRAP(ssize_t, getline, MEMORY, -1, (char **line, size_t *size, FILE *stream), (line, size, stream))
WRAP(ssize_t, __getdelim, MEMORY, -1, (char **line, size_t *size, int end, FILE *stream), (line, size, end, stream))
WRAP(char *, realpath, MEMORY, NULL, (const char *path, char *out), (path, out))
WRAP(FILE *, open_memstream, MEMORY, NULL, (char **text, size_t *size), (text, size))
WRAP(FILE *, fdopen, MEMORY, NULL, (int fd, const char *mode), (fd, mode))
WRAP(DIR *, fdopendir, MEMORY, NULL, (int fd), (fd))
WRAP(int, regcomp, MEMORY, REG_ESPACE, (regex_t *out, const char *text, int flags), (out, text, flags))
WRAP(int, putenv, MEMORY, -1, (char *setting), (setting))
WRAP(void *, ZSTD_createCCtx, MEMORY, NULL, (void), ())
WRAP(void *, ZSTD_createDCtx, MEMORY, NULL, (void), ())
WRAP(void *, ZSTD_createDStream, MEMORY, NULL, (void), ())
WRAP(void *, libdeflate_alloc_compressor, MEMORY, NULL, (int level), (level))
WRAP(void *, libdeflate_alloc_decompressor, MEMORY, NULL, (void), ())
WRAP(void *, mmap, MEMORY, MAP_FAILED, (void *at, size_t size, int access, int flags, int fd, off_t offset), (at, size, access, flags, fd, offset))

WRAP(FILE *, fopen, DESCRIPTOR, NULL, (const char *path, const char *mode), (path, mode))
WRAP(DIR *, opendir, DESCRIPTOR, NULL, (const char *path), (path))
WRAP(int, memfd_create, DESCRIPTOR, -1, (const char *name, unsigned flags), (name, flags))
WRAP(int, eventfd, DESCRIPTOR, -1, (unsigned value, int flags), (value, flags))
WRAP(int, signalfd, DESCRIPTOR, -1, (int fd, const sigset_t *set, int flags), (fd, set, flags))
WRAP(int, epoll_create1, DESCRIPTOR, -1, (int flags), (flags))
WRAP(int, socketpair, DESCRIPTOR, -1, (int domain, int type, int protocol, int *ends), (domain, type, protocol, ends))
WRAP(int, epoll_ctl, operation == EPOLL_CTL_ADD ? KERNEL : 0, -1, (int set, int operation, int fd, struct epoll_event *event), (set, operation, fd, event))

WRAP(int, stat, KERNEL, -1, (const char *path, struct stat *status), (path, status))
WRAP(int, lstat, KERNEL, -1, (const char *path, struct stat *status), (path, status))
WRAP(int, fstatat, KERNEL, -1, (int folder, const char *path, struct stat *status, int flags), (folder, path, status, flags))
WRAP(int, fstat, ways_to_read(fd) & CAN(EIO), -1, (int fd, struct stat *status), (fd, status))
WRAP(ssize_t, readlink, KERNEL, -1, (const char *path, char *text, size_t size), (path, text, size))
WRAP(ssize_t, readlinkat, KERNEL, -1, (int folder, const char *path, char *text, size_t size), (folder, path, text, size))
WRAP(ssize_t, read, ways_to_read(fd), -1, (int fd, void *bytes, size_t size), (fd, bytes, size))
WRAP(ssize_t, pread, ways_to_read(fd), -1, (int fd, void *bytes, size_t size, off_t at), (fd, bytes, size, at))
WRAP(int, ftruncate, SPACE, -1, (int fd, off_t size), (fd, size))
WRAP(int, mkdirat, SPACE, -1, (int folder, const char *path, mode_t mode), (folder, path, mode))
WRAP(int, rename, SPACE, -1, (const char *from, const char *to), (from, to))
WRAP(int, renameat, SPACE, -1, (int from_folder, const char *from, int to_folder, const char *to), (from_folder, from, to_folder, to))
WRAP(int, linkat, SPACE, -1, (int from_folder, const char *from, int to_folder, const char *to, int flags), (from_folder, from, to_folder, to, flags))

WRAP(pid_t, fork, CAN(EAGAIN), -1, (void), ())
WRAP(int, execvp, KERNEL, -1, (const char *file, char *const argv[]), (file, argv))
WRAP(int, pthread_create, CAN(EAGAIN), EAGAIN, (pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *context), (thread, attributes, run, context))
WRAP(ssize_t, send, KERNEL, -1, (int fd, const void *bytes, size_t size, int flags), (fd, bytes, size, flags))
WRAP(ssize_t, process_vm_readv, KERNEL, -1, (pid_t pid, const struct iovec *ours, size_t our_count, const struct iovec *theirs, size_t their_count, size_t flags), (pid, ours, our_count, theirs, their_count, flags))

WRAP(int, poll, WAIT | KERNEL, -1, (struct pollfd *fds, nfds_t count, int timeout), (fds, count, timeout))
WRAP(int, ppoll, WAIT, -1, (struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask), (fds, count, timeout, mask))
WRAP(int, epoll_wait, WAIT, -1, (int set, struct epoll_event *events, int count, int timeout), (set, events, count, timeout))
WRAP(int, sem_wait, WAIT, -1, (sem_t *semaphore), (semaphore))
WRAP(pid_t, waitpid, flags & WNOHANG ? 0 : WAIT, -1, (pid_t pid, int *status, int flags), (pid, status, flags))
WRAP(pid_t, wait4, flags & WNOHANG ? 0 : WAIT, -1, (pid_t pid, int *status, int flags, struct rusage *usage), (pid, status, flags, usage))
/* clang-format on */

WRAP_BY_HAND(int, asprintf, (char **out, const char *format, ...))
{
	va_list list;
	va_start(list, format);
	int length = FAILS(asprintf, MEMORY) ? -1 : __real_vasprintf(out, format, list);
	va_end(list);
	return length;
}

WRAP_BY_HAND(void *, mremap, (void *old, size_t old_size, size_t size, int flags, ...))
{
	return FAILS(mremap, MEMORY)
		       ? MAP_FAILED
		       : __real_mremap(old, old_size, size, flags, OPTIONAL(void *, flags));
}

WRAP_BY_HAND(int, open, (const char *path, int flags, ...))
{
	return FAILS(open, ways_to_open(flags)) ? -1
						: __real_open(path, flags, OPTIONAL(int, flags));
}

WRAP_BY_HAND(int, openat, (int folder, const char *path, int flags, ...))
{
	return FAILS(openat, ways_to_open(flags))
		       ? -1
		       : __real_openat(folder, path, flags, OPTIONAL(int, flags));
}

WRAP_BY_HAND(int, fcntl, (int fd, int command, ...))
{
	return FAILS(fcntl, command == F_DUPFD || command == F_DUPFD_CLOEXEC ? CAN(EMFILE) : 0)
		       ? -1
		       : __real_fcntl(fd, command, OPTIONAL(long, command));
}

WRAP_BY_HAND(ssize_t, write, (int fd, const void *bytes, size_t size))
{
	int failure = FAILS(write, ways_to_write(fd));
	if (failure && failure != SHORT_COUNT)
		return -1;
	return __real_write(fd, bytes, failure ? (size + 1) / 2 : size);
}

/* It reads six arguments, however many were passed, as the real one does. */
__attribute__((no_sanitize("address"))) static void take_arguments(va_list list, long words[6])
{
	for (size_t i = 0; i < 6; i++)
		words[i] = va_arg(list, long);
}

WRAP_BY_HAND(long, syscall, (long number, ...))
{
	long words[6];
	va_list list;
	va_start(list, number);
	take_arguments(list, words);
	va_end(list);
	if ((number == SYS_perf_event_open && words[0] && FAILS(perf_event_open, DESCRIPTOR)) ||
	    (number == SYS_pidfd_open && FAILS(pidfd_open, DESCRIPTOR)) ||
	    (number == SYS_openat2 && FAILS(openat2, DESCRIPTOR)) ||
	    (number == SYS_close_range && FAILS(close_range, KERNEL)))
		return -1;
	return __real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

static uint64_t ways_to_flush(FILE *stream)
{
	return stream && stream != stderr && __fwritable(stream) && fileno(stream) >= 0
		       ? CAN(ENOSPC)
		       : 0;
}

/* The C library's own writes cannot be wrapped, so the disk under the stream fills up. */
static void fill_disk(FILE *stream)
{
	int full = __real_open("/dev/full", O_WRONLY);
	dup2(full, fileno(stream));
	close(full);
}

#define WRAP_OUTPUT(type, name, parameters, arguments)  \
	WRAP_BY_HAND(type, name, parameters)            \
	{                                               \
		if (FAILS(name, ways_to_flush(stream))) \
			fill_disk(stream);              \
		return __real_##name arguments;         \
	}

/* clang-format off */
WRAP_OUTPUT(int, fflush, (FILE *stream), (stream))
WRAP_OUTPUT(int, fclose, (FILE *stream), (stream))
WRAP_OUTPUT(size_t, fwrite_unlocked, (const void *items, size_t size, size_t count, FILE *stream), (items, size, count, stream))
/* clang-format on */

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses) */
