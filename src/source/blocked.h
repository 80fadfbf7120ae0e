/* A look at a blocked thread from outside, which does not disturb it. */
#pragma once

#include "base/vector.h"
#include "source/record.h"

enum tt_look {
	TT_LOOK_TAKEN,
	TT_LOOK_MISSED, /* It runs, or waits for a CPU. */
	TT_LOOK_GONE,
	TT_LOOK_REFUSED, /* The kernel does not show it to this user. */
};

/* All zeros is ready for a look. */
struct tt_blocked {
	uint64_t began, ended; /* The look holds if the thread did not run between these times. */
	int64_t system_call;   /* Negative when it is in none, as in a page fault. */
	uint64_t pc, sp;       /* 0 for a thread that has no user mode. */
	uint8_t word_size;
	uint64_t register_mask, registers[3]; /* Those that are known, as perf lays them out. */
	TT_VECTOR(uint8_t) stack;
};

/* Copies up to `reach` bytes of its stack. It is for the caller to show that it did not run. */
enum tt_look tt_blocked_glance(struct tt_blocked *blocked, uint32_t tid, size_t reach);
/* False for a task that is exiting, which refuses looks as a hidden one does. */
bool tt_blocked_has_memory(uint32_t tid);
/* Sets the sample's address, registers and stack, which point into `blocked`. */
void tt_blocked_describe(const struct tt_blocked *blocked, struct tt_raw_sample *sample);
void tt_blocked_free(struct tt_blocked *blocked);
