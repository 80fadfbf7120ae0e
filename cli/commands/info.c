/* ticktally info: what was recorded, where, and how well. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ticktally/profile.h>
#include <time.h>

#include "print/failure.h"
#include "print/formatted.h"
#include "print/json.h"
#include "print/progress.h"
#include "print/quantity.h"
#include "print/shell.h"
#include "print/terminal.h"
#include "run/choice.h"

#define LABEL_WIDTH 11
#define LISTED_MODULES 12
#define LISTED_PLACES 8
#define SHORT_BUILD_ID 12

enum {
	OPTION_JSON,
	OPTION_MODULES,
	OPTION_SYMFS,
};

static const struct command_option options[] = {
	[OPTION_SYMFS] = SYMFS_OPTION,
	[OPTION_JSON] = {0, "json", NULL, "Print everything as JSON"},
	[OPTION_MODULES] = {0, "modules", NULL, "List every module, with its whole build ID"},
};

static void print_label(const struct terminal *terminal, const char *label)
{
	print_styled(terminal, STYLE_BOLD, label);
	print_spaces(terminal->stream, LABEL_WIDTH - strlen(label));
}

PRINTF_LIKE(3)
static void print_field(const struct terminal *terminal, const char *label, const char *format, ...)
{
	char *text = FORMATTED_ARGUMENTS(format);
	print_label(terminal, label);
	print_wrapped(terminal, text ? text : "(out of memory)", LABEL_WIDTH);
	free(text);
}

static void print_command(const struct terminal *terminal, const struct tt_profile_info *info)
{
	char *line = shell_command_of(info);
	if (line)
		print_field(terminal, "Command", "%s", line);
	free(line);
	if (info->target != TT_TARGET_KIND_COMMAND)
		print_field(terminal, "Target", "%s",
			    info->target == TT_TARGET_KIND_SYSTEM ? "the whole system"
								  : "running processes");
	if (info->traced)
		print_field(terminal, "Source", "ptrace, because perf events were refused");
}

/* A run of ranks is written as 0-3. */
static void print_places(const struct terminal *terminal, const struct tt_profile_info *info)
{
	char list[LISTED_PLACES * 72] = "";
	for (size_t i = 0; i < info->host_count && i < LISTED_PLACES; i++)
		sprintf(strchr(list, 0), "%s%.64s", i ? ", " : "", info->hosts[i]);
	if (info->host_count > 1)
		print_field(terminal, "Hosts", "%s: %s%s", format_count(info->host_count).text,
			    list, info->host_count > LISTED_PLACES ? ", ..." : "");
	*list = '\0';
	size_t at = 0;
	for (size_t runs = 0; at < info->rank_count && runs < LISTED_PLACES; runs++) {
		size_t first = at++;
		while (at < info->rank_count && info->ranks[at] == info->ranks[at - 1] + 1)
			at++;
		sprintf(strchr(list, 0), "%s%" PRIu32, runs ? ", " : "", info->ranks[first]);
		if (at - first > 1)
			sprintf(strchr(list, 0), "-%" PRIu32, info->ranks[at - 1]);
	}
	if (info->rank_count == 1)
		print_field(terminal, "Rank", "%s", list);
	else if (info->rank_count)
		print_field(terminal, "Ranks", "%s: %s%s", format_count(info->rank_count).text,
			    list, at < info->rank_count ? ", ..." : "");
}

static void print_origin(const struct terminal *terminal, const struct tt_profile_info *info)
{
	time_t seconds = (time_t)(info->wall_start / 1000000000);
	struct tm local;
	char date[64];
	if (seconds && localtime_r(&seconds, &local) &&
	    strftime(date, sizeof(date), "%F %T %z", &local))
		print_field(terminal, "Recorded", "%s%s%s", date,
			    *info->recorder_version ? ", by ticktally " : "",
			    info->recorder_version);
	if (*info->host || *info->kernel_release)
		print_field(terminal, *info->host ? "Host" : "System", "%s%sLinux %s, %s",
			    info->host, *info->host ? ", " : "", info->kernel_release,
			    info->architecture);
	print_places(terminal, info);
	if (info->cpu_count)
		print_field(terminal, "Processor", "%s%s%" PRIu32 " CPU%s", info->processor,
			    *info->processor ? ", " : "", info->cpu_count, plural(info->cpu_count));
}

