/* libticktally-profile: what commands cost, each set against the first. */
#ifndef TICKTALLY_COMPARE_H
#define TICKTALLY_COMPARE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <ticktally/error.h>
#include <ticktally/statistics.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TT_COMPARE_MOST_COMMANDS 26
#define TT_COMPARE_MOST_ROUNDS 1000000

/* It runs the commands in rounds: each once, in a fresh random order. */
struct tt_comparison;

enum tt_compare_flags {
	/* Signals go to the running command, as with TT_RUN_STAND_IN, and end the comparison. */
	TT_COMPARE_STAND_IN = 1,
	TT_COMPARE_NO_WARMUP = 2,
};

struct tt_compare_opts {
	size_t size;	    /* sizeof(struct tt_compare_opts) */
	uint64_t flags;	    /* enum tt_compare_flags */
	const char *events; /* Counted besides the usual ones. */
	uint64_t warmup;    /* Rounds that are not measured; 0 for one. */
	uint64_t rounds;    /* 0 for as many as fit the duration, or else as are needed. */
	uint64_t duration;  /* Nanoseconds; 0 for ten seconds. */
	/* Called before each run. Returning false interrupts the comparison. */
	bool (*proceed)(void *context, const struct tt_comparison *comparison);
	void *context;
};

/* The first metrics. The events follow them. */
enum {
	TT_METRIC_WALL_TIME,
	TT_METRIC_CPU_TIME,
	TT_METRIC_PEAK_MEMORY,
};

struct tt_metric {
	const char *name;
	const char *unit;     /* "ns", "bytes", or an event's own, which is usually empty. */
	const char *failure;  /* Why it cannot be measured, or was not in some run; or NULL. */
	const char *remedy;   /* NULL without a failure. */
	size_t rounds_needed; /* With fewer, no difference can show. */
};

struct tt_comparison_info {
	const char *const *commands;
	size_t command_count;
	const struct tt_metric *metrics;
	size_t metric_count;
	/* The chance that all the intervals, of all commands and metrics, hold together. */
	double confidence;
	size_t rounds_needed; /* By the metric that needs most. */
	uint64_t duration;    /* What is aimed at; 0 if the number of rounds is fixed. */
	bool through_shell;
	bool lacks_hardware; /* Instructions and cycles were left out, as they cannot be counted. */

	/* The rest says how far it has got. */

	bool warming_up, interrupted;
	size_t warmups, rounds;
	uint64_t elapsed;    /* Nanoseconds since the warm-up. */
	uint64_t round_time; /* Of the latest round. */
};

enum tt_metric_verdict {
	TT_VERDICT_NOT_MEASURED,
	TT_VERDICT_TOO_FEW_ROUNDS,
	TT_VERDICT_NONE_SEEN,
	TT_VERDICT_LOWER,
	TT_VERDICT_HIGHER,
};

/* One metric of one command. The first command has only a summary. */
struct tt_judgement {
	struct tt_summary summary;
	struct tt_difference difference;
	uint32_t verdict; /* enum tt_metric_verdict */
};

/* Prepares to compare commands, each a line as a shell reads it. Nothing runs yet. */
TT_API struct tt_error *tt_comparison_open(const char *const commands[], size_t count,
					   const struct tt_compare_opts *opts,
					   struct tt_comparison **out);
/* What is measured, and how far it has got. The comparison owns the result. */
TT_API const struct tt_comparison_info *tt_comparison_info(const struct tt_comparison *comparison);
/* Runs the rounds. A command that fails is an error. An interruption is not, and leaves the
 * finished rounds. */
TT_API struct tt_error *tt_comparison_run(struct tt_comparison *comparison);
/* One metric of one command, by their indexes in the info. Valid after a run without error. */
TT_API const struct tt_judgement *tt_comparison_finding(const struct tt_comparison *comparison,
							size_t command, size_t metric);
/* Releases it. Accepts NULL. */
TT_API void tt_comparison_close(struct tt_comparison *comparison);

#ifdef __cplusplus
}
#endif
#endif
