#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "analysis/command_line.h"
#include "analysis/measures.h"
#include "analysis/verdict.h"
#include "base/clock.h"
#include "kernel/anchor.h"

#define USUAL_DURATION (10 * TT_SECOND)

struct tt_comparison {
	struct tt_compare_opts opts;
	struct tt_comparison_info info;
	struct tt_arena arena;
	struct tt_command_line lines[TT_COMPARE_MOST_COMMANDS];
	const char *texts[TT_COMPARE_MOST_COMMANDS];
	struct tt_measures measures;
	unsigned short random[3];
	double *samples; /* By round, command and metric. */
	size_t samples_size;
	struct tt_judgement *findings;
};

TT_DEFINE_CLEANUP(struct tt_comparison, tt_comparison_close)

static size_t columns_of(const struct tt_comparison *comparison)
{
	return comparison->info.command_count * comparison->info.metric_count;
}

/* If one command needs a shell all get one, or its start-up would pass for a difference. */
static struct tt_error *read_commands(struct tt_comparison *comparison, const char *const texts[],
				      size_t count)
{
	if (count < 2)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "a comparison needs at least two commands"),
			"put each in quotes: ticktally compare 'COMMAND A' 'COMMAND B'");
	if (count > TT_COMPARE_MOST_COMMANDS)
		return tt_error_remedied(
			tt_errorf(TT_ERR_LIMIT, "%zu commands are too many", count),
			"compare at most %d at a time", TT_COMPARE_MOST_COMMANDS);
	struct tt_comparison_info *info = &comparison->info;
	for (size_t i = 0; i < count; i++) {
		TT_TRY(tt_command_line_parse(&comparison->arena, texts[i], &comparison->lines[i]));
		comparison->texts[i] = comparison->lines[i].text;
		info->through_shell |= !comparison->lines[i].words;
	}
	for (size_t i = 0; info->through_shell && i < count; i++)
		TT_TRY(tt_command_line_use_shell(&comparison->arena, &comparison->lines[i]));
	info->commands = comparison->texts;
	info->command_count = count;
	return NULL;
}

static struct tt_error *plan(struct tt_comparison *comparison)
{
	struct tt_compare_opts *opts = &comparison->opts;
	struct tt_comparison_info *info = &comparison->info;
	struct tt_measures *measures = &comparison->measures;
	if (opts->rounds > TT_COMPARE_MOST_ROUNDS)
		return tt_error_remedied(tt_errorf(TT_ERR_LIMIT, "that is too many rounds"),
					 "ask for at most %d", TT_COMPARE_MOST_ROUNDS);
	opts->warmup = opts->flags & TT_COMPARE_NO_WARMUP ? 0 : opts->warmup ?: 1;
	info->duration = opts->rounds ? 0 : opts->duration ?: USUAL_DURATION;
	TT_TRY(tt_measures_choose(measures, &comparison->arena, opts->events));
	info->metrics = measures->list.items;
	info->metric_count = measures->list.count;
	info->lacks_hardware = measures->lacks_hardware;
	info->confidence = 1 - TT_WALL_TIME_RISK - TT_OTHER_METRICS_RISK;
	for (size_t i = 0; i < info->metric_count; i++) {
		size_t needed = tt_pairs_needed(tt_metric_risk(info, i));
		measures->list.items[i].rounds_needed = needed;
		info->rounds_needed = TT_MAX(info->rounds_needed, needed);
	}
	return NULL;
}

struct tt_error *tt_comparison_open(const char *const commands[], size_t count,
				    const struct tt_compare_opts *opts, struct tt_comparison **out)
{
	TT_CLEANUP(tt_comparison_closep)
	struct tt_comparison *comparison = calloc(1, sizeof(*comparison));
	TT_TRY_ALLOC(comparison);
	TT_TRY(tt_opts_copy(&comparison->opts, sizeof(comparison->opts), opts));
	TT_TRY(read_commands(comparison, commands, count));
	TT_TRY(plan(comparison));
	TT_TRY_ALLOC(comparison->findings =
			     calloc(columns_of(comparison) + 1, sizeof(*comparison->findings)));
	uint64_t seed = tt_now();
	for (size_t i = 0; i < TT_COUNT(comparison->random); i++)
		comparison->random[i] = (unsigned short)(seed >> 16 * i);
	*out = TT_TAKE(comparison);
	return NULL;
}

/* The kernel counts what a child inherits towards its peak memory, so the samples, which grow,
 * lie in pages that a fork leaves behind. */