static void print_outcome(const struct terminal *terminal, const struct tt_profile_info *info)
{
	int status = info->wait_status;
	print_field(terminal, "Duration", "%s%s", format_duration(info->duration).text,
		    info->finished ? "" : " or more (not finished)");
	if (info->ended) {
		print_field(terminal, "CPU time", "%s user, %s system",
			    format_duration(info->user_time).text,
			    format_duration(info->system_time).text);
		if (WIFSIGNALED(status))
			print_field(terminal, "Ended", "by signal %d (%s)", WTERMSIG(status),
				    strsignal(WTERMSIG(status)));
		else
			print_field(terminal, "Ended", "with exit status %d", WEXITSTATUS(status));
	}
	print_field(terminal, "Tasks", "%s thread%s in %s process%s",
		    format_count(info->thread_count).text, plural(info->thread_count),
		    format_count(info->process_count).text, info->process_count == 1 ? "" : "es");
}

static void print_rate(const struct terminal *terminal, const struct tt_profile_info *info,
		       size_t index)
{
	const struct tt_event_info *event = &info->events[index];
	const struct tt_event_rate *rate = &info->rates[index];
	if (isnan(rate->achieved))
		return;
	int decimals = rate->achieved < 1 ? 2 : rate->achieved < 100;
	if (event->millihertz)
		print_field(terminal, "", "%.10g Hz asked for, %.*f Hz achieved",
			    (double)event->millihertz / 1000, decimals, rate->achieved);
	else
		print_field(terminal, "", "%.*f Hz achieved", decimals, rate->achieved);
	size_t periods = 0;
	for (size_t i = 0; i < info->rate_change_count; i++)
		periods += info->rate_changes[i].event == index &&
			   info->rate_changes[i].kind == TT_RATE_PERIOD;
	if (periods)
		print_field(terminal, "", "the period was set %s time%s, last to %s",
			    format_count(periods).text, plural(periods),
			    format_count(rate->last_period).text);
	if (rate->count && !*event->unit)
		print_field(terminal, "", "the kernel counted %s", format_count(rate->count).text);
}

static void print_event(const struct terminal *terminal, const struct tt_event_info *event)
{
	char rate[64] = "";
	if (event->millihertz)
		snprintf(rate, sizeof(rate), " at %.10g Hz", (double)event->millihertz / 1000);
	else if (event->period)
		snprintf(rate, sizeof(rate), " every %s",
			 format_weight(event->period, event->unit).text);
	print_field(terminal, "Event", "%s%s: %s sample%s, %s in all", event->name, rate,
		    format_count(event->samples).text, plural(event->samples),
		    format_weight(event->weight, event->unit).text);
	if (event->user_only)
		print_field(terminal, "", "user mode only: the kernel was not sampled");
	else if (event->weight)
		print_field(terminal, "", "%s of it in the kernel",
			    format_share(event->kernel_weight, event->weight).text);
}

static void print_quality(const struct terminal *terminal, const struct tt_profile_info *info)
{
	print_field(terminal, "Lost", "%s record%s; sampling was throttled %s time%s",
		    format_count(info->lost).text, plural(info->lost),
		    format_count(info->throttled).text, plural(info->throttled));
	const char *label = "Stacks";
	/* Samples that came at no rate differ much in weight. */
	const char *of_what =
		info->event_count && isnan(info->rates->achieved) ? " of the samples" : "";
	for (enum tt_stack_quality quality = 0; quality < TT_STACK_QUALITY_COUNT; quality++) {
		uint64_t count = info->stacks[quality];
		if (!count)
			continue;
		print_field(terminal, label, "%s %s (%s%s): %s", format_count(count).text,
			    quality > TT_STACK_INFERRED ? "cut" : tt_stack_quality_name(quality),
			    format_share(count, info->samples).text, of_what,
			    tt_stack_quality_meaning(quality));
		label = "";
	}
	if (info->stack_copy)
		print_field(terminal, "Stack copy", "%s bytes a sample",
			    format_count(info->stack_copy).text);
}

