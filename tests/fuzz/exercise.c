/* What `info`, `report`, `diff` and `export` do with a profile. */
#include <ticktally/diff.h>

#include "fuzz/harness.h"

/* A few bytes can stand for millions of lost items, or of calls. test_limits.py tries those. */
#define MOST_ITEMS 20000
#define MOST_CALLS 200000

static void read_info(const struct tt_profile_info *info)
{
	const char *texts[] = {info->host, info->kernel_release, info->architecture,
			       info->processor, info->recorder_version};
	for (size_t i = 0; i < TT_COUNT(texts); i++)
		fuzz_read_text(texts[i]);
	for (size_t i = 0; i < info->command_count; i++)
		fuzz_read_text(info->command[i]);
	for (size_t i = 0; i < info->warning_count; i++)
		fuzz_read_text(info->warnings[i]);
	for (size_t i = 0; i < info->module_count; i++)
		fuzz_read_text(info->modules[i].path);
	for (size_t i = 0; i < info->event_count; i++)
		fuzz_read_text(info->events[i].name);
	for (size_t i = 0; i < info->rate_change_count; i++)
		REQUIRE(info->rate_changes[i].event < info->event_count);
}

/* False if they are too many to go on with. */
static bool read_samples(const struct tt_profile *profile, const struct tt_profile_info *info)
{
	struct tt_samples *samples;
	REQUIRE(!tt_samples_open(profile, &samples));
	uint64_t count = 0, calls = 0;
	for (const struct tt_sample *sample;
	     count + calls < MOST_CALLS && (sample = tt_samples_next(samples)); count++) {
		REQUIRE(sample->event < info->event_count);
		REQUIRE(sample->quality < TT_STACK_QUALITY_COUNT);
		REQUIRE(sample->process && sample->thread);
		for (const struct tt_call_info *call; (call = tt_samples_next_call(samples));
		     calls++)
			REQUIRE(*call->function && call->module && call->file);
		for (const struct tt_value *value; (value = tt_samples_next_value(samples));)
			REQUIRE(value->key && (value->type == TT_VALUE_TEXT) == !!value->text);
	}
	tt_samples_close(samples);
	REQUIRE(count + calls >= MOST_CALLS || count == info->samples);
	return count + calls < MOST_CALLS;
}

static void make_table(const struct tt_selection *selection, const char *key)
{
	struct tt_table *table;
	struct tt_table_opts opts = {sizeof(opts), key};
	if (!fuzz_succeeds(tt_table_open(selection, &opts, &table)))
		return;
	for (size_t i = 0; i < tt_table_count(table); i++)
		fuzz_read_text(tt_table_row(table, i)->name);
	tt_table_close(table);
}

static void make_tree(const struct tt_selection *selection, bool callers, bool fold_recursion)
{
	struct tt_tree *tree;
	struct tt_tree_opts opts = {sizeof(opts), .callers = callers,
				    .fold_recursion = fold_recursion};
	if (!fuzz_succeeds(tt_tree_open(selection, &opts, &tree)))
		return;
	for (size_t i = 0; i < tt_tree_count(tree); i++) {
		const struct tt_tree_node *node = tt_tree_node(tree, i);
		fuzz_read_text(node->name);
		REQUIRE(node->parent == UINT32_MAX || node->parent < i);
		REQUIRE(node->end > i && node->end <= tt_tree_count(tree));
	}
	tt_tree_close(tree);
}

static FILE *nowhere(void)
{
	static FILE *stream;
	stream = stream ?: fopen("/dev/null", "we");
	REQUIRE(stream);
	return stream;
}

static void compare_with_itself(const struct tt_selection *selection)
{
	struct tt_diff *diff;
	if (!fuzz_succeeds(tt_diff_open(selection, selection, &diff)))
		return;
	fuzz_succeeds(tt_diff_export(diff, "", NULL, nowhere()));
	tt_diff_close(diff);
}

static size_t count_of(const char *(*name_at)(size_t))
{
	size_t count = 0;
	while (name_at(count))
		count++;
	return count;
}

static void view(const struct tt_profile *profile, const struct tt_selection *selection,
		 struct tt_cursor input)
{
	size_t keys = count_of(tt_key_name), formats = count_of(tt_export_format_name);
	for (size_t i = 0; i < keys + profile->keys.count; i++)
		if (fuzz_takes(input, i, keys + profile->keys.count))
			make_table(selection,
				   i < keys ? tt_key_name(i)
					    : tt_profile_text(profile,
							      profile->keys.items[i - keys].name));
	for (size_t i = 0; i < 4; i++)
		if (fuzz_takes(input, i, 4))
			make_tree(selection, i & 1, i & 2);
	for (size_t i = 0; i < formats; i++)
		if (fuzz_takes(input, i, formats))
			fuzz_succeeds(
				tt_export(selection, tt_export_format_name(i), NULL, nowhere()));
	if (fuzz_takes(input, 0, 11))
		compare_with_itself(selection);
}

static size_t item_count(const struct tt_profile *profile)
{
	return profile->strings.count + profile->modules.count + profile->frames.count +
	       profile->stacks.count + profile->functions.count + profile->locations.count +
	       profile->processes.count + profile->threads.count + profile->events.count +
	       profile->keys.count + profile->origin.command.count + profile->warnings.count +
	       profile->rate_changes.count;
}

void fuzz_check_names(const struct tt_profile *profile)
{
	tt_vector_each(frame, &profile->frames)
		REQUIRE(frame->location_count);
	tt_vector_each(function, &profile->functions)
		REQUIRE(*tt_profile_text(profile, function->name));
}

void fuzz_exercise(const struct tt_profile *profile, struct tt_cursor input)
{
	const struct tt_profile_info *info = tt_profile_info(profile);
	REQUIRE(info);
	if (item_count(profile) > MOST_ITEMS)
		return;
	read_info(info);
	if (!read_samples(profile, info) || !info->event_count)
		return;
	const struct tt_condition any_function = {"function", "*a*"};
	const struct tt_selection_opts choices[] = {
		{sizeof(*choices)},
		{sizeof(*choices), .event = info->events[info->event_count - 1].name},
		{sizeof(*choices), .conditions = &any_function, .condition_count = 1, .from = 1},
	};
	for (size_t i = 0; i < TT_COUNT(choices); i++) {
		struct tt_selection *selection;
		if (!fuzz_takes(input, i, TT_COUNT(choices)) ||
		    !fuzz_succeeds(tt_selection_open(profile, &choices[i], &selection)))
			continue;
		view(profile, selection, input);
		tt_selection_close(selection);
	}
}
