#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <ticktally/output.h>
#include <time.h>
#include <unistd.h>

#include "commands/stat/output.h"
#include "parse/values.h"
#include "print/failure.h"
#include "print/quantity.h"
#include "run/exit_code.h"
#include "run/interruption.h"
#include "run/paths.h"

#define MILLISECOND UINT64_C(1000000)
#define NEVER UINT64_MAX

enum {
	EVENT,
	DETAILED,
	NO_EVENTS,
	REGIONS,
	PID,
	TID,
	ALL_CPUS,
	CPU,
	NO_AGGR,
	MSR,
	REPEAT,
	INTERVAL,
	INTERVAL_COUNT,
	TIMEOUT,
	SEPARATOR,
	JSON_OUTPUT,
	JSON,
	OUTPUT,
	APPEND,
	LOG_FD,
	BIG_NUM,
};

static const struct command_option options[] = {
	[EVENT] = {'e', "event", "EVENTS", "Count these; may be repeated. See `ticktally list`"},
	[DETAILED] = {'d', "detailed", NULL, "Add cache events; -dd and -ddd add more"},
	[NO_EVENTS] = {'n', "null", NULL, "Count no events: only times and memory"},
	[REGIONS] = {0, "regions", NULL, "Also show the regions that COMMAND marks in its code"},
	[PID] = {'p', "pid", "PIDS", "Count these running processes"},
	[TID] = {'t', "tid", "TIDS", "Count these running threads"},
	[ALL_CPUS] = {'a', "all-cpus", NULL, "Count everything on every CPU"},
	[CPU] = {'C', "cpu", "CPUS", "Count everything on these CPUs, such as 0,2-3"},
	[NO_AGGR] = {'A', "no-aggr", NULL, "Show each CPU, and not their sum"},
	[MSR] = {0, "msr", NULL,
		 "Program the counter registers directly; implies -a, and taints the kernel"},
	[REPEAT] = {'r', "repeat", "N", "Run N times and show means; 0 shows each run, for ever"},
	[INTERVAL] = {'I', "interval-print", "MS",
		      "Show what was counted in every MS milliseconds"},
	[INTERVAL_COUNT] = {0, "interval-count", "N", "Stop counting after N intervals"},
	[TIMEOUT] = {0, "timeout", "MS", "Stop after MS milliseconds, with SIGTERM to COMMAND"},
	[SEPARATOR] = {'x', "field-separator", "SEP",
		       "Print perf's columns, with SEP between them"},
	[JSON_OUTPUT] = {'j', "json-output", NULL, "Print perf's JSON, an object to a line"},
	[JSON] = {0, "json", NULL, "The same as -j"},
	[OUTPUT] =
		{'o', "output", "FILE",
		 "Write here, and not to standard error. %h is the host, %p the pid, %r the rank"},
	[APPEND] = {0, "append", NULL, "Add to FILE, and keep what it holds"},
	[LOG_FD] = {0, "log-fd", "FD", "Write to this descriptor"},
	[BIG_NUM] = {'B', "big-num", NULL, "Group thousands in the text form (the default)"},
};

struct counting {
	struct tt_stat_opts opts;
	char *events, *ids;
	uint64_t runs; /* 0 for no end. */
	uint64_t interval, interval_count, timeout;
	struct tt_stat *stat;
	struct tt_regions *regions; /* Of the runs that were kept. */
	struct stat_output output;
	bool shares_stderr;
	int write_error;
	size_t failures_explained;
};

static bool refuse(const char *cause, const char *remedy)
{
	fail("%s", cause);
	advise("%s", remedy);
	return false;
}

/* Milliseconds, as perf has it, unless there is a unit. */
static bool option_milliseconds(const struct arguments *arguments, size_t option, uint64_t *time)
{
	const char *text = option_text(arguments, option, NULL);
	if (!text)
		return true;
	bool valid = parse_duration(text, time);
	if (valid && !strpbrk(text, "smhSMH"))
		*time /= 1000;
	if (valid && *time >= MILLISECOND && *time <= INT64_MAX)
		return true;
	fail("--%s cannot be '%s'", options[option].name, text);
	advise("give at least one millisecond, such as 500 or 2s");
	return false;
}

