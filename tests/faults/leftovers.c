/* Logs the descriptors and children that the program leaves behind at its exit. */
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "plan.h"

enum {
	FD_LIMIT = 256
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name. */
long __real_syscall(long number, ...);

static bool inherited[FD_LIMIT];

static bool is_open(int fd)
{
	return __real_syscall(SYS_fcntl, fd, F_GETFD) >= 0;
}

__attribute__((constructor)) static void note_inherited(void)
{
	for (int fd = 0; fd < FD_LIMIT; fd++)
		inherited[fd] = is_open(fd);
}

__attribute__((destructor)) static void log_leftovers(void)
{
	for (int fd = 0; fd < FD_LIMIT; fd++) {
		if (inherited[fd] || !is_open(fd))
			continue;
		char link[32];
		char path[256] = "";
		(void)snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		__real_syscall(SYS_readlinkat, AT_FDCWD, link, path, sizeof(path) - 1);
		log_line("left a descriptor of %s", path);
	}
	siginfo_t info;
	if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0)
		log_line("left a child");
}
