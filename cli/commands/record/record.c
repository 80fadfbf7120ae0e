#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <ticktally/ranks.h>
#include <ticktally/record.h>
#include <unistd.h>

#include "commands/record/summary.h"
#include "parse/values.h"
#include "print/failure.h"
#include "print/progress.h"
#include "run/exit_code.h"
#include "run/interruption.h"
#include "run/paths.h"

enum {
	OUTPUT,
	EVENT,
	FREQUENCY,
	PERIOD,
	DURATION,
	STACK_COPY,
	QUIET,
	PID,
	SYSTEM,
	OFF_CPU,
	ADDRESSES,
	BRANCHES,
	ROTATE,
	KEEP
};

static const struct command_option options[] = {
	[OUTPUT] =
		{'o', "output", "FILE",
		 "Write here (default " TT_DEFAULT_PROFILE
		 "); %h is the host, %p the pid, %r the rank. An earlier file is kept as FILE.old"},
	[EVENT] = {'e', "event", "EVENTS",
		   "Sample these instead of cpu-clock; see `ticktally list`"},
	[FREQUENCY] = {'F', "freq", "HZ", "Take this many samples a second (default 999)"},
	[PERIOD] = {'c', "count", "PERIOD", "Take a sample every PERIOD events; clocks count ns"},
	[DURATION] = {'d', "duration", "SECONDS", "Stop sampling after this long"},
	[STACK_COPY] = {0, "stack-copy", "BYTES",
			"Have the kernel copy this much stack (default: what the rate allows)"},
	[QUIET] = {'q', "quiet", NULL, "Print no summary"},
	[PID] = {'p', "pid", "PIDS", "Sample these running processes, and leave them running"},
	[SYSTEM] = {'a', "all-cpus", NULL, "Sample the whole system"},
	[ROTATE] = {0, "rotate", "SECONDS",
		    "Finish a file this often, with its time in its name, and go on"},
	[KEEP] = {0, "keep", "N", "With --rotate, keep only the last N files"},
	[OFF_CPU] = {0, "off-cpu", NULL, "Sample wall time: waiting as well as running"},
	[ADDRESSES] = {0, "addresses", NULL, "Attach data addresses; faults have them anyway"},
	[BRANCHES] = {'b', "branches", NULL,
		      "Attach the last branches, where the processor keeps them"},
};

