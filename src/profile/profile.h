/* The model of a profile: tables that refer to each other by index and only ever grow. */
#pragma once

#include <ticktally/profile.h>

#include "base/arena.h"
#include "base/build_id.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "kernel/ranks.h"

/* An index into `strings`. 0 is the empty string. */
typedef uint32_t tt_string;

enum tt_module_kind {
	TT_MODULE_UNKNOWN, /* Addresses in no mapping. Module 0, which every profile has. */
	TT_MODULE_FILE,	   /* Addresses are offsets in the file. */
	TT_MODULE_VDSO,	   /* Addresses are offsets in the image. */
	TT_MODULE_JIT,	   /* One process's anonymous code; addresses are as it ran. */
	TT_MODULE_KERNEL,  /* The kernel and its modules; addresses are as it ran. */
};

struct tt_module {
	enum tt_module_kind kind;
	tt_string path; /* Or "[unknown]", "[vdso]", "[jit]", "[kernel]". */
	/* For the kernel: the boot's ID, since its addresses change with every boot. */
	struct tt_build_id build_id;
	/* What identifies a file that has no build ID. */
	uint64_t file_size, modified;
	tt_string map_path; /* For JIT code: its perf map. */
	uint32_t owner;	    /* The tt_author of its paths, who must own a perf map or jitdump. */
	/* Its jitdump file, and a reading of the processor's clock with the CLOCK_MONOTONIC time of
	 * that reading. The build ID is then the boot's. */
	tt_string dump_path;
	uint64_t dump_inode, ticks, ticks_read_at;
	bool listed; /* Its loads are in the profile. */
};

/* From `time` on, a range of a JIT module holds this code. */
struct tt_jit_load {
	uint64_t time; /* Nanoseconds since the start. */
	uint64_t start;
	uint32_t size;
	uint32_t module;
	tt_string name; /* 0 when the code has moved away. */
	uint32_t first_line, line_count;
};

/* The source of a load's code from `offset` up to its next line's. */
struct tt_jit_line {
	uint32_t offset;
	tt_string file;
	uint32_t line;
};

/* A place in the code. In a caller, the address is the return address less one. */
struct tt_frame {
	uint64_t address;
	uint32_t module;
	/* Its locations, innermost inlined call first and the real function last.
	 * A named profile has at least one for every frame. */
	uint32_t first_location, location_count;
};

struct tt_function {
	tt_string name;	       /* Demangled; "module+0xOFFSET" where there is none. */
	tt_string system_name; /* As in the binary; 0 when that is the same. */
	uint32_t module;
	tt_string file; /* Where it is declared; 0 when not known. */
	uint32_t line;
};

struct tt_location {
	uint32_t function;
	tt_string file; /* 0 when not known. */
	uint32_t line;
};

/* A node of the tree of all stacks. A parent always has a lower index than its children. */
struct tt_stack {
	uint32_t parent;
	uint32_t frame;
};

/* A file with a deeper stack is refused. */
#define TT_STACK_DEPTH_LIMIT (UINT32_C(1) << 20)

/* Every stack descends from one of these two nodes, which have no frame and are their own parent.
 */
enum {
	TT_ROOT_WHOLE,
	TT_ROOT_CUT,
	TT_ROOT_COUNT
};

/* One program in one process: an exec, or a reused pid, starts another. */
struct tt_process_entry {
	uint32_t pid;
	tt_string name;
	/* 0 for the origin's; see tt_process_host and tt_process_rank. */
	tt_string host;
	uint32_t rank;
};

struct tt_thread_entry {
	uint32_t process;
	uint32_t tid;
	tt_string name; /* The last one it had. */
};

struct tt_event_entry {
	tt_string name;
	tt_string unit;	     /* "ns" for clocks, else empty. */
	uint64_t period;     /* As asked for, or as follows from the rate. */
	uint64_t millihertz; /* The rate asked for; 0 when a period was. */
	bool user_only;	     /* Kernel mode was not sampled. */
	uint64_t count;	     /* The kernel's, once sampling has ended; 0 when not known. */
};

/* What an attached value is. A TT_VALUE_TEXT value is a tt_string. */
struct tt_key {
	tt_string name;
	enum tt_value_type type;
};

struct tt_attachment {
	uint32_t key;
	uint64_t value;
};

struct tt_sample_entry {
	uint64_t time; /* Nanoseconds since the start; stored to the microsecond. */
	uint64_t weight;
	uint32_t stack; /* Under TT_ROOT_CUT exactly when the quality says that it is cut. */
	uint32_t thread;
	uint32_t event;
	uint32_t cpu; /* TT_NONE when not known. */
	/* For an inferred stack: how many frames, from the leaf, the sample's own bytes gave. */
	uint32_t own_frames;
	uint8_t quality; /* enum tt_stack_quality */
	bool kernel;
};

