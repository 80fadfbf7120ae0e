/* frames SHAPE...: burns CPU time below each kind of frame, called as main;SHAPE;...;leaf. */
#include <alloca.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include "burn.h"

static volatile size_t variable_size = 1000;
static volatile sig_atomic_t handled;

FRAME static void leaf(void)
{
	BURN(150);
}

FRAME static void plain(void)
{
	leaf();
}

FRAME static void with_alloca(void)
{
	KEEP(memset(alloca(variable_size), 1, variable_size));
	leaf();
}

FRAME static void with_vla(void)
{
	char bytes[variable_size];
	KEEP(memset(bytes, 1, sizeof(bytes)));
	leaf();
}

/* Alignment together with alloca makes gcc describe the frame with a DWARF expression. */
FRAME static void over_aligned(void)
{
	_Alignas(256) char bytes[256];
	KEEP(memset(bytes, 1, sizeof(bytes)));
	KEEP(memset(alloca(variable_size), 1, variable_size));
	leaf();
}

/* The kernel's copy of the stack stops at the first page that was never touched. */
FRAME static void untouched_buffer(void)
{
	char bytes[40000];
	KEEP(bytes);
	leaf();
}

FRAME __attribute__((noreturn)) static void never_returns(void)
{
	leaf();
	_exit(0);
}

/* Its return address lies past its own end. */
FRAME static void ends_in_a_call(void)
{
	char bytes[200];
	KEEP(memset(bytes, 1, sizeof(bytes)));
	never_returns();
}

FRAME static void handler(__attribute__((unused)) int number)
{
	leaf();
	handled = 1;
}

FRAME static void interrupted(void)
{
	while (!handled)
		continue;
}

FRAME static void await_signal(int flags)
{
	MUST(!sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags},
			NULL));
	MUST(!setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 30000}, NULL));
	interrupted();
}

FRAME static void in_handler(void)
{
	await_signal(0);
}

FRAME static void on_alternate_stack(void)
{
	stack_t stack = {.ss_size = 1 << 18};
	stack.ss_sp = mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	MUST(stack.ss_sp != MAP_FAILED && !sigaltstack(&stack, NULL));
	await_signal(SA_ONSTACK);
}

FRAME static void last_handler(__attribute__((unused)) int number)
{
	never_returns();
}

/* The interrupted address is this function's first, so the byte before it is another's. */
FRAME static void traps_at_entry(void)
{
	__builtin_trap();
}

FRAME static void in_trap_handler(void)
{
	signal(SIGILL, last_handler);
	signal(SIGTRAP, last_handler);
	traps_at_entry();
}

FRAME static void in_vdso(void)
{
	struct timespec now;
	REPEAT_FOR(150) {
		for (int i = 0; i < 1000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
	}
}

/* The library's function is hardly longer than its stub. Needs -fno-builtin. */
FRAME static void through_plt(void)
{
	REPEAT_FOR(150) {
		for (int i = 0; i < 5000; i++)
			KEEP(labs(i));
	}
}

/* It calls nothing, so where there is a link register its return address stays there. */
FRAME static void true_leaf(void){SPIN(50000)}

FRAME static void in_true_leaf(void)
{
	REPEAT_FOR(150) {
		true_leaf();
	}
}

FRAME static int compare(const void *a, const void *b)
{
	leaf();
	return *(const int *)a - *(const int *)b;
}

FRAME static void called_back(void)
{
	int numbers[] = {2, 1};
	qsort(numbers, 2, sizeof(int), compare);
}

#define SHAPE(name)         \
	{                   \
#name, name \
	}

static const struct {
	const char *name;
	void (*run)(void);
} shapes[] = {
	SHAPE(plain),	     SHAPE(with_alloca),	SHAPE(with_vla),
	SHAPE(over_aligned), SHAPE(untouched_buffer),	SHAPE(ends_in_a_call),
	SHAPE(in_handler),   SHAPE(on_alternate_stack), SHAPE(in_trap_handler),
	SHAPE(in_vdso),	     SHAPE(through_plt),	SHAPE(called_back),
	SHAPE(in_true_leaf),
};

int main(int argc, char **argv)
{
	for (int word = 1; word < argc; word++)
		for (size_t i = 0; i < sizeof(shapes) / sizeof(shapes[0]); i++)
			if (!strcmp(argv[word], shapes[i].name))
				shapes[i].run();
	return 0;
}
