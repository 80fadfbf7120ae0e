/* The ways to group samples. Each key serves both as a table's rows and as a filter. */
#pragma once

#include <ticktally/analysis.h>

#include "profile/samples.h"

/* Stands for the frames of a sample that has none. */
#define TT_NO_STACK_NAME "[no stack]"
#define TT_CUT_NAME "[cut]"

/* A key numbers its groups from 0, and has either `group_of_sample` or `group_locations`. */
struct tt_group_key {
	const char *name, *plural;
	size_t (*group_count)(const struct tt_profile *profile);
	uint32_t (*group_of_sample)(const struct tt_group_key *key,
				    const struct tt_sample_decoder *decoder);
	/* Gives the group of each of the profile's locations; false when memory runs out. */
	bool (*group_locations)(const struct tt_profile *profile, uint32_t *groups);
	bool (*describe)(const struct tt_profile *profile, uint32_t group, struct tt_arena *text,
			 struct tt_row *row);
	bool filters_whole_stack; /* Otherwise a filter looks at the leaf alone. */
	bool has_unused_groups;	  /* A filter must not match those that no sample is in. */
	bool nests;		  /* A name is a path, and a filter matches at any level of it. */
	/* An attached value has these in place of `group_count` and `describe`. */
	tt_string attached; /* Its name. */
	struct tt_value_groups *values;
	const bool *wanted; /* By group, in a filter; a sample may be in several. */
	/* For rank and host: a process's group, where 0 stands for none. */
	uint32_t (*place_of)(const struct tt_profile *profile, uint32_t process);
};

extern const struct tt_group_key tt_function_key;

/* The keys that every sample has; NULL after the last, or for another name. */
const struct tt_group_key *tt_common_key(size_t index);
const struct tt_group_key *tt_common_key_named(const char *name);

/* The key that it gives serves only for its names, until it is opened. */
struct tt_error *tt_group_key_find(const struct tt_profile *profile, const char *name,
				   struct tt_group_key *key);
/* False when memory runs out. It must be closed either way. */
TT_MUST_CHECK bool tt_group_key_open(const struct tt_profile *profile, struct tt_group_key *key);
void tt_group_key_close(struct tt_group_key *key);
size_t tt_group_count(const struct tt_profile *profile, const struct tt_group_key *key);
/* Fills in all but the weights; false when memory runs out. */
bool tt_group_describe(const struct tt_profile *profile, const struct tt_group_key *key,
		       uint32_t group, struct tt_arena *text, struct tt_row *row);
/* A number or other short text for a row; NULL when memory runs out. */
const char *tt_row_text(struct tt_arena *text, const char *format, ...) TT_PRINTF(2);
/* For each function, the first with its name and its module's path, since hosts and runs may have
 * different builds. `extra` more slots hold their own index. To be freed; NULL without memory. */
uint32_t *tt_first_builds(const struct tt_profile *profile, size_t extra);
/* The group of each location, to be freed; NULL when memory runs out. */
uint32_t *tt_location_groups(const struct tt_profile *profile, const struct tt_group_key *key);

struct tt_place_suffix {
	char text[128];
};

/* What tells a process from those elsewhere, as " (rank 2, node7)"; empty if there are none. */
struct tt_place_suffix tt_place_suffix(const struct tt_profile *profile, uint32_t process);
/* A name with that suffix; NULL when memory runs out. */
const char *tt_placed_name(const struct tt_profile *profile, uint32_t process, const char *name,
			   struct tt_arena *text);
/* The last part of its path. */
const char *tt_module_name(const struct tt_profile *profile, uint32_t module);
const char *tt_thread_name(const struct tt_profile *profile, uint32_t thread);
