#include <math.h>
#include <stdio.h>
#include <ticktally/stat.h>
#include <ticktally/statistics.h>

#include "analysis/metrics.h"
#include "base/clock.h"
#include "base/error.h"
#include "kernel/anchor.h"
#include "kernel/msr.h"
#include "kernel/perf.h"
#include "source/targets.h"

#define DEFAULT_EVENTS \
	"context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"
#define DEFAULT_SOFTWARE_EVENTS 4 /* With the clock that goes before them. */
#define DETAIL_1 ",L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses"
#define DETAIL_2                                                                      \
	DETAIL_1 ",L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses" \
		 ",iTLB-loads,iTLB-load-misses"
#define DETAIL_3 DETAIL_2 ",L1-dcache-prefetches,L1-dcache-prefetch-misses"

/* Between reads of counter registers, which must not go all the way round unseen. */
#define REGISTER_READ_INTERVAL TT_SECOND

static const struct {
	const char *events;
	size_t count;
} details[] = {{"", 0}, {DETAIL_1, 4}, {DETAIL_2, 10}, {DETAIL_3, 12}};

/* One row over the kept readings. */
struct history {
	struct tt_spread value;
	double running, coverage; /* Sums. */
	struct tt_error *loss;	  /* Why a run had no count from its registers. */
};

struct tt_stat {
	struct tt_stat_opts opts;
	char *const *argv;
	char *events; /* NULL for none. */
	struct tt_targets targets;
	char *chosen_cpus; /* NULL for all. */
	struct tt_collector *collector;
	bool has_run;
	struct tt_anchor anchor; /* From the second run on. */

	/* The current run. A command's set belongs to its `run`. */
	struct tt_run *run;
	TT_VECTOR(struct tt_counters *) sets;
	const struct tt_run_result *result;
	uint64_t started_at, registers_read_at;
	uint64_t file_limit;			    /* The one to go back to, or 0. */
	TT_VECTOR(struct tt_count) counts, earlier; /* By set, then by event. */

	size_t event_count, places;
	TT_VECTOR(struct tt_stat_row) rows;
	struct tt_stat_table table;

	TT_VECTOR(struct history) histories;
	struct tt_spread elapsed, user_time, system_time;
	uint64_t peak_memory;
	bool missed_children;
};

TT_DEFINE_CLEANUP(struct tt_stat, tt_stat_close)

static bool counts_command(const struct tt_stat *stat)
{
	return stat->opts.target == TT_STAT_COMMAND;
}

static bool uses_registers(const struct tt_stat *stat)
{
	return stat->opts.flags & TT_STAT_MSR;
}

static void close_run(struct tt_stat *stat)
{
	if (!counts_command(stat))
		tt_vector_each(set, &stat->sets)
			tt_counters_close(*set);
	stat->sets.count = 0;
	tt_run_close(TT_TAKE(stat->run));
	if (stat->file_limit)
		tt_file_limit_restore(stat->file_limit);
	stat->file_limit = 0;
	stat->result = NULL;
	stat->started_at = 0;
}

static struct tt_error *open_targets(struct tt_stat *stat)
{
	static const uint32_t scopes[] = {[TT_STAT_PROCESSES] = TT_SCOPE_PROCESS,
					  [TT_STAT_THREADS] = TT_SCOPE_THREAD,
					  [TT_STAT_CPUS] = TT_SCOPE_CPU};
	/* Only between forks, so that every run of the command has the limit that it was given. */
	if (stat->opts.flags & TT_STAT_STAND_IN && stat->targets.ids.count)
		stat->file_limit = tt_file_limit_raise();
	tt_vector_each(id, &stat->targets.ids) {
		struct tt_counters_opts opts = {sizeof(opts), scopes[stat->opts.target], *id,
						TT_COUNTERS_TOLERANT, stat->chosen_cpus};
		if (uses_registers(stat))
			opts.flags |= TT_COUNTERS_MSR;
		TT_TRY(tt_counters_open(stat->events, &opts, &stat->sets.items[stat->sets.count]));
		stat->sets.count++;
	}
	return NULL;
}

