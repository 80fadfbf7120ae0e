#include "analysis/filter.h"

#include <stdio.h>

#include "analysis/attached.h"
#include "analysis/match.h"

enum {
	NAMES_LISTED = 8,
	LONGEST_NAME_LISTED = 80,
};

/* Adds to a vector of characters, which stays terminated. */
#define ADD_WORDS(words, ...)                                                                \
	({                                                                                   \
		size_t length_ = (size_t)snprintf(NULL, 0, __VA_ARGS__);                     \
		bool room_ = tt_vector_reserve(words, (words)->count + length_ + 1);         \
		if (room_) {                                                                 \
			snprintf((words)->items + (words)->count, length_ + 1, __VA_ARGS__); \
			(words)->count += length_;                                           \
		}                                                                            \
		room_;                                                                       \
	})

/* perf may list an event that takes no samples first, such as a hardware trace. */
static struct tt_error *choose_first_sampled(struct tt_selection *selection)
{
	const struct tt_profile_info *info = tt_profile_info(selection->profile);
	TT_TRY_ALLOC(info);
	for (uint32_t i = (uint32_t)info->event_count; i--;)
		if (info->events[i].samples)
			selection->event = i;
	return NULL;
}

struct tt_error *tt_filter_event(struct tt_selection *selection, const char *name)
{
	const struct tt_profile *profile = selection->profile;
	if (!name)
		return profile->events.count > 1 ? choose_first_sampled(selection) : NULL;
	TT_AUTO_FREE char *pattern = tt_pattern_trim(name);
	TT_AUTO_VECTOR(char) known = {0};
	TT_TRY_ALLOC(pattern);
	enum tt_closeness best = TT_MATCH_PART;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const char *event = tt_profile_text(profile, profile->events.items[i].name);
		TT_TRY_ALLOC(ADD_WORDS(&known, "%s%s", i ? ", " : "", event));
		enum tt_closeness closeness = tt_match_name(pattern, event);
		if (closeness > best) {
			best = closeness;
			selection->event = i;
		}
	}
	if (best > TT_MATCH_PART)
		return NULL;
	return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "no event matches '%s'", name),
				 "the recording has: %s", known.count ? known.items : "no events");
}

static bool is_listed(const char *const *names, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(names[i], name) == 0)
			return true;
	return false;
}

static struct tt_error *with_heaviest(struct tt_error *error, const struct tt_table *table)
{
	TT_AUTO_VECTOR(char) words = {0};
	const char *names[NAMES_LISTED];
	size_t count = 0;
	size_t rows = tt_table_count(table);
	for (size_t at = 0; at < rows && count < NAMES_LISTED; at++) {
		const struct tt_row *row = tt_table_row(table, at);
		uint32_t id = row->tid ? row->tid : row->pid;
		if (rows > NAMES_LISTED && is_listed(names, count, row->name))
			continue;
		if (!ADD_WORDS(&words, "%s%.*s%s", count ? ", " : "", LONGEST_NAME_LISTED,
			       row->name, strlen(row->name) > LONGEST_NAME_LISTED ? "..." : "") ||
		    (id && !ADD_WORDS(&words, " (%u)", id)))
			return error;
		names[count++] = row->name;
	}
	if (!count)
		return tt_error_remedied(error, "there are no samples at all");
	if (count == rows)
		return tt_error_remedied(error, "the %s with samples are: %s",
					 tt_table_subject(table), words.items);
	return tt_error_remedied(error, "the busiest of the %zu %s are: %s", rows,
				 tt_table_subject(table), words.items);
}

struct tt_error *tt_filter_unmatched(const struct tt_selection *among,
				     const struct tt_group_key *key, const char *pattern)
{
	struct tt_table *table;
	char name[512];
	(void)snprintf(name, sizeof(name), "%s%s", key->attached ? TT_FIELD_PREFIX : "", key->name);
	TT_TRY(tt_table_open(among, &(struct tt_table_opts){sizeof(struct tt_table_opts), name},
			     &table));
	struct tt_error *error = with_heaviest(
		tt_errorf(TT_ERR_ARGUMENT, "no sampled %s matches '%s'", key->name, pattern),
		table);
	tt_table_close(table);
	return error;
}

