/* The public walk over a profile's samples. */
#include <limits.h>

#include "profile/samples.h"

struct tt_samples {
	const struct tt_profile *profile;
	struct tt_sample_decoder decoder;
	/* Where the next call is. */
	uint32_t stack, location;
	struct tt_sample sample;
	struct tt_call_info call;
	struct tt_value value;
};

struct tt_error *tt_samples_open(const struct tt_profile *profile, struct tt_samples **out)
{
	struct tt_samples *samples = malloc(sizeof(*samples));
	TT_TRY_ALLOC(samples);
	*samples = (struct tt_samples){profile, tt_sample_decoder_start(profile)};
	*out = samples;
	return NULL;
}

void tt_samples_close(struct tt_samples *samples)
{
	free(samples);
}

const struct tt_sample *tt_samples_next(struct tt_samples *samples)
{
	const struct tt_profile *profile = samples->profile;
	samples->stack = TT_ROOT_WHOLE;
	samples->location = 0;
	if (!tt_sample_decode(&samples->decoder))
		return NULL;
	const struct tt_sample_entry *entry = &samples->decoder.sample;
	const struct tt_thread_entry *thread = &profile->threads.items[entry->thread];
	const struct tt_process_entry *process = &profile->processes.items[thread->process];
	samples->stack = entry->stack;
	samples->sample = (struct tt_sample){.time = entry->time,
					     .weight = entry->weight,
					     .event = entry->event,
					     .pid = process->pid,
					     .tid = thread->tid,
					     .process = tt_profile_text(profile, process->name),
					     .thread = tt_profile_text(profile, thread->name),
					     .cpu = entry->cpu > INT_MAX ? -1 : (int)entry->cpu,
					     .kernel = entry->kernel,
					     .quality = entry->quality};
	return &samples->sample;
}

const struct tt_call_info *tt_samples_next_call(struct tt_samples *samples)
{
	const struct tt_profile *profile = samples->profile;
	if (samples->stack < TT_ROOT_COUNT)
		return NULL;
	const struct tt_stack *node = &profile->stacks.items[samples->stack];
	const struct tt_frame *frame = &profile->frames.items[node->frame];
	const struct tt_location *location =
		&profile->locations.items[frame->first_location + samples->location++];
	const struct tt_function *function = &profile->functions.items[location->function];
	samples->call = (struct tt_call_info){
		.function = tt_profile_text(profile, function->name),
		.module = tt_profile_text(profile, profile->modules.items[function->module].path),
		.file = tt_profile_text(profile, location->file),
		.line = location->line,
		.address = frame->address,
		.inlined = samples->location < frame->location_count};
	if (!samples->call.inlined) {
		samples->stack = node->parent;
		samples->location = 0;
	}
	return &samples->call;
}

size_t tt_samples_values_left(const struct tt_samples *samples)
{
	return samples->decoder.values_left;
}

const struct tt_value *tt_samples_next_value(struct tt_samples *samples)
{
	const struct tt_profile *profile = samples->profile;
	struct tt_attachment attachment;
	if (!tt_sample_take_value(&samples->decoder, &attachment))
		return NULL;
	const struct tt_key *key = &profile->keys.items[attachment.key];
	samples->value = (struct tt_value){tt_profile_text(profile, key->name), key->type};
	if (key->type == TT_VALUE_TEXT)
		samples->value.text = tt_profile_text(profile, (tt_string)attachment.value);
	else
		samples->value.number = attachment.value;
	return &samples->value;
}
