#include "commands/compare/compare.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "parse/suggest.h"
#include "parse/values.h"
#include "print/failure.h"
#include "print/progress.h"
#include "run/interruption.h"

enum {
	DURATION,
	RUNS,
	WARMUP,
	EVENT,
	FAIL_ABOVE,
	METRIC,
	JSON,
	MARKDOWN
};

enum {
	EXIT_ABOVE_LIMIT = 1,
	/* Overrunning the duration by less than this needs no warning. */
	UNREMARKABLE_NS = 1000000000,
};

static const char *usual_metric(size_t index)
{
	static const char *const names[] = {"wall-time", "cpu-time", "peak-memory", NULL};
	return names[index];
}

static const struct command_option options[] = {
	[DURATION] = {'d', "duration", "SECONDS", "Measure for about this long (default 10)"},
	[RUNS] = {'r', "runs", "N", "Run each command exactly N times instead"},
	[WARMUP] = {0, "warmup", "N", "First run each N times without measuring (default 1)"},
	[EVENT] = {'e', "event", "EVENTS", "Count these events too"},
	[FAIL_ABOVE] = {0, "fail-above", "PCT",
			"Exit 1 if a command's whole interval lies above +PCT%"},
	[METRIC] = {0, "metric", "NAME", "What --fail-above judges (default wall-time)",
		    .keyword = usual_metric},
	[JSON] = {0, "json", NULL, "Print JSON"},
	[MARKDOWN] = {0, "markdown", NULL, "Print Markdown"},
};

struct pace {
	uint64_t rounds; /* 0 unless the user fixed them. */
	bool announced;
};

static void announce_overrun(struct pace *pace, const struct tt_comparison_info *info)
{
	uint64_t expected = info->round_time * info->rounds_needed;
	if (pace->announced || pace->rounds || info->rounds >= info->rounds_needed ||
	    expected < UNREMARKABLE_NS || expected - UNREMARKABLE_NS < info->duration)
		return;
	pace->announced = true;
	warn_user("a verdict needs %zu rounds, so this will take about %s, not %s",
		  info->rounds_needed, format_duration(expected).text,
		  format_duration(info->duration).text);
}

static bool proceed(void *context, const struct tt_comparison *comparison)
{
	struct pace *pace = context;
	const struct tt_comparison_info *info = tt_comparison_info(comparison);
	announce_overrun(pace, info);
	char task[64];
	snprintf(task, sizeof(task), "Comparing, round %s", format_count(info->rounds + 1).text);
	if (info->warming_up)
		progress_show(NULL, "Warming up", 0, 0);
	else if (pace->rounds)
		progress_show(NULL, task, info->rounds, pace->rounds);
	else if (info->elapsed < info->duration &&
		 info->elapsed * info->rounds_needed <= info->duration * info->rounds)
		progress_show(NULL, task, info->elapsed, info->duration);
	else
		progress_show(NULL, task, info->rounds, info->rounds_needed);
	return !interruption;
}

static bool refuse_both(const struct arguments *arguments, size_t one, size_t other)
{
	if (!option_given(arguments, one) || !option_given(arguments, other))
		return false;
	fail("--%s and --%s do not go together", options[one].name, options[other].name);
	advise("choose one");
	return true;
}

static bool read_options(const struct arguments *arguments, struct tt_compare_opts *opts,
			 struct gate *gate)
{
	if (refuse_both(arguments, JSON, MARKDOWN) || refuse_both(arguments, DURATION, RUNS) ||
	    !option_duration(arguments, DURATION, &opts->duration) ||
	    !option_number(arguments, RUNS, 1, TT_COMPARE_MOST_ROUNDS, &opts->rounds) ||
	    !option_number(arguments, WARMUP, 0, TT_COMPARE_MOST_ROUNDS, &opts->warmup) ||
	    !option_growth(arguments, FAIL_ABOVE, &gate->percent))
		return false;
	if (option_given(arguments, WARMUP) && !opts->warmup)
		opts->flags |= TT_COMPARE_NO_WARMUP;
	if (option_given(arguments, DURATION) && !opts->duration)
		opts->duration = 1; /* Just the rounds that are needed. */
	gate->given = option_given(arguments, FAIL_ABOVE);
	if (gate->given || !option_given(arguments, METRIC))
		return true;
	fail("--metric only says what --fail-above judges");
	advise("add a limit, such as --fail-above 5");
	return false;
}

/* "Wall time", "wall" and "memory" will do, and a name without the ":u" that was added to it. */
static bool names_metric(const char *typed, const struct tt_comparison_info *info, size_t metric,
			 bool loosely)
{
	static const char *const short_names[] = {
		[TT_METRIC_WALL_TIME] = "wall",
		[TT_METRIC_CPU_TIME] = "cpu",
		[TT_METRIC_PEAK_MEMORY] = "memory",
	};
	const char *name = info->metrics[metric].name;
	if (is_keyword(typed, metric < COUNT(short_names) && loosely ? short_names[metric] : name))
		return true;
	typed += strspn(typed, " ");
	for (; *name && (tolower((unsigned char)*typed) == tolower((unsigned char)*name) ||
			 (*name == '-' && (*typed == '_' || *typed == ' ')));
	     name++)
		typed++;
	return loosely && is_keyword(typed, "") && (!*name || strcmp(name, ":u") == 0);
}