static bool read_target(const struct arguments *arguments, struct counting *counting)
{
	bool processes = option_given(arguments, PID);
	bool threads = option_given(arguments, TID);
	bool cpus = option_given(arguments, ALL_CPUS) || option_given(arguments, CPU);
	if (option_given(arguments, MSR)) {
		if (processes || threads || option_given(arguments, REGIONS))
			return refuse(
				"--msr counts whatever runs on a CPU, and cannot follow a process, thread or region",
				"leave out -p, -t and --regions, or --msr; `taskset` keeps a program on the CPUs of -C");
		counting->opts.flags |= TT_STAT_MSR;
		cpus = true;
	}
	if (processes + threads + cpus > 1)
		return refuse("processes, threads and CPUs cannot be counted together",
			      "give only -p, only -t, or only -a or -C");
	if (!processes && !threads && !cpus && !arguments->operand_count)
		return refuse(
			"there is nothing to count",
			"name a command, as in `ticktally stat -- COMMAND`, or give -p PID or -a");
	size_t option = CPU;
	if (cpus) {
		counting->opts.target = TT_STAT_CPUS;
	} else if (processes || threads) {
		counting->opts.target = processes ? TT_STAT_PROCESSES : TT_STAT_THREADS;
		option = processes ? PID : TID;
	}
	if (option_given(arguments, NO_AGGR))
		counting->opts.flags |= TT_STAT_EACH_CPU;
	return option_joined(arguments, option, &counting->ids);
}

static bool read_events(const struct arguments *arguments, struct counting *counting)
{
	for (size_t i = 0; i < arguments->given_count; i++)
		counting->opts.detail +=
			arguments->given[i].option == DETAILED && counting->opts.detail < 3;
	if (option_given(arguments, NO_EVENTS)) {
		if (counting->opts.detail || option_given(arguments, EVENT))
			return refuse("-n counts no events, but some were asked for",
				      "leave out -n, or -e and -d");
		counting->opts.flags |= TT_STAT_NO_EVENTS;
	}
	return option_joined(arguments, EVENT, &counting->events);
}

static bool read_schedule(const struct arguments *arguments, struct counting *counting)
{
	if (!option_number(arguments, REPEAT, 0, UINT32_MAX, &counting->runs) ||
	    !option_milliseconds(arguments, INTERVAL, &counting->interval) ||
	    !option_number(arguments, INTERVAL_COUNT, 1, UINT32_MAX, &counting->interval_count) ||
	    !option_milliseconds(arguments, TIMEOUT, &counting->timeout))
		return false;
	if (counting->interval_count != NEVER && !counting->interval)
		return refuse("--interval-count needs intervals",
			      "add their length, as in -I 1000");
	if (counting->runs != 1 && !arguments->operand_count)
		return refuse("-r needs a command to repeat", "add one, such as `-- sleep 1`");
	if (!option_given(arguments, REGIONS))
		return true;
	if (counting->interval || !counting->runs)
		return refuse("regions are shown once, at the end",
			      "leave out -I and -r 0, or --regions");
	counting->opts.flags |= TT_STAT_REGIONS;
	return true;
}

static bool read_format(const struct arguments *arguments, struct counting *counting)
{
	const char *separator = option_text(arguments, SEPARATOR, NULL);
	counting->output = (struct stat_output){
		.separator = separator && strcmp(separator, "\\t") == 0 ? "\t" : separator,
		.json = option_given(arguments, JSON_OUTPUT) || option_given(arguments, JSON),
		.intervals = counting->interval,
		.repeats = counting->runs > 1,
		.opts = &counting->opts,
		.command = arguments->operands,
	};
	if (separator && !*separator)
		return refuse("the separator is empty", "give one, as in -x, or -x '\\t'");
	if (separator && counting->output.json)
		return refuse("-x and -j are different formats", "give only one of them");
	if (option_given(arguments, OUTPUT) && option_given(arguments, LOG_FD))
		return refuse("-o and --log-fd both say where to write", "give only one of them");
	return true;
}

static FILE *open_file(const char *path, bool append, bool with_date)
{
	FILE *stream = NULL;
	struct tt_error *error =
		tt_output_stream(path, append ? TT_OUTPUT_APPEND : TT_OUTPUT_REPLACE, &stream);
	if (error) {
		fail_with(error);
		return NULL;
	}
	char date[32];
	time_t now = time(NULL);
	if (with_date && ctime_r(&now, date))
		fprintf(stream, "# started on %s\n", date);
	fflush(stream);
	return stream;
}