static struct tt_error *unmatched_in_event(const struct tt_selection *selection,
					   const struct tt_selection_opts *opts,
					   const struct tt_group_key *key, const char *pattern)
{
	TT_CLEANUP(tt_selection_closep) struct tt_selection *all = NULL;
	struct tt_selection_opts unfiltered = {sizeof(unfiltered), opts->event};
	TT_TRY(tt_selection_open(selection->profile, &unfiltered, &all));
	return tt_filter_unmatched(all, key, pattern);
}

static bool frame_is_chosen(const struct tt_frame *frame, const struct tt_group_key *key,
			    const uint32_t *groups, const bool *chosen)
{
	for (uint32_t i = 0; i < (key->filters_whole_stack ? frame->location_count : 1); i++)
		if (chosen[groups[frame->first_location + i]])
			return true;
	return false;
}

static struct tt_error *filter_stacks(struct tt_selection *selection,
				      const struct tt_group_key *key, const bool *chosen)
{
	const struct tt_profile *profile = selection->profile;
	size_t count = profile->stacks.count;
	if (!selection->stack_refused)
		selection->stack_refused = tt_stack_array(count, sizeof(bool));
	TT_AUTO_FREE uint32_t *groups = tt_location_groups(profile, key);
	TT_AUTO_FREE bool *frame_passes = calloc(profile->frames.count + 1, sizeof(bool));
	TT_AUTO_FREE bool *passes = tt_stack_array(count, sizeof(bool));
	TT_TRY_ALLOC(selection->stack_refused && groups && frame_passes && passes);
	for (size_t i = 0; i < profile->frames.count; i++)
		frame_passes[i] = frame_is_chosen(&profile->frames.items[i], key, groups, chosen);
	for (size_t i = TT_ROOT_COUNT; i < count; i++) {
		struct tt_stack stack = profile->stacks.items[i];
		passes[i] = frame_passes[stack.frame] ||
			    (key->filters_whole_stack && passes[stack.parent]);
	}
	for (size_t i = 0; i < count; i++)
		selection->stack_refused[i] |= !passes[i];
	return NULL;
}

/* A pattern may match loosely, so the words name what it did match. */
static struct tt_error *add_match_words(struct tt_selection *selection,
					const struct tt_group_key *key, const bool *chosen)
{
	TT_CLEANUP(tt_arena_free) struct tt_arena text = {0};
	const char *names[3];
	size_t listed = 0;
	size_t unlisted = 0;
	size_t count = tt_group_count(selection->profile, key);
	for (uint32_t group = 0; group < count; group++) {
		struct tt_row row = {0};
		if (!chosen[group])
			continue;
		TT_TRY_ALLOC(tt_group_describe(selection->profile, key, group, &text, &row));
		if (is_listed(names, listed, row.name))
			continue;
		if (listed == TT_COUNT(names)) {
			unlisted++;
			continue;
		}
		TT_TRY_ALLOC(ADD_WORDS(&selection->filter_words, "%s%s", listed ? " or " : "",
				       row.name));
		names[listed++] = row.name;
	}
	if (unlisted)
		TT_TRY_ALLOC(ADD_WORDS(&selection->filter_words, " or %zu more", unlisted));
	return NULL;
}

