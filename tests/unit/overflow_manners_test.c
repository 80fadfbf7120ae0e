/* Overflow callbacks by signal leave the rest of the program alone. */
#include "overflow_cases.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>

static struct tally tally;

static void spoil(const struct tt_overflow_info *info, void *context)
{
	note(info, context);
	char text[512];
	memset(text, 0x55, sizeof(text));
	snprintf(text, sizeof(text), "%f", (double)tally.calls / 3);
	errno = EDOM;
}

/* Holds `value` in a scratch register, a vector register and the far end of the red zone across
 * a page fault. True if all three still have it. */
__attribute__((noinline)) static bool survives_a_fault(const char *page, uint64_t value)
{
	uint64_t general = value, vector = value, stacked = value;
#if defined(__x86_64__)
	__asm__ volatile("sub $256, %%rsp; mov %3, %%r11; movq %3, %%xmm0; mov %3, -128(%%rsp);"
			 "cmpb $0, (%4);"
			 "mov %%r11, %0; movq %%xmm0, %1; mov -128(%%rsp), %2; add $256, %%rsp"
			 : "=&r"(general), "=&r"(vector), "=&r"(stacked)
			 : "r"(value), "r"(page)
			 : "r11", "xmm0", "cc", "memory");
#elif defined(__powerpc64__)
	__asm__ volatile("mr 11, %3; mtvsrd 32, %3; std %3, -288(1); lbz 0, 0(%4);"
			 "mr %0, 11; mfvsrd %1, 32; ld %2, -288(1)"
			 : "=&r"(general), "=&r"(vector), "=&r"(stacked)
			 : "r"(value), "b"(page)
			 : "r0", "r11", "v0", "memory");
#elif defined(__aarch64__) /* It has no red zone. */
	__asm__ volatile("mov x9, %2; fmov d0, %2; ldrb w10, [%3]; mov %0, x9; fmov %1, d0"
			 : "=&r"(general), "=&r"(vector)
			 : "r"(value), "r"(page)
			 : "x9", "x10", "v0", "memory");
#else
	_exit(SKIPPED);
#endif
	return general == value && vector == value && stacked == value;
}

CASE(errno_registers_and_the_red_zone_survive)
{
	start_faults(1, spoil, &tally);
	uint64_t seed = 1;
	for (int i = 0; i < 20; i++) {
		char *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		uint64_t before = tally.calls;
		*(volatile int *)&errno = EXDEV;
		require(survives_a_fault(page, next_random(&seed)));
		require(*(volatile int *)&errno == EXDEV && tally.calls > before);
	}
}

static void require_alternate_stack(const struct tt_overflow_info *info, void *context)
{
	stack_t stack;
	require(!sigaltstack(NULL, &stack) && stack.ss_flags & SS_ONSTACK);
	note(info, context);
}

CASE(the_alternate_stack_is_used_and_system_calls_restart)
{
	static char room[256 * TT_KIB];
	require(!sigaltstack(&(stack_t){.ss_sp = room, .ss_size = sizeof(room)}, NULL));
	start_faults(5, require_alternate_stack, &tally);
	fault(20);
	struct sigaction action;
	require(tally.calls && !sigaction(carrier(), NULL, &action));
	require(action.sa_flags & SA_RESTART);
}

static atomic_int first_calls, second_calls;
static struct sigaction behind_second;

static void first_handler(int signal)
{
	sigset_t mask;
	pthread_sigmask(SIG_BLOCK, NULL, &mask);
	require(signal == carrier() && sigismember(&mask, SIGUSR1));
	first_calls++;
}

static void second_handler(int signal, siginfo_t *info, void *context)
{
	second_calls++;
	behind_second.sa_sigaction(signal, info, context);
}

static void install_first_handler(void)
{
	struct sigaction action = {.sa_handler = first_handler};
	sigaddset(&action.sa_mask, SIGUSR1);
	require(!sigaction(carrier(), &action, NULL));
}

CASE(other_signals_reach_the_handlers_that_were_there)
{
	install_first_handler();
	struct tt_overflow *overflow = start_faults(5, note, &tally);
	fault(50);
	raise(carrier());
	require(first_calls == 1 && tally.calls >= 10);
	tt_overflow_close(overflow);
	raise(carrier());
	require(first_calls == 2);

	struct sigaction second = {.sa_sigaction = second_handler, .sa_flags = SA_SIGINFO};
	require(!sigaction(carrier(), &second, &behind_second));
	start_faults(5, note, &tally);
	fault(50);
	raise(carrier());
	require(first_calls == 3 && second_calls == 1);
}

CASE(the_programs_own_descriptor_keeps_its_signal)
{
	install_first_handler();
	start_faults(5, note, &tally);
	int ends[2];
	require(!pipe(ends) && !fcntl(ends[0], F_SETOWN, getpid()));
	require(!fcntl(ends[0], F_SETSIG, carrier()) && !fcntl(ends[0], F_SETFL, O_ASYNC));
	require(write(ends[1], "", 1) == 1 && first_calls == 1);
}

CASE(other_signals_keep_their_default_action)
{
	int signal = delivery == TT_DELIVERY_SIGTRAP ? SIGTRAP : SIGIO;
	pid_t child = fork();
	if (!child) {
		struct tt_overflow *overflow;
		struct tt_overflow_opts opts = {sizeof(opts), delivery, signal};
		require(!setrlimit(RLIMIT_CORE, &(struct rlimit){0}));
		require_ok(tt_overflow_open("page-faults", 5, note, &tally, &opts, &overflow));
		raise(signal);
		_exit(0);
	}
	int status = wait_status(child);
	require(WIFSIGNALED(status) && WTERMSIG(status) == signal);
}