static bool find_metric(const char *typed, const struct tt_comparison_info *info, size_t *metric)
{
	for (int loosely = 0; loosely < 2; loosely++)
		for (*metric = 0; *metric < info->metric_count; ++*metric)
			if (names_metric(typed, info, *metric, loosely))
				return true;
	struct suggestion nearest = {.typed = typed};
	for (size_t i = 0; i < info->metric_count; i++)
		suggestion_consider(&nearest, info->metrics[i].name);
	fail("'%s' is not among the metrics measured here", typed);
	if (nearest.best)
		advise("did you mean %s?", nearest.best);
	else
		advise("name wall-time, cpu-time, peak-memory or an event; -e adds an event, or says why it cannot be counted");
	return false;
}

static int fail_to_judge(const struct tt_metric *metric)
{
	fail("%s cannot be judged: %s", metric->name, metric->failure);
	return advise("%s", *metric->remedy ? metric->remedy : "choose another --metric");
}

/* A limit that could never be passed is refused before any time is spent. */
static bool gate_can_fail(const struct tt_metric *metric, uint64_t rounds)
{
	if (metric->failure) {
		fail_to_judge(metric);
		return false;
	}
	if (!rounds || rounds >= metric->rounds_needed)
		return true;
	fail("--runs %s is too few for --fail-above ever to fail", format_count(rounds).text);
	advise("give at least %zu", metric->rounds_needed);
	return false;
}

static int judge(const struct tt_comparison *comparison, const struct gate *gate)
{
	const struct tt_comparison_info *info = tt_comparison_info(comparison);
	const char *name = info->metrics[gate->metric].name;
	int code = 0;
	bool measured = true;
	for (size_t i = 1; i < info->command_count; i++) {
		const struct tt_judgement *finding =
			tt_comparison_finding(comparison, i, gate->metric);
		measured &= finding->verdict >= TT_VERDICT_NONE_SEEN;
		if (!exceeds(finding, gate))
			continue;
		fail("%c's %s differs from A's by at least %s, above the limit of +%g%%",
		     command_label(i), name, format_change(comparison, i, gate->metric).low.text,
		     gate->percent);
		code = EXIT_ABOVE_LIMIT;
	}
	if (code || (measured && !info->interrupted))
		return code;
	if (info->metrics[gate->metric].failure)
		return fail_to_judge(&info->metrics[gate->metric]);
	fail("the limit was not checked: %s",
	     info->interrupted ? "the comparison was interrupted" : "too few runs had a count");
	return advise("%s", info->interrupted ? "let it run to its end" : "count fewer events");
}

static int measure(const struct arguments *arguments, struct tt_comparison *comparison,
		   struct gate *gate, uint64_t rounds)
{
	const struct tt_comparison_info *info = tt_comparison_info(comparison);
	if (gate->given &&
	    (!find_metric(option_text(arguments, METRIC, "wall"), info, &gate->metric) ||
	     !gate_can_fail(&info->metrics[gate->metric], rounds)))
		return COMMAND_FAILED;
	catch_interruptions(true);
	struct tt_error *error = tt_comparison_run(comparison);
	progress_clear();
	if (error)
		return fail_with(error);
	size_t needed = info->metrics[TT_METRIC_WALL_TIME].rounds_needed;
	if (info->interrupted && info->rounds < needed) {
		fail("interrupted after %zu round%s, too few to tell anything", info->rounds,
		     plural(info->rounds));
		return advise("a verdict on wall time needs %zu", needed);
	}
	if (option_given(arguments, JSON))
		compare_print_json(comparison, gate);
	else if (option_given(arguments, MARKDOWN))
		compare_print_markdown(comparison);
	else
		compare_print_text(comparison);
	fflush(stdout);
	return gate->given ? judge(comparison, gate) : 0;
}

static int run_compare(const struct arguments *arguments)
{
	struct pace pace = {0};
	struct gate gate = {0};
	struct tt_compare_opts opts = {
		.size = sizeof(opts),
		.flags = TT_COMPARE_STAND_IN,
		.proceed = proceed,
		.context = &pace,
	};
	char *events = NULL;
	if (!read_options(arguments, &opts, &gate) || !option_joined(arguments, EVENT, &events))
		return COMMAND_FAILED;
	opts.events = events;
	pace.rounds = opts.rounds;
	struct tt_comparison *comparison = NULL;
	struct tt_error *error = tt_comparison_open((const char *const *)arguments->operands,
						    arguments->operand_count, &opts, &comparison);
	int code = error ? fail_with(error) : measure(arguments, comparison, &gate, opts.rounds);
	tt_comparison_close(comparison);
	free(events);
	return code;
}

const struct command compare_command = {
	.name = "compare",
	.summary = "Tell whether commands differ in time, memory and events",
	.operands = "'COMMAND A' 'COMMAND B'...",
	.description =
		"Runs the commands in turns, in random order, and sets each against the first. Every difference comes with a confidence interval, and is claimed only if that excludes zero. The commands run without a shell unless one of them needs it, and their output is discarded.\n"
		"The exit code is 0, 1 if the --fail-above limit is passed, and 2 if a command or ticktally fails.",
	.examples = "ticktally compare 'gzip -1 -c data' 'zstd -1 -c data'\n"
		    "ticktally compare --fail-above 5 --markdown old/parser new/parser",
	.options = options,
	.option_count = COUNT(options),
	.max_operands = SIZE_MAX,
	.failure_code = EXIT_ERROR,
	.run = run_compare,
};
