#include "print/notes.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "print/failure.h"
#include "print/formatted.h"
#include "print/quantity.h"

enum {
	BRIEF_WARNINGS = 3,
};

/* Notes go to one of these. */
struct audience {
	const struct terminal *terminal;
	struct json *json;
	struct note_list {
		char **texts;
		size_t count;
	} * list;
};

static void keep_note(struct note_list *list, char *text)
{
	char **texts = text ? for_output(reallocarray(list->texts, list->count + 2, sizeof(*texts)))
			    : NULL;
	if (!texts) {
		free(text);
		return;
	}
	texts[list->count++] = text;
	texts[list->count] = NULL;
	list->texts = texts;
}

PRINTF_LIKE(2) static void note(const struct audience *audience, const char *format, ...)
{
	char *text = FORMATTED_ARGUMENTS(format);
	if (audience->list) {
		keep_note(audience->list, text);
		return;
	}
	if (audience->json) {
		json_string(audience->json, NULL, text ? text : "out of memory");
	} else {
		print_styled(audience->terminal, STYLE_WARM, "note: ");
		print_wrapped(audience->terminal, text ? text : "out of memory", strlen("note: "));
	}
	free(text);
}

static uint64_t cut_samples(const struct tt_coverage *coverage)
{
	return coverage->samples - coverage->stacks[TT_STACK_WHOLE] -
	       coverage->stacks[TT_STACK_INFERRED];
}

static void note_lost_data(const struct audience *audience, const struct tt_coverage *coverage)
{
	if (!coverage->finished)
		note(audience, "The recording is unfinished, so its end is missing.");
	if (coverage->lost)
		note(audience,
		     "%s sample%s (%s) lost, as the kernel's buffers were full. Record with a lower -F.",
		     format_count(coverage->lost).text, plural(coverage->lost),
		     format_share(coverage->lost, coverage->lost + coverage->all_samples).text);
	if (coverage->throttled)
		note(audience,
		     "The kernel throttled sampling %s time%s, so weights are too low. Record with a lower -F.",
		     format_count(coverage->throttled).text, plural(coverage->throttled));
}

static void note_cut_stacks(const struct audience *audience, const struct tt_coverage *coverage)
{
	uint64_t cut = cut_samples(coverage);
	if (!cut)
		return;
	char reasons[768] = "";
	for (enum tt_stack_quality why = TT_STACK_TOO_DEEP; why < TT_STACK_QUALITY_COUNT; why++) {
		size_t used = strlen(reasons);
		if (coverage->stacks[why])
			snprintf(reasons + used, sizeof(reasons) - used, "%s%s (%s)",
				 used ? "; " : "", tt_stack_quality_meaning(why),
				 format_count(coverage->stacks[why]).text);
	}
	note(audience, "%s stack%s cut, so the totals of outer callers are up to %s too low: %s.",
	     format_count(cut).text, cut == 1 ? " is" : "s are",
	     format_share(coverage->cut_weight, coverage->weight).text, reasons);
}

static void note_kernel(const struct audience *audience, const struct tt_coverage *coverage)
{
	const char *remedy =
		coverage->left_out_on_request ? "The event's :u leaves it out."
		: coverage->traced
			? "That needs perf events; `ticktally doctor` says how to allow them."
			: "To sample it, run `sudo sysctl kernel.perf_event_paranoid=1` and record again.";
	if (coverage->kernel_weight)
		note(audience, "The kernel's time is known, but not its functions. %s", remedy);
	else if (!coverage->cpu_clock || coverage->traced)
		note(audience, "Kernel mode was not sampled. %s", remedy);
	else if (coverage->kernel_time)
		note(audience, "Kernel time was not sampled: %s, or %s of the CPU time. %s",
		     format_duration(coverage->kernel_time).text,
		     format_share(coverage->kernel_time, coverage->cpu_time).text, remedy);
	else
		note(audience, "Kernel time was not sampled%s. %s",
		     coverage->cpu_time_known ? " (the kernel accounted for none)" : "", remedy);
}

static void note_other_events(const struct audience *audience, const struct tt_coverage *coverage)
{
	char *others = NULL;
	size_t size;
	FILE *stream = coverage->other_events ? for_output(open_memstream(&others, &size)) : NULL;
	if (!stream)
		return;
	for (size_t i = 0; i <= coverage->other_events; i++)
		if (strcmp(coverage->event_names[i], coverage->event) != 0)
			fprintf(stream, "%s%s", ftell(stream) ? ", " : "",
				coverage->event_names[i]);
	if (fclose(stream) == 0 && size)
		note(audience, "This shows %s. The recording also has %s; choose with --event.",
		     coverage->event, others);
	free(others);
}

static void note_unsampled(const struct audience *audience, const struct tt_coverage *coverage)
{
	if (!coverage->unsampled_time)
		return;
	note(audience,
	     "No sample covers %s, or %s of the CPU time. %sA thread that runs for less than one period (%s) leaves none; a higher -F catches more.",
	     format_duration(coverage->unsampled_time).text,
	     format_share(coverage->unsampled_time, coverage->cpu_time).text,
	     coverage->lost || coverage->throttled ? "That includes the losses above. " : "",
	     format_duration(coverage->period).text);
}