static void print_modules(const struct terminal *terminal, const struct tt_profile_info *info,
			  bool all)
{
	size_t listed = all || info->module_count <= LISTED_MODULES + 1 ? info->module_count
									: LISTED_MODULES;
	size_t id_width = SHORT_BUILD_ID;
	for (size_t i = 0; all && i < listed; i++)
		if (strlen(info->modules[i].build_id) > id_width)
			id_width = strlen(info->modules[i].build_id);
	size_t used = LABEL_WIDTH + id_width + 2;
	size_t room = !all && terminal->width > used ? terminal->width - used : UNLIMITED_WIDTH;
	for (size_t i = 0; i < listed; i++) {
		const struct tt_module_info *module = &info->modules[i];
		print_label(terminal, i ? "" : "Modules");
		set_style(terminal, STYLE_DIM);
		fprintf(terminal->stream, "%-*.*s  ", (int)id_width, (int)id_width,
			*module->build_id ? module->build_id : "no build ID");
		set_style(terminal, STYLE_PLAIN);
		print_fitted(terminal, module->path, room);
		fputc('\n', terminal->stream);
	}
	if (listed < info->module_count)
		print_field(terminal, "", "and %s more, which --modules lists",
			    format_count(info->module_count - listed).text);
}

static void print_info(const struct tt_profile_info *info, bool all_modules)
{
	struct terminal terminal = terminal_of(stdout);
	print_command(&terminal, info);
	print_origin(&terminal, info);
	print_outcome(&terminal, info);
	for (size_t i = 0; i < info->event_count; i++) {
		print_event(&terminal, &info->events[i]);
		print_rate(&terminal, info, i);
	}
	print_quality(&terminal, info);
	print_modules(&terminal, info, all_modules);
	for (size_t i = 0; i < info->warning_count; i++)
		print_field(&terminal, "Warning", "%s", info->warnings[i]);
}

/* What is not known is null, and never 0 or "". */
static void write_number(struct json *json, const char *key, uint64_t number, bool known)
{
	if (known)
		json_unsigned(json, key, number);
	else
		json_null(json, key);
}

static void write_text(struct json *json, const char *key, const char *text)
{
	json_string(json, key, *text ? text : NULL);
}

static void write_texts(struct json *json, const char *key, const char *const *texts, size_t count)
{
	json_begin_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_string(json, NULL, texts[i]);
	json_end_array(json);
}

static void write_origin(struct json *json, const struct tt_profile_info *info)
{
	write_texts(json, "command", info->command, info->command_count);
	static const char *const targets[] = {"command", "processes", "system"};
	json_string(json, "target", targets[info->target]);
	json_bool(json, "traced", info->traced);
	write_text(json, "host", info->host);
	write_texts(json, "hosts", info->hosts, info->host_count);
	json_begin_array(json, "ranks");
	for (size_t i = 0; i < info->rank_count; i++)
		json_unsigned(json, NULL, info->ranks[i]);
	json_end_array(json);
	write_text(json, "kernel_release", info->kernel_release);
	write_text(json, "architecture", info->architecture);
	write_text(json, "processor", info->processor);
	write_number(json, "cpus", info->cpu_count, info->cpu_count);
	write_text(json, "recorder_version", info->recorder_version);
	write_number(json, "start", info->wall_start, info->wall_start);
	write_number(json, "stack_copy", info->stack_copy, info->stack_copy);
}

static void write_outcome(struct json *json, const struct tt_profile_info *info)
{
	int status = info->wait_status;
	json_bool(json, "finished", info->finished);
	json_unsigned(json, "duration", info->duration);
	json_unsigned(json, "lost", info->lost);
	json_unsigned(json, "throttled", info->throttled);
	write_number(json, "exit_status", (uint64_t)WEXITSTATUS(status),
		     info->ended && WIFEXITED(status));
	write_number(json, "signal", (uint64_t)WTERMSIG(status),
		     info->ended && WIFSIGNALED(status));
	write_number(json, "user_time", info->user_time, info->ended);
	write_number(json, "system_time", info->system_time, info->ended);
	json_unsigned(json, "processes", info->process_count);
	json_unsigned(json, "threads", info->thread_count);
	json_unsigned(json, "samples", info->samples);
}

