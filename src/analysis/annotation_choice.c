/* Which one function a pattern means. Functions of one name in modules of one path are one. */
#include <stdio.h>
#include <ticktally/text.h>

#include "analysis/annotation.h"
#include "analysis/filter.h"
#include "analysis/match.h"
#include "symbol/demangle.h"

#define CHOICES_IN_AN_ERROR 8

struct chooser {
	struct tt_annotator *annotator;
	TT_VECTOR(uint32_t) candidates; /* The functions of the selected stacks. */
	TT_VECTOR(uint32_t) fitting;
	struct tt_arena text;
};

static void free_chooser(struct chooser *chooser)
{
	tt_vector_free(&chooser->candidates);
	tt_vector_free(&chooser->fitting);
	tt_arena_free(&chooser->text);
}

static struct tt_row describe(struct chooser *chooser, uint32_t function)
{
	struct tt_row row = {0};
	tt_function_key.describe(chooser->annotator->profile, function, &chooser->text, &row);
	return row;
}

static struct tt_error *find_candidates(struct chooser *chooser, const bool *sampled)
{
	const struct tt_profile *profile = chooser->annotator->profile;
	TT_AUTO_FREE bool *seen = calloc(profile->functions.count + 1, sizeof(*seen));
	TT_TRY_ALLOC(seen);
	for (size_t i = 0; i < profile->frames.count; i++) {
		const struct tt_frame *frame = &profile->frames.items[i];
		for (size_t depth = 0; sampled[i] && depth < frame->location_count; depth++)
			seen[profile->locations.items[frame->first_location + depth].function] =
				true;
	}
	for (uint32_t i = 0; i < profile->functions.count; i++)
		TT_TRY_ALLOC(!seen[i] || tt_vector_push(&chooser->candidates, i));
	return NULL;
}

/* A name with unsafe bytes is typed as it was shown. */
static bool is_shown_as(const char *name, const char *pattern)
{
	char shown[1024];
	return strstr(pattern, "\\x") &&
	       tt_text_escape(shown, sizeof(shown), name) < sizeof(shown) &&
	       strcmp(shown, pattern) == 0;
}

static enum tt_closeness match_name(const char *pattern, const char *name, const char *alias)
{
	if ((alias && strcmp(pattern, alias) == 0) || is_shown_as(name, pattern))
		return TT_MATCH_EXACT;
	return tt_match_name(pattern, name);
}

/* Greater is closer, by the name first; 0 when it does not fit. */
static unsigned closeness(const struct tt_row *row, const char *name, const char *module)
{
	unsigned by_name = match_name(name, row->name, row->system_name);
	if (!by_name || !module)
		return by_name;
	unsigned by_module =
		match_name(module, strchr(module, '/') ? row->module_path : row->module, NULL);
	return by_module ? by_name * (TT_MATCH_EXACT + 1) + by_module : 0;
}

static struct tt_error *try_pattern(struct chooser *chooser, const char *name, const char *module)
{
	unsigned best = 1;
	if (chooser->fitting.count)
		return NULL;
	tt_vector_each(function, &chooser->candidates) {
		struct tt_row row = describe(chooser, *function);
		unsigned fit = closeness(&row, name, module);
		if (fit > best)
			chooser->fitting.count = 0;
		best = TT_MAX(best, fit);
		TT_TRY_ALLOC(fit < best || tt_vector_push(&chooser->fitting, *function));
	}
	return NULL;
}

static struct tt_error *find_fitting(struct chooser *chooser, const char *typed, const char *module)
{
	TT_AUTO_FREE char *pattern = tt_pattern_trim(typed);
	TT_TRY_ALLOC(pattern);
	TT_TRY(try_pattern(chooser, typed, module));
	TT_TRY(try_pattern(chooser, pattern, module));
	/* Both a name and a path may hold the sign. */
	for (char *at = strchr(pattern, '@'); at; at = strchr(at + 1, '@')) {
		*at = 0;
		TT_TRY(try_pattern(chooser, pattern, at + 1));
		*at = '@';
	}
	const char *readable = tt_readable_name(&chooser->text, pattern);
	TT_TRY_ALLOC(readable);
	return strchr(pattern, '@') ? NULL : try_pattern(chooser, readable, module);
}

static uint64_t identity(const struct tt_profile *profile, uint32_t index)
{
	const struct tt_function *function = &profile->functions.items[index];
	return tt_pair(function->name, profile->modules.items[function->module].path);
}

