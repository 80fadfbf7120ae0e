/* Who is calling, without a system call. */
#pragma once

#include "base/util.h"

/* No two threads of a process ever share one, as they may an id or a pthread_t. It is 0 until
 * the thread has called tt_caller_identify, and again in the child of a fork. */
extern __thread uint64_t tt_caller_token __attribute__((tls_model("initial-exec")));

struct tt_caller {
	uint64_t token;
	uint64_t forks;
};

struct tt_caller tt_caller_identify(void);
/* Whether this process is a copy of the one that `caller` was in. */
bool tt_caller_forked(struct tt_caller caller);
