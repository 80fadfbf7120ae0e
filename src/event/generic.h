/* The events that the kernel names alike on every processor. */
#pragma once

#include "event/event.h"

enum {
	/* In place of a PERF_TYPE_*, for what perf events cannot count. */
	TT_TYPE_NONE = PERF_TYPE_MAX,
};

struct tt_generic {
	char name[48];	     /* The spelling that was asked for, in its usual letter case. */
	const char *aliases; /* Separated by spaces. */
	char description[80];
	uint32_t type;
	uint64_t config;
	enum tt_quantity quantity;
};

/* Finds a software, hardware or cache event under any of its names, or a raw code (rNNN). */
bool tt_generic_find(const char *name, struct tt_generic *found);
/* Counts from 0 through the named events, and returns false after the last. */
bool tt_generic_at(size_t index, struct tt_generic *found);
/* What a software event counts, however it was spelt. */
enum tt_quantity tt_generic_quantity(const struct perf_event_attr *attr);
