#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <ticktally/record.h>
#include <unistd.h>

#include "exit_code.h"
#include "failure.h"
#include "progress.h"
#include "summary.h"
#include "values.h"

enum {
	OUTPUT,
	EVENT,
	FREQUENCY,
	PERIOD,
	DURATION,
	STACK_COPY,
	QUIET
};

static const struct command_option options[] = {
	[OUTPUT] = {'o', "output", "FILE",
		    "Write here (default " TT_DEFAULT_PROFILE
		    "). An earlier file is kept as FILE.old"},
	[EVENT] = {'e', "event", "EVENT", "Sample cpu-clock (the default) or task-clock"},
	[FREQUENCY] = {'F', "freq", "HZ", "Take this many samples a second (default 999)"},
	[PERIOD] = {'c', "count", "PERIOD", "Take a sample every PERIOD events; clocks count ns"},
	[DURATION] = {'d', "duration", "SECONDS", "Stop sampling after this long"},
	[STACK_COPY] = {0, "stack-copy", "BYTES",
			"Have the kernel copy this much stack (default: what the rate allows)"},
	[QUIET] = {'q', "quiet", NULL, "Print no summary"},
};

static bool option_frequency(const struct arguments *arguments, double *hertz)
{
	const char *text = option_text(arguments, FREQUENCY, NULL);
	if (!text)
		return true;
	uint64_t whole;
	char *unit;
	*hertz = strtod(text, &unit);
	if (parse_number(text, &whole))
		*hertz = (double)whole;
	else if (is_keyword(unit, "kHz"))
		*hertz *= 1000;
	else if (!is_keyword(unit, "") && !is_keyword(unit, "Hz"))
		*hertz = 0;
	if (*hertz > 0)
		return true;
	fail("'%s' is not a frequency", text);
	advise("give samples a second, such as 999, 0.5 or 10kHz");
	return false;
}

static bool read_options(const struct arguments *arguments, struct tt_record_opts *opts)
{
	uint64_t stack_copy = 0;
	bool valid = option_frequency(arguments, &opts->frequency) &&
		     option_number(arguments, PERIOD, 1, INT64_MAX, &opts->period) &&
		     option_duration(arguments, DURATION, &opts->duration) &&
		     option_number(arguments, STACK_COPY, 1, UINT32_MAX, &stack_copy);
	opts->stack_copy = (uint32_t)stack_copy;
	if (valid && option_given(arguments, DURATION) && !opts->duration) {
		fail("a duration of 0 would record nothing");
		advise("leave out -d to record until the command ends");
		return false;
	}
	if (valid && !arguments->operand_count) {
		fail("there is no command to record");
		advise("name one: ticktally record -- COMMAND [ARGUMENT...]");
		return false;
	}
	return valid;
}

static void summarise(const char *path)
{
	struct stat status;
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	struct tt_profile *profile;
	struct tt_error *error = tt_profile_open(path, NULL, &profile);
	if (error) {
		fail_with(error);
		return;
	}
	summary_print(stderr, profile, path);
	tt_profile_close(profile);
}

/* Where the recording goes to standard output, the command's output would corrupt it, and so goes
 * to standard error. Returns the recording's new descriptor, or -1 if there is no need. */
static int set_output_aside(const char *path)
{
	struct stat output;
	struct stat shared;
	bool is_shared = fstat(STDOUT_FILENO, &shared) == 0 && !S_ISCHR(shared.st_mode) &&
			 (strcmp(path, "-") == 0 ||
			  (stat(path, &output) == 0 && output.st_dev == shared.st_dev &&
			   output.st_ino == shared.st_ino));
	int fd = is_shared ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
	if (fd >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		close(STDOUT_FILENO);
	return fd;
}

static int run_record(const struct arguments *arguments)
{
	bool quiet = option_given(arguments, QUIET);
	struct tt_record_opts opts = {
		.size = sizeof(opts),
		.output = option_text(arguments, OUTPUT, TT_DEFAULT_PROFILE),
		.events = option_text(arguments, EVENT, NULL),
		.flags = TT_RECORD_STAND_IN,
		.progress = quiet ? NULL : progress_show,
	};
	if (!read_options(arguments, &opts))
		return COMMAND_FAILED;
	char aside_path[32];
	int aside = set_output_aside(opts.output);
	if (aside >= 0) {
		snprintf(aside_path, sizeof(aside_path), "/dev/fd/%d", aside);
		opts.output = aside_path;
	}
	char *event = opts.events ? trimmed_copy(opts.events) : NULL;
	if (opts.events && !event)
		return fail_no_memory();
	opts.events = event;
	struct tt_recorder *recorder;
	struct tt_error *error = tt_recorder_launch(arguments->operands, &opts, &recorder);
	free(event);
	if (aside >= 0)
		close(aside);
	if (error)
		return fail_to_launch(error);
	error = tt_recorder_run(recorder);
	progress_clear();
	bool failed = error;
	if (failed)
		fail_with(error);
	else if (!quiet && aside < 0)
		summarise(opts.output);
	if (!quiet && tt_recorder_command_runs(recorder))
		warn_user("sampling has stopped; waiting for %s to end", arguments->operands[0]);
	int status = tt_recorder_wait(recorder);
	tt_recorder_close(recorder);
	return failed ? COMMAND_FAILED : exit_code_of_status(status);
}

const struct command record_command = {
	.name = "record",
	.summary = "Sample a program, with whole call stacks",
	.operands = "[--] COMMAND [ARGUMENT...]",
	.description =
		"Runs COMMAND and samples it, with all its threads and children. It needs no frame pointers, no recompiling and no root. The recording holds its own names and source lines.\n"
		"The exit code is COMMAND's: 128+N after signal N, 126 or 127 if it cannot start, and 125 if ticktally itself fails.",
	.examples = "ticktally record -- ./server --port 8080\n"
		    "ticktally record -F 10kHz -o build.tally -- make -j8",
	.options = options,
	.option_count = COUNT(options),
	.runs_program = true,
	.failure_code = EXIT_OWN_FAILURE,
	.run = run_record,
};