/* The profile's texts are interned, so equal ones have one address. */
static uint64_t row_hash(const char *name, const char *module)
{
	return tt_hash_u64((uintptr_t)name) ^ (module ? tt_hash_bytes(module, strlen(module)) : 0);
}

/* Counts the distinct fitting functions by name, by name and module, and by name and path. */
static struct tt_error *count_namesakes(struct chooser *chooser, struct tt_map *counts,
					struct tt_map *distinct)
{
	tt_vector_each(function, &chooser->fitting) {
		struct tt_row row = describe(chooser, *function);
		uint64_t whole = row_hash(row.name, row.module_path);
		if (tt_map_get(distinct, whole) != TT_NONE)
			continue;
		TT_TRY_ALLOC(tt_map_put(distinct, whole, 0));
		uint64_t keys[] = {row_hash(row.name, NULL), row_hash(row.name, row.module)};
		for (size_t i = 0; i < TT_COUNT(keys); i++)
			TT_TRY_ALLOC(tt_map_put(counts, keys[i], tt_map_get(counts, keys[i]) + 1));
	}
	return NULL;
}

/* To be freed. A count is stored less one. */
static char *spell_choice(const struct tt_map *counts, const struct tt_row *row)
{
	if (!tt_map_get(counts, row_hash(row->name, NULL)))
		return strdup(row->name);
	bool needs_path = tt_map_get(counts, row_hash(row->name, row->module));
	char *pattern;
	return asprintf(&pattern, "%s@%s", row->name, needs_path ? row->module_path : row->module) <
			       0
		       ? NULL
		       : pattern;
}

TT_DEFINE_CLEANUP(struct tt_table, tt_table_close)

static struct tt_error *list_choices(struct chooser *chooser)
{
	const struct tt_annotation_opts *opts = &chooser->annotator->opts;
	TT_CLEANUP(tt_map_free) struct tt_map counts = {0};
	TT_CLEANUP(tt_map_free) struct tt_map unlisted = {0};
	TT_CLEANUP(tt_table_closep) struct tt_table *table = NULL;
	TT_AUTO_VECTOR(char) list = {0};
	struct tt_table_opts by_total = {sizeof(by_total), "function", .by_total = true};
	TT_TRY(count_namesakes(chooser, &counts, &unlisted));
	TT_TRY(tt_table_open(chooser->annotator->selection, &by_total, &table));
	size_t count = unlisted.count;
	for (size_t i = 0; i < tt_table_count(table); i++) {
		const struct tt_row *row = tt_table_row(table, i);
		uint64_t whole = row_hash(row->name, row->module_path);
		if (tt_map_get(&unlisted, whole) == TT_NONE)
			continue;
		tt_map_remove(&unlisted, whole);
		TT_AUTO_FREE char *pattern = spell_choice(&counts, row);
		TT_TRY_ALLOC(pattern);
		if (opts->offer)
			opts->offer(opts->offer_context, pattern, row);
		if (count - unlisted.count <= CHOICES_IN_AN_ERROR)
			TT_TRY_ALLOC(tt_vector_append(&list, ", '", strlen(", '")) &&
				     tt_vector_append(&list, pattern, strlen(pattern)) &&
				     tt_vector_push(&list, '\''));
	}
	TT_TRY_ALLOC(tt_vector_push(&list, 0));
	return tt_error_remedied(
		tt_errorf(TT_ERR_ARGUMENT, "'%s' matches %zu functions", opts->function, count),
		"give one of them%s%s", list.items, count > CHOICES_IN_AN_ERROR ? ", ..." : "");
}

struct tt_error *tt_annotate_choose(struct tt_annotator *annotator, const bool *sampled)
{
	const struct tt_profile *profile = annotator->profile;
	const char *pattern = annotator->opts.function;
	if (!pattern)
		return tt_errorf(TT_ERR_ARGUMENT, "no function to annotate was given");
	TT_CLEANUP(free_chooser) struct chooser chooser = {annotator};
	TT_TRY(find_candidates(&chooser, sampled));
	TT_TRY(find_fitting(&chooser, pattern, annotator->opts.module));
	if (!chooser.fitting.count)
		return tt_filter_unmatched(annotator->selection, &tt_function_key, pattern);
	uint32_t first = chooser.fitting.items[0];
	tt_vector_each(function, &chooser.fitting) {
		if (identity(profile, *function) != identity(profile, first))
			return list_choices(&chooser);
		annotator->chosen[*function] = true;
	}
	annotator->result->function = describe(&chooser, first);
	return NULL;
}
