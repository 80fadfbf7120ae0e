/* libticktally-profile: counting a command, tasks or CPUs, as `ticktally stat` does. */
#ifndef TICKTALLY_STAT_H
#define TICKTALLY_STAT_H

#include <ticktally/counters.h>
#include <ticktally/regions.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The counters of a target, over one or more runs. */
struct tt_stat;

enum tt_stat_target {
	TT_STAT_COMMAND,
	TT_STAT_PROCESSES,
	TT_STAT_THREADS,
	TT_STAT_CPUS,
};

enum tt_stat_flags {
	TT_STAT_STAND_IN = 1,	 /* As TT_RUN_STAND_IN; also raises the limit on open files. */
	TT_STAT_EACH_CPU = 2,	 /* A row for each CPU, and not their sum. */
	TT_STAT_NO_EVENTS = 4,	 /* Only times and memory. */
	TT_STAT_TOTALS_ONLY = 8, /* As TT_RUN_TOTALS_ONLY. */
	TT_STAT_REGIONS = 16,	 /* Gather the command's regions too. */
	TT_STAT_MSR = 32, /* As TT_COUNTERS_MSR, for TT_STAT_CPUS. tt_stat_wait does the reading. */
};

struct tt_stat_opts {
	size_t size;	    /* sizeof(struct tt_stat_opts) */
	const char *events; /* NULL for the default set. */
	const char *ids;    /* Such as "12,34". CPUs may have ranges, and NULL means all. */
	uint32_t target;    /* enum tt_stat_target */
	uint32_t detail;    /* From 1 to 3, adds ever more cache and TLB events. */
	uint64_t flags;	    /* enum tt_stat_flags */
};

/* A figure that follows from several counts, such as instructions per cycle. */
struct tt_stat_metric {
	const char *unit; /* NULL when there is no figure. */
	double value;
	int decimals; /* How many are worth showing. */
	bool percent;
};

struct tt_stat_row {
	const char *name, *unit;
	const char *cause, *remedy; /* Why it is unavailable; else NULL. */
	uint32_t failure_kind;	    /* enum tt_error_kind, with a cause. */
	uint32_t state;		    /* enum tt_count_state. Only what was measured has a value. */
	int cpu;		    /* -1 without TT_STAT_EACH_CPU. */
	bool named;		    /* It is from `events`, not from a default set. */
	bool optional;		    /* It is a hardware event of a default set. */
	bool fractional;	    /* One count is not a whole number of units. */
	double value;
	double error;	 /* The standard error of `value`, as a mean of runs. */
	double running;	 /* Nanoseconds on a counter. */
	double coverage; /* The share of the time that this was, up to 1. */
	struct tt_stat_metric metric;
};

/* Valid until the next call on its tt_stat. Times are in nanoseconds. */
struct tt_stat_table {
	const struct tt_stat_row *rows; /* By event, then by CPU. */
	size_t row_count;
	uint64_t runs;
	double end; /* From the run's start to the reading. */
	double elapsed, elapsed_error;
	/* Of a counted command that has ended; else 0. The memory is the most of any run. */
	double user_time, system_time;
	uint64_t peak_memory;
	bool missed_children; /* Nobody waited for some, so those three are not known, and are 0. */
};

/* With another target, `argv` only sets how long to count, and may be NULL. It and the options'
 * strings must outlive the result. The first run is made ready, so this fails if nothing can be
 * counted. */
TT_API struct tt_error *tt_stat_open(char *const argv[], const struct tt_stat_opts *opts,
				     struct tt_stat **out);
/* Starts a run. Call it again, once that has ended, for another. */
TT_API struct tt_error *tt_stat_start(struct tt_stat *stat);
/* Nanoseconds since the run's start. */
TT_API uint64_t tt_stat_elapsed(const struct tt_stat *stat);
/* Waits until that time reaches `until`, or for less, as when a signal is handled. NULL unless the
 * command has ended or, with none, all the targets have; the result is then all zeros. */
TT_API const struct tt_run_result *tt_stat_wait(struct tt_stat *stat, uint64_t until);
/* Sends a signal to the command, if one runs. */
TT_API void tt_stat_signal(struct tt_stat *stat, int signal);
/* What was counted since the last reading of this run, or else since its start. */
TT_API struct tt_error *tt_stat_read(struct tt_stat *stat, const struct tt_stat_table **out);
/* Adds the last reading to the means. */
TT_API void tt_stat_keep(struct tt_stat *stat);
/* The means of the readings that were kept. */
TT_API const struct tt_stat_table *tt_stat_means(struct tt_stat *stat);
/* With TT_STAT_REGIONS: the sums of all runs so far, for the caller to free. */
TT_API struct tt_error *tt_stat_regions(const struct tt_stat *stat, struct tt_regions **out);
/* Releases it. Accepts NULL. */
TT_API void tt_stat_close(struct tt_stat *stat);

#ifdef __cplusplus
}
#endif
#endif
