/* Preloaded, it sends its process SIGKILL at a chosen moment. KILL_AT is "TRIGGER COUNT AMOUNT":
 * that many microseconds after the COUNTth call of the function TRIGGER begins, or after `start`.
 * For `write`, only regular files count, and it dies with AMOUNT thousandths of the bytes written.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static char trigger[16];
static atomic_long calls_left;
static long amount;
static pid_t victim;
static atomic_bool doomed;

static bool is_the_call(const char *function)
{
	return strcmp(function, trigger) == 0 && getpid() == victim && --calls_left == 0;
}

static void pass(const char *function)
{
	if (!is_the_call(function))
		return;
	if (!amount)
		raise(SIGKILL);
	timer_t timer;
	struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
	struct itimerspec delay = {.it_value = {amount / 1000000, amount % 1000000 * 1000}};
	MUST(!timer_create(CLOCK_MONOTONIC, &event, &timer) &&
	     !timer_settime(timer, 0, &delay, NULL));
	doomed = true;
}

__attribute__((constructor)) static void take_orders(void)
{
	char *rest = getenv("KILL_AT");
	MUST(rest);
	size_t length = strcspn(rest, " ");
	snprintf(trigger, sizeof(trigger), "%.*s", (int)length, rest);
	calls_left = strtol(rest + length, &rest, 10);
	amount = NUMBER(rest);
	victim = getpid();
	unsetenv("LD_PRELOAD");
	pass("start");
}

__attribute__((destructor)) static void await_the_timer(void)
{
	while (doomed)
		pause();
}

ssize_t write(int fd, const void *buf, size_t n)
{
	struct stat status;
	if (victim && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && is_the_call("write")) {
		syscall(SYS_write, fd, buf, n * (size_t)amount / 1000);
		raise(SIGKILL);
	}
	return syscall(SYS_write, fd, buf, n);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): they are lists of parameters and arguments. */
#define WATCH(type, function, parameters, arguments)                                  \
	type function parameters                                                      \
	{                                                                             \
		pass(#function);                                                      \
		return ((__typeof__(&function))dlsym(RTLD_NEXT, #function))arguments; \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

WATCH(int, unlinkat, (int fd, const char *name, int flag), (fd, name, flag))
WATCH(int, renameat, (int oldfd, const char *old, int newfd, const char *new),
      (oldfd, old, newfd, new))
WATCH(int, linkat, (int fromfd, const char *from, int tofd, const char *to, int flags),
      (fromfd, from, tofd, to, flags))
WATCH(pid_t, wait4, (pid_t pid, int *stat_loc, int options, struct rusage *usage),
      (pid, stat_loc, options, usage))
WATCH(long, ptrace, (int request, pid_t pid, void *address, void *data),
      (request, pid, address, data))
