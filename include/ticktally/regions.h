/* libticktally: named, nested stretches of a thread's work, with their calls, time and counts. */
#ifndef TICKTALLY_REGIONS_H
#define TICKTALLY_REGIONS_H

#include <ticktally/counters.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TT_REGION_NAME_MAX 255 /* Bytes. */
#define TT_REGION_DEPTH_MAX 1024
#define TT_REGION_EVENTS_MAX 64
/* A name takes one for each thread that uses it. Ended threads pass theirs on. */
#define TT_REGION_ACCOUNTS_MAX 32768

/* Enters a region on the calling thread. Names are compared by their text, which is copied. It
 * keeps errno, and is not for signal handlers. */
TT_API void tt_region_begin(const char *name);
/* Leaves the innermost open region, which must have this name. It keeps errno, and is not for
 * signal handlers. */
TT_API void tt_region_end(const char *name);

/* Measures the regions that any thread of this process begins from now on, and forgets earlier
 * figures. `events` is as for tt_counters_open; NULL or "" measures only calls and time. The child
 * of a fork does not measure until it calls this itself. */
TT_API struct tt_error *tt_regions_start(const char *events);
/* Stops measuring. The figures can still be fetched. */
TT_API void tt_regions_stop(void);

struct tt_region_count {
	/* Scaled up where events had to share counters. Only what was measured has values. */
	uint64_t inclusive, exclusive;
	double coverage; /* The share of the region's time that the event had a counter. */
	uint32_t state;	 /* enum tt_count_state */
};

/* Inclusive figures cover the regions within, and exclusive ones do not. */
struct tt_region {
	const char *name;
	/* With TT_REGIONS_EACH_THREAD. Both are 0 in a row that sums several threads. */
	int32_t process, thread;
	uint64_t calls;				 /* Those that ended. The figures are theirs. */
	uint64_t inclusive_time, exclusive_time; /* Nanoseconds on the wall clock. */
	const struct tt_region_count *counts;	 /* One for each event. */
	uint64_t open;				 /* Calls that have not ended yet. */
	uint64_t abandoned;  /* Calls whose thread, or a region around them, ended first. */
	uint64_t unbalanced; /* Ends that came while this was not the innermost open region. */
};

struct tt_regions {
	const struct tt_region *regions; /* By inclusive time, the longest first. */
	size_t region_count;
	const struct tt_counter_info *events;
	size_t event_count;
	/* Calls that were left out. What they cost counts for the region around them. */
	uint64_t too_deep;
	uint64_t badly_named; /* NULL, empty or too long. */
	uint64_t without_room;
};

enum tt_regions_flags {
	TT_REGIONS_EACH_THREAD = 1, /* A row for each name and thread, and not their sum. */
};

/* A copy of the figures so far, of living and of ended threads. */
TT_API struct tt_error *tt_regions_fetch(uint64_t flags, struct tt_regions **out);
/* Frees what a fetch gave. Accepts NULL. */
TT_API void tt_regions_free(struct tt_regions *regions);

/* Gathers the regions of other programs, with their threads and children. */
struct tt_collector;

/* Makes a place for other programs to put their figures. `events` is as for tt_regions_start. */
TT_API struct tt_error *tt_collector_open(const char *events, struct tt_collector **out);
/* The NAME=VALUE that those programs need in their environment. */
TT_API const char *tt_collector_setting(const struct tt_collector *collector);
/* As tt_regions_fetch, for those programs. */
TT_API struct tt_error *tt_collector_fetch(const struct tt_collector *collector, uint64_t flags,
					   struct tt_regions **out);
/* Releases it. Accepts NULL. */
TT_API void tt_collector_close(struct tt_collector *collector);

#ifdef __cplusplus
}
#endif
#endif
