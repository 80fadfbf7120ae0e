/* libticktally: counting events, for a thread, a process, a CPU or a command.
 *
 *     struct tt_counters *counters;
 *     uint64_t values[2];
 *     check(tt_counters_open("page-faults,task-clock", NULL, &counters));
 *     check(tt_counters_enable(counters));
 *     work();
 *     check(tt_counters_read(counters, values));
 *     tt_counters_close(counters);
 *
 * Any thread may use a set, one at a time. In the child of a fork it can only be closed. Disable it
 * before its own thread ends. */
#ifndef TICKTALLY_COUNTERS_H
#define TICKTALLY_COUNTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <ticktally/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A set of events that are counted together. */
struct tt_counters;

enum tt_counters_scope {
	TT_SCOPE_THREAD,  /* One thread: `id`, or the calling one for 0. */
	TT_SCOPE_PROCESS, /* Process `id`, or this one for 0, with its threads and children. */
	TT_SCOPE_CPU,	  /* Everything that runs on CPU `id`. */
};

enum tt_counters_flags {
	/* An event that cannot be counted does not fail the open; its count's state says so. */
	TT_COUNTERS_TOLERANT = 1,
	/* Hardware events are counted by programming the registers through /dev/cpu/N/msr, which
	 * taints the kernel. Only for TT_SCOPE_CPU. An enabled set must be read every 10 s. */
	TT_COUNTERS_MSR = 2,
};

struct tt_counters_opts {
	size_t size;	/* sizeof(struct tt_counters_opts) */
	uint32_t scope; /* enum tt_counters_scope */
	int32_t id;
	uint64_t flags; /* enum tt_counters_flags */
	/* For TT_SCOPE_CPU: all the CPUs whose sets will be added up, such as "0-3,8", or NULL.
	 * Each node or cache that holds one of them is then counted by exactly one of the sets. */
	const char *summed_cpus;
};

/* Opens a set of `events`, a comma-separated list of names as `ticktally list` shows them. The set
 * starts disabled, on the calling thread unless `opts` gives another scope. */
TT_API struct tt_error *tt_counters_open(const char *events, const struct tt_counters_opts *opts,
					 struct tt_counters **out);
/* Starts counting, or goes on from where the set was disabled. */
TT_API struct tt_error *tt_counters_enable(struct tt_counters *counters);
/* Stops counting, and keeps the counts. */
TT_API struct tt_error *tt_counters_disable(struct tt_counters *counters);
/* Sets every count to 0. Nothing else lowers one. */
TT_API struct tt_error *tt_counters_reset(struct tt_counters *counters);
/* Stores one value for each event, in the list's order. Clocks count nanoseconds. Fails if an event
 * is unavailable, or never got a counter. */
TT_API struct tt_error *tt_counters_read(struct tt_counters *counters, uint64_t values[]);
/* Releases it. Accepts NULL. */
TT_API void tt_counters_close(struct tt_counters *counters);

/* The number of events, and so of the values that a read stores. */
TT_API size_t tt_counters_size(const struct tt_counters *counters);

struct tt_counter_info {
	const char *name; /* With ":u" added if only user mode could be counted. */
	const char *unit; /* "ns" for clocks, else usually empty. */
	double scale;	  /* What one count is in that unit. */
	/* Why a tolerant set cannot count it, or NULL. The set owns it. */
	const struct tt_error *failure;
};

/* Describes an event. Counts from 0, and gives NULL after the last. */
TT_API const struct tt_counter_info *tt_counters_info(const struct tt_counters *counters,
						      size_t index);

enum tt_count_state {
	TT_COUNT_MEASURED,
	TT_COUNT_NOT_COUNTED, /* It was enabled, but never got a counter. */
	TT_COUNT_UNAVAILABLE, /* See its info's `failure`. */
};

struct tt_count {
	uint64_t value; /* Scaled up to the whole time where events had to share counters. */
	uint64_t raw;
	/* Nanoseconds. Its coverage is running / enabled. */
	uint64_t enabled, running;
	uint32_t state; /* enum tt_count_state */
};

/* As tt_counters_read, with each count's state and coverage. */
TT_API struct tt_error *tt_counters_read_counts(struct tt_counters *counters,
						struct tt_count counts[]);

/* A command, with its threads and children, from its exec to its end. */
struct tt_run;

enum tt_run_flags {
	/* Signals that would end the calling thread go to the command until the run is closed,
	 * and the calling process adopts the command's orphans so as to count them. */
	TT_RUN_STAND_IN = 1,
	/* Its input, output and errors are /dev/null. */
	TT_RUN_SILENT = 2,
	/* Its counters are read only after its end, which spares most software events any cost. */
	TT_RUN_TOTALS_ONLY = 4,
};

struct tt_run_opts {
	size_t size;	     /* sizeof(struct tt_run_opts) */
	uint64_t flags;	     /* enum tt_run_flags */
	const char *setting; /* A NAME=VALUE for its environment, or NULL. */
};

struct tt_run_result {
	int wait_status;
	int interruption; /* A signal that asked the stand-in to stop, or 0. */
	uint64_t wall_time, user_time, system_time; /* Nanoseconds. */
	uint64_t peak_memory;			    /* Resident bytes of its largest process. */
	/* User plus system time. For a stand-in it also has what the three above lack: children
	 * that still run, and those that nobody waited for, as when their parent ignores SIGCHLD.
	 */
	uint64_t cpu_time;
	bool missed_children; /* There were some of that last kind. */
};

/* Holds the command before its exec, with a tolerant set of `events` on it; NULL counts none. */
TT_API struct tt_error *tt_run_prepare(char *const argv[], const char *events,
				       const struct tt_run_opts *opts, struct tt_run **out);
/* The run owns the set, which enables itself at the exec and may be read at any time. */
TT_API struct tt_counters *tt_run_counters(struct tt_run *run);
/* Lets the command go on to its exec, once. */
TT_API struct tt_error *tt_run_start(struct tt_run *run);
/* Waits for at most `timeout` nanoseconds, or without limit for UINT64_MAX. NULL until the end. */
TT_API const struct tt_run_result *tt_run_wait(struct tt_run *run, uint64_t timeout);
/* Sends a signal to the command, unless it has ended. */
TT_API void tt_run_signal(struct tt_run *run, int signal);
/* Releases it. Accepts NULL. */
TT_API void tt_run_close(struct tt_run *run);

#ifdef __cplusplus
}
#endif
#endif
