/* Runs a case in a process of its own, by each signal delivery, and under root as nobody too. */
#pragma once

#include "overflows.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

enum {
	STRAY_FAULTS = 30, /* On code and stack that a new process has yet to touch. */
	SKIPPED = 77,
	NOBODY = 65534,
	PATIENCE_SECONDS = 30,
};

/* A case may leave handles open, so what their callbacks use must be static. */
#define CASE(name) static void name(void)
#define RUN(name)                                              \
	{                                                      \
#name, run_case, .initial_state = (void *)name \
	}

static enum tt_overflow_delivery delivery;

struct tally {
	_Atomic uint64_t calls;
	struct tt_overflow_info last;
	pid_t thread;
};

static void note(const struct tt_overflow_info *info, void *context)
{
	struct tally *tally = context;
	require(!tally->thread || tally->thread == gettid());
	tally->thread = gettid();
	tally->last = *info;
	tally->calls++;
}

static int carrier(void)
{
	return delivery == TT_DELIVERY_SIGTRAP ? SIGTRAP : SIGURG;
}

static void mask_signal(int how, int signal)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, signal);
	require(!pthread_sigmask(how, &set, NULL));
}

static void mask_carrier(int how)
{
	mask_signal(how, carrier());
}

static struct tt_overflow *open_event(const char *event, uint64_t period, tt_overflow_fn *callback,
				      void *context)
{
	struct tt_overflow *overflow = NULL;
	struct tt_overflow_opts opts = {sizeof(opts), delivery};
	require_ok(tt_overflow_open(event, period, callback, context, &opts, &overflow));
	return overflow;
}

static struct tt_overflow *open_faults(uint64_t period, tt_overflow_fn *callback, void *context)
{
	return open_event("page-faults", period, callback, context);
}

static struct tt_overflow *start_faults(uint64_t period, tt_overflow_fn *callback, void *context)
{
	struct tt_overflow *overflow = open_faults(period, callback, context);
	require_ok(tt_overflow_enable(overflow));
	return overflow;
}

static void be_case(void (*body)(void), bool as_nobody)
{
	alarm(PATIENCE_SECONDS);
	if (as_nobody && (setgid(NOBODY) || setuid(NOBODY)))
		_exit(SKIPPED);
	if (!perf_events_work(note))
		_exit(SKIPPED);
	body();
	_exit(0);
}

static void run_case(void **state)
{
	bool ran = false;
	for (int as_nobody = 0; as_nobody <= !geteuid(); as_nobody++)
		for (delivery = TT_DELIVERY_SIGTRAP; delivery <= TT_DELIVERY_SIGNAL; delivery++) {
			pid_t child = fork();
			if (!child)
				be_case((void (*)(void)) * state, as_nobody);
			int status = wait_status(child);
			if (status && status != W_EXITCODE(SKIPPED, 0))
				fail_msg("status %#x by delivery %d%s", status, delivery,
					 as_nobody ? " as nobody" : "");
			ran |= !status;
		}
	if (!ran)
		skip();
}
