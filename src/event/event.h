/* From event names, in perf's spelling, to the kernel's attributes. */
#pragma once

#include "kernel/files.h"
#include "kernel/perf.h"

enum {
	TT_EVENT_NAME_LIMIT = 512,   /* Bytes for one event, with its terms and modifiers. */
	TT_EVENT_LIST_LIMIT = 65536, /* Bytes. */
	TT_EVENT_COUNT_LIMIT = 4096, /* Events, once wildcards are expanded. */
};

/* What a software event counts, for the back ends that can get it without perf events. */
enum tt_quantity {
	TT_QUANTITY_OTHER,
	TT_QUANTITY_CONTEXT_SWITCHES,
	TT_QUANTITY_VOLUNTARY_SWITCHES,
	TT_QUANTITY_INVOLUNTARY_SWITCHES,
	TT_QUANTITY_PAGE_FAULTS,
	TT_QUANTITY_MINOR_FAULTS,
	TT_QUANTITY_MAJOR_FAULTS,
	TT_QUANTITY_MIGRATIONS,
	TT_QUANTITY_TASK_CLOCK,
	TT_QUANTITY_CPU_CLOCK,
};

/* An event on one PMU. */
struct tt_event_part {
	/* Only what the name says: type, config, breakpoint fields, modifiers and terms. */
	struct perf_event_attr attr;
	/* Where it can be opened: one core type's CPUs, or one CPU for each shared unit.
	 * Empty means anywhere. */
	tt_cpu_list cpus;
	bool shared; /* It counts for a whole node or cache, and never for a task. */
};

struct tt_event {
	char *name;   /* As it is shown: perf's spelling, with any modifiers, or its name= term. */
	char *unit;   /* "ns" for clocks, what sysfs says, or empty. */
	double scale; /* What one count is in that unit. */
	enum tt_quantity quantity;
	uint32_t group;	  /* Neighbours from one {group} share a number; 0 is none. */
	bool modes_given; /* Its modifiers chose between user and kernel mode. */
	bool reads_group; /* A leader's samples carry the counts of its group. */
	bool renamed;	  /* A name= term chose its name. */
	/* Their counts add up. There are several on a hybrid processor, or for a PMU with several
	 * units, and none for an event that perf events cannot count, such as voluntary-switches.
	 */
	TT_VECTOR(struct tt_event_part) parts;
};

typedef TT_VECTOR(struct tt_event) tt_events;

/* Its count needs no counter of the processor's. */
static inline bool tt_event_is_counted_by_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
	       attr->type == PERF_TYPE_BREAKPOINT;
}

struct tt_event_system;

/* Appends the events of a comma-separated list. A known name parses even where it cannot open.
 * A failure appends nothing. */
struct tt_error *tt_events_parse(const char *text, tt_events *events);
/* The same on a made-up system. */
struct tt_error *tt_events_parse_on(struct tt_event_system *system, const char *text,
				    tt_events *events);
void tt_events_free(tt_events *events);