static struct tt_error *prepare_run(struct tt_stat *stat)
{
	struct tt_run_opts opts = {sizeof(opts),
				   stat->opts.flags & TT_STAT_STAND_IN ? TT_RUN_STAND_IN : 0};
	if (stat->opts.flags & TT_STAT_TOTALS_ONLY)
		opts.flags |= TT_RUN_TOTALS_ONLY;
	if (stat->has_run)
		tt_anchor_hold(&stat->anchor);
	stat->has_run = true;
	if (stat->collector)
		opts.setting = tt_collector_setting(stat->collector);
	if (stat->argv)
		TT_TRY(tt_run_prepare(stat->argv, counts_command(stat) ? stat->events : NULL, &opts,
				      &stat->run));
	if (!stat->events)
		return NULL;
	TT_TRY_ALLOC(tt_vector_reserve(&stat->sets, stat->targets.ids.count + 1));
	if (counts_command(stat))
		stat->sets.items[stat->sets.count++] = tt_run_counters(stat->run);
	TT_TRY(open_targets(stat));
	stat->event_count = tt_counters_size(stat->sets.items[0]);
	stat->places = stat->opts.flags & TT_STAT_EACH_CPU ? stat->sets.count : 1;
	size_t count = stat->sets.count * stat->event_count;
	stat->earlier.count = 0;
	TT_TRY_ALLOC(tt_vector_extend(&stat->counts, count) &&
		     tt_vector_extend(&stat->earlier, count) &&
		     tt_vector_extend(&stat->rows, stat->places * stat->event_count) &&
		     tt_vector_extend(&stat->histories, stat->rows.count));
	return NULL;
}

/* A sum that lacks one of its parts would be wrong, unless that part is a CPU with no such event.
 */
static const struct tt_counter_info *info_of_sum(const struct tt_stat *stat, size_t event,
						 size_t first_set, size_t end_set)
{
	const struct tt_counter_info *chosen = tt_counters_info(stat->sets.items[first_set], event);
	for (size_t set = first_set; set < end_set; set++) {
		const struct tt_counter_info *info = tt_counters_info(stat->sets.items[set], event);
		if (!info->failure)
			chosen = info;
		else if (stat->opts.target != TT_STAT_CPUS ||
			 tt_error_kind(info->failure) != TT_ERR_UNSUPPORTED)
			return info;
	}
	return chosen;
}

static void mark_failed(const struct tt_stat *stat, struct tt_stat_row *row,
			const struct tt_error *failure)
{
	row->cause = tt_error_cause(failure);
	row->remedy = tt_error_remedy(failure);
	row->failure_kind = tt_error_kind(failure);
	row->value = row->running = 0;
	/* The processor has the event, but others have its counter. */
	bool crowded_out = uses_registers(stat) && row->failure_kind == TT_ERR_REFUSED;
	row->state = crowded_out ? TT_COUNT_NOT_COUNTED : TT_COUNT_UNAVAILABLE;
}

/* The row for the change from `earlier` to `counts`. */
static struct tt_stat_row make_row(const struct tt_stat *stat, size_t index)
{
	size_t event = index / stat->places;
	size_t first_set = index % stat->places;
	size_t end_set = first_set + stat->sets.count / stat->places;
	const struct tt_counter_info *info = info_of_sum(stat, event, first_set, end_set);
	struct tt_stat_row row = {
		.name = info->name,
		.unit = info->unit,
		.cpu = stat->opts.flags & TT_STAT_EACH_CPU ? stat->targets.ids.items[first_set]
							   : -1,
		.named = stat->opts.events &&
			 event + details[stat->opts.detail].count < stat->event_count,
		.fractional = info->scale != floor(info->scale),
		.state = TT_COUNT_UNAVAILABLE,
		.coverage = 1,
	};
	row.optional = !row.named && (stat->opts.events || event >= DEFAULT_SOFTWARE_EVENTS);
	if (info->failure) {
		mark_failed(stat, &row, info->failure);
		return row;
	}
	double enabled = 0;
	row.state = TT_COUNT_NOT_COUNTED;
	for (size_t set = first_set; set < end_set; set++) {
		size_t at = set * stat->event_count + event;
		struct tt_count change =
			tt_count_between(&stat->earlier.items[at], &stat->counts.items[at]);
		enabled += (double)change.enabled;
		if (change.state != TT_COUNT_MEASURED)
			continue;
		row.state = TT_COUNT_MEASURED;
		row.value += (double)change.value * info->scale;
		row.running += (double)change.running;
	}
	if (row.running < enabled)
		row.coverage = row.running / enabled;
	return row;
}

static struct tt_error *require_an_event(const struct tt_stat *stat)
{
	struct tt_stat_row worst = {0};
	for (size_t i = 0; i < stat->rows.count; i++) {
		struct tt_stat_row row = make_row(stat, i);
		if (!row.cause)
			return NULL;
		/* A refusal can be mended, so it is the more useful one to tell of. */
		if (!i ||
		    (row.failure_kind == TT_ERR_REFUSED && worst.failure_kind != TT_ERR_REFUSED))
			worst = row;
	}
	if (!worst.cause)
		return NULL;
	return tt_error_remedied(
		tt_errorf(worst.failure_kind, "nothing can be counted: %s", worst.cause), "%s",
		worst.remedy);
}