static void write_rate_changes(struct json *json, const struct tt_profile_info *info)
{
	static const char *const kinds[] = {"period", "throttled", "unthrottled"};
	json_begin_array(json, "rate_changes");
	for (size_t i = 0; i < info->rate_change_count; i++) {
		const struct tt_rate_change *change = &info->rate_changes[i];
		json_begin_object(json, NULL);
		json_unsigned(json, "time", change->time);
		json_string(json, "event", info->events[change->event].name);
		json_string(json, "kind", kinds[change->kind]);
		write_number(json, "period", change->period, change->kind == TT_RATE_PERIOD);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_event(struct json *json, const struct tt_event_info *event,
			const struct tt_event_rate *rate)
{
	json_begin_object(json, NULL);
	json_string(json, "name", event->name);
	json_string(json, "unit", event->unit);
	json_unsigned(json, "samples", event->samples);
	json_unsigned(json, "weight", event->weight);
	if (event->millihertz)
		json_double(json, "frequency", (double)event->millihertz / 1000);
	else
		json_null(json, "frequency");
	json_double(json, "achieved_frequency", rate->achieved);
	write_number(json, "period", event->period, event->period);
	write_number(json, "count", rate->count, rate->count);
	json_bool(json, "user_only", event->user_only);
	write_number(json, "kernel_samples", event->kernel_samples, !event->user_only);
	write_number(json, "kernel_weight", event->kernel_weight, !event->user_only);
	json_end_object(json);
}

static void write_stacks(struct json *json, const struct tt_profile_info *info)
{
	json_begin_object(json, "stacks");
	json_unsigned(json, "whole", info->stacks[TT_STACK_WHOLE]);
	json_unsigned(json, "inferred", info->stacks[TT_STACK_INFERRED]);
	json_begin_object(json, "cut");
	for (enum tt_stack_quality cut = TT_STACK_TOO_DEEP; cut < TT_STACK_QUALITY_COUNT; cut++)
		if (info->stacks[cut])
			json_unsigned(json, tt_stack_quality_name(cut), info->stacks[cut]);
	json_end_object(json);
	json_end_object(json);
}

static void write_info(const struct tt_profile_info *info)
{
	struct json json = {.stream = stdout};
	json_begin_object(&json, NULL);
	write_origin(&json, info);
	write_outcome(&json, info);
	json_begin_array(&json, "events");
	for (size_t i = 0; i < info->event_count; i++)
		write_event(&json, &info->events[i], &info->rates[i]);
	json_end_array(&json);
	write_rate_changes(&json, info);
	write_stacks(&json, info);
	json_begin_array(&json, "modules");
	for (size_t i = 0; i < info->module_count; i++) {
		json_begin_object(&json, NULL);
		json_string(&json, "path", info->modules[i].path);
		write_text(&json, "build_id", info->modules[i].build_id);
		json_end_object(&json);
	}
	json_end_array(&json);
	write_texts(&json, "warnings", info->warnings, info->warning_count);
	json_end_object(&json);
}

static int run_info(const struct arguments *arguments)
{
	struct tt_profile *profile =
		open_profile(arguments, OPTION_SYMFS, profile_operand(arguments));
	progress_clear();
	if (!profile)
		return COMMAND_FAILED;
	const struct tt_profile_info *info = tt_profile_info(profile);
	if (option_given(arguments, OPTION_JSON)) {
		for (size_t i = 0; i < info->warning_count; i++)
			warn_user("%s", info->warnings[i]);
		write_info(info);
	} else {
		print_info(info, option_given(arguments, OPTION_MODULES));
	}
	tt_profile_close(profile);
	return 0;
}

const struct command info_command = {
	.name = "info",
	.summary = "Show what was recorded, where, and how well",
	.operands = "[FILE]",
	.description = "FILE is " TT_DEFAULT_PROFILE " unless given; - is standard input.",
	.examples = "ticktally info\n"
		    "ticktally info --json old.tally | jq .stacks",
	.options = options,
	.option_count = COUNT(options),
	.max_operands = 1,
	.failure_code = EXIT_ERROR,
	.run = run_info,
};