/* What was recorded, and where. */
struct tt_origin {
	TT_VECTOR(tt_string) command;
	tt_string host, kernel_release, architecture, processor, recorder_version;
	uint32_t cpu_count;
	uint32_t stack_copy;  /* Bytes of stack that the kernel copied for each sample. */
	uint64_t wall_start;  /* Nanoseconds since 1970, at time 0. */
	uint64_t clock_start; /* CLOCK_MONOTONIC, at time 0. */
	uint32_t target;      /* enum tt_target_kind */
	bool traced;	      /* Sampled with ptrace. */
	bool imported;	      /* Recorded by perf. */
	uint32_t rank;	      /* Plus 1. Like the host, it is 0 unless all processes share it. */
};

/* How it went, so far. */
struct tt_outcome {
	uint64_t duration;
	uint64_t lost; /* Records that the kernel dropped because a ring was full. */
	uint64_t throttled;
	/* The rest is known once the command has ended. */
	bool ended;
	int wait_status;
	uint64_t user_time, system_time;
};

struct tt_profile {
	TT_VECTOR(const char *) strings;
	TT_VECTOR(struct tt_module) modules;
	TT_VECTOR(struct tt_frame) frames;
	TT_VECTOR(struct tt_stack) stacks;
	TT_VECTOR(struct tt_function) functions;
	TT_VECTOR(struct tt_location) locations;
	TT_VECTOR(struct tt_process_entry) processes;
	TT_VECTOR(struct tt_thread_entry) threads;
	TT_VECTOR(struct tt_event_entry) events;
	TT_VECTOR(struct tt_key) keys;
	TT_VECTOR(struct tt_rate_change) rate_changes;
	TT_VECTOR(struct tt_jit_load) jit_loads;
	TT_VECTOR(struct tt_jit_line) jit_lines;
	TT_VECTOR(tt_string) warnings; /* What a reader should know, such as a missing binary. */
	struct tt_origin origin;
	struct tt_outcome outcome;
	bool named;
	bool finished;
	/* A writer drops these from memory once it has written many. They still have their indexes,
	 * so the vectors' first items come after them. */
	uint32_t dropped_processes, dropped_threads;
	/* Those that are left start again after the roots; see tt_stack_in_file. */
	uint32_t dropped_stacks;

	/* Samples stay encoded; see profile/samples.h. */
	TT_VECTOR(struct tt_sample_block) blocks;

	/* Built in `text` by the first tt_profile_info, which gives NULL if memory runs out. */
	struct tt_profile_info *info;

	/* Indexes for interning. A profile that is only read never builds them. */
	struct tt_arena text;
	struct tt_map string_index, frame_index, stack_index, function_index;
};

/* Gathered by whoever first has the samples in hand, so that a summary need not decode them. */
struct tt_sample_totals {
	uint64_t weight, kernel_weight;
	uint32_t count, kernel_count;
	uint32_t event; /* TT_NONE when they are of several. */
	uint32_t stacks[TT_STACK_QUALITY_COUNT];
};

struct tt_sample_block {
	uint8_t *entries;
	size_t size;
	struct tt_sample_totals totals;
};

/* With the empty string, the unknown module and the two roots. NULL when memory runs out. */
struct tt_profile *tt_profile_new(void);
TT_DEFINE_CLEANUP(struct tt_profile, tt_profile_close)

/* Each of these returns the index of the equal item, new or old; TT_NONE when memory runs out. */
tt_string tt_profile_string(struct tt_profile *profile, const char *text);
uint32_t tt_profile_frame(struct tt_profile *profile, uint32_t module, uint64_t address);
uint32_t tt_profile_stack(struct tt_profile *profile, uint32_t parent, uint32_t frame);
/* Functions are equal when their name and module are. */
uint32_t tt_profile_function(struct tt_profile *profile, const struct tt_function *function);

/* Lets the strings and functions of a profile that was read be found by interning. */
TT_MUST_CHECK bool tt_profile_index_names(struct tt_profile *profile);

TT_MUST_CHECK bool tt_profile_warn(struct tt_profile *profile, const char *format, ...)
	TT_PRINTF(2);

static inline const char *tt_profile_text(const struct tt_profile *profile, tt_string string)
{
	return profile->strings.items[string];
}

/* The index that a node has in the file that is being written. */
static inline uint32_t tt_stack_in_file(const struct tt_profile *profile, uint32_t node)
{
	return node < TT_ROOT_COUNT ? node : node + profile->dropped_stacks;
}

static inline tt_string tt_process_host(const struct tt_profile *profile, uint32_t process)
{
	return profile->processes.items[process].host ?: profile->origin.host;
}

static inline uint32_t tt_process_rank(const struct tt_profile *profile, uint32_t process)
{
	return profile->processes.items[process].rank ?: profile->origin.rank;
}