static struct tt_error *choose_events(struct tt_stat *stat)
{
	const struct tt_stat_opts *opts = &stat->opts;
	if (opts->flags & TT_STAT_NO_EVENTS)
		return NULL;
	const char *defaults = opts->target == TT_STAT_CPUS ? "cpu-clock," DEFAULT_EVENTS
							    : "task-clock," DEFAULT_EVENTS;
	char *list;
	TT_TRY_ALLOC(asprintf(&list, "%s%s", opts->events ?: defaults,
			      details[opts->detail].events) >= 0);
	stat->events = list;
	return NULL;
}

static struct tt_error *check_options(const struct tt_stat *stat)
{
	const struct tt_stat_opts *opts = &stat->opts;
	if (opts->target > TT_STAT_CPUS || opts->detail >= TT_COUNT(details))
		return tt_errorf(TT_ERR_ARGUMENT, "there is no such target or level of detail");
	if (uses_registers(stat) && opts->target != TT_STAT_CPUS)
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_ARGUMENT,
				"registers count whatever runs on a CPU, so their target must be CPUs"),
			"use TT_STAT_CPUS, or leave out TT_STAT_MSR");
	if (counts_command(stat) && !stat->argv)
		return tt_errorf(TT_ERR_ARGUMENT, "there is no command to count");
	if (opts->flags & TT_STAT_REGIONS && !counts_command(stat))
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT,
				  "regions come only from a command that is counted"),
			"name the command, and leave out -p, -t, -a and -C");
	if (opts->flags & TT_STAT_EACH_CPU && opts->target != TT_STAT_CPUS)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "a row for each CPU needs CPUs to be counted"),
			"add -a or -C");
	return NULL;
}

struct tt_error *tt_stat_open(char *const argv[], const struct tt_stat_opts *opts,
			      struct tt_stat **out)
{
	TT_CLEANUP(tt_stat_closep) struct tt_stat *stat = calloc(1, sizeof(*stat));
	TT_TRY_ALLOC(stat);
	stat->argv = argv && argv[0] ? argv : NULL;
	TT_TRY(tt_opts_copy(&stat->opts, sizeof(stat->opts), opts));
	TT_TRY(check_options(stat));
	TT_TRY(choose_events(stat));
	TT_TRY(tt_targets_parse(&stat->targets, stat->opts.target, stat->opts.ids,
				uses_registers(stat) ? tt_msr_system_root() : ""));
	if (stat->opts.target == TT_STAT_CPUS && stat->opts.ids)
		TT_TRY_ALLOC(stat->chosen_cpus = strdup(stat->opts.ids));
	if (stat->opts.flags & TT_STAT_REGIONS)
		TT_TRY(tt_collector_open(stat->events, &stat->collector));
	TT_TRY(prepare_run(stat));
	TT_TRY(require_an_event(stat));
	*out = TT_TAKE(stat);
	return NULL;
}

struct tt_error *tt_stat_start(struct tt_stat *stat)
{
	if (stat->started_at) {
		close_run(stat);
		TT_TRY(prepare_run(stat));
	}
	stat->started_at = stat->registers_read_at = tt_now();
	if (!counts_command(stat))
		tt_vector_each(set, &stat->sets)
			TT_TRY(tt_counters_enable(*set));
	stat->table.end = 0;
	return stat->run ? tt_run_start(stat->run) : NULL;
}

uint64_t tt_stat_elapsed(const struct tt_stat *stat)
{
	return stat->result && counts_command(stat) ? stat->result->wall_time
						    : tt_now() - stat->started_at;
}

static struct tt_error *read_sets(struct tt_stat *stat)
{
	for (size_t i = 0; i < stat->sets.count; i++)
		TT_TRY(tt_counters_read_counts(stat->sets.items[i],
					       stat->counts.items + i * stat->event_count));
	return NULL;
}

/* Reads the registers if that is due, and returns how long they can now be left. */
static uint64_t tend_registers(struct tt_stat *stat)
{
	uint64_t now = tt_now();
	if (now - stat->registers_read_at >= REGISTER_READ_INTERVAL) {
		/* An error that lasts comes again at the next reading. */
		tt_error_free(read_sets(stat));
		stat->registers_read_at = now;
	}
	return stat->registers_read_at + REGISTER_READ_INTERVAL - now;
}

const struct tt_run_result *tt_stat_wait(struct tt_stat *stat, uint64_t until)
{
	static const struct tt_run_result no_command;
	uint64_t longest = uses_registers(stat) ? tend_registers(stat) : UINT64_MAX;
	uint64_t elapsed = tt_stat_elapsed(stat);
	uint64_t timeout = until == UINT64_MAX ? until : until - TT_MIN(until, elapsed);
	timeout = TT_MIN(timeout, longest);
	if (stat->run)
		stat->result = tt_run_wait(stat->run, timeout);
	else if (tt_targets_wait(&stat->targets, timeout))
		stat->result = &no_command;
	return stat->result;
}

void tt_stat_signal(struct tt_stat *stat, int signal)
{
	if (stat->run)
		tt_run_signal(stat->run, signal);
}

