/* The known names that are nearest to a mistyped one. */
#pragma once

#include "kernel/directory.h"

enum {
	TT_NEAREST_COUNT = 3
};

/* Set `typed`, then offer each candidate. */
struct tt_nearest {
	const char *typed;
	size_t count;
	struct {
		char name[72];
		size_t distance;
	} best[TT_NEAREST_COUNT];
};

/* Only the first `length` bytes of `name` count. */
void tt_nearest_consider(struct tt_nearest *nearest, const char *name, size_t length);
void tt_nearest_consider_all(struct tt_nearest *nearest, const tt_names *names);
/* Makes the nearest names the remedy of `error`, unless there are none. Returns `error`. */
struct tt_error *tt_nearest_advise(const struct tt_nearest *nearest, struct tt_error *error);
