#include "recorder/pipeline.h"

#include "process/entries.h"
#include "process/missing.h"
#include "recorder/rate_log.h"
#include "symbol/naming.h"

void tt_pipeline_start(struct tt_pipeline *pipeline, struct tt_profile *profile,
		       struct tt_labeller *labeller)
{
	*pipeline = (struct tt_pipeline){.profile = profile,
					 .labeller = labeller,
					 .tasks = tt_tasks_new(tt_unwinder_forget)};
	tt_unwinder_start(&pipeline->unwinder, &pipeline->tasks, profile);
}

void tt_pipeline_start_elsewhere(struct tt_pipeline *pipeline, struct tt_profile *profile,
				 const struct tt_elsewhere *elsewhere)
{
	tt_pipeline_start(pipeline, profile, NULL);
	pipeline->tasks.binaries.elsewhere = elsewhere;
}

struct tt_error *tt_pipeline_expect(struct tt_pipeline *pipeline, const struct tt_request *request)
{
	return tt_values_expect(&pipeline->values, pipeline->profile, request);
}

void tt_pipeline_free(struct tt_pipeline *pipeline)
{
	tt_vector_each(sample, &pipeline->waiting)
		tt_depths_release(sample->stack.depths);
	tt_tasks_free(&pipeline->tasks);
	tt_unwinder_free(&pipeline->unwinder);
	tt_values_free(&pipeline->values);
	tt_vector_free(&pipeline->waiting);
	tt_vector_free(&pipeline->attachments);
	tt_vector_free(&pipeline->encoder.entries);
}

static struct tt_error *encode(struct tt_pipeline *pipeline, struct tt_waiting_sample *sample,
			       size_t first_value)
{
	TT_TRY(tt_unwinder_settle(&pipeline->unwinder, &sample->stack, sample->time));
	uint64_t start = pipeline->profile->origin.clock_start;
	struct tt_sample_entry entry = {
		.time = TT_MAX(sample->time, start) - start,
		.weight = sample->weight,
		.stack = tt_stack_in_file(pipeline->profile, sample->stack.node),
		.thread = sample->thread,
		.event = sample->event,
		.cpu = sample->cpu,
		.own_frames =
			sample->stack.quality == TT_STACK_INFERRED ? sample->stack.own_frames : 0,
		.quality = sample->stack.quality,
		.kernel = sample->kernel,
	};
	const struct tt_attachment *values =
		sample->value_count ? &pipeline->attachments.items[first_value] : NULL;
	TT_TRY_ALLOC(tt_sample_encode(&pipeline->encoder, &entry, values, sample->value_count));
	return NULL;
}

static struct tt_error *encode_settled(struct tt_pipeline *pipeline, uint64_t now)
{
	struct tt_waiting_sample *samples = pipeline->waiting.items;
	size_t done = 0;
	size_t values_done = 0;
	while (samples && done < pipeline->waiting.count &&
	       (!samples[done].stack.depths || samples[done].time + TT_SETTLING_TIME <= now)) {
		TT_TRY(encode(pipeline, &samples[done], values_done));
		values_done += samples[done++].value_count;
	}
	tt_attachments *values = &pipeline->attachments;
	values->count -= values_done;
	if (values_done)
		memmove(values->items, values->items + values_done,
			values->count * sizeof(*values->items));
	pipeline->waiting.count -= done;
	if (samples)
		memmove(samples, samples + done, pipeline->waiting.count * sizeof(*samples));
	return NULL;
}

/* Completes the stacks of the samples that wait for their leaves, which are among the last. */
static struct tt_error *add_leaves(struct tt_pipeline *pipeline)
{
	struct tt_chains *chains = &pipeline->unwinder.chains;
	size_t left = chains->leaf_count;
	if (!left)
		return NULL;
	TT_TRY_ALLOC(tt_chains_add_leaves(chains));
	for (size_t i = pipeline->waiting.count; left && i--;) {
		struct tt_unwound *stack = &pipeline->waiting.items[i].stack;
		if (stack->node != TT_NODE_TO_COME)
			continue;
		stack->node = chains->leaves[--left].node;
		stack->quality = chains->leaves[left].quality;
	}
	return encode_settled(pipeline, 0);
}

static struct tt_error *attach_values(struct tt_pipeline *pipeline, const struct tt_thread *thread,
				      const struct tt_record *record)
{
	if (pipeline->labeller) {
		struct tt_sample_labels labels;
		TT_TRY(tt_labeller_find(pipeline->labeller, pipeline->profile, record->tid,
					record->time, &labels));
		TT_TRY_ALLOC(tt_vector_append(&pipeline->attachments, labels.values, labels.count));
	}
	if (!pipeline->values.expected)
		return NULL;
	return tt_values_attach(&pipeline->values,
				&(struct tt_valued_sample){record, pipeline->profile,
							   &pipeline->unwinder.tree, thread,
							   &pipeline->attachments});
}

static struct tt_error *take_sample(struct tt_pipeline *pipeline, const struct tt_record *record)
{
	struct tt_thread *thread = tt_tasks_thread(&pipeline->tasks, record->pid, record->tid);
	TT_TRY_ALLOC(thread && tt_vector_reserve(&pipeline->waiting, pipeline->waiting.count + 1));
	if (thread->entry == TT_NONE)
		TT_TRY(tt_thread_enter(pipeline->profile, thread));
	struct tt_waiting_sample *sample = &pipeline->waiting.items[pipeline->waiting.count];
	*sample = (struct tt_waiting_sample){.time = record->time,
					     .weight = record->sample.period,
					     .thread = thread->entry,
					     .event = record->event,
					     .cpu = record->sample.cpu,
					     .kernel = record->sample.kernel};
	size_t first_value = pipeline->attachments.count;
	TT_TRY(attach_values(pipeline, thread, record));
	sample->value_count = (uint32_t)(pipeline->attachments.count - first_value);
	TT_TRY(tt_unwind(&pipeline->unwinder, thread, record, &sample->stack));
	if (!pipeline->waiting.count && !sample->stack.depths &&
	    sample->stack.node != TT_NODE_TO_COME) {
		pipeline->attachments.count = first_value;
		return encode(pipeline, sample, first_value);
	}
	pipeline->waiting.count++;
	return pipeline->unwinder.chains.leaf_count == TT_LEAF_BATCH ? add_leaves(pipeline) : NULL;
}