/* A stream of its own, so that a table is one write and the command's output cannot split it. */
static FILE *open_descriptor(int fd)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	FILE *stream = copy < 0 ? NULL : fdopen(copy, "w");
	if (stream)
		return stream;
	fail("cannot write to descriptor %d: %s", fd, strerror(errno));
	advise("open it for writing, as in `%d>FILE`", fd);
	if (copy >= 0)
		close(copy);
	return NULL;
}

static bool open_output(const struct arguments *arguments, struct counting *counting)
{
	uint64_t fd = STDERR_FILENO;
	if (!option_number(arguments, LOG_FD, 0, INT_MAX, &fd))
		return false;
	char *path = output_name(option_text(arguments, OUTPUT, "-"));
	if (!path)
		return false;
	bool to_file = strcmp(path, "-") != 0;
	FILE *stream =
		to_file ? open_file(path, option_given(arguments, APPEND), !counting->output.json)
			: open_descriptor((int)fd);
	free(path);
	counting->shares_stderr = !to_file && fd == STDERR_FILENO;
	if (stream)
		counting->output.terminal = terminal_of(stream);
	return stream;
}

static void print_table(struct counting *counting, const struct tt_stat_table *table)
{
	struct stat_output *output = &counting->output;
	size_t failures = 0;
	for (size_t i = 0; i < table->row_count; i++)
		failures += table->rows[i].cause != NULL;
	/* An event can also fail on the way, as when its process ends. */
	output->notes_due = !output->tables_printed || failures > counting->failures_explained;
	counting->failures_explained = MAX(failures, counting->failures_explained);
	if (stat_is_text(output)) {
		stat_print_text(output, table);
	} else {
		/* Notes would get in the way of a program that reads standard error. */
		struct terminal errors = terminal_of(stderr);
		if (output->notes_due)
			stat_print_notes(&errors, table, counting->shares_stderr);
		(output->json ? stat_print_json : stat_print_separated)(output, table);
	}
	if (counting->regions)
		stat_print_regions(output, table, counting->regions, counting->shares_stderr);
	output->tables_printed++;
	if (fflush(output->terminal.stream) != 0 || ferror(output->terminal.stream))
		counting->write_error = counting->write_error ?: errno;
}

static struct tt_error *print_reading(struct counting *counting)
{
	const struct tt_stat_table *table;
	struct tt_error *error = tt_stat_read(counting->stat, &table);
	if (!error)
		print_table(counting, table);
	return error;
}

/* Sees one run to its end, and prints its intervals. They are multiples of the time since the
 * start, so that they do not drift. */
static struct tt_error *follow_run(struct counting *counting, struct tt_run_result *result)
{
	bool has_command = counting->output.command[0];
	uint64_t intervals_left = counting->interval ? counting->interval_count : 0;
	uint64_t tick = counting->interval ?: NEVER;
	uint64_t deadline = counting->timeout;
	struct tt_error *error = NULL;
	const struct tt_run_result *end;
	while (!(end = tt_stat_wait(counting->stat, MIN(tick, deadline)))) {
		uint64_t now = tt_stat_elapsed(counting->stat);
		if (!has_command && (interruption || now >= deadline))
			break;
		if (now >= deadline) {
			tt_stat_signal(counting->stat, SIGTERM);
			deadline = NEVER;
		}
		if (now < tick)
			continue;
		error = print_reading(counting);
		intervals_left = error || counting->write_error ? 0 : intervals_left - 1;
		tick = intervals_left ? (now / counting->interval + 1) * counting->interval : NEVER;
		if (!intervals_left && !has_command)
			break;
	}
	*result = end ? *end : (struct tt_run_result){0};
	return intervals_left ? print_reading(counting) : error;
}

static void tell_of_end(const struct counting *counting, int status, uint64_t run, bool left_out)
{
	const struct stat_output *output = &counting->output;
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGINT)
		warn_user("%s was killed by signal %d (%s)%s", output->command[0], WTERMSIG(status),
			  strsignal(WTERMSIG(status)),
			  WCOREDUMP(status) ? ", and dumped core" : "");
	if (counting->shares_stderr && !stat_is_text(output))
		return;
	if (WIFEXITED(status) && WEXITSTATUS(status))
		warn_user("%s exited with code %d", output->command[0], WEXITSTATUS(status));
	if (run < counting->runs || left_out)
		warn_user("stopped at run %" PRIu64 " of %" PRIu64 "%s", run, counting->runs,
			  left_out ? ", which the means leave out" : "");
}

