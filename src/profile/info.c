/* The public summary of a profile. */
#include "profile/rates.h"
#include "profile/samples.h"

static const struct {
	const char *name, *meaning;
} qualities[TT_STACK_QUALITY_COUNT] = {
	[TT_STACK_WHOLE] = {"whole", "reach the thread's first frame"},
	[TT_STACK_INFERRED] = {"inferred", "completed from other evidence"},
	[TT_STACK_TOO_DEEP] = {"too_deep", "deeper than the stack copy"},
	[TT_STACK_AMBIGUOUS] = {"ambiguous", "deeper than the stack copy, under several callers"},
	[TT_STACK_NO_UNWIND_INFO] = {"no_unwind_info", "code with no unwind information"},
	[TT_STACK_BAD_FRAME] = {"bad_frame", "unwind rules that led to no caller"},
	[TT_STACK_NO_BINARY] = {"no_binary", "code whose file could not be read"},
	[TT_STACK_NO_COPY] = {"no_copy", "no user stack could be had"},
	[TT_STACK_DAMAGED] = {"damaged", "in an unreadable part of the file"},
};

const char *tt_stack_quality_name(enum tt_stack_quality quality)
{
	return (size_t)quality < TT_COUNT(qualities) ? qualities[quality].name : "unknown";
}

const char *tt_stack_quality_meaning(enum tt_stack_quality quality)
{
	return (size_t)quality < TT_COUNT(qualities) ? qualities[quality].meaning : "unknown";
}

static const char **texts_of(struct tt_profile *profile, const tt_string *strings, size_t count)
{
	const char **texts = tt_arena_alloc(&profile->text, count * sizeof(*texts));
	for (size_t i = 0; texts && i < count; i++)
		texts[i] = tt_profile_text(profile, strings[i]);
	return texts;
}

static bool list_modules(struct tt_profile *profile, struct tt_profile_info *info)
{
	struct tt_module_info *modules =
		tt_arena_alloc(&profile->text, profile->modules.count * sizeof(*modules));
	if (!modules)
		return false;
	info->modules = modules;
	/* Module 0 is no module, but the addresses that are in none. */
	for (size_t i = 1; i < profile->modules.count; i++) {
		const struct tt_module *module = &profile->modules.items[i];
		const char *hex =
			tt_arena_text(&profile->text, tt_build_id_spell(&module->build_id).text,
				      2 * (size_t)module->build_id.length);
		if (!hex)
			return false;
		modules[info->module_count++] =
			(struct tt_module_info){tt_profile_text(profile, module->path), hex};
	}
	return true;
}

