/* libticktally-profile: opening a recording and reading its samples. */
#ifndef TICKTALLY_PROFILE_H
#define TICKTALLY_PROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <ticktally/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A recording, in memory. */
struct tt_profile;

/* Where a recording goes unless another place is named. */
#define TT_DEFAULT_PROFILE "profile.tally"

/* Told now and then how long work is going. `total` is 0 when it is not known. */
typedef void tt_progress_fn(void *context, const char *task, uint64_t done, uint64_t total);

struct tt_profile_opts {
	size_t size; /* sizeof(struct tt_profile_opts) */
	tt_progress_fn *progress;
	void *progress_context;
	/* A folder that holds another machine's files, for a recording that has no names yet. */
	const char *symfs;
};

/* Reads a recording. A cut or damaged file opens with its good chunks and a warning. One whose
 * recorder was killed is named now, from binaries whose build ID matches. The path "-" is standard
 * input. A perf.data file or directory opens too, and is named now. */
TT_API struct tt_error *tt_profile_open(const char *path, const struct tt_profile_opts *opts,
					struct tt_profile **out);
/* Releases it. Accepts NULL. */
TT_API void tt_profile_close(struct tt_profile *profile);

/* How far a sample's stack reaches. These numbers are stored in recordings. */
enum tt_stack_quality {
	TT_STACK_WHOLE,		 /* To the thread's first frame, from the sample's own bytes. */
	TT_STACK_INFERRED,	 /* To the thread's first frame, with other evidence. */
	TT_STACK_TOO_DEEP,	 /* Cut: deeper than the copy, and nothing showed the rest. */
	TT_STACK_AMBIGUOUS,	 /* Cut: deeper than the copy, where several callers take turns. */
	TT_STACK_NO_UNWIND_INFO, /* Cut: code with no rules and no usable frame pointer. */
	TT_STACK_BAD_FRAME,	 /* Cut: the rules led to something that is no caller. */
	TT_STACK_NO_BINARY,	 /* Cut: the code's file could not be read. */
	TT_STACK_NO_COPY,	 /* Cut: the kernel gave no user registers or stack. */
	TT_STACK_DAMAGED,	 /* Cut: the part of the recording that held it is unreadable. */
	TT_STACK_QUALITY_COUNT
};

/* As in `info --json`: "whole", "too_deep" and so on. */
TT_API const char *tt_stack_quality_name(enum tt_stack_quality quality);
/* The same for people, as a phrase such as "deeper than the stack copy". */
TT_API const char *tt_stack_quality_meaning(enum tt_stack_quality quality);

/* What a sample's attached value means. These numbers are stored in recordings. */
enum tt_value_type {
	TT_VALUE_UNSIGNED,
	TT_VALUE_SIGNED,
	TT_VALUE_HEX,
	TT_VALUE_TEXT,
};

struct tt_event_info {
	const char *name;
	const char *unit;    /* Of its weights: "ns" for clocks, else empty. */
	uint64_t period;     /* As asked for, or as follows from the rate. */
	uint64_t millihertz; /* The rate asked for; 0 when a period was. */
	bool user_only;	     /* Kernel mode was not sampled. */
	uint64_t samples, weight;
	uint64_t kernel_samples, kernel_weight; /* The part of those taken in kernel mode. */
};

struct tt_event_rate {
	/* Samples a second: of a clock's own time, or for another event, of the duration or the
	 * command's CPU time, whichever is longer. */
	double achieved;      /* NaN for a profile of wall time. */
	uint64_t count;	      /* What the kernel counted, sampled or not; 0 when not known. */
	uint64_t last_period; /* 0 when the kernel chose the periods. */
};

enum tt_rate_change_kind {
	TT_RATE_PERIOD,	     /* The governor chose another period. */
	TT_RATE_THROTTLED,   /* The kernel paused sampling on a CPU. */
	TT_RATE_UNTHROTTLED, /* It resumed. */
};

struct tt_rate_change {
	uint64_t time;	 /* Nanoseconds since the start. */
	uint64_t period; /* For TT_RATE_PERIOD. */
	uint32_t event;	 /* An index into the events. */
	uint32_t kind;	 /* enum tt_rate_change_kind */
};

