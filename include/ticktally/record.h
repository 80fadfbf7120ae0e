/* libticktally-profile: recording a command, running processes, or the calling program. */
#ifndef TICKTALLY_RECORD_H
#define TICKTALLY_RECORD_H

#include <ticktally/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A recording of other processes that is under way. */
struct tt_recorder;

enum tt_record_flags {
	/* The calling thread stands in for the command until the recorder is closed: signals that
	 * would end it go to the command instead, and it may raise its limit on open files and ask
	 * to be scheduled promptly. For programs whose only job is to record. */
	TT_RECORD_STAND_IN = 1,
	/* One profile of wall time, in which waiting has stacks as running does. */
	TT_RECORD_OFF_CPU = 2,
	/* Every process on every CPU. A launched command only says for how long. */
	TT_RECORD_SYSTEM = 4,
	/* Attach to each sample the address of the data that its event concerns. Faults and
	 * breakpoints have it anyway. */
	TT_RECORD_ADDRESSES = 8,
	/* Attach to each sample the last branches that the processor took. */
	TT_RECORD_BRANCHES = 16,
};

/* Gets the samples of the last ten seconds or so, with names, and must close the profile. It is
 * called on the recording thread, and should only hand the profile on. */
typedef void tt_watch_fn(void *context, struct tt_profile *recent);

/* Zero selects each default. */
struct tt_record_opts {
	size_t size;	     /* sizeof(struct tt_record_opts) */
	const char *output;  /* By default "profile.tally". */
	const char *events;  /* A list, as `ticktally list` spells them; by default cpu-clock. */
	double frequency;    /* Samples for each second of CPU time; by default 999. */
	uint64_t period;     /* Events for each sample, instead of a frequency. */
	uint64_t duration;   /* Nanoseconds to sample for; by default, to the command's end. */
	uint32_t stack_copy; /* Bytes of stack to copy; by default, chosen from the rate. */
	uint32_t flags;	     /* enum tt_record_flags */
	tt_progress_fn *progress;
	void *progress_context;
	/* Running processes to sample, with all their threads, such as "1234, 1240". A launched
	 * command then only says for how long. */
	const char *pids;
	/* Nanoseconds after which to finish a file and start the next. Each has the time of its
	 * start before the suffix of `output`. */
	uint64_t rotate;
	uint64_t keep; /* How many finished files to keep of those; by default all. */
	/* Instead of a file: called about once a `watch_interval`, and at the end. */
	tt_watch_fn *watch;
	void *watch_context;
	uint64_t watch_interval; /* Nanoseconds; by default 2 s. Slow naming makes it up to 4 s. */
};

/* Starts a command, found on PATH, with all its threads and children under observation. `argv`
 * ends with NULL. If this fails, nothing has run and no file has been replaced. */
TT_API struct tt_error *tt_recorder_launch(char *const argv[], const struct tt_record_opts *opts,
					   struct tt_recorder **out);
/* Starts observing the processes in `pids`, or the whole system, which run on afterwards. */
TT_API struct tt_error *tt_recorder_attach(const struct tt_record_opts *opts,
					   struct tt_recorder **out);
/* Why the kernel refused perf events, if the recorder uses ptrace instead; else NULL. */
TT_API const struct tt_error *tt_recorder_refusal(const struct tt_recorder *recorder);
/* Samples until the command or the processes end, the duration is over or tt_recorder_stop is
 * called, and finishes the file. After a failure the command runs on, and what was written still
 * opens. */
TT_API struct tt_error *tt_recorder_run(struct tt_recorder *recorder);
/* After a run that rotated: the path of its last file. Otherwise NULL. */
TT_API const char *tt_recorder_last_file(const struct tt_recorder *recorder);
/* Makes tt_recorder_run finish. It may be called from another thread, or a signal handler. */
TT_API void tt_recorder_stop(struct tt_recorder *recorder);
/* Whether a command was launched, and has not been seen to end. */
TT_API bool tt_recorder_command_runs(const struct tt_recorder *recorder);
/* Waits for the command's end, and returns its status as waitpid gives it; 0 without one. */
TT_API int tt_recorder_wait(struct tt_recorder *recorder);
/* Accepts NULL. A command that has not ended is left running. */
TT_API void tt_recorder_close(struct tt_recorder *recorder);

/* A recording of the calling process that is under way. */
struct tt_profiler;

/* Starts recording the calling process: all its threads, and those and the children that it gains.
 * The work is done on a thread of its own, which is not sampled. It ignores `pids`, and the flags
 * that choose a target or stand in. */
TT_API struct tt_error *tt_profiler_start(const struct tt_record_opts *opts,
					  struct tt_profiler **out);
/* Finishes the file and frees the profiler. It does nothing for NULL, or in a forked child. */
TT_API struct tt_error *tt_profiler_stop(struct tt_profiler *profiler);

#ifdef __cplusplus
}
#endif
#endif
