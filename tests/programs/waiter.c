/* Waits in known places, and prints the share of its wall time that each took.
 *   waiter turns MS FIRST SECOND WORK  two sleeps and some work in turn, each in microseconds
 *   waiter pipes MS WORK               two functions in turn wait for 1 and 3 times that work
 *   waiter rivals MS COUNT             works on one CPU, which that many processes also want
 *   waiter frames MS                   sleeps below frames that need the frame pointer
 *   waiter deep MS DEPTH               sleeps below that many frames of 1 KiB
 *   waiter crowd MS COUNT              that many threads sleep
 *   waiter hidden MS                   sleeps where it cannot be looked at */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

static int64_t began, duration;

static int64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

#define TIMED(total, call) ((total) -= now(), call, (total) += now())
/* The empty statement keeps the call from becoming a jump. */
#define NAP(microseconds)                         \
	do {                                      \
		usleep((unsigned)(microseconds)); \
		KEEP(0);                          \
	} while (0)

static void print_share(const char *name, int64_t time)
{
	printf("%s %.4f\n", name, (double)time / (double)(now() - began));
}

static FRAME void first_wait(long microseconds)
{
	NAP(microseconds);
}

static FRAME void second_wait(long microseconds)
{
	NAP(microseconds);
}

static FRAME void work(long microseconds)
{
	for (int64_t end = now() + microseconds * 1000; now() < end;)
		SPIN(1000)
}

static FRAME void turns(char **arguments)
{
	int64_t times[3] = {0};
	while (now() < began + duration) {
		TIMED(times[0], first_wait(NUMBER(arguments[0])));
		TIMED(times[1], second_wait(NUMBER(arguments[1])));
		TIMED(times[2], work(NUMBER(arguments[2])));
	}
	print_share("first_wait", times[0]);
	print_share("second_wait", times[1]);
	print_share("work", times[2]);
}

static int questions[2], answers[2];

static FRAME void first_reply(void)
{
	char byte = 1;
	MUST(write(questions[1], &byte, 1) == 1 && read(answers[0], &byte, 1) == 1);
}

static FRAME void second_reply(void)
{
	char byte = 3;
	MUST(write(questions[1], &byte, 1) == 1 && read(answers[0], &byte, 1) == 1);
}

static FRAME void pipes(long unit)
{
	MUST(!pipe(questions) && !pipe(answers));
	if (!fork()) {
		prctl(PR_SET_NAME, "other");
		close(questions[1]);
		for (char byte; read(questions[0], &byte, 1) == 1;) {
			work(byte * unit);
			MUST(write(answers[1], &byte, 1) == 1);
		}
		_exit(0);
	}
	int64_t times[2] = {0};
	while (now() < began + duration) {
		TIMED(times[0], first_reply());
		TIMED(times[1], second_reply());
	}
	close(questions[1]);
	wait(NULL);
	print_share("first_reply", times[0]);
	print_share("second_reply", times[1]);
}

static FRAME void rivals(long count)
{
	cpu_set_t cpus = {0};
	CPU_SET((unsigned)sched_getcpu(), &cpus);
	MUST(!sched_setaffinity(0, sizeof(cpus), &cpus));
	while (count--)
		if (!fork()) {
			prctl(PR_SET_NAME, "other");
			work(duration / 1000);
			_exit(0);
		}
	work(duration / 1000);
	print_share("running", thread_microseconds() * 1000);
}

static FRAME void leave_frames_behind(int depth)
{
	void (*volatile again)(int) = leave_frames_behind;
	if (depth)
		again(depth - 1);
	KEEP(0);
}

static FRAME void with_alloca(size_t size)
{
	KEEP(alloca(size));
	NAP(duration / 3000);
}

static FRAME void with_buffer(void)
{
	char untouched[2000];
	KEEP(untouched);
	NAP(duration / 3000);
}

static FRAME void frames(void)
{
	void (*volatile by_pointer)(void) = with_buffer;
	leave_frames_behind(200);
	with_alloca(1000);
	leave_frames_behind(200);
	by_pointer();
	/* NOLINTBEGIN(clang-analyzer-*fork): the parent's wait in vfork is what is tested. */
	pid_t child = vfork();
	if (!child) {
		prctl(PR_SET_NAME, "other");
		NAP(duration / 3000);
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-*fork) */
	waitpid(child, NULL, 0);
}

static FRAME void deep(long depth)
{
	char padding[1024];
	KEEP(padding);
	if (depth > 1)
		deep(depth - 1);
	else
		NAP(duration / 1000);
	KEEP(padding);
}

static FRAME void *idle(void *unused)
{
	NAP(duration / 1000);
	return unused;
}

static FRAME void crowd(long count)
{
	pthread_t *threads = calloc((size_t)count + 1, sizeof(*threads));
	for (long i = 0; i < count; i++)
		MUST(!pthread_create(&threads[i], NULL, idle, NULL));
	while (count--)
		pthread_join(threads[count], NULL);
	free(threads);
}

int main(int argc, char **argv)
{
	MUST(argc >= 3);
	began = now();
	duration = NUMBER(argv[2]) * 1000000;
	long number = argc > 3 ? NUMBER(argv[3]) : 0;
	if (!strcmp(argv[1], "turns"))
		turns(argv + 3);
	else if (!strcmp(argv[1], "pipes"))
		pipes(number);
	else if (!strcmp(argv[1], "rivals"))
		rivals(number);
	else if (!strcmp(argv[1], "frames"))
		frames();
	else if (!strcmp(argv[1], "deep"))
		deep(number);
	else if (!strcmp(argv[1], "crowd"))
		crowd(number);
	else if (!strcmp(argv[1], "hidden") && !prctl(PR_SET_DUMPABLE, 0))
		first_wait(duration / 1000);
	printf("nanoseconds %lld\n", (long long)(now() - began));
	return 0;
}
