#include "recorder/stretch.h"

#include "profile/copy.h"
#include "recorder/origin.h"

struct tt_error *tt_stretch_open(struct tt_profile *plan, const struct tt_request *request,
				 struct tt_labeller *labeller, struct tt_writer *writer,
				 struct tt_stretch **out)
{
	TT_CLEANUP(tt_stretch_closep) struct tt_stretch *stretch = calloc(1, sizeof(*stretch));
	if (!stretch) {
		tt_writer_close(writer);
		return tt_error_no_memory();
	}
	stretch->writer = writer;
	stretch->profile = tt_profile_copy(plan);
	TT_TRY_ALLOC(stretch->profile && tt_profile_index_names(stretch->profile));
	tt_pipeline_start(&stretch->pipeline, stretch->profile, labeller);
	TT_TRY(tt_pipeline_expect(&stretch->pipeline, request));
	tt_origin_start_clock(stretch->profile);
	*out = TT_TAKE(stretch);
	return NULL;
}

struct tt_error *tt_stretch_succeed(struct tt_stretch *stretch, struct tt_stretch *before)
{
	const struct tt_sink sink = tt_pipeline_sink(&stretch->pipeline);
	tt_labeller_restart(stretch->pipeline.labeller);
	TT_TRY(tt_tasks_retell(&before->pipeline.tasks, &sink));
	tt_values_succeed(&stretch->pipeline.values, &before->pipeline.values);
	return NULL;
}

/* Takes the outcome of a write. */
static struct tt_error *survive(struct tt_stretch *stretch, struct tt_error *error)
{
	if (!stretch->survives_full_disk || !tt_means_full_disk(tt_error_number(error)))
		return error;
	tt_error_free(error);
	tt_writer_close(TT_TAKE(stretch->writer));
	stretch->cut_off = true;
	return NULL;
}

static void forget_oldest(struct tt_profile *profile, size_t blocks)
{
	for (size_t i = 0; i < blocks; i++)
		free(profile->blocks.items[i].entries);
	profile->blocks.count -= blocks;
	if (blocks)
		memmove(profile->blocks.items, profile->blocks.items + blocks,
			profile->blocks.count * sizeof(*profile->blocks.items));
}

struct tt_error *tt_stretch_store(struct tt_stretch *stretch, uint64_t now, uint64_t settled_until)
{
	struct tt_profile *profile = stretch->profile;
	profile->outcome.duration = now - profile->origin.clock_start;
	TT_TRY(tt_pipeline_flush(&stretch->pipeline, settled_until));
	if (!stretch->writer && !stretch->cut_off)
		return NULL;
	uint64_t samples = 0;
	tt_vector_each(block, &profile->blocks)
		samples += block->totals.count;
	if (stretch->writer)
		TT_TRY(survive(stretch, tt_writer_append(stretch->writer, profile)));
	forget_oldest(profile, profile->blocks.count);
	*(stretch->cut_off ? &stretch->lost_samples : &stretch->stored_samples) += samples;
	return NULL;
}

struct tt_error *tt_stretch_shed_stacks(struct tt_stretch *stretch, uint64_t now)
{
	TT_TRY(tt_stretch_store(stretch, now, UINT64_MAX));
	if (stretch->writer) {
		tt_unwinder_forget_all(&stretch->pipeline.unwinder);
		tt_writer_drop_stacks(stretch->writer, stretch->profile);
	}
	return NULL;
}

struct tt_error *tt_stretch_finish(struct tt_stretch *stretch, tt_progress_fn *progress,
				   void *progress_context)
{
	if (stretch->cut_off)
		return NULL;
	TT_TRY(tt_pipeline_name(&stretch->pipeline, progress, progress_context));
	return survive(stretch, tt_writer_finish(stretch->writer, stretch->profile));
}

static uint64_t start_of(const struct tt_profile *profile, size_t block)
{
	struct tt_sample_decoder decoder = tt_sample_decoder_start(profile);
	decoder.next_block = block;
	return tt_sample_decode(&decoder) ? profile->origin.clock_start + decoder.sample.time : 0;
}

struct tt_error *tt_stretch_glimpse(struct tt_stretch *stretch, uint64_t since,
				    struct tt_profile **out)
{
	struct tt_profile *profile = stretch->profile;
	size_t old = 0;
	while (old < profile->blocks.count && start_of(profile, old) < since)
		old++;
	forget_oldest(profile, old);
	TT_TRY(tt_pipeline_name_so_far(&stretch->pipeline));
	TT_CLEANUP(tt_profile_closep) struct tt_profile *copy = tt_profile_copy(profile);
	TT_TRY_ALLOC(copy);
	copy->finished = true;
	uint64_t now = profile->origin.clock_start + profile->outcome.duration;
	copy->outcome.duration = TT_MIN(profile->outcome.duration, now - since);
	TT_TRY_ALLOC(tt_profile_info(copy));
	*out = TT_TAKE(copy);
	return NULL;
}

void tt_stretch_close(struct tt_stretch *stretch)
{
	if (!stretch)
		return;
	tt_writer_close(stretch->writer);
	if (stretch->pipeline.profile)
		tt_pipeline_free(&stretch->pipeline);
	tt_profile_close(stretch->profile);
	free(stretch);
}