static struct tt_error *filter_by_key(struct tt_selection *selection,
				      const struct tt_selection_opts *opts,
				      struct tt_group_key *key)
{
	TT_TRY_ALLOC(tt_group_key_open(selection->profile, key));
	size_t count = tt_group_count(selection->profile, key);
	TT_AUTO_FREE bool *chosen = NULL;
	for (size_t i = 0; i < opts->condition_count; i++) {
		const struct tt_condition *condition = &opts->conditions[i];
		struct tt_group_key its_key;
		TT_TRY(tt_group_key_find(selection->profile, condition->key, &its_key));
		if (its_key.name != key->name)
			continue;
		TT_AUTO_FREE bool *matched = calloc(count + 1, sizeof(bool));
		TT_TRY_ALLOC(matched);
		TT_TRY(tt_match_groups(selection->profile, key, condition->pattern, matched));
		if (!memchr(matched, true, count))
			return unmatched_in_event(selection, opts, key, condition->pattern);
		for (size_t group = 0; chosen && group < count; group++)
			chosen[group] |= matched[group];
		if (!chosen)
			chosen = TT_TAKE(matched);
	}
	if (!chosen)
		return NULL;
	TT_TRY_ALLOC(ADD_WORDS(&selection->filter_words, "%s%s ",
			       selection->filter_words.count ? "; " : "", key->name));
	TT_TRY(add_match_words(selection, key, chosen));
	if (key->group_locations)
		return filter_stacks(selection, key, chosen);
	key->wanted = chosen;
	TT_TRY_ALLOC(tt_vector_push(&selection->sample_filters,
				    (struct tt_sample_filter){*key, TT_TAKE(chosen)}));
	key->values = NULL; /* The selection's now. */
	return NULL;
}

static double seconds(uint64_t nanoseconds)
{
	return (double)nanoseconds / TT_SECOND;
}

static struct tt_error *filter_by_time(struct tt_selection *selection, uint64_t from, uint64_t to)
{
	if (to && to <= from)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
						   "the time range from %.9g s to %.9g s is empty",
						   seconds(from), seconds(to)),
					 "give the earlier time first");
	selection->from = from;
	selection->last = to ? to - 1 : UINT64_MAX;
	if (!from && !to)
		return NULL;
	__auto_type words = &selection->filter_words;
	TT_TRY_ALLOC(
		ADD_WORDS(words, "%stime from %.9g s", words->count ? "; " : "", seconds(from)));
	TT_TRY_ALLOC(!to || ADD_WORDS(words, " to %.9g s", seconds(to)));
	return NULL;
}

struct tt_error *tt_filter_samples(struct tt_selection *selection,
				   const struct tt_selection_opts *opts)
{
	TT_CLEANUP(tt_map_free) struct tt_map done = {0}; /* By the address of a name. */
	for (size_t i = 0; i < opts->condition_count; i++) {
		TT_CLEANUP(tt_group_key_close) struct tt_group_key key = {0};
		TT_TRY(tt_group_key_find(selection->profile, opts->conditions[i].key, &key));
		uint32_t first = tt_map_intern(&done, (uintptr_t)key.name, (uint32_t)i);
		TT_TRY_ALLOC(first != TT_NONE);
		if (first == i)
			TT_TRY(filter_by_key(selection, opts, &key));
	}
	return filter_by_time(selection, opts->from, opts->to);
}

struct tt_error *tt_filter_explain_empty(const struct tt_selection *selection,
					 const struct tt_selection_opts *opts)
{
	bool timed = opts->from || opts->to;
	if (opts->condition_count == 1 && !timed) {
		struct tt_group_key key;
		TT_TRY(tt_group_key_find(selection->profile, opts->conditions[0].key, &key));
		return unmatched_in_event(selection, opts, &key, opts->conditions[0].pattern);
	}
	uint64_t first = UINT64_MAX;
	uint64_t last = 0;
	struct tt_sample_decoder decoder = tt_sample_decoder_start(selection->profile);
	while (tt_sample_decode(&decoder))
		if (decoder.sample.event == selection->event) {
			first = TT_MIN(first, decoder.sample.time);
			last = TT_MAX(last, decoder.sample.time);
		}
	struct tt_error *error = tt_errorf(TT_ERR_ARGUMENT, "no sample passes the filters: %s",
					   selection->filter_words.items);
	if (first > last)
		return tt_error_remedied(error, "there are no samples at all");
	if (!timed)
		return tt_error_remedied(error, "try them one at a time");
	return tt_error_remedied(error, "the samples lie between %.3f s and %.3f s%s",
				 seconds(first), seconds(last),
				 opts->condition_count ? "; try the filters one at a time" : "");
}
