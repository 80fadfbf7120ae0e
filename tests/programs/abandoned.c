/* abandoned write|writev|sendmsg: a child makes large transfers. Once it is blocked in the rest of
 * one that was interrupted, this kills its own parent, the recorder. It prints "whole" if each call
 * returned its whole count and each byte came once. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

enum {
	SIZE = 1 << 22,
	PIECES = 4
};
static unsigned char bytes[SIZE], got[SIZE];

static ssize_t transfer(const char *call, int fd)
{
	struct iovec pieces[PIECES] = {{bytes, SIZE - 3000},
				       {NULL, 0},
				       {bytes + SIZE - 3000, 1000},
				       {bytes + SIZE - 2000, 2000}};
	if (!strcmp(call, "writev"))
		return writev(fd, pieces, PIECES);
	if (!strcmp(call, "sendmsg"))
		return sendmsg(fd, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = PIECES}, 0);
	return write(fd, bytes, SIZE);
}

/* Its own calls have no such length for a third argument. */
static bool is_blocked_in_a_rest(pid_t writer)
{
	char text[256];
	(void)snprintf(text, sizeof(text), "/proc/%d/syscall", writer);
	FILE *file = fopen(text, "r");
	MUST(file && fgets(text, sizeof(text), file) && !fclose(file));
	char *at = text;
	long long fields[4];
	for (int i = 0; i < 4; i++)
		fields[i] = strtoll(at, &at, 0);
	return fields[0] > 0 && fields[3] > SIZE / 4 && fields[3] < SIZE - 3000;
}

/* The second look tells a wait from a stop on the way to one. */
static bool kill_recorder_in_a_rest(pid_t writer)
{
	if (!is_blocked_in_a_rest(writer) || usleep(50000) || !is_blocked_in_a_rest(writer))
		return false;
	pid_t recorder = getppid();
	MUST(!kill(recorder, SIGKILL));
	while (getppid() == recorder)
		usleep(1000);
	return true;
}

int main(int argc, char **argv)
{
	int ends[2];
	MUST(argc == 2 && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	for (unsigned i = 0; i < SIZE; i++)
		bytes[i] = (unsigned char)(i * 2654435761U >> 24);
	alarm(60);
	pid_t writer = fork();
	if (!writer) {
		close(ends[0]);
		while (recv(ends[1], got, 1, MSG_DONTWAIT) < 0)
			MUST(transfer(argv[1], ends[1]) == SIZE);
		return 0;
	}
	close(ends[1]);
	bool killed = false;
	size_t at = 0;
	for (ssize_t count; (count = read(ends[0], got, SIZE - at)) > 0;) {
		MUST(!memcmp(got, bytes + at, (size_t)count));
		at = (at + (size_t)count) % SIZE;
		if (!killed && (killed = kill_recorder_in_a_rest(writer)))
			MUST(write(ends[0], "", 1) == 1);
	}
	int status;
	MUST(wait(&status) == writer && !status && !at && killed);
	puts("whole");
	return 0;
}
