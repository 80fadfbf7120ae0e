/* libticktally: being called back every N events.
 *
 * A callback interrupts its thread anywhere, as a signal handler does. It may use lock-free
 * atomics and the functions in signal-safety(7), and may enable, disable, freeze, read or close
 * any handle. It must not call malloc, stdio or tt_overflow_open, take a lock that the thread may
 * hold, or leave by longjmp or an exception. */
#ifndef TICKTALLY_OVERFLOW_H
#define TICKTALLY_OVERFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <ticktally/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One event on one thread, with its callback. */
struct tt_overflow;

enum tt_overflow_delivery {
	TT_DELIVERY_AUTO,    /* The first of the following that suits the event and the machine. */
	TT_DELIVERY_EBB,     /* Event-Based Branches: hardware events on POWER8 and later. */
	TT_DELIVERY_SIGTRAP, /* Linux 5.13 and later. */
	TT_DELIVERY_SIGNAL,  /* A signal directed at the thread. */
};

enum tt_overflow_flags {
	/* Opens no event: the parent does, from tt_overflow_invite's invitation. */
	TT_OVERFLOW_FROM_PARENT = 1,
};

struct tt_overflow_opts {
	size_t size;	   /* sizeof(struct tt_overflow_opts) */
	uint32_t delivery; /* enum tt_overflow_delivery */
	int32_t signal;	   /* For TT_DELIVERY_SIGNAL; 0 is SIGURG. */
	uint64_t flags;	   /* enum tt_overflow_flags */
};

struct tt_overflow_info {
	struct tt_overflow *overflow;
	uintptr_t address;  /* Where the thread was interrupted. */
	uint64_t period;    /* The period in force. */
	uint64_t coalesced; /* Further overflows that this one callback stands for. */
};

/* `info` is valid until it returns. */
typedef void tt_overflow_fn(const struct tt_overflow_info *info, void *context);

/* Calls back on the calling thread once per `period` events. It starts disabled. */
TT_API struct tt_error *tt_overflow_open(const char *event, uint64_t period,
					 tt_overflow_fn *callback, void *context,
					 const struct tt_overflow_opts *opts,
					 struct tt_overflow **out);
/* Starts counting and calling back. */
TT_API struct tt_error *tt_overflow_enable(struct tt_overflow *overflow);
/* Stops counting and calling back. */
TT_API struct tt_error *tt_overflow_disable(struct tt_overflow *overflow);
/* The next callback comes `period` events from now. */
TT_API struct tt_error *tt_overflow_set_period(struct tt_overflow *overflow, uint64_t period);
/* Pauses counting, whether or not it is enabled. With EBB this needs no system call. */
TT_API struct tt_error *tt_overflow_freeze(struct tt_overflow *overflow);
/* Ends that pause. The partial period is kept. */
TT_API struct tt_error *tt_overflow_unfreeze(struct tt_overflow *overflow);
/* The events so far, with the last partial period. */
TT_API struct tt_error *tt_overflow_count(struct tt_overflow *overflow, uint64_t *count);
/* No callback starts after this, and none is still running on another thread. Accepts NULL. */
TT_API void tt_overflow_close(struct tt_overflow *overflow);

/* The delivery that was chosen. */
TT_API enum tt_overflow_delivery tt_overflow_delivery(const struct tt_overflow *overflow);

struct tt_overflow_stats {
	uint64_t callbacks;
	uint64_t spurious;  /* Deliveries with no overflow behind them. They call nothing. */
	uint64_t coalesced; /* Overflows that got no callback of their own. */
	uint64_t total;	    /* As tt_overflow_count. */
};

/* Stores what has been counted and delivered so far. */
TT_API struct tt_error *tt_overflow_stats(struct tt_overflow *overflow,
					  struct tt_overflow_stats *stats);

/* Plain bytes, for a child to send to its parent. */
struct tt_overflow_invitation {
	uint64_t opaque[128];
};

/* In the child, on a handle opened with TT_OVERFLOW_FROM_PARENT. Once the parent has opened and
 * enabled the event, the child calls tt_overflow_enable. */
TT_API struct tt_error *tt_overflow_invite(const struct tt_overflow *overflow,
					   struct tt_overflow_invitation *invitation);
/* In the parent: opens the event on the thread that wrote the invitation, disabled. */
TT_API struct tt_error *tt_overflow_open_invited(const struct tt_overflow_invitation *invitation,
						 struct tt_overflow **out);

#ifdef __cplusplus
}
#endif
#endif
