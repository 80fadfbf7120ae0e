/* The differential page is that of a profile with two threads, the old recording and the new, and
 * one sample for each of their call paths. page/difference.js tells them apart. */
#include <inttypes.h>
#include <math.h>

#include "analysis/diff.h"
#include "export/html.h"

/* Function, location and frame are numbered as the diff's function is. */
static bool add_function(struct tt_profile *joint, const struct tt_diff_function *function,
			 struct tt_map *modules)
{
	uint32_t index = (uint32_t)joint->functions.count;
	tt_string name = tt_profile_string(joint, function->name);
	struct tt_module module = {function->kind, tt_profile_string(joint, function->module)};
	uint32_t at = tt_map_intern(modules, module.path, (uint32_t)joint->modules.count);
	return name != TT_NONE && module.path != TT_NONE && at != TT_NONE &&
	       (at < joint->modules.count || tt_vector_push(&joint->modules, module)) &&
	       tt_vector_push(&joint->functions, (struct tt_function){name, .module = at}) &&
	       tt_vector_push(&joint->locations, (struct tt_location){index}) &&
	       tt_vector_push(&joint->frames, (struct tt_frame){index, at, index, 1});
}

static bool add_side(struct tt_profile *joint, const struct tt_diff *diff, uint32_t side)
{
	const struct tt_paths *paths = &diff->sides[side].paths;
	TT_AUTO_FREE uint32_t *stacks = calloc(paths->nodes.count, sizeof(*stacks));
	struct tt_sample_encoder encoder = {0};
	bool done = stacks && tt_vector_push(&joint->threads, (struct tt_thread_entry){0});
	for (size_t i = 1; done && i < paths->nodes.count; i++) {
		const struct tt_path *path = &paths->nodes.items[i];
		/* A function that calls its own clone is one box, as in a build without clones. */
		stacks[i] = path->label == paths->nodes.items[path->parent].label
				    ? stacks[path->parent]
				    : tt_profile_stack(joint, stacks[path->parent], path->label);
		struct tt_sample_entry sample = {.weight = path->self, stacks[i], side};
		done = stacks[i] != TT_NONE &&
		       (!path->self || tt_sample_encode(&encoder, &sample, NULL, 0));
	}
	done = done && tt_sample_encoder_store(&encoder, joint);
	tt_vector_free(&encoder.entries);
	return done;
}

static bool join(struct tt_profile *joint, const struct tt_diff *diff, const char *title)
{
	const struct tt_coverage *coverage = &diff->sides[TT_AFTER].selection->coverage;
	TT_CLEANUP(tt_map_free) struct tt_map modules = {0};
	tt_vector_each(function, &diff->functions)
		if (!add_function(joint, function, &modules))
			return false;
	struct tt_event_entry event = {tt_profile_string(joint, coverage->event),
				       tt_profile_string(joint, coverage->unit)};
	tt_string command = tt_profile_string(joint, title);
	return event.name != TT_NONE && event.unit != TT_NONE && command != TT_NONE &&
	       tt_vector_push(&joint->events, event) &&
	       tt_vector_push(&joint->origin.command, command) &&
	       tt_vector_push(&joint->processes, (struct tt_process_entry){0}) &&
	       add_side(joint, diff, TT_BEFORE) && add_side(joint, diff, TT_AFTER);
}

static uint64_t grain_of(const struct tt_diff_side *side)
{
	return (uint64_t)fmin(ceil(tt_diff_grain(side, side->all)), 0x1p63);
}

struct tt_error *tt_diff_export(const struct tt_diff *diff, const char *title,
				const struct tt_export_opts *opts, FILE *stream)
{
	struct tt_export_opts given;
	TT_TRY(tt_opts_copy(&given, sizeof(given), opts));
	given.notes = given.notes ?: diff->info.warnings;
	if (!diff->sides[TT_BEFORE].all.weight || !diff->sides[TT_AFTER].all.weight)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT,
				  "a differential graph needs samples in both recordings"),
			"record a longer run, or at a higher rate");
	TT_CLEANUP(tt_profile_closep) struct tt_profile *joint = tt_profile_new();
	TT_TRY_ALLOC(joint && join(joint, diff, title));
	TT_CLEANUP(tt_selection_closep) struct tt_selection *selection = NULL;
	TT_TRY(tt_selection_open(joint, NULL, &selection));
	const struct tt_diff_side *before = &diff->sides[TT_BEFORE],
				  *after = &diff->sides[TT_AFTER];
	selection->coverage.filters = after->selection->coverage.filters;
	selection->coverage.samples =
		before->selection->coverage.samples + after->selection->coverage.samples;
	char facts[160];
	/* Whole numbers, which no locale prints otherwise. */
	(void)snprintf(facts, sizeof(facts),
		       ",\"difference\":{\"grains\":[%" PRIu64 ",%" PRIu64 "],\"score\":%lde-3}",
		       grain_of(before), grain_of(after), lround(1000 * diff->row_score));
	return tt_page_write(selection, facts, &given, stream);
}
