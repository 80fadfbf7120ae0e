#include "analysis/merger.h"

#include "profile/adoption.h"
#include "profile/file.h"

/* Every input may bring warnings of its own. */
enum {
	MOST_WARNINGS = 64
};

struct tt_merger {
	struct tt_adopter adopter;
	struct tt_writer *writer;
	struct tt_sample_encoder encoder;
	TT_VECTOR(struct tt_attachment) values;
	size_t input_count;
};

/* One profile on its way in. */
struct input {
	struct tt_adoption adoption;
	const struct tt_selection *selection; /* NULL for every sample. */
	uint32_t *events;
	uint64_t delay; /* Where its time 0 falls. */
};

static void free_input(struct input *input)
{
	tt_adoption_free(&input->adoption);
	free(input->events);
}

struct tt_error *tt_merger_open(const char *output, struct tt_merger **out)
{
	TT_CLEANUP(tt_merger_closep) struct tt_merger *merger = calloc(1, sizeof(*merger));
	TT_TRY_ALLOC(merger && (merger->adopter.profile = tt_profile_new()));
	TT_TRY(tt_writer_open(output, &merger->writer));
	*out = TT_TAKE(merger);
	return NULL;
}

/* What the inputs disagree on becomes unknown. */
static bool merge_origin(struct tt_adoption *adoption, bool is_first)
{
	struct tt_origin *ours = &adoption->adopter->profile->origin;
	struct tt_origin theirs = adoption->from->origin;
	tt_string *facts[][2] = {{&ours->host, &theirs.host},
				 {&ours->kernel_release, &theirs.kernel_release},
				 {&ours->architecture, &theirs.architecture},
				 {&ours->processor, &theirs.processor},
				 {&ours->recorder_version, &theirs.recorder_version}};
	for (size_t i = 0; i < TT_COUNT(facts); i++) {
		if ((*facts[i][1] = tt_adopt_string(adoption, *facts[i][1])) == TT_NONE)
			return false;
		if (*facts[i][0] != *facts[i][1])
			*facts[i][0] = 0;
	}
	ours->rank = ours->rank == theirs.rank ? theirs.rank : 0;
	ours->traced |= theirs.traced;
	ours->imported &= theirs.imported;
	if (!is_first)
		return true;
	*ours = theirs;
	memset(&ours->command, 0, sizeof(ours->command));
	tt_vector_each(word, &theirs.command) {
		tt_string string = tt_adopt_string(adoption, *word);
		if (string == TT_NONE || !tt_vector_push(&ours->command, string))
			return false;
	}
	return true;
}

static uint32_t merge_event(struct input *input, struct tt_event_entry event, bool is_first)
{
	struct tt_profile *to = input->adoption.adopter->profile;
	const struct tt_selection *selection = input->selection;
	if (selection && selection->sum)
		event = (struct tt_event_entry){.name = selection->sum,
						.user_only = event.user_only};
	event.name = tt_adopt_string(&input->adoption, event.name);
	event.unit = selection ? tt_profile_string(to, selection->coverage.unit)
			       : tt_adopt_string(&input->adoption, event.unit);
	if (selection)
		event.count = 0;
	if (event.name == TT_NONE || event.unit == TT_NONE)
		return TT_NONE;
	/* One recording may hold two events of one name, which stay apart. */
	for (uint32_t i = 0; !is_first && i < to->events.count; i++) {
		struct tt_event_entry *known = &to->events.items[i];
		if (known->name != event.name)
			continue;
		known->count = known->count && event.count ? known->count + event.count : 0;
		known->period = TT_MAX(known->period, event.period);
		known->millihertz = known->millihertz == event.millihertz ? event.millihertz : 0;
		known->user_only &= event.user_only;
		return i;
	}
	return tt_vector_push(&to->events, event) ? (uint32_t)to->events.count - 1 : TT_NONE;
}

static bool merge_events(struct input *input, bool is_first)
{
	const struct tt_profile *from = input->adoption.from;
	input->events = calloc(from->events.count + 1, sizeof(*input->events));
	if (!input->events)
		return false;
	for (uint32_t i = 0; i < from->events.count; i++)
		if ((!input->selection || i == input->selection->event) &&
		    (input->events[i] = merge_event(input, from->events.items[i], is_first)) ==
			    TT_NONE)
			return false;
	/* Those of several runs would mean nothing together. */
	return !is_first || input->selection ||
	       tt_vector_append(&input->adoption.adopter->profile->rate_changes,
				from->rate_changes.items, from->rate_changes.count);
}

static void merge_outcome(struct input *input, bool is_first)
{
	struct tt_profile *to = input->adoption.adopter->profile;
	const struct tt_profile *from = input->adoption.from;
	struct tt_outcome *ours = &to->outcome;
	const struct tt_outcome *theirs = &from->outcome;
	/* Runs that overlapped still do. A pause between two is left out. */
	uint64_t start = to->origin.wall_start;
	input->delay = TT_MIN(TT_MAX(from->origin.wall_start, start) - start, ours->duration);
	ours->duration = TT_MAX(ours->duration, input->delay + theirs->duration);
	ours->lost += theirs->lost;
	ours->throttled += theirs->throttled;
	ours->ended = (is_first || ours->ended) && theirs->ended && !input->selection;
	ours->wait_status = ours->wait_status ?: theirs->wait_status;
	ours->user_time += theirs->user_time;
	ours->system_time += theirs->system_time;
}

