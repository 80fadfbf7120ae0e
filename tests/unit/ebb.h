/* What the tests of Event-Based Branches share. */
#pragma once

#include "overflows.h"

#include <signal.h>
#include <string.h>

#include "ebb_support.h"
#include "self/ebb_event.h"
#include "self/ebb_group.h"

static inline int skip_without_ebb(void)
{
	puts("skipped: Event-Based Branches need POWER8 or later");
	return 77;
}

#if TT_ARCH_HAS_EBB

enum {
	PERIOD = 200000,
	STEP = 500, /* Turns of a wait loop between two looks. */
	MOST_STEPS = 100000,
};

#define NEVER (UINT64_C(1) << 40)

struct watch {
	struct tt_overflow *overflow;
	void (*action)(struct watch *watch);
	_Atomic uint64_t calls;
	_Atomic uintptr_t address;
};

/* Closed after each test, even a failed one. */
static struct watch watches[TT_PMC_COUNT + 1];

static inline void note_call(const struct tt_overflow_info *info, void *context)
{
	struct watch *watch = context;
	watch->calls++;
	watch->address = info->address;
	if (watch->action)
		watch->action(watch);
}

static inline struct tt_error *open_watch(struct watch *watch, const char *event, uint64_t period,
					  uint64_t flags)
{
	struct tt_overflow_opts opts = {.size = sizeof(opts), .flags = flags};
	return tt_overflow_open(event, period, note_call, watch, &opts, &watch->overflow);
}

static inline struct watch *start(const char *event, uint64_t period,
				  void (*action)(struct watch *watch))
{
	struct watch *watch = watches;
	while (watch->overflow)
		watch++;
	*watch = (struct watch){.action = action};
	assert_ok(open_watch(watch, event, period, 0));
	assert_int_equal(tt_overflow_delivery(watch->overflow), TT_DELIVERY_EBB);
	assert_ok(tt_overflow_enable(watch->overflow));
	return watch;
}

static inline void stop(struct watch *watch)
{
	tt_overflow_close(TT_TAKE(watch->overflow));
}

static inline int stop_all(__attribute__((unused)) void **state)
{
	for (size_t i = 0; i < TT_COUNT(watches); i++) {
		stop(&watches[i]);
		watches[i] = (struct watch){0};
	}
	report_kicks();
	return 0;
}

/* It calls nothing in the library, which would pick up a lost overflow. */
static inline bool await_calls(const struct watch *watch, uint64_t more)
{
	uint64_t goal = watch->calls + more;
	for (int step = 0; step < MOST_STEPS && watch->calls < goal; step++) {
		kick_qemu();
		spin(STEP);
	}
	return watch->calls >= goal;
}

static inline void assert_fails(struct tt_error *error, enum tt_error_kind kind, const char *words)
{
	assert_non_null(error);
	if (tt_error_kind(error) != kind || !strstr(tt_error_cause(error), words))
		fail_msg("the wrong error: %s", tt_error_cause(error));
	assert_string_not_equal(tt_error_remedy(error), "");
	tt_error_free(error);
}

/* The child succeeds if `body` returns true. */
static inline pid_t spawn(bool (*body)(void))
{
	pid_t child = fork();
	assert_true(child >= 0);
	if (child)
		return child;
	/* Or cmocka would catch these and run the other tests here too. */
	signal(SIGILL, SIG_DFL);
	signal(SIGSEGV, SIG_DFL);
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	_exit(!body());
}

static inline void assert_succeeds(pid_t child)
{
	assert_int_equal(wait_status(child), 0);
}

static inline void write_pmc1(void)
{
	tt_pmc_write(0, 0);
}

static inline bool pmu_is_writable(void)
{
	return tt_ebb_try_access(write_pmc1);
}

#define EBB_TEST(name) cmocka_unit_test_teardown(name, stop_all)

#define RUN_EBB_TESTS(tests) \
	(has_ebb() ? cmocka_run_group_tests(tests, NULL, NULL) : skip_without_ebb())

#else

int main(void)
{
	return skip_without_ebb();
}

#endif
