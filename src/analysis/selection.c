#include "analysis/selection.h"

#include "analysis/filter.h"
#include "analysis/match.h"
#include "analysis/sum.h"
#include "base/pages.h"

enum {
	/* Weights are added this many samples late, once their cache line has arrived. */
	ADD_DELAY = 16,
	/* Less unsampled time than this is the noise of the kernel's own accounting. */
	NOTABLE_UNSAMPLED_PERCENT = 10,
	NOTABLE_UNSAMPLED_MS = 20,
};

void *tt_stack_array(size_t count, size_t item_size)
{
	void *array = calloc(count + 1, item_size);
	if (array)
		tt_prefer_huge_pages(array, count * item_size);
	return array;
}

uint32_t *tt_stacks_in_use(const struct tt_profile *profile, const uint64_t *weights)
{
	uint32_t *used = tt_stack_array(profile->stacks.count, sizeof(*used));
	for (size_t i = profile->stacks.count; used && i--;) {
		used[i] |= weights[i] != 0;
		used[profile->stacks.items[i].parent] |= used[i];
	}
	return used;
}

static inline bool passes_filters(const struct tt_selection *selection,
				  const struct tt_sample_decoder *decoder)
{
	const struct tt_sample_entry *sample = &decoder->sample;
	if (sample->time < selection->from || sample->time > selection->last)
		return false;
	tt_vector_each(filter, &selection->sample_filters)
		if (!filter->chosen[filter->key.group_of_sample(&filter->key, decoder)])
			return false;
	return !selection->stack_refused || !selection->stack_refused[sample->stack];
}

/* Whether the sample is of the chosen event; if so, it gets the chosen weight. */
static inline bool weigh(const struct tt_selection *selection, struct tt_sample_decoder *decoder)
{
	if (decoder->sample.event != selection->event)
		return false;
	if (selection->sum)
		decoder->sample.weight = tt_sum_of(decoder, selection->sum);
	return true;
}

bool tt_selection_next(const struct tt_selection *selection, struct tt_sample_decoder *decoder)
{
	while (tt_sample_decode(decoder))
		if (weigh(selection, decoder) && passes_filters(selection, decoder))
			return true;
	return false;
}

static inline uint64_t *part_of(struct tt_selection *selection,
				const struct tt_sample_entry *sample)
{
	struct tt_coverage *coverage = &selection->coverage;
	if (tt_sample_waited(selection, sample))
		return &coverage->waiting_weight;
	if (!sample->kernel)
		return &coverage->user_weight;
	bool idle = coverage->system_wide && coverage->cpu_clock &&
		    !selection->profile->threads.items[sample->thread].tid;
	return idle ? &coverage->idle_weight : &coverage->kernel_weight;
}

static void add_up_samples(struct tt_selection *selection)
{
	struct tt_coverage *coverage = &selection->coverage;
	uint64_t *weights = selection->weights;
	struct delayed {
		uint32_t stack;
		uint64_t weight;
	} delayed[ADD_DELAY] = {0};
	struct tt_sample_decoder decoder = tt_sample_decoder_start(selection->profile);
	const struct tt_sample_entry *sample = &decoder.sample;
	uint64_t last_time = 0;
	selection->lightest = UINT64_MAX;
	while (tt_sample_decode(&decoder)) {
		coverage->all_samples++;
		if (!weigh(selection, &decoder))
			continue;
		tt_selection_progress(selection, "Adding up samples", coverage->event_samples++, 0);
		coverage->event_weight += sample->weight;
		if (!passes_filters(selection, &decoder))
			continue;
		struct delayed *oldest = &delayed[coverage->samples++ % ADD_DELAY];
		weights[oldest->stack] += oldest->weight;
		*oldest = (struct delayed){sample->stack, sample->weight};
		__builtin_prefetch(&weights[sample->stack], 1);
		coverage->weight += sample->weight;
		*part_of(selection, sample) += sample->weight;
		coverage->cut_weight += sample->quality > TT_STACK_INFERRED ? sample->weight : 0;
		selection->stacks[sample->quality]++;
		selection->lightest = TT_MIN(selection->lightest, sample->weight);
		selection->heaviest = TT_MAX(selection->heaviest, sample->weight);
		selection->out_of_order |= sample->time < last_time;
		last_time = sample->time;
	}
	for (size_t i = 0; i < ADD_DELAY; i++)
		weights[delayed[i].stack] += delayed[i].weight;
}

static uint64_t notable_unsampled_time(const struct tt_coverage *coverage)
{
	uint64_t expected = coverage->kernel_only ? coverage->kernel_time
			    : coverage->user_only ? coverage->cpu_time - coverage->kernel_time
						  : coverage->cpu_time;
	if (!coverage->cpu_clock || expected <= coverage->event_weight)
		return 0;
	uint64_t missing = expected - coverage->event_weight;
	bool notable = missing >= NOTABLE_UNSAMPLED_MS * TT_MILLISECOND &&
		       missing >= coverage->cpu_time / 100 * NOTABLE_UNSAMPLED_PERCENT;
	return notable ? missing : 0;
}

static bool is_cpu_clock(const char *event)
{
	return tt_has_prefix(event, "cpu-clock") || tt_has_prefix(event, "task-clock");
}

