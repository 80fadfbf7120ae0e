/* Much of the code takes a file that it cannot read to be absent, and goes on without it. That is
 * right unless the process has merely run out of memory or descriptors. So each thread counts such
 * failures, and whoever vouches for a result asks whether there were any on the way. */
#pragma once

#include <errno.h>

#include "base/error.h"

struct tt_shortage_mark {
	unsigned count;
};

/* Counts the errno `number` if it tells of a shortage, and returns whether it does. The containers,
 * TT_FORMAT_ARGUMENTS, tt_error_no_memory, tt_error_system and the readers of /proc and /sys all
 * call it. */
bool tt_shortage_note(int number);
/* Counts any errno but 0: another thread's shortage, or a failure that is as passing. */
void tt_shortage_add(int number);

/* Gives the result of a system call, and notes errno if that is negative. */
#define TT_NOTING_SHORTAGE(call)                 \
	({                                       \
		__auto_type result_ = (call);    \
		if (result_ < 0)                 \
			tt_shortage_note(errno); \
		result_;                         \
	})

struct tt_shortage_mark tt_shortage_mark(void);
/* The errno of this thread's last shortage, if it came after the mark; else 0. */
int tt_shortage_since(struct tt_shortage_mark mark);
/* Returns `outcome`, which may be NULL, unless a shortage that it does not tell of came after the
 * mark. It is then replaced by "cannot TASK: ...". */
struct tt_error *tt_unless_short(struct tt_shortage_mark mark, struct tt_error *outcome,
				 const char *task);