static void note_warnings(const struct audience *audience, const struct tt_coverage *coverage,
			  size_t most)
{
	size_t count = coverage->warning_count;
	/* A line that tells of one more warning may as well be that warning. */
	size_t shown = count && count - 1 > most ? most : count;
	for (size_t i = 0; i < shown; i++)
		note(audience, "%s", coverage->warnings[i]);
	if (shown < count)
		note(audience, "`ticktally info` shows %zu more warnings.", count - shown);
}

static void note_all(const struct audience *audience, const struct tt_coverage *coverage,
		     enum note_weight weight)
{
	note_lost_data(audience, coverage);
	if (weight != NOTES_SERIOUS) {
		note_cut_stacks(audience, coverage);
		if (coverage->user_only)
			note_kernel(audience, coverage);
		note_unsampled(audience, coverage);
	}
	if (weight == NOTES_ALL) {
		if (coverage->traced)
			note(audience,
			     "Sampled with ptrace, not perf events. Time in system calls counts for the code that made them.");
		note_other_events(audience, coverage);
	}
	note_warnings(audience, coverage, weight == NOTES_ALL ? SIZE_MAX : BRIEF_WARNINGS);
}

void notes_print_stacks(const struct terminal *terminal, const struct tt_coverage *coverage)
{
	if (!coverage->samples)
		return;
	char inferred[64] = "";
	if (coverage->stacks[TT_STACK_INFERRED])
		snprintf(inferred, sizeof(inferred), " (%s inferred)",
			 format_share(coverage->stacks[TT_STACK_INFERRED], coverage->samples).text);
	char line[160];
	snprintf(line, sizeof(line), "%s of the stacks reach their thread's first frame%s.",
		 format_share(coverage->samples - cut_samples(coverage), coverage->samples).text,
		 inferred);
	/* One sample may stand for a whole wait, so their number says little. */
	if (coverage->wall_clock)
		snprintf(line, sizeof(line),
			 "%s of the time has stacks that reach their thread's first frame.",
			 format_share(coverage->weight - coverage->cut_weight, coverage->weight)
				 .text);
	print_wrapped(terminal, line, 0);
}

void notes_print(const struct terminal *terminal, const struct tt_coverage *coverage,
		 enum note_weight weight)
{
	note_all(&(struct audience){.terminal = terminal}, coverage, weight);
}

char **notes_list_of(const struct tt_coverage *coverage, enum note_weight weight)
{
	struct note_list list = {0};
	note_all(&(struct audience){.list = &list}, coverage, weight);
	return list.texts;
}

char **notes_list(const struct tt_coverage *coverage)
{
	return notes_list_of(coverage, NOTES_ALL);
}

void notes_free(char **list)
{
	for (size_t i = 0; list && list[i]; i++)
		free(list[i]);
	free(list);
}

static void write_stacks(struct json *json, const uint64_t *stacks)
{
	json_begin_object(json, "stacks");
	json_unsigned(json, "whole", stacks[TT_STACK_WHOLE]);
	json_unsigned(json, "inferred", stacks[TT_STACK_INFERRED]);
	json_begin_object(json, "cut");
	for (enum tt_stack_quality why = TT_STACK_TOO_DEEP; why < TT_STACK_QUALITY_COUNT; why++)
		if (stacks[why])
			json_unsigned(json, tt_stack_quality_name(why), stacks[why]);
	json_end_object(json);
	json_end_object(json);
}

static void write_split(struct json *json, const struct tt_coverage *coverage)
{
	json_begin_object(json, "split");
	if (coverage->kernel_only)
		json_null(json, "user");
	else
		json_unsigned(json, "user", coverage->user_weight);
	if (coverage->user_only && !coverage->kernel_weight)
		json_null(json, "kernel");
	else
		json_unsigned(json, "kernel", coverage->kernel_weight);
	if (coverage->wall_clock)
		json_unsigned(json, "waiting", coverage->waiting_weight);
	if (coverage->idle_weight)
		json_unsigned(json, "idle", coverage->idle_weight);
	json_end_object(json);
}

void notes_write_json(struct json *json, const struct tt_coverage *coverage)
{
	json_bool(json, "finished", coverage->finished);
	json_unsigned(json, "lost", coverage->lost);
	json_unsigned(json, "throttled", coverage->throttled);
	write_stacks(json, coverage->stacks);
	json_bool(json, "kernel_sampled", !coverage->user_only);
	write_split(json, coverage);
	if (coverage->cpu_time_known) {
		json_unsigned(json, "cpu_time", coverage->cpu_time);
		json_unsigned(json, "kernel_time", coverage->kernel_time);
	}
	if (coverage->unsampled_time)
		json_unsigned(json, "unsampled_time", coverage->unsampled_time);
	json_begin_array(json, "notes");
	note_all(&(struct audience){.json = json}, coverage, NOTES_ALL);
	json_end_array(json);
}
