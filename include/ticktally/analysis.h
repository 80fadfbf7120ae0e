/* libticktally-profile: choosing samples, and adding them up as tables and trees.
 * A weight is in the event's unit. Text lives as long as the object that gave it, may hold any
 * bytes (see <ticktally/text.h>), and the profile must outlive everything here. */
#ifndef TICKTALLY_ANALYSIS_H
#define TICKTALLY_ANALYSIS_H

#include <ticktally/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The keys that samples are filtered and grouped by, such as "thread"; NULL after the last.
 * "label:KEY" stands for one key for each label. The name of an attached value is a key too. */
TT_API const char *tt_key_name(size_t index);

/* A sample passes "function" if one is anywhere in its stack, and "module" or "line" if its leaf
 * is there. The pattern picks the closest kind of match that exists: the exact name, path or id;
 * the same in any letter case; a name without its scope and parameters; a glob or a substring. */
struct tt_condition {
	const char *key;
	const char *pattern;
};

struct tt_selection_opts {
	size_t size;	   /* sizeof(struct tt_selection_opts) */
	const char *event; /* NULL for the first. */
	/* A sample must pass, for each key here, one of that key's conditions. */
	const struct tt_condition *conditions;
	size_t condition_count;
	/* Nanoseconds since the start, up to but not including `to`. A `to` of 0 is the end. */
	uint64_t from, to;
	tt_progress_fn *progress;
	void *progress_context;
	/* The key of an attached number, to take as each sample's weight; NULL keeps its own. */
	const char *sum;
};

/* The samples of one event that pass some filters. */
struct tt_selection;

/* Chooses samples. Fails with TT_ERR_ARGUMENT, naming what exists, if the filters leave none. */
TT_API struct tt_error *tt_selection_open(const struct tt_profile *profile,
					  const struct tt_selection_opts *opts,
					  struct tt_selection **out);
/* Accepts NULL. Close what was made from it first. */
TT_API void tt_selection_close(struct tt_selection *selection);

/* What a selection holds, and what it leaves out. Later versions may add fields at the end. */
struct tt_coverage {
	const char *event, *unit;
	uint64_t period;
	const char *filters; /* What they matched, in words; empty when there are none. */
	uint64_t samples, weight;
	const uint64_t *stacks; /* The selected samples, by enum tt_stack_quality. */

	/* The rest is about the whole recording. */

	uint64_t event_samples, event_weight;
	size_t other_events;
	uint64_t duration;
	uint64_t lost, throttled;
	bool finished;
	bool user_only;	     /* Kernel mode was not sampled. */
	bool cpu_time_known; /* The command ended, and the kernel said how much CPU time it used. */
	uint64_t cpu_time;   /* In user and kernel mode together. */
	uint64_t kernel_time; /* In kernel mode. */
	/* CPU time in the sampled modes that no sample stands for; 0 unless that is much. */
	uint64_t unsampled_time;
	const char *const *warnings;
	size_t warning_count;
	const char *const *event_names; /* All of them: `other_events` and one. */
	uint64_t all_samples;		/* Of every event. */
	bool kernel_only;		/* User mode was not sampled. */
	bool left_out_on_request;	/* It was the event's modifiers that left a mode out. */
	bool cpu_clock;			/* Weights are CPU time. */
	bool wall_clock;		/* Weights are time spent running or waiting. */
	bool system_wide;
	bool traced; /* Sampled with ptrace. */

	/* The selected weight in four parts. Idle is the time of CPUs that had no thread to run. */
	uint64_t user_weight, kernel_weight, waiting_weight, idle_weight;
	uint64_t cut_weight; /* Of the selected samples whose stacks are cut. */
};

/* What it holds and what it leaves out. The selection owns the result. */
TT_API const struct tt_coverage *tt_selection_coverage(const struct tt_selection *selection);

/* One group of samples. What does not apply is NULL or 0. Later versions may add fields. */
struct tt_row {
	const char *name;
	uint64_t self;	/* Of the samples whose leaf is here. */
	uint64_t total; /* Of the samples whose stack passes here, each counted once. */
	const char *function, *system_name;
	const char *module, *module_path;
	const char *file;
	const char *process;
	uint32_t line, pid, tid;
	const char *host, *rank; /* Of a process or thread, where the recording has several. */
};

struct tt_table_opts {
	size_t size; /* sizeof(struct tt_table_opts) */
	/* NULL for "function". Inlined calls are functions, except that NULL gives perf's table for
	 * a recording by perf: there they count for the function that holds them. */
	const char *key;
	bool self_only; /* Quicker: each row's total is just its self weight. */
	bool by_total;	/* Sort by total weight first. */
	char reserved[6];
};

/* A row for each group that has weight, by falling self weight, then total, then name. */
struct tt_table;

/* Adds up the selected samples by a key. */
TT_API struct tt_error *tt_table_open(const struct tt_selection *selection,
				      const struct tt_table_opts *opts, struct tt_table **out);
/* Releases it. Accepts NULL. */
TT_API void tt_table_close(struct tt_table *table);
/* The number of rows. */
TT_API size_t tt_table_count(const struct tt_table *table);
/* Counts from 0, and gives NULL after the last. */
TT_API const struct tt_row *tt_table_row(const struct tt_table *table, size_t index);
/* What a row is, such as "thread". */
TT_API const char *tt_table_key(const struct tt_table *table);
/* What the rows are, such as "threads". */
TT_API const char *tt_table_subject(const struct tt_table *table);
/* False for keys such as "thread", where a total is no different from the self weight. */
TT_API bool tt_table_has_totals(const struct tt_table *table);

struct tt_tree_opts {
	size_t size; /* sizeof(struct tt_tree_opts) */
	/* With `callers`: a pattern for the roots, each of which then has its total weight, taken
	 * at its innermost call. When NULL, the roots are the leaves, with their self weight. */
	const char *function;
	double threshold;    /* Leaves out nodes under this fraction of the roots' weight. */
	bool callers;	     /* Bottom-up: a node's children are its callers. */
	bool fold_recursion; /* A run of calls that repeats at once is kept once. */
	char reserved[6];
};

/* One call in a tree. Later versions may add fields at the end. */
struct tt_tree_node {
	const char *name;   /* "[cut]" stands for the unknown callers of a cut stack. */
	const char *module; /* NULL for what is no function. */
	uint64_t total;
	uint64_t self;	 /* Of the stacks that end here; among callers, of those that begin here. */
	uint32_t depth;	 /* 0 for a root. */
	uint32_t parent; /* An index; UINT32_MAX for a root. */
	uint32_t end;	 /* The index after its last descendant. */
	uint32_t cycle;	 /* If recursion was folded into it: how many functions took turns. */
	const char *module_path; /* NULL when `module` is. */
};

/* Nodes come in depth-first order, and siblings by falling total. */
struct tt_tree;

/* Adds up the selected samples as a tree of calls. */
TT_API struct tt_error *tt_tree_open(const struct tt_selection *selection,
				     const struct tt_tree_opts *opts, struct tt_tree **out);
/* Releases it. Accepts NULL. */
TT_API void tt_tree_close(struct tt_tree *tree);
/* The number of nodes. */
TT_API size_t tt_tree_count(const struct tt_tree *tree);
/* Counts from 0, and gives NULL after the last. */
TT_API const struct tt_tree_node *tt_tree_node(const struct tt_tree *tree, size_t index);
/* Whether the threshold left anything out. */
TT_API bool tt_tree_is_pruned(const struct tt_tree *tree);

#ifdef __cplusplus
}
#endif
#endif