static const struct tt_stat_table *finish_table(struct tt_stat *stat, struct tt_stat_table table)
{
	if (table.missed_children) {
		table.user_time = table.system_time = 0;
		table.peak_memory = 0;
	}
	table.rows = stat->rows.items;
	table.row_count = stat->rows.count;
	tt_metrics_derive(stat->rows.items, stat->rows.count, stat->places, table.elapsed);
	stat->table = table;
	return &stat->table;
}

struct tt_error *tt_stat_read(struct tt_stat *stat, const struct tt_stat_table **out)
{
	TT_TRY(read_sets(stat));
	for (size_t i = 0; i < stat->rows.count; i++)
		stat->rows.items[i] = make_row(stat, i);
	for (size_t i = 0; i < stat->counts.count; i++)
		stat->earlier.items[i] = stat->counts.items[i];
	/* The time spans the enabling and the reading, so that no count lies outside it. A
	 * command's wall time has a later origin than its intervals, so it cannot end the last. */
	double end =
		(double)(stat->table.end > 0 ? tt_now() - stat->started_at : tt_stat_elapsed(stat));
	struct tt_stat_table table = {.runs = 1, .end = end, .elapsed = end - stat->table.end};
	if (stat->result && counts_command(stat)) {
		table.user_time = (double)stat->result->user_time;
		table.system_time = (double)stat->result->system_time;
		table.peak_memory = stat->result->peak_memory;
		table.missed_children = stat->result->missed_children;
	}
	*out = finish_table(stat, table);
	return NULL;
}

void tt_stat_keep(struct tt_stat *stat)
{
	for (size_t i = 0; i < stat->rows.count; i++) {
		const struct tt_stat_row *row = &stat->rows.items[i];
		struct history *history = &stat->histories.items[i];
		if (uses_registers(stat) && row->cause && !history->loss)
			history->loss = tt_error_remedied(
				tt_errorf(row->failure_kind, "%s", row->cause), "%s", row->remedy);
		if (row->state != TT_COUNT_MEASURED)
			continue;
		tt_spread_add(&history->value, row->value);
		history->running += row->running;
		history->coverage += row->coverage;
	}
	tt_spread_add(&stat->elapsed, stat->table.elapsed);
	tt_spread_add(&stat->user_time, stat->table.user_time);
	tt_spread_add(&stat->system_time, stat->table.system_time);
	stat->peak_memory = TT_MAX(stat->peak_memory, stat->table.peak_memory);
	stat->missed_children |= stat->table.missed_children;
}

const struct tt_stat_table *tt_stat_means(struct tt_stat *stat)
{
	double runs = (double)stat->elapsed.count;
	for (size_t i = 0; i < stat->rows.count; i++) {
		struct tt_stat_row *row = &stat->rows.items[i];
		const struct history *history = &stat->histories.items[i];
		if (history->loss) {
			mark_failed(stat, row, history->loss);
			continue;
		}
		if (!history->value.count) {
			row->state = row->cause ? TT_COUNT_UNAVAILABLE : TT_COUNT_NOT_COUNTED;
			continue;
		}
		/* A run in which it got no counter lowers the coverage, and not the mean. */
		row->state = TT_COUNT_MEASURED;
		row->cause = row->remedy = NULL;
		row->value = history->value.mean;
		row->error = tt_spread_error(&history->value);
		row->running = history->running / runs;
		row->coverage = history->coverage / runs;
	}
	return finish_table(stat, (struct tt_stat_table){
					  .runs = stat->elapsed.count,
					  .end = stat->table.end,
					  .elapsed = stat->elapsed.mean,
					  .elapsed_error = tt_spread_error(&stat->elapsed),
					  .user_time = stat->user_time.mean,
					  .system_time = stat->system_time.mean,
					  .peak_memory = stat->peak_memory,
					  .missed_children = stat->missed_children,
				  });
}

struct tt_error *tt_stat_regions(const struct tt_stat *stat, struct tt_regions **out)
{
	if (!stat->collector)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "regions were not gathered"),
					 "open with TT_STAT_REGIONS");
	return tt_collector_fetch(stat->collector, 0, out);
}

void tt_stat_close(struct tt_stat *stat)
{
	if (!stat)
		return;
	close_run(stat);
	tt_anchor_release(&stat->anchor);
	tt_collector_close(stat->collector);
	tt_targets_free(&stat->targets);
	tt_vector_free(&stat->sets);
	tt_vector_free(&stat->counts);
	tt_vector_free(&stat->earlier);
	tt_vector_free(&stat->rows);
	tt_vector_each(history, &stat->histories)
		tt_error_free(history->loss);
	tt_vector_free(&stat->histories);
	free(stat->events);
	free(stat->chosen_cpus);
	free(stat);
}
