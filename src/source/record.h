/* What every source delivers, in time order. Pointers are valid only during the delivery. */
#pragma once

#include "base/build_id.h"
#include "base/cursor.h"
#include "base/error.h"

enum tt_record_kind {
	TT_RECORD_OTHER,
	TT_RECORD_SAMPLE,
	TT_RECORD_MAPPING,
	TT_RECORD_NAME,
	TT_RECORD_EXEC,
	TT_RECORD_FORK,
	TT_RECORD_EXIT,
	TT_RECORD_LOST,
	TT_RECORD_THROTTLE,
	TT_RECORD_UNTHROTTLE,
	TT_RECORD_PERIOD, /* The governor chose another. */
	TT_RECORD_SWITCH,
	TT_RECORD_COUNT, /* What the kernel has counted so far, of an event that is governed. */
	TT_RECORD_TOTAL, /* The same for any event, once sampling has ended. */
};

/* Whether a sample's thread had a CPU. */
enum tt_activity {
	TT_RUNNING,
	TT_BLOCKED,
	TT_PREEMPTED,
};

/* How many stacks of each thread can be kept for later samples. Shelf 0 is always empty. */
enum {
	TT_SHELF_COUNT = 10
};

struct perf_event_attr;

struct tt_raw_sample {
	uint32_t cpu;
	uint64_t id;	    /* The kernel's, for the event that was opened; 0 if not asked for. */
	uint64_t stream_id; /* The same for the copy of it that a task inherited. */
	uint64_t ip;
	uint64_t period;
	bool kernel;
	bool guest;		/* In a virtual machine or the hypervisor. */
	uint8_t activity;	/* enum tt_activity */
	uint8_t shelf;		/* Where its stack is to be kept. */
	bool recalled;		/* It brings no stack, and has the one on that shelf. */
	struct tt_cursor chain; /* Addresses and context markers, 64 bits each, leaf first. */
	uint8_t word_size;	/* Of the user-mode code; 0 when there are no registers. */
	uint64_t register_mask;
	struct tt_cursor registers;
	struct tt_cursor stack; /* From the user stack pointer up. */
	/* It says which of the rest there are, and their layout. NULL when there are none. */
	const struct perf_event_attr *attr;
	uint64_t address;
	struct tt_cursor counters, raw, branches;
	struct tt_cursor later_fields; /* Those after the stack, such as the weight. */
};

/* Executable memory. It replaces whatever was mapped there. */
struct tt_raw_mapping {
	uint64_t start, length, offset;
	const char *path;
	/* The kernel gives one of these two. */
	struct tt_build_id build_id;
	uint64_t inode;
	uint64_t inode_generation; /* 0 when not known. */
	bool data; /* Not executable after all; told only where samples carry addresses. */
};

struct tt_record {
	enum tt_record_kind kind;
	uint32_t pid, tid;
	uint32_t event; /* An index into the profile's, where one is concerned. */
	uint64_t time;
	union {
		struct tt_raw_sample sample;
		struct tt_raw_mapping mapping;
		const char *name; /* NAME and EXEC */
		struct {
			uint32_t pid, tid;
		} parent;
		uint64_t lost;
		uint64_t period;
		enum tt_activity activity; /* SWITCH: what the thread does from now on. */
		struct {
			uint64_t count; /* 0 when it is not known. */
		} total;		/* COUNT and TOTAL */
	};
};

struct tt_sink {
	struct tt_error *(*take)(void *context, const struct tt_record *record);
	void *context;
};
