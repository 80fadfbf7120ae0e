#include "analysis/annotation.h"

#include "base/strings.h"

struct tt_error *tt_annotate_note(struct tt_annotator *annotator, const char *format, ...)
{
	struct tt_annotation *result = annotator->result;
	TT_AUTO_FREE char *note = TT_FORMAT_ARGUMENTS(format);
	const char *kept = note ? tt_arena_text(&result->text, note, strlen(note)) : NULL;
	TT_TRY_ALLOC(kept);
	/* Each process has its own module of JIT code. */
	if (!result->notes.count || strcmp(result->notes.items[result->notes.count - 1], kept) != 0)
		TT_TRY_ALLOC(tt_vector_push(&result->notes, kept));
	return NULL;
}

struct tt_error *tt_annotate_note_loss(struct tt_annotator *annotator, const char *loss,
				       struct tt_error *error)
{
	if (!error || error == tt_error_no_memory())
		return error;
	const char *remedy = tt_error_remedy(error);
	struct tt_error *failure = tt_annotate_note(
		annotator, "%s: %s%s%s.", loss, tt_error_cause(error), *remedy ? "; " : "", remedy);
	tt_error_free(error);
	return failure;
}

const char *tt_annotate_text(const struct tt_annotator *annotator, tt_string string)
{
	return string ? tt_profile_text(annotator->profile, string) : NULL;
}

static void free_annotator(struct tt_annotator *annotator)
{
	tt_annotation_close(annotator->result);
	free(annotator->totals);
	free(annotator->chosen);
	tt_vector_free(&annotator->sites);
}

/* Returns which frames the selected stacks pass, to be freed; NULL when memory runs out. */
static bool *add_up_stacks(struct tt_annotator *annotator)
{
	const struct tt_profile *profile = annotator->profile;
	uint64_t *totals = annotator->totals =
		tt_stack_array(profile->stacks.count, sizeof(*totals));
	bool *sampled = totals ? calloc(profile->frames.count + 1, sizeof(*sampled)) : NULL;
	for (size_t i = profile->stacks.count; sampled && i-- > TT_ROOT_COUNT;) {
		totals[i] += annotator->selection->weights[i];
		totals[profile->stacks.items[i].parent] += totals[i];
		sampled[profile->stacks.items[i].frame] |= totals[i] != 0;
	}
	return sampled;
}

static int by_place(const void *first, const void *second, void *frames)
{
	const struct tt_frame *a =
		(struct tt_frame *)frames + ((const struct tt_site *)first)->frame;
	const struct tt_frame *b =
		(struct tt_frame *)frames + ((const struct tt_site *)second)->frame;
	return TT_ORDER(a->module, b->module) ?: TT_ORDER(a->address, b->address);
}

static struct tt_error *find_sites(struct tt_annotator *annotator, const bool *sampled)
{
	const struct tt_profile *profile = annotator->profile;
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		const struct tt_frame *frame = &profile->frames.items[i];
		for (uint32_t depth = 0; sampled[i] && depth < frame->location_count; depth++) {
			uint32_t at = frame->first_location + depth;
			if (!annotator->chosen[profile->locations.items[at].function])
				continue;
			TT_TRY_ALLOC(tt_vector_push(&annotator->sites,
						    (struct tt_site){i, at, TT_NONE}));
			break;
		}
	}
	if (annotator->sites.count)
		qsort_r(annotator->sites.items, annotator->sites.count, sizeof(struct tt_site),
			by_place, profile->frames.items);
	return NULL;
}

struct tt_error *tt_annotation_open(const struct tt_selection *selection,
				    const struct tt_annotation_opts *opts,
				    struct tt_annotation **out)
{
	*out = NULL;
	TT_CLEANUP(free_annotator) struct tt_annotator annotator = {selection, selection->profile};
	TT_TRY(tt_opts_copy(&annotator.opts, sizeof(annotator.opts), opts));
	TT_TRY(tt_annotate_check_maps(annotator.opts.source_maps));
	annotator.built_by = annotator.profile->origin.wall_start;
	annotator.result = calloc(1, sizeof(*annotator.result));
	annotator.chosen = calloc(annotator.profile->functions.count + 1, sizeof(bool));
	TT_AUTO_FREE bool *sampled = add_up_stacks(&annotator);
	TT_TRY_ALLOC(annotator.result && annotator.chosen && sampled);
	TT_TRY(tt_annotate_choose(&annotator, sampled));
	TT_TRY(find_sites(&annotator, sampled));
	TT_TRY(tt_annotate_code(&annotator));
	TT_TRY(tt_annotate_weights(&annotator));
	TT_TRY(tt_annotate_source(&annotator));
	*out = TT_TAKE(annotator.result);
	return NULL;
}

void tt_annotation_close(struct tt_annotation *annotation)
{
	if (!annotation)
		return;
	tt_vector_free(&annotation->source);
	tt_vector_free(&annotation->instructions);
	tt_vector_free(&annotation->notes);
	tt_arena_free(&annotation->text);
	free(annotation);
}

const struct tt_row *tt_annotation_function(const struct tt_annotation *annotation)
{
	return &annotation->function;
}

const struct tt_listing_line *tt_annotation_line(const struct tt_annotation *annotation,
						 enum tt_listing_kind kind, size_t index)
{
	const __auto_type lines =
		kind == TT_LISTING_SOURCE ? &annotation->source : &annotation->instructions;
	return index < lines->count ? &lines->items[index] : NULL;
}

const char *tt_annotation_note(const struct tt_annotation *annotation, size_t index)
{
	return index < annotation->notes.count ? annotation->notes.items[index] : NULL;
}