static struct tt_error *keep_run(struct counting *counting)
{
	tt_stat_keep(counting->stat);
	if (!(counting->opts.flags & TT_STAT_REGIONS))
		return NULL;
	tt_regions_free(counting->regions);
	counting->regions = NULL;
	return tt_stat_regions(counting->stat, &counting->regions);
}

static int count_runs(struct counting *counting)
{
	bool shows_means = counting->runs && !counting->interval;
	bool left_out = false;
	struct tt_run_result result;
	uint64_t run = 0;
	do {
		const struct tt_stat_table *table;
		struct tt_error *error = tt_stat_start(counting->stat);
		if (error)
			return fail_to_launch(error);
		error = follow_run(counting, &result);
		if (!error && !counting->interval)
			error = shows_means ? tt_stat_read(counting->stat, &table)
					    : print_reading(counting);
		/* A run that was cut short would pull down the means of whole ones. */
		left_out = shows_means && run && (result.wait_status || result.interruption);
		if (!error && shows_means && !left_out)
			error = keep_run(counting);
		if (error)
			return fail_with(error);
	} while (++run != counting->runs && !result.wait_status && !result.interruption &&
		 !interruption && !counting->write_error);
	if (shows_means)
		print_table(counting, tt_stat_means(counting->stat));
	tell_of_end(counting, result.wait_status, run, left_out);
	int signal = result.interruption ?: interruption;
	if (signal && !result.wait_status && run != counting->runs)
		return 128 + signal;
	return exit_code_of_status(result.wait_status);
}

static int count(const struct arguments *arguments, struct counting *counting)
{
	counting->opts.events = counting->events;
	counting->opts.ids = counting->ids;
	if (!counting->interval)
		counting->opts.flags |= TT_STAT_TOTALS_ONLY;
	catch_interruptions(arguments->operand_count);
	struct tt_error *error =
		tt_stat_open(arguments->operands, &counting->opts, &counting->stat);
	if (error)
		return fail_to_launch(error);
	if (option_given(arguments, MSR))
		warn_user(
			"--msr counts everything on %s; its writes to registers taint the kernel until the next boot",
			counting->ids ? "the CPUs of -C" : "all CPUs, as -a does");
	/* Only now, so that a mistyped event does not empty an earlier file. */
	if (!open_output(arguments, counting))
		return COMMAND_FAILED;
	int code = count_runs(counting);
	if (fclose(counting->output.terminal.stream) != 0)
		counting->write_error = counting->write_error ?: errno;
	if (!counting->write_error || counting->write_error == EPIPE)
		return code;
	fail("cannot write the counts: %s", strerror(counting->write_error));
	return advise("check where the output leads, and that there is space");
}

static int run_stat(const struct arguments *arguments)
{
	struct counting counting = {
		.opts = {.size = sizeof(counting.opts), .flags = TT_STAT_STAND_IN},
		.runs = 1,
		.interval_count = NEVER,
		.timeout = NEVER,
	};
	bool valid = read_target(arguments, &counting) && read_events(arguments, &counting) &&
		     read_schedule(arguments, &counting) && read_format(arguments, &counting);
	int code = valid ? count(arguments, &counting) : COMMAND_FAILED;
	tt_stat_close(counting.stat);
	tt_regions_free(counting.regions);
	free(counting.events);
	free(counting.ids);
	return code;
}

const struct command stat_command = {
	.name = "stat",
	.summary = "Count the events of a program, or of the whole system",
	.operands = "[--] [COMMAND [ARGUMENT...]]",
	.description =
		"Runs COMMAND and counts its events, with all its threads and children. With -p, -t, -a or -C it counts those instead: while COMMAND runs, or else until they end or you press Ctrl-C. The options, columns and JSON keys are those of `perf stat`.\n"
		"The exit code is COMMAND's: 128+N after signal N, 126 or 127 if it cannot start, and 125 if ticktally itself fails.",
	.examples = "ticktally stat -- make -j8\n"
		    "ticktally stat -r 10 -e cycles,instructions -- ./sort big.txt\n"
		    "ticktally stat -p 1234 -I 1000 -x, -o counts.csv",
	.options = options,
	.option_count = COUNT(options),
	.runs_program = true,
	.failure_code = EXIT_OWN_FAILURE,
	.run = run_stat,
};
