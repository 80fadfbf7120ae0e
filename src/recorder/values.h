/* Turns what a sample carries beside its stack into attached values. */
#pragma once

#include "process/tasks.h"
#include "recorder/values_memory.h"
#include "source/request.h"
#include "source/values/fields.h"
#include "source/values/ibs.h"
#include "source/values/increases.h"
#include "unwind/tree.h"

typedef TT_VECTOR(struct tt_attachment) tt_attachments;

/* Adds to a sampled event the fields that its samples should carry, under tt_record_flags.
 * `leads_group` says that other events follow it. */
void tt_values_request(struct perf_event_attr *attr, bool leads_group, uint32_t flags);

/* How to read one event's samples. */
struct tt_event_values {
	TT_VECTOR(const char *) followers;
	struct tt_fields fields;
	enum tt_ibs ibs;
};

/* All zeros expects no values. */
struct tt_values {
	bool expected, states, addresses;
	bool sought_address, found_address;
	TT_VECTOR(struct tt_event_values) events; /* As in the profile. */
	struct tt_memories memories;
	struct tt_increases increases;
	struct tt_arena names;
	struct tt_map keys_by_address, keys_by_name;
	struct tt_texts texts;
	uint64_t left_out;
};

struct tt_error *tt_values_expect(struct tt_values *values, struct tt_profile *profile,
				  const struct tt_request *request);
/* For the profile's last event, from another recorder. `format` is a tracepoint's, or NULL. */
struct tt_error *tt_values_expect_imported(struct tt_values *values, struct tt_profile *profile,
					   const struct perf_event_attr *attr, enum tt_ibs ibs,
					   const char *format);
/* Takes over what was known of the running processes. */
void tt_values_succeed(struct tt_values *values, struct tt_values *before);
void tt_values_free(struct tt_values *values);
/* Follows a record other than a sample, before `tasks` does. */
struct tt_error *tt_values_follow(struct tt_values *values, const struct tt_tasks *tasks,
				  const struct tt_record *record);

/* One sample on its way into a profile. */
struct tt_valued_sample {
	const struct tt_record *record;
	struct tt_profile *profile;
	struct tt_tree *tree;
	const struct tt_thread *thread;
	tt_attachments *attachments; /* Its values are appended. */
};

struct tt_error *tt_values_attach(struct tt_values *values, const struct tt_valued_sample *sample);
/* Adds a warning for values that were asked for and are missing. */
struct tt_error *tt_values_warn(const struct tt_values *values, struct tt_profile *profile);