static struct tt_error *make_room_for_round(struct tt_comparison *comparison)
{
	size_t needed = (comparison->info.rounds + 1) * columns_of(comparison) * sizeof(double);
	if (needed <= comparison->samples_size)
		return NULL;
	void *pages = comparison->samples ? mremap(comparison->samples, comparison->samples_size,
						   2 * needed, MREMAP_MAYMOVE)
					  : mmap(NULL, 2 * needed, PROT_READ | PROT_WRITE,
						 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	TT_TRY_ALLOC(pages != MAP_FAILED);
	madvise(pages, 2 * needed, MADV_DONTFORK);
	comparison->samples = pages;
	comparison->samples_size = 2 * needed;
	return NULL;
}

static struct tt_error *failure_of(const struct tt_comparison *comparison, size_t command,
				   int status)
{
	const struct tt_comparison_info *info = &comparison->info;
	const char *text = info->commands[command];
	size_t run = info->warmups + info->rounds + 1;
	char label = (char)('A' + command);
	struct tt_error *error =
		WIFSIGNALED(status)
			? tt_errorf(TT_ERR_CANNOT_RUN,
				    "command %c, `%s`, was killed by signal %d (%s) in its run %zu",
				    label, text, WTERMSIG(status), strsignal(WTERMSIG(status)), run)
			: tt_errorf(TT_ERR_CANNOT_RUN,
				    "command %c, `%s`, exited with code %d in its run %zu", label,
				    text, WEXITSTATUS(status), run);
	return tt_error_remedied(
		error,
		"its output was discarded: run it alone to see its errors, or add `2>>errors.txt` to it; if it is meant to fail, add `|| true`");
}

static struct tt_error *start(const struct tt_comparison *comparison, size_t command,
			      struct tt_run *run)
{
	TT_CLEANUP(tt_error_freep) struct tt_error *error = tt_run_start(run);
	if (!error)
		return NULL;
	return tt_error_remedied(
		tt_errorf(tt_error_kind(error), "command %c, `%s`, cannot start: %s",
			  (char)('A' + command), comparison->texts[command], tt_error_cause(error)),
		"%s", tt_error_remedy(error));
}

static struct tt_error *run_once(struct tt_comparison *comparison, size_t command)
{
	struct tt_comparison_info *info = &comparison->info;
	struct tt_run_opts opts = {.size = sizeof(opts),
				   .flags = TT_RUN_SILENT | TT_RUN_TOTALS_ONLY};
	if (comparison->opts.flags & TT_COMPARE_STAND_IN)
		opts.flags |= TT_RUN_STAND_IN;
	TT_CLEANUP(tt_run_closep) struct tt_run *run = NULL;
	TT_TRY(tt_run_prepare(comparison->lines[command].words, comparison->measures.events, &opts,
			      &run));
	TT_TRY(start(comparison, command, run));
	const struct tt_run_result *result = tt_run_wait(run, UINT64_MAX);
	if ((info->interrupted = result->interruption))
		return NULL;
	if (result->wait_status)
		return failure_of(comparison, command, result->wait_status);
	size_t at = info->rounds * columns_of(comparison) + command * info->metric_count;
	TT_TRY(tt_measures_read(&comparison->measures, run, result, comparison->samples + at));
	if (!info->warming_up)
		tt_measures_note_gaps(&comparison->measures, run, result);
	return NULL;
}

/* The intervals rest on this order being drawn afresh each time: it turns drift, and whatever comes
 * of running first or after a certain command, into noise that favours nobody. */
static struct tt_error *run_round(struct tt_comparison *comparison)
{
	const struct tt_compare_opts *opts = &comparison->opts;
	struct tt_comparison_info *info = &comparison->info;
	size_t order[TT_COMPARE_MOST_COMMANDS] = {0};
	size_t count = info->command_count;
	for (size_t i = 1; i < count; i++) {
		size_t place = (size_t)(erand48(comparison->random) * (double)(i + 1));
		order[i] = order[place];
		order[place] = i;
	}
	TT_TRY(make_room_for_round(comparison));
	uint64_t began = tt_now();
	for (size_t i = 0; i < count; i++) {
		info->interrupted = opts->proceed && !opts->proceed(opts->context, comparison);
		if (!info->interrupted)
			TT_TRY(run_once(comparison, order[i]));
		if (info->interrupted)
			return NULL;
	}
	info->round_time = tt_now() - began;
	info->elapsed += info->warming_up ? 0 : info->round_time;
	++*(info->warming_up ? &info->warmups : &info->rounds);
	return NULL;
}

/* This never looks at the differences: stopping once one shows would find false ones. */
static bool wants_another_round(const struct tt_comparison *comparison)
{
	const struct tt_comparison_info *info = &comparison->info;
	if (comparison->opts.rounds)
		return info->rounds < comparison->opts.rounds;
	return info->rounds < info->rounds_needed ||
	       (info->elapsed < info->duration && info->rounds < TT_COMPARE_MOST_ROUNDS);
}

struct tt_error *tt_comparison_run(struct tt_comparison *comparison)
{
	struct tt_comparison_info *info = &comparison->info;
	TT_CLEANUP(tt_anchor_release) struct tt_anchor anchor = {0};
	tt_anchor_hold(&anchor);
	tt_measures_show_gaps(&comparison->measures, false);
	do {
		info->warming_up = info->warmups < comparison->opts.warmup;
		TT_TRY(run_round(comparison));
	} while (!info->interrupted && wants_another_round(comparison));
	TT_TRY(tt_judge_rounds(info, comparison->samples, comparison->findings));
	tt_measures_show_gaps(&comparison->measures, true);
	return NULL;
}

const struct tt_comparison_info *tt_comparison_info(const struct tt_comparison *comparison)
{
	return &comparison->info;
}

const struct tt_judgement *tt_comparison_finding(const struct tt_comparison *comparison,
						 size_t command, size_t metric)
{
	return &comparison->findings[command * comparison->info.metric_count + metric];
}

void tt_comparison_close(struct tt_comparison *comparison)
{
	if (!comparison)
		return;
	if (comparison->samples)
		munmap(comparison->samples, comparison->samples_size);
	free(comparison->findings);
	tt_measures_free(&comparison->measures);
	tt_arena_free(&comparison->arena);
	free(comparison);
}