CASE(a_forked_child_gets_nothing_and_harms_nothing)
{
	struct tt_overflow *overflow = start_faults(5, note, &tally);
	pid_t child = fork();
	if (!child) {
		static struct tally own;
		uint64_t before = tally.calls;
		start_faults(5, note, &own);
		fault(50);
		struct tt_error *error = tt_overflow_disable(overflow);
		require(error && strstr(tt_error_cause(error), "fork"));
		tt_overflow_close(overflow);
		fault(50);
		require(tally.calls == before && own.calls >= 20);
		_exit(0);
	}
	require(wait_status(child) == 0);
	uint64_t before = tally.calls;
	fault(50);
	require(tally.calls >= before + 10);
}

static char *program; /* With an argument it only causes faults. */

CASE(a_new_program_is_not_killed)
{
	/* The default delivery, with events that overflow inside the exec if they may. */
	static const char *const events[] = {"page-faults:uk", "context-switches", "task-clock:uk"};
	for (size_t i = 0; i < TT_COUNT(events); i++) {
		struct tt_overflow *overflow;
		uint64_t period = strstr(events[i], "clock") ? 500 * TT_MICROSECOND : 2;
		struct tt_error *error =
			tt_overflow_open(events[i], period, note, &tally, NULL, &overflow);
		require(!error || tt_error_kind(error) == TT_ERR_REFUSED);
		if (!error)
			require_ok(tt_overflow_enable(overflow));
	}
	start_faults(1, note, &tally);
	/* This child keeps the descriptors open for as long as the new program runs. */
	int ends[2];
	require(!pipe(ends));
	if (!fork()) {
		close(ends[1]);
		_exit((int)read(ends[0], &(char){0}, 1));
	}
	require(execl("/proc/self/exe", program, "again", NULL) == 0);
}

static void close_own(const struct tt_overflow_info *info, void *context)
{
	note(info, context);
	fault(20);
	tt_overflow_close(info->overflow);
}

CASE(a_callback_may_close_its_handle)
{
	install_first_handler();
	static struct tally other;
	start_faults(100, note, &other);
	start_faults(STRAY_FAULTS / 2, close_own, &tally);
	fault(500);
	require(tally.calls == 1 && other.calls == 5 && !first_calls);
}

CASE(a_signal_pending_at_close_calls_nothing)
{
	install_first_handler();
	mask_carrier(SIG_BLOCK);
	struct tt_overflow *overflow = start_faults(5, note, &tally);
	fault(50);
	tt_overflow_close(overflow);
	start_faults(1000000, note, &tally);
	mask_carrier(SIG_UNBLOCK);
	require(!tally.calls && !first_calls);
}

static struct tt_overflow *_Atomic published;
static atomic_bool closed;

static void linger(const struct tt_overflow_info *info, void *context)
{
	(void)context;
	published = info->overflow;
	usleep(200);
	require(!closed);
	require_ok(tt_overflow_set_period(info->overflow, 3));
}

static void *fault_until_closed(void *unused)
{
	start_faults(STRAY_FAULTS, linger, NULL);
	while (!closed)
		fault(10);
	fault(50);
	return unused;
}

CASE(closing_from_another_thread_waits_for_the_callback)
{
	install_first_handler();
	for (int round = 0; round < 30; round++) {
		pthread_t thread;
		published = NULL;
		closed = false;
		require(!pthread_create(&thread, NULL, fault_until_closed, NULL));
		while (!published)
			usleep(50);
		tt_overflow_close(published);
		closed = true;
		require(!pthread_join(thread, NULL));
	}
	require(!first_calls);
}

static void *leave_open(void *own)
{
	struct tt_overflow *overflow = start_faults(1, note, own);
	fault(20);
	return overflow;
}

CASE(a_handle_outlives_its_thread_and_is_then_reused)
{
	void *first = NULL, *overflow;
	for (int round = 0; round < 5; round++) {
		struct tally own = {0};
		pthread_t thread;
		require(!pthread_create(&thread, NULL, leave_open, &own));
		require(!pthread_join(thread, &overflow));
		require(stats_of(overflow).total >= 20 &&
			stats_of(overflow).callbacks == own.calls);
		tt_overflow_close(overflow);
		first = first ? first : overflow;
		require(overflow == first);
	}
}

int main(int argc, char **argv)
{
	if (argc > 1) {
		fault(100);
		_exit(0);
	}
	program = argv[0];
	const struct CMUnitTest tests[] = {
		RUN(errno_registers_and_the_red_zone_survive),
		RUN(the_alternate_stack_is_used_and_system_calls_restart),
		RUN(other_signals_reach_the_handlers_that_were_there),
		RUN(the_programs_own_descriptor_keeps_its_signal),
		RUN(other_signals_keep_their_default_action),
		RUN(a_forked_child_gets_nothing_and_harms_nothing),
		RUN(a_new_program_is_not_killed),
		RUN(a_callback_may_close_its_handle),
		RUN(a_signal_pending_at_close_calls_nothing),
		RUN(closing_from_another_thread_waits_for_the_callback),
		RUN(a_handle_outlives_its_thread_and_is_then_reused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