static struct tt_error *take_name(struct tt_pipeline *pipeline, const struct tt_record *record)
{
	TT_TRY(tt_tasks_apply(&pipeline->tasks, record));
	struct tt_thread *thread = tt_tasks_thread(&pipeline->tasks, record->pid, record->tid);
	TT_TRY_ALLOC(thread);
	return tt_thread_update_entry(pipeline->profile, thread);
}

static struct tt_error *take(void *context, const struct tt_record *record)
{
	struct tt_pipeline *pipeline = context;
	if (record->kind == TT_RECORD_SAMPLE)
		return take_sample(pipeline, record);
	TT_TRY(add_leaves(pipeline));
	if (pipeline->values.expected)
		TT_TRY(tt_values_follow(&pipeline->values, &pipeline->tasks, record));
	switch (record->kind) {
	case TT_RECORD_NAME:
		return take_name(pipeline, record);
	case TT_RECORD_FORK:
	case TT_RECORD_EXEC:
	case TT_RECORD_EXIT:
		TT_TRY_ALLOC(!pipeline->labeller ||
			     tt_note_reader_forget(&pipeline->labeller->notes, record->tid,
						   record->time));
		return tt_tasks_apply(&pipeline->tasks, record);
	case TT_RECORD_MAPPING:
		return record->mapping.data ? NULL : tt_tasks_apply(&pipeline->tasks, record);
	case TT_RECORD_LOST:
		pipeline->profile->outcome.lost += record->lost;
		return NULL;
	case TT_RECORD_THROTTLE:
	case TT_RECORD_UNTHROTTLE:
	case TT_RECORD_PERIOD:
	case TT_RECORD_TOTAL:
		return tt_rate_log(pipeline->profile, record);
	default:
		return tt_tasks_apply(&pipeline->tasks, record);
	}
}

struct tt_sink tt_pipeline_sink(struct tt_pipeline *pipeline)
{
	return (struct tt_sink){take, pipeline};
}

struct tt_error *tt_pipeline_flush(struct tt_pipeline *pipeline, uint64_t now)
{
	TT_TRY(add_leaves(pipeline));
	TT_TRY(encode_settled(pipeline, now));
	TT_TRY_ALLOC(tt_sample_encoder_store(&pipeline->encoder, pipeline->profile));
	return NULL;
}

static struct tt_error *name_frames(struct tt_pipeline *pipeline, bool recurs,
				    tt_progress_fn *progress, void *progress_context)
{
	struct tt_profile *profile = pipeline->profile;
	const struct tt_tree *tree = &pipeline->unwinder.tree;
	const struct tt_binaries *binaries = &pipeline->tasks.binaries;
	TT_AUTO_VECTOR(struct tt_elf *) images = {0};
	TT_TRY_ALLOC(tt_vector_extend(&images, profile->modules.count));
	for (size_t i = 0; i < tree->modules.count; i++) {
		const struct tt_binary *binary = &binaries->all.items[i];
		uint32_t module = tree->modules.items[i];
		if (binary->hold.elf && pipeline->tasks.binaries.elsewhere)
			tt_elf_drop_pages(binary->hold.elf);
		if (module && images.items && !binary->hold.spoiled)
			images.items[module] = binary->hold.elf;
	}
	return tt_name_frames(profile, &(struct tt_naming){.images = images.items,
							   .image_count = images.count,
							   .progress = progress,
							   .progress_context = progress_context,
							   .elsewhere = binaries->elsewhere,
							   .kernel = &binaries->kernel,
							   .recurs = recurs});
}

struct tt_error *tt_pipeline_name_so_far(struct tt_pipeline *pipeline)
{
	TT_TRY(name_frames(pipeline, true, NULL, NULL));
	/* Each round warns again of a binary that has no names. */
	TT_CLEANUP(tt_map_free) struct tt_map places = {0};
	tt_string *warnings = pipeline->profile->warnings.items;
	tt_vector_each(warning, &pipeline->profile->warnings) {
		uint32_t place = tt_map_intern(&places, *warning, (uint32_t)places.count);
		TT_TRY_ALLOC(place != TT_NONE);
		warnings[place] = *warning;
	}
	pipeline->profile->warnings.count = places.count;
	return NULL;
}

struct tt_error *tt_pipeline_name(struct tt_pipeline *pipeline, tt_progress_fn *progress,
				  void *progress_context)
{
	struct tt_profile *profile = pipeline->profile;
	TT_TRY(tt_values_warn(&pipeline->values, profile));
	TT_TRY(tt_binaries_finish(&pipeline->tasks.binaries));
	TT_TRY_ALLOC(tt_warn_of_missing(profile, &pipeline->tasks.binaries) &&
		     tt_chains_warn(&pipeline->unwinder.chains));
	/* Naming needs the most memory, so what served only the stacks goes first. */
	tt_chains_free(&pipeline->unwinder.chains);
	tt_sites_free(&pipeline->unwinder.sites);
	tt_map_free(&profile->stack_index);
	tt_map_free(&profile->frame_index);
	return name_frames(pipeline, false, progress, progress_context);
}
