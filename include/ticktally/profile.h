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

struct tt_profile;

/* Told now and then how long work is going. `total` is 0 when it is not known. */
typedef void tt_progress_fn(void *context, const char *task, uint64_t done, uint64_t total);

struct tt_profile_opts {
	size_t size; /* sizeof(struct tt_profile_opts) */
	tt_progress_fn *progress;
	void *progress_context;
};

/* A cut or damaged file opens with its good chunks and a warning. One whose recorder was killed
 * is named now, from binaries whose build ID matches. */
TT_API struct tt_error *tt_profile_open(const char *path, const struct tt_profile_opts *opts,
					struct tt_profile **out);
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
	TT_STACK_QUALITY_COUNT
};

/* What a sample's attached value means. These numbers are stored in recordings. */
enum tt_value_type {
	TT_VALUE_UNSIGNED,
	TT_VALUE_SIGNED,
	TT_VALUE_HEX,
	TT_VALUE_TEXT,
};

#ifdef __cplusplus
}
#endif
#endif