/* Whom a recording sampled. */
enum tt_target_kind {
	TT_TARGET_KIND_COMMAND,
	TT_TARGET_KIND_PROCESSES,
	TT_TARGET_KIND_SYSTEM,
};

struct tt_module_info {
	const char *path;     /* Or "[vdso]", "[jit]", "[kernel]". */
	const char *build_id; /* In hexadecimal; empty when there is none. */
};

/* What was recorded, where, and how well. Times are in nanoseconds. No text is NULL, and any may
 * hold control characters or invalid UTF-8. */
struct tt_profile_info {
	const char *const *command;
	size_t command_count;
	const char *host, *kernel_release, *architecture, *processor, *recorder_version;
	uint32_t cpu_count;
	uint32_t stack_copy; /* Bytes of stack that the kernel copied for each sample. */
	uint64_t wall_start; /* Since 1970. */

	bool finished; /* The recorder completed the file. */
	uint64_t duration;
	uint64_t lost;	    /* Records that the kernel dropped because a ring was full. */
	uint64_t throttled; /* Times that the kernel paused sampling. */
	bool ended;	    /* The command ended, so the next three are known. */
	int wait_status;    /* As from waitpid. */
	uint64_t user_time, system_time;

	uint64_t samples;
	uint64_t stacks[TT_STACK_QUALITY_COUNT]; /* Samples, by enum tt_stack_quality. */
	const struct tt_event_info *events;
	size_t event_count;
	const struct tt_module_info *modules;
	size_t module_count;
	size_t process_count, thread_count;
	const char *const *warnings;
	size_t warning_count;

	const struct tt_event_rate *rates; /* One for each event. */
	const struct tt_rate_change *rate_changes;
	size_t rate_change_count;
	uint32_t target; /* enum tt_target_kind */
	bool traced;	 /* Sampled with ptrace, because perf events were refused. */
	bool imported;	 /* Recorded by perf. */

	/* All that are known, each once and in order. `host` is empty if there are several. */
	const char *const *hosts;
	size_t host_count;
	const uint32_t *ranks;
	size_t rank_count;
};

/* What was recorded, where, and how well. The result lives as long as the profile. */
TT_API const struct tt_profile_info *tt_profile_info(const struct tt_profile *profile);

/* A call on a sample's stack. Its texts live as long as the profile. */
struct tt_call_info {
	const char *function;
	const char *module;
	const char *file; /* Empty when not known. */
	uint32_t line;	  /* 0 when not known. */
	/* An offset in the module's file; for JIT and kernel code, the address as it ran. */
	uint64_t address;
	bool inlined; /* Into the next call. */
};

struct tt_sample {
	uint64_t time; /* Nanoseconds since the recording began, to the microsecond. */
	uint64_t weight;
	size_t event; /* An index into the `events` of tt_profile_info. */
	uint32_t pid, tid;
	const char *process, *thread;
	int cpu;     /* -1 when not known. */
	bool kernel; /* Taken in kernel mode. */
	enum tt_stack_quality quality;
};

/* A value attached to a sample. */
struct tt_value {
	const char *key;
	enum tt_value_type type;
	uint64_t number;  /* To be cast to int64_t if it is signed; 0 for text. */
	const char *text; /* NULL for a number. */
};

/* A walk over a profile's samples, in the order in which they were recorded. What its calls
 * return is valid until the same call is made again. Close it before the profile. */
struct tt_samples;

/* Starts a walk, before the first sample. */
TT_API struct tt_error *tt_samples_open(const struct tt_profile *profile, struct tt_samples **out);
/* Releases it. Accepts NULL. */
TT_API void tt_samples_close(struct tt_samples *samples);
/* Moves to the next sample; NULL after the last. */
TT_API const struct tt_sample *tt_samples_next(struct tt_samples *samples);
/* The current sample's calls, from the innermost outwards; NULL after the last. */
TT_API const struct tt_call_info *tt_samples_next_call(struct tt_samples *samples);
/* How many of the current sample's values have not been taken yet. */
TT_API size_t tt_samples_values_left(const struct tt_samples *samples);
/* Takes one; NULL when none is left. */
TT_API const struct tt_value *tt_samples_next_value(struct tt_samples *samples);

#ifdef __cplusplus
}
#endif
#endif