static bool read_options(const struct arguments *arguments, struct tt_record_opts *opts)
{
	uint64_t stack_copy = 0;
	bool valid = option_hertz(arguments, FREQUENCY, &opts->frequency) &&
		     option_number(arguments, PERIOD, 1, INT64_MAX, &opts->period) &&
		     option_duration(arguments, DURATION, &opts->duration) &&
		     option_duration(arguments, ROTATE, &opts->rotate) &&
		     option_number(arguments, KEEP, 1, UINT32_MAX, &opts->keep) &&
		     option_number(arguments, STACK_COPY, 1, UINT32_MAX, &stack_copy);
	opts->stack_copy = (uint32_t)stack_copy;
	if (option_given(arguments, ROTATE) && !opts->rotate)
		opts->rotate = 1; /* Too short, which the library explains; 0 would mean never. */
	if (valid && option_given(arguments, DURATION) && !opts->duration) {
		fail("a duration of 0 would record nothing");
		advise("leave out -d to record until the command ends");
		return false;
	}
	static const uint32_t flags[] = {[SYSTEM] = TT_RECORD_SYSTEM,
					 [OFF_CPU] = TT_RECORD_OFF_CPU,
					 [ADDRESSES] = TT_RECORD_ADDRESSES,
					 [BRANCHES] = TT_RECORD_BRANCHES};
	for (size_t i = 0; i < COUNT(flags); i++)
		opts->flags |= option_given(arguments, i) ? flags[i] : 0;
	if (valid && !arguments->operand_count && !option_given(arguments, PID) &&
	    !option_given(arguments, SYSTEM)) {
		fail("there is no command to record");
		advise("name one: ticktally record -- COMMAND [ARGUMENT...]; or give -p PID or -a");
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

/* Without a command, Ctrl-C and its like end the recording. */
static struct tt_recorder *volatile interruptible;

static void stop_recorder(void)
{
	if (interruptible)
		tt_recorder_stop(interruptible);
}

static struct tt_error *attach(const struct tt_record_opts *opts, struct tt_recorder **recorder)
{
	struct tt_error *error = tt_recorder_attach(opts, recorder);
	if (error)
		return error;
	interruptible = *recorder;
	upon_interruption = stop_recorder;
	catch_interruptions(false);
	if (opts->progress && !opts->duration)
		warn_user("recording; press Ctrl-C to stop");
	return NULL;
}

/* Returns 0, or the exit code once it has printed why. */
static int start(const struct arguments *arguments, struct tt_record_opts opts,
		 struct tt_recorder **recorder)
{
	char *events = NULL;
	char *pids = NULL;
	int code = COMMAND_FAILED;
	if (option_joined(arguments, EVENT, &events) && option_joined(arguments, PID, &pids)) {
		opts.events = events;
		opts.pids = pids;
		struct tt_error *error =
			arguments->operand_count
				? tt_recorder_launch(arguments->operands, &opts, recorder)
				: attach(&opts, recorder);
		code = error ? fail_to_launch(error) : 0;
	}
	free(events);
	free(pids);
	const struct tt_error *refusal = code ? NULL : tt_recorder_refusal(*recorder);
	if (refusal)
		warn_user("sampling with ptrace, since %s", tt_error_cause(refusal));
	return code;
}

static int record_to(const struct arguments *arguments, const char *output)
{
	/* Rank 0 speaks for all. */
	bool quiet = option_given(arguments, QUIET) || tt_launcher_rank() > 0;
	struct tt_record_opts opts = {
		.size = sizeof(opts),
		.output = output,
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
	struct tt_recorder *recorder = NULL;
	int code = start(arguments, opts, &recorder);
	if (aside >= 0)
		close(aside);
	if (code)
		return code;
	struct tt_error *error = tt_recorder_run(recorder);
	interruptible = NULL;
	progress_clear();
	bool failed = error;
	if (failed)
		fail_with(error);
	else if (!quiet && aside < 0)
		summarise(tt_recorder_last_file(recorder) ?: opts.output);
	if (!quiet && tt_recorder_command_runs(recorder))
		warn_user("sampling has stopped; waiting for %s to end", arguments->operands[0]);
	int status = tt_recorder_wait(recorder);
	tt_recorder_close(recorder);
	return failed ? COMMAND_FAILED : exit_code_of_status(status);
}

static int run_record(const struct arguments *arguments)
{
	char *output = output_name(option_text(arguments, OUTPUT, NULL));
	int code = output ? record_to(arguments, output) : COMMAND_FAILED;
	free(output);
	return code;
}

const struct command record_command = {
	.name = "record",
	.summary = "Sample a program, with whole call stacks",
	.operands = "(-p PIDS | -a | [--] COMMAND [ARGUMENT...])",
	.description =
		"Runs COMMAND and samples it, with all its threads and children. It needs no frame pointers, no recompiling and no root. The recording holds its own names and source lines.\n"
		"With -p or -a it samples what runs already, until Ctrl-C, the end of -d, or the end of COMMAND if there is one.\n"
		"The exit code is COMMAND's: 128+N after signal N, 126 or 127 if it cannot start, and 125 if ticktally itself fails.",
	.examples = "ticktally record -- ./server --port 8080\n"
		    "ticktally record -F 10kHz -o build.tally -- make -j8\n"
		    "ticktally record --off-cpu -p 1234 -d 10\n"
		    "ticktally record -e page-faults -- ./program",
	.options = options,
	.option_count = COUNT(options),
	.runs_program = true,
	.failure_code = EXIT_OWN_FAILURE,
	.run = run_record,
};
