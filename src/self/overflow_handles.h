/* The life of overflow handles, across handlers, threads and forks. */
#pragma once

#include "self/delivery.h"

/* A zeroed handle of the calling thread, which handlers ignore until it is published. */
struct tt_error *tt_handle_new(struct tt_overflow **out);
void tt_handle_publish(struct tt_overflow *overflow);
/* Stops its callbacks, and waits for one that runs on another thread. False if it was closed. */
bool tt_handle_withdraw(struct tt_overflow *overflow);
void tt_handle_recycle(struct tt_overflow *overflow);

/* While its thread holds a handle, no other can release it. False if it is not open. */
bool tt_handle_hold(struct tt_overflow *overflow);
/* tt_overflow_deliver, for a handle that is held. */
void tt_handle_call_back(struct tt_overflow *overflow, uintptr_t address, uint64_t overflows);
/* Whether it is still open. */
bool tt_handle_drop(struct tt_overflow *overflow);

/* Whether it is a copy that came through fork. */
bool tt_handle_is_forked(const struct tt_overflow *overflow);
/* The first of the calling thread's handles, open or not. */
struct tt_overflow *tt_handles_of_thread(void);
/* Whether the calling thread is exiting, and has given up its handles. */
bool tt_handles_abandoned(void);
