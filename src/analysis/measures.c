#include "analysis/measures.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

static const struct tt_metric own_metrics[] = {
	[TT_METRIC_WALL_TIME] = {"wall-time", "ns"},
	[TT_METRIC_CPU_TIME] = {"cpu-time", "ns"},
	[TT_METRIC_PEAK_MEMORY] = {"peak-memory", "bytes"},
};

/* The last two need hardware, and are left out where there is none. */
#define USUAL_EVENTS "context-switches,page-faults,cpu-migrations,instructions,cycles"
#define USUAL_SOFTWARE_EVENTS 3

/* A run that is never started, to learn what its events are. */
static struct tt_error *probe(const char *events, struct tt_run **run)
{
	static char *const argv[] = {(char *)"true", NULL};
	return tt_run_prepare(argv, events, NULL, run);
}

static bool has_event(struct tt_run *run, const char *name)
{
	for (size_t i = 0; run && i < tt_counters_size(tt_run_counters(run)); i++)
		if (strcasecmp(tt_counters_info(tt_run_counters(run), i)->name, name) == 0)
			return true;
	return false;
}

static struct tt_error *append_events(struct tt_measures *measures, const char *events,
				      size_t length)
{
	char *joined;
	TT_TRY_ALLOC(asprintf(&joined, "%s%s%.*s", measures->events ?: "",
			      measures->events ? "," : "", (int)length, events) >= 0);
	free(measures->events);
	measures->events = joined;
	return NULL;
}

static struct tt_error *list_events(struct tt_measures *measures, const char *wanted)
{
	TT_CLEANUP(tt_run_closep) struct tt_run *asked = NULL;
	TT_CLEANUP(tt_run_closep) struct tt_run *usual = NULL;
	if (wanted)
		TT_TRY(probe(wanted, &asked));
	TT_TRY(probe(USUAL_EVENTS, &usual));
	const char *name = USUAL_EVENTS;
	for (size_t i = 0, length; *name; i++, name += length + (name[length] != 0)) {
		const struct tt_counter_info *info = tt_counters_info(tt_run_counters(usual), i);
		length = strcspn(name, ",");
		if (has_event(asked, info->name))
			continue;
		if (info->failure && i >= USUAL_SOFTWARE_EVENTS)
			measures->lacks_hardware = true;
		else
			TT_TRY(append_events(measures, name, length));
	}
	return wanted ? append_events(measures, wanted, strlen(wanted)) : NULL;
}

static const char *keep(struct tt_arena *arena, const char *text)
{
	return tt_arena_text(arena, text, strlen(text));
}

struct tt_error *tt_measures_choose(struct tt_measures *measures, struct tt_arena *arena,
				    const char *wanted)
{
	TT_TRY_ALLOC(tt_vector_append(&measures->list, own_metrics, TT_COUNT(own_metrics)));
	TT_TRY(list_events(measures, wanted));
	TT_CLEANUP(tt_run_closep) struct tt_run *run = NULL;
	TT_TRY(probe(measures->events, &run));
	for (size_t i = 0; i < tt_counters_size(tt_run_counters(run)); i++) {
		const struct tt_counter_info *info = tt_counters_info(tt_run_counters(run), i);
		struct tt_metric metric = {keep(arena, info->name), keep(arena, info->unit)};
		if (info->failure) {
			TT_TRY_ALLOC(metric.failure = keep(arena, tt_error_cause(info->failure)));
			TT_TRY_ALLOC(metric.remedy = keep(arena, tt_error_remedy(info->failure)));
		}
		TT_TRY_ALLOC(metric.name && metric.unit && tt_vector_push(&measures->list, metric));
	}
	TT_TRY_ALLOC(tt_vector_extend(&measures->gaps, measures->list.count));
	return NULL;
}

static struct tt_error *unwaited_children(void)
{
	return tt_error_remedied(
		tt_errorf(TT_ERR_UNSUPPORTED, "a command had children that nobody waited for"),
		"have it wait for them, and not ignore SIGCHLD");
}

struct tt_error *tt_measures_read(const struct tt_measures *measures, struct tt_run *run,
				  const struct tt_run_result *result, double values[])
{
	values[TT_METRIC_WALL_TIME] = (double)result->wall_time;
	values[TT_METRIC_CPU_TIME] = (double)result->cpu_time;
	values[TT_METRIC_PEAK_MEMORY] = result->missed_children ? NAN : (double)result->peak_memory;
	struct tt_counters *counters = tt_run_counters(run);
	size_t count = tt_counters_size(counters);
	TT_AUTO_FREE struct tt_count *counts = calloc(count, sizeof(*counts));
	TT_TRY_ALLOC(counts);
	TT_TRY(tt_counters_read_counts(counters, counts));
	for (size_t metric = TT_COUNT(own_metrics), i = 0; metric < measures->list.count;
	     metric++, i++) {
		bool measured = i < count && counts[i].state == TT_COUNT_MEASURED &&
				!measures->list.items[metric].failure;
		values[metric] =
			measured ? (double)counts[i].value * tt_counters_info(counters, i)->scale
				 : NAN;
	}
	return NULL;
}

void tt_measures_note_gaps(struct tt_measures *measures, struct tt_run *run,
			   const struct tt_run_result *result)
{
	struct tt_error **gaps = measures->gaps.items;
	if (result->missed_children && !gaps[TT_METRIC_PEAK_MEMORY])
		gaps[TT_METRIC_PEAK_MEMORY] = unwaited_children();
	struct tt_counters *counters = tt_run_counters(run);
	for (size_t metric = TT_COUNT(own_metrics), i = 0;
	     metric < measures->list.count && i < tt_counters_size(counters); metric++, i++) {
		const struct tt_error *failure = tt_counters_info(counters, i)->failure;
		if (failure && !gaps[metric] && !measures->list.items[metric].failure)
			gaps[metric] = result->missed_children ? unwaited_children()
							       : tt_error_copy(failure);
	}
}

void tt_measures_show_gaps(struct tt_measures *measures, bool shown)
{
	for (size_t i = 0; i < measures->gaps.count; i++) {
		const struct tt_error *gap = measures->gaps.items[i];
		if (!gap)
			continue;
		measures->list.items[i].failure = shown ? tt_error_cause(gap) : NULL;
		measures->list.items[i].remedy = shown ? tt_error_remedy(gap) : NULL;
	}
}

void tt_measures_free(struct tt_measures *measures)
{
	tt_vector_each(gap, &measures->gaps)
		tt_error_free(*gap);
	tt_vector_free(&measures->gaps);
	tt_vector_free(&measures->list);
	free(measures->events);
}
