/* processes fork PROGRAM: parent and child burn; the child then becomes PROGRAM.
 * processes thread PROGRAM: the same exec, but from a second thread.
 * processes brief PROGRAM...: runs each in turn for a millisecond, many times.
 * processes reuse PROGRAM...: the same, all with one pid; needs a pid namespace of its own. */
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

FRAME static void in_parent(void)
{
	BURN(100);
}

FRAME static void in_child(void)
{
	BURN(100);
}

FRAME static void *become(void *program)
{
	in_child();
	execl(program, program, "100", NULL);
	_exit(70);
}

static void reap(pid_t child)
{
	int status;
	MUST(child > 0 && waitpid(child, &status, 0) == child && !status);
}

static pid_t fork_as(pid_t pid)
{
	struct clone_args args = {
		.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1};
	return (pid_t)syscall(SYS_clone3, &args, sizeof(args));
}

static void run_briefly(char **programs, bool reuse)
{
	for (int round = 0; round < 60; round++) {
		for (char **program = programs; *program; program++) {
			pid_t child = reuse ? fork_as(250) : fork();
			if (!child) {
				execl(*program, *program, "1", NULL);
				_exit(70);
			}
			reap(child);
		}
	}
}

int main(int argc, char **argv)
{
	MUST(argc > 2);
	if (!strcmp(argv[1], "fork")) {
		pid_t child = fork();
		if (!child)
			become(argv[2]);
		in_parent();
		reap(child);
	} else if (!strcmp(argv[1], "thread")) {
		pthread_t thread;
		MUST(!pthread_create(&thread, NULL, become, argv[2]));
		pause();
	} else {
		run_briefly(argv + 2, !strcmp(argv[1], "reuse"));
	}
	return 0;
}