/* The letters that end "cycles:u" or "cpu/event=1/k", but not "sched:sched_switch". */
static const char *modifiers_of(const char *event)
{
	const char *end = event + strlen(event), *start = end;
	while (start > event && strchr(TT_EVENT_MODIFIERS, start[-1]))
		start--;
	return start > event && strchr(":/", start[-1]) ? start : end;
}

static void describe_event(struct tt_selection *selection)
{
	const struct tt_profile *profile = selection->profile;
	struct tt_coverage *coverage = &selection->coverage;
	struct tt_event_entry event = {0};
	if (profile->events.count) {
		event = profile->events.items[selection->event];
		coverage->other_events = profile->events.count - 1;
	}
	const char *name = coverage->event = tt_profile_text(profile, event.name);
	const char *modifiers = modifiers_of(name);
	coverage->unit = tt_profile_text(profile, event.unit);
	coverage->period = event.period;
	coverage->user_only = event.user_only;
	coverage->kernel_only = strchr(modifiers, 'k') && !strchr(modifiers, 'u');
	coverage->left_out_on_request = !strchr(modifiers, 'k') != !strchr(modifiers, 'u');
	coverage->cpu_clock = is_cpu_clock(name);
	coverage->wall_clock = tt_has_prefix(name, "wall-clock");
	coverage->system_wide = profile->origin.target == TT_TARGET_KIND_SYSTEM;
	coverage->traced = profile->origin.traced;
	if (!selection->sum)
		return;
	name = coverage->event = tt_profile_text(profile, selection->sum);
	coverage->unit = is_cpu_clock(name) ? "ns" : "";
	coverage->cpu_clock = coverage->wall_clock = false;
}

static bool describe_coverage(struct tt_selection *selection)
{
	const struct tt_profile *profile = selection->profile;
	const struct tt_outcome *outcome = &profile->outcome;
	struct tt_coverage *coverage = &selection->coverage;
	tt_vector_each(event, &profile->events)
		if (!tt_vector_push(&selection->event_names, tt_profile_text(profile, event->name)))
			return false;
	coverage->event_names = selection->event_names.items;
	coverage->filters = selection->filter_words.count ? selection->filter_words.items : "";
	coverage->stacks = selection->stacks;
	coverage->duration = outcome->duration;
	coverage->lost = outcome->lost;
	coverage->throttled = outcome->throttled;
	coverage->finished = profile->finished;
	coverage->cpu_time_known = outcome->ended;
	if (outcome->ended) {
		coverage->cpu_time = outcome->user_time + outcome->system_time;
		coverage->kernel_time = outcome->system_time;
		coverage->unsampled_time = notable_unsampled_time(coverage);
	}
	tt_vector_each(warning, &profile->warnings)
		if (!tt_vector_push(&selection->warnings, tt_profile_text(profile, *warning)))
			return false;
	coverage->warnings = selection->warnings.items;
	coverage->warning_count = selection->warnings.count;
	return true;
}

static struct tt_error *check_named(const struct tt_profile *profile)
{
	tt_vector_each(frame, &profile->frames)
		if (!frame->location_count)
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT, "the profile's addresses have no names"),
				"open its file with tt_profile_open");
	return NULL;
}

struct tt_error *tt_selection_open(const struct tt_profile *profile,
				   const struct tt_selection_opts *opts, struct tt_selection **out)
{
	struct tt_selection_opts given;
	TT_TRY(tt_opts_copy(&given, sizeof(given), opts));
	TT_TRY(check_named(profile));
	TT_CLEANUP(tt_selection_closep)
	struct tt_selection *selection = calloc(1, sizeof(*selection));
	TT_TRY_ALLOC(selection);
	selection->profile = profile;
	selection->progress = given.progress;
	selection->progress_context = given.progress_context;
	TT_TRY(tt_filter_event(selection, given.event));
	if (given.sum)
		TT_TRY(tt_sum_find(profile, selection->event, given.sum, &selection->sum));
	TT_TRY(tt_filter_samples(selection, &given));
	TT_TRY_ALLOC(selection->weights = tt_stack_array(profile->stacks.count, sizeof(uint64_t)));
	selection->narrowed = given.event || given.sum || selection->filter_words.count;
	describe_event(selection);
	add_up_samples(selection);
	if (!selection->coverage.samples && selection->filter_words.count)
		return tt_filter_explain_empty(selection, &given);
	TT_TRY_ALLOC(describe_coverage(selection));
	*out = TT_TAKE(selection);
	return NULL;
}

void tt_selection_close(struct tt_selection *selection)
{
	if (!selection)
		return;
	tt_vector_each(filter, &selection->sample_filters) {
		tt_group_key_close(&filter->key);
		free(filter->chosen);
	}
	tt_vector_free(&selection->sample_filters);
	tt_vector_free(&selection->warnings);
	tt_vector_free(&selection->event_names);
	tt_vector_free(&selection->filter_words);
	free(selection->stack_refused);
	free(selection->weights);
	free(selection);
}

const struct tt_coverage *tt_selection_coverage(const struct tt_selection *selection)
{
	return &selection->coverage;
}
