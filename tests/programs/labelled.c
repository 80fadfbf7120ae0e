/* labelled SCENARIO: every sample in a function named as_VALUE should have the label "kind" with
 * that value, and one in as_nothing should have none. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ticktally/labels.h>
#include <ticktally/record.h>
#include <ticktally/regions.h>

#include "burn.h"

#define WORK(name)                               \
	static FRAME void as_##name(long rounds) \
	{                                        \
		SPIN(rounds)                     \
	}
WORK(red)
WORK(green)
WORK(blue)
WORK(nothing)
WORK(green_or_nothing)

#define HOLD(work)            \
	REPEAT_FOR(60) {      \
		work(500000); \
	}

/* A change every microsecond or so. */
static void *alternate(void *unused)
{
	REPEAT_FOR(250) {
		for (int i = 0; i < 200; i++) {
			tt_label_set("kind", "red");
			as_red(1500);
			tt_label_set("kind", "green");
			as_green(1500);
			tt_label_set("kind", NULL);
			as_nothing(1500);
		}
	}
	return unused;
}

static void *hold_nothing(void *unused)
{
	HOLD(as_nothing)
	return unused;
}

static void threads(void)
{
	pthread_t others[4];
	tt_label_set("kind", "blue");
	for (int i = 0; i < 4; i++)
		MUST(!pthread_create(&others[i], NULL, i ? alternate : hold_nothing, NULL));
	HOLD(as_blue)
	for (int i = 0; i < 4; i++)
		pthread_join(others[i], NULL);
}

static void children(void)
{
	tt_label_set("kind", "red");
	if (fork() == 0) {
		HOLD(as_red)
		tt_label_set("kind", "green");
		HOLD(as_green)
		MUST(execl("/proc/self/exe", "labelled", "after-exec", NULL) == 0);
	}
	int status;
	MUST(wait(&status) > 0 && status == 0);
	HOLD(as_red)
}

static void after_exec(void)
{
	HOLD(as_nothing)
	tt_label_set("kind", "blue");
	HOLD(as_blue)
}

/* The children do little but call, so most are stopped or killed inside one. */
static void killed(void)
{
	for (int i = 0; i < 20; i++) {
		pid_t child = fork();
		MUST(child >= 0);
		if (child == 0)
			for (;;)
				tt_label_set("kind", "blue");
		usleep(2000);
		kill(child, i % 2 ? SIGKILL : SIGSTOP);
		if (i == 18)
			alternate(NULL);
		kill(child, SIGKILL);
		waitpid(child, NULL, 0);
	}
}

static void set_bulk(int count)
{
	char value[TT_LABEL_VALUE_MAX + 1] = {0};
	memset(value, 'x', TT_LABEL_VALUE_MAX);
	for (int i = 0; i < count; i++)
		tt_label_set((char[]){(char)('a' + i), 0}, value);
}

/* Fills the buffer while the recorder, which is the parent, is stopped. */
static void flood(void)
{
	set_bulk(TT_LABELS_PER_THREAD - 1);
	kill(getppid(), SIGSTOP);
	for (int i = 0; i < 40000; i++)
		tt_label_set("kind", "red");
	tt_label_set("kind", "green");
	as_green_or_nothing(30000000);
	kill(getppid(), SIGCONT);
	HOLD(as_green_or_nothing)
	for (int i = 0; i < 10; i++) {
		usleep(50000);
		tt_label_set("kind", "blue");
	}
	HOLD(as_blue)
}

static void limits(void)
{
	char text[400] = {0};
	memset(text, 'k', TT_LABEL_KEY_MAX + 1);
	tt_label_set(text, "refused");
	tt_label_set(text + 1, "longest key");
	tt_label_set("", "refused");
	tt_label_set(NULL, "refused");
	for (size_t i = 0; i < 99; i++)
		memcpy(text + 4 * i, "\xf0\x9f\x98\x80", 5);
	tt_label_set("long", text);
	tt_label_set("empty", "");
	set_bulk(TT_LABELS_PER_THREAD - 3);
	tt_label_set("extra", "refused");
	tt_label_set("a", NULL);
	tt_label_set("kind", "red");
	HOLD(as_red)
}

static void interrupt(int signal)
{
	(void)signal;
	tt_label_set("handler", "running");
	tt_label_set("handler", "returned");
}

static void signals(void)
{
	MUST(signal(SIGALRM, interrupt) != SIG_ERR);
	MUST(!setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL));
	REPEAT_FOR(400) {
		for (int i = 0; i < 200; i++) {
			tt_label_set("kind", "red");
			as_red(100);
			tt_label_set("kind", "green");
			as_green(100);
		}
	}
}

/* Any system call but the one that ends the process kills it. */
static void confined(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	errno = EDOM;
	tt_label_set("kind", "blue");
	MUST(errno == EDOM && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	MUST(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
	/* Where the kernel offers no other way, reading the clock is a system call. */
	if (getenv("ONLY_READ_THE_CLOCK"))
		syscall(SYS_exit_group, clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0}));
	for (int i = 0; i < 100000; i++) {
		tt_label_set("kind", "red");
		as_red(2000);
		tt_label_set("kind", NULL);
		as_nothing(2000);
	}
	syscall(SYS_exit_group, 0);
}

static void itself(void)
{
	struct tt_profiler *none;
	struct tt_error *failure =
		tt_profiler_start(&(struct tt_record_opts){.size = sizeof(struct tt_record_opts),
							   .output = "no/such"},
				  &none);
	MUST(failure);
	tt_error_free(failure);
	tt_label_set("kind", "blue");
	for (int i = 0; i < 2; i++) {
		struct tt_profiler *profiler;
		MUST(!tt_profiler_start(NULL, &profiler));
		struct tt_profiler *second;
		struct tt_error *refusal = tt_profiler_start(NULL, &second);
		MUST(refusal && strstr(tt_error_cause(refusal), "already recording"));
		tt_error_free(refusal);
		HOLD(as_blue)
		pthread_t other;
		MUST(!pthread_create(&other, NULL, alternate, NULL));
		pthread_join(other, NULL);
		MUST(!tt_profiler_stop(profiler));
	}
}

/* The second recording replaces the first, after a spell with nothing listening. */
static void record_within_regions(void)
{
	struct tt_profiler *profiler;
	MUST(!tt_profiler_start(NULL, &profiler));
	tt_region_begin("load");
	MUST(!tt_profiler_stop(profiler));
	tt_region_begin("over");
	tt_region_end("over");
	MUST(!tt_profiler_start(NULL, &profiler));
	HOLD(as_red)
	tt_region_begin("step");
	HOLD(as_green)
	tt_region_end("step");
	tt_region_end("load");
	HOLD(as_blue)
	tt_region_end("main");
	MUST(!tt_profiler_stop(profiler));
}

static void open_regions(void)
{
	tt_region_begin("main");
	record_within_regions();
}

static void changed_name(void)
{
	static char name[] = "main";
	tt_region_begin(name);
	name[0] = 'r';
	record_within_regions();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {{"threads", threads},
			 {"children", children},
			 {"after-exec", after_exec},
			 {"killed", killed},
			 {"flood", flood},
			 {"limits", limits},
			 {"signals", signals},
			 {"confined", confined},
			 {"itself", itself},
			 {"open-regions", open_regions},
			 {"changed-name", changed_name}};
	for (size_t i = 0; argc == 2 && i < sizeof(scenarios) / sizeof(*scenarios); i++) {
		if (strcmp(argv[1], scenarios[i].name) == 0) {
			scenarios[i].run();
			return 0;
		}
	}
	return 2;
}
