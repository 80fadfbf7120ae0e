/* The seam between tt_overflow_* and the ways in which an overflow reaches its thread. */
#pragma once

#include <stdatomic.h>

#include <ticktally/overflow.h>

#include "arch/ebb.h"
#include "event/event.h"

enum tt_overflow_role {
	TT_ROLE_SELF,	/* It has the event and takes the callbacks. */
	TT_ROLE_CHILD,	/* It takes the callbacks, and has no descriptor. */
	TT_ROLE_PARENT, /* It has the event, which is on another process's thread. */
};

/* A handle's memory is never freed and is reused only by its own thread, or once that has ended.
 * So a late delivery may always look at it. */
struct tt_overflow {
	const struct tt_delivery *delivery;
	enum tt_overflow_role role;
	pid_t thread;  /* Whose events are counted. */
	atomic_int fd; /* Or -1. A handler may look while another thread closes it. */
	int signal;
	bool forced; /* The caller chose the delivery. */
	struct perf_event_attr attr;
	char name[TT_EVENT_NAME_LIMIT];
	_Atomic uint64_t period;
	/* Each changes just before the operation of that name is called. */
	atomic_bool enabled, frozen;
	_Atomic uint64_t spurious;
	/* The delivery's own, zero at first. `token` travels from a child to its parent. */
	uint64_t token;
	_Alignas(16) unsigned char state[128];

	/* The rest is not for deliveries. */
	tt_overflow_fn *callback;
	void *context;
	_Atomic uint64_t callbacks, coalesced;
	pid_t process;
	const void *_Atomic owner;
	atomic_uint life; /* It and `next` outlast a reuse. */
	struct tt_overflow *_Atomic next;
};

/* All but `suits`, `prepare` and `attach` may be called inside a callback, and for any role. */
struct tt_delivery {
	enum tt_overflow_delivery kind;
	/* NULL if this machine can deliver `attr`'s event in this way; otherwise why not. */
	struct tt_error *(*suits)(const struct tt_overflow *overflow);
	/* On the thread that takes the callbacks, so never for a parent: installs the handler and
	 * completes `attr`, which is disabled and holds what the event's name says. */
	struct tt_error *(*prepare)(struct tt_overflow *overflow);
	/* Once `fd` is open, so never for a child. May be NULL. */
	struct tt_error *(*attach)(struct tt_overflow *overflow);
	/* Follows a change of `enabled`. A failure undoes the change. */
	struct tt_error *(*enable)(struct tt_overflow *overflow, bool enabled);
	/* Follows a change of `frozen`, likewise. */
	struct tt_error *(*freeze)(struct tt_overflow *overflow, bool frozen);
	/* Precedes the change of `period`, which a failure prevents. It is not 0. */
	struct tt_error *(*set_period)(struct tt_overflow *overflow, uint64_t period);
	struct tt_error *(*count)(struct tt_overflow *overflow, uint64_t *count);
	/* Undoes a successful `prepare` and any `attach`, on any thread, before `fd` is closed.
	 * A `forked` handle is a copy: its event is another process's and must be left running. */
	void (*release)(struct tt_overflow *overflow, bool forked);
};

extern const struct tt_delivery tt_delivery_sigtrap, tt_delivery_signal;
#if TT_ARCH_HAS_EBB
extern const struct tt_delivery tt_delivery_ebb;
#endif

/* Runs the callback once for `overflows` overflows, and keeps the statistics and errno. 0 counts a
 * spurious delivery. Returns false if the handle is closed, perhaps by the callback. */
bool tt_overflow_deliver(struct tt_overflow *overflow, uintptr_t address, uint64_t overflows);

/* The calling thread's next open handle with this delivery, or its first for NULL. Safe in a
 * handler. A forked child starts with none. */
struct tt_overflow *tt_overflow_next(const struct tt_delivery *delivery, struct tt_overflow *after);

/* Whether the calling thread is the one that takes this handle's callbacks. No system call. */
bool tt_overflow_is_mine(const struct tt_overflow *overflow);
