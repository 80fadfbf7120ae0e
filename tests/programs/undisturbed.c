/* undisturbed split|exec|calls|signals: the first two spend their time 3:1, the second after an
 * exec by one of several busy threads. The others fail if a system call or a signal does not behave
 * as it does without a profiler. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum {
	SIZE = 1 << 20
};
static unsigned char bytes[SIZE], got[SIZE];
static volatile sig_atomic_t received;

FRAME static void three(void)
{
	BURN(300);
}

FRAME static void one(void)
{
	BURN(100);
}

static _Noreturn void check_stream(int fd, bool sockets)
{
	ssize_t count;
	size_t at = 0;
	while ((count = sockets ? recv(fd, got, SIZE, MSG_WAITALL) : read(fd, got, SIZE - at)) >
	       0) {
		MUST(!memcmp(got, bytes + at, (size_t)count) && (!sockets || count == SIZE));
		at = (at + (size_t)count) % SIZE;
	}
	_exit(count != 0);
}

static void calls(bool sockets)
{
	int ends[2];
	int status;
	int poller = epoll_create1(0);
	sigset_t none;
	sigemptyset(&none);
	MUST(getrandom(bytes, SIZE, 0) == SIZE);
	MUST(!(sockets ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)));
	if (!fork()) {
		close(ends[1]);
		check_stream(ends[0], sockets);
	}
	close(ends[0]);
	struct iovec pieces[] = {{bytes, SIZE / 4}, {bytes + SIZE / 4, SIZE - SIZE / 4}};
	struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 2};
	for (int round = 0; round < 60; round++) {
		MUST(write(ends[1], bytes, SIZE) == SIZE);
		MUST(writev(ends[1], pieces, 2) == SIZE);
		MUST(!sockets || sendmsg(ends[1], &message, 0) == SIZE);
		MUST(getrandom(got, SIZE, 0) == SIZE);
		MUST(epoll_wait(poller, &(struct epoll_event){0}, 1, 1) == 0);
		for (int i = 0; i < 50; i++) {
			SPIN(20000)
			MUST(sigtimedwait(&none, NULL, &(struct timespec){0, 1000}) < 0 &&
			     errno == EAGAIN);
		}
	}
	close(ends[1]);
	MUST(wait(&status) > 0 && !status);
}

static void receive(int number, siginfo_t *info, void *context)
{
	(void)number, (void)context;
	if (info->si_code != SI_QUEUE || info->si_value.sival_int != received++)
		_exit(71);
}

static void signals(void)
{
	sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = receive, .sa_flags = SA_SIGINFO},
		  NULL);
	for (int sent = 0; sent < 100000; sent++)
		MUST(!sigqueue(getpid(), SIGRTMIN, (union sigval){sent}) && received == sent + 1);
}

static void *spin(void *program)
{
	BURN(program ? 30 : 10000);
	if (program)
		execl(program, program, "split", NULL);
	_exit(72);
}

int main(int argc, char **argv)
{
	MUST(argc == 2);
	if (!strcmp(argv[1], "calls")) {
		calls(false);
		calls(true);
	} else if (!strcmp(argv[1], "signals")) {
		signals();
	} else if (!strcmp(argv[1], "exec")) {
		pthread_t thread;
		for (int i = 0; i < 3; i++)
			MUST(!pthread_create(&thread, NULL, spin, i == 2 ? argv[0] : NULL));
		spin(NULL);
	} else {
		three();
		one();
	}
	return 0;
}