static bool add_warning(struct tt_profile *profile, const char *text)
{
	tt_vector_each(known, &profile->warnings)
		if (strcmp(tt_profile_text(profile, *known), text) == 0)
			return true;
	return profile->warnings.count >= MOST_WARNINGS || tt_profile_warn(profile, "%s", text);
}

static bool merge_warnings(const struct input *input)
{
	struct tt_profile *to = input->adoption.adopter->profile;
	const struct tt_profile *from = input->adoption.from;
	tt_vector_each(warning, &from->warnings)
		if (!add_warning(to, tt_profile_text(from, *warning)))
			return false;
	const char *filters = input->selection ? input->selection->coverage.filters : "";
	return (!*filters || tt_profile_warn(to, "this holds only some samples: %s", filters)) &&
	       (from->finished || add_warning(to, "this was made from an unfinished recording"));
}

static bool copy_values(struct tt_merger *merger, struct input *input,
			struct tt_sample_decoder *decoder)
{
	merger->values.count = 0;
	for (struct tt_attachment value; tt_sample_take_value(decoder, &value);) {
		bool is_text = decoder->profile->keys.items[value.key].type == TT_VALUE_TEXT;
		if (is_text)
			value.value = tt_adopt_string(&input->adoption, (tt_string)value.value);
		value.key = tt_adopt_key(&input->adoption, value.key);
		if (value.key == TT_NONE || (is_text && value.value == TT_NONE) ||
		    !tt_vector_push(&merger->values, value))
			return false;
	}
	return true;
}

static bool copy_samples(struct tt_merger *merger, struct input *input)
{
	struct tt_sample_decoder decoder = tt_sample_decoder_start(input->adoption.from);
	while (input->selection ? tt_selection_next(input->selection, &decoder)
				: tt_sample_decode(&decoder)) {
		struct tt_sample_entry sample = decoder.sample;
		sample.time += input->delay;
		sample.event = input->events[sample.event];
		sample.stack = tt_adopt_stack(&input->adoption, sample.stack);
		sample.thread = tt_adopt_thread(&input->adoption, sample.thread);
		if (sample.stack == TT_NONE || sample.thread == TT_NONE ||
		    !copy_values(merger, input, &decoder) ||
		    !tt_sample_encode(&merger->encoder, &sample, merger->values.items,
				      merger->values.count))
			return false;
	}
	return tt_sample_encoder_store(&merger->encoder, merger->adopter.profile);
}

/* A rank that has no samples still counts in a minimum and a mean, so it keeps a process. */
static bool keep_ranks(struct input *input)
{
	const struct tt_profile *from = input->adoption.from;
	if (input->selection)
		return true;
	for (uint32_t i = 0; i < from->processes.count; i++)
		if (tt_process_rank(from, i) && tt_adopt_process(&input->adoption, i) == TT_NONE)
			return false;
	if (from->processes.count || !from->origin.rank)
		return true;
	struct tt_process_entry idle = {
		.host = tt_adopt_string(&input->adoption, from->origin.host),
		.rank = from->origin.rank};
	return idle.host != TT_NONE &&
	       tt_vector_push(&input->adoption.adopter->profile->processes, idle);
}

static struct tt_error *add(struct tt_merger *merger, const struct tt_profile *profile,
			    const struct tt_selection *selection)
{
	TT_CLEANUP(free_input) struct input input = {.selection = selection};
	bool is_first = !merger->input_count++;
	TT_TRY_ALLOC(tt_adoption_start(&input.adoption, &merger->adopter, profile) &&
		     merge_origin(&input.adoption, is_first) && merge_events(&input, is_first) &&
		     merge_warnings(&input));
	merge_outcome(&input, is_first);
	TT_TRY_ALLOC(copy_samples(merger, &input) && keep_ranks(&input));
	return tt_writer_append(merger->writer, merger->adopter.profile);
}

struct tt_error *tt_merger_add(struct tt_merger *merger, const struct tt_profile *profile)
{
	return add(merger, profile, NULL);
}

struct tt_error *tt_merger_add_selection(struct tt_merger *merger,
					 const struct tt_selection *selection)
{
	return add(merger, selection->profile, selection);
}

struct tt_error *tt_merger_finish(struct tt_merger *merger)
{
	merger->adopter.profile->named = true;
	TT_TRY(tt_writer_finish(merger->writer, merger->adopter.profile));
	return tt_writer_commit(merger->writer);
}

void tt_merger_close(struct tt_merger *merger)
{
	if (!merger)
		return;
	tt_writer_close(merger->writer);
	tt_profile_close(merger->adopter.profile);
	tt_adopter_free(&merger->adopter);
	tt_vector_free(&merger->encoder.entries);
	tt_vector_free(&merger->values);
	free(merger);
}