static int compare_hosts(const void *left, const void *right)
{
	return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

static int compare_ranks(const void *left, const void *right)
{
	return TT_ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Sorts, drops the repeats, and returns how many are left. */
static size_t sort_distinct(void *items, size_t count, size_t size, comparison_fn_t compare)
{
	char *bytes = items;
	size_t kept = 0;
	qsort(items, count, size, compare);
	for (size_t i = 0; i < count; i++)
		if (!kept || compare(bytes + (kept - 1) * size, bytes + i * size))
			memmove(bytes + kept++ * size, bytes + i * size, size);
	return kept;
}

static bool list_places(struct tt_profile *profile, struct tt_profile_info *info)
{
	size_t most = profile->processes.count + 1;
	const char **hosts = tt_arena_alloc(&profile->text, most * sizeof(*hosts));
	uint32_t *ranks = tt_arena_alloc(&profile->text, most * sizeof(*ranks));
	if (!hosts || !ranks)
		return false;
	struct tt_process_entry shared = {.host = profile->origin.host,
					  .rank = profile->origin.rank};
	for (size_t i = 0; i < most; i++) {
		const struct tt_process_entry *process =
			i ? &profile->processes.items[i - 1] : &shared;
		if (process->host)
			hosts[info->host_count++] = tt_profile_text(profile, process->host);
		if (process->rank)
			ranks[info->rank_count++] = process->rank - 1;
	}
	info->hosts = hosts;
	info->host_count = sort_distinct(hosts, info->host_count, sizeof(*hosts), compare_hosts);
	info->ranks = ranks;
	info->rank_count = sort_distinct(ranks, info->rank_count, sizeof(*ranks), compare_ranks);
	return true;
}

static void add_totals(struct tt_profile_info *info, struct tt_event_info *events,
		       const struct tt_sample_totals *totals)
{
	struct tt_event_info *event = &events[totals->event];
	event->samples += totals->count;
	event->weight += totals->weight;
	event->kernel_samples += totals->kernel_count;
	event->kernel_weight += totals->kernel_weight;
	info->samples += totals->count;
	for (size_t i = 0; i < TT_STACK_QUALITY_COUNT; i++)
		info->stacks[i] += totals->stacks[i];
}

static void add_mixed_block(struct tt_profile_info *info, struct tt_event_info *events,
			    const struct tt_sample_block *block)
{
	for (struct tt_sample_decoder decoder = tt_sample_decoder_over(block);
	     tt_sample_decode(&decoder);) {
		struct tt_sample_totals one = {0};
		tt_sample_totals_add(&one, &decoder.sample);
		add_totals(info, events, &one);
	}
}

static bool count_samples(struct tt_profile *profile, struct tt_profile_info *info)
{
	struct tt_event_info *events =
		tt_arena_alloc(&profile->text, profile->events.count * sizeof(*events));
	if (!events)
		return false;
	info->events = events;
	tt_vector_each(event, &profile->events)
		events[info->event_count++] =
			(struct tt_event_info){.name = tt_profile_text(profile, event->name),
					       .unit = tt_profile_text(profile, event->unit),
					       .period = event->period,
					       .millihertz = event->millihertz,
					       .user_only = event->user_only};
	tt_vector_each(block, &profile->blocks)
		if (block->totals.event == TT_NONE)
			add_mixed_block(info, events, block);
		else if (block->totals.count)
			add_totals(info, events, &block->totals);
	return true;
}

static struct tt_profile_info *summarise(struct tt_profile *profile)
{
	const struct tt_origin *origin = &profile->origin;
	const struct tt_outcome *outcome = &profile->outcome;
	struct tt_profile_info *info = tt_arena_alloc(&profile->text, sizeof(*info));
	if (!info)
		return NULL;
	*info = (struct tt_profile_info){
		.command = texts_of(profile, origin->command.items, origin->command.count),
		.command_count = origin->command.count,
		.host = tt_profile_text(profile, origin->host),
		.kernel_release = tt_profile_text(profile, origin->kernel_release),
		.architecture = tt_profile_text(profile, origin->architecture),
		.processor = tt_profile_text(profile, origin->processor),
		.recorder_version = tt_profile_text(profile, origin->recorder_version),
		.cpu_count = origin->cpu_count,
		.stack_copy = origin->stack_copy,
		.wall_start = origin->wall_start,
		.finished = profile->finished,
		.duration = outcome->duration,
		.lost = outcome->lost,
		.throttled = outcome->throttled,
		.ended = outcome->ended,
		.wait_status = outcome->wait_status,
		.user_time = outcome->user_time,
		.system_time = outcome->system_time,
		.process_count = profile->processes.count,
		.thread_count = profile->threads.count,
		.target = origin->target,
		.traced = origin->traced,
		.imported = origin->imported,
	};
	if (!info->command || !list_modules(profile, info) || !count_samples(profile, info) ||
	    !list_places(profile, info) || !tt_rates_summarise(profile, info))
		return NULL;
	info->warnings = texts_of(profile, profile->warnings.items, profile->warnings.count);
	info->warning_count = profile->warnings.count;
	return info->warnings ? info : NULL;
}

const struct tt_profile_info *tt_profile_info(const struct tt_profile *profile)
{
	/* tt_profile_open has done this already, so its callers may share a profile. */
	if (!profile->info)
		((struct tt_profile *)profile)->info = summarise((struct tt_profile *)profile);
	return profile->info;
}
