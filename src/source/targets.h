/* The processes, threads or CPUs that are counted, and waiting for them to end. */
#pragma once

#include <ticktally/stat.h>

#include "base/vector.h"

struct tt_targets {
	enum tt_stat_target kind;
	TT_VECTOR(int) ids; /* Ascending, each once. */
	size_t ended;	    /* So many of the first have ended. */
	int pidfd;	    /* Of the next. */
	bool has_pidfd;
};

/* tt_targets_free is due whether or not this fails. `system_root` stands before /sys. */
struct tt_error *tt_targets_parse(struct tt_targets *targets, enum tt_stat_target kind,
				  const char *ids, const char *system_root);
/* Waits for `timeout` nanoseconds or less. True when all have ended, as CPUs never do. */
bool tt_targets_wait(struct tt_targets *targets, uint64_t timeout);
void tt_targets_free(struct tt_targets *targets);
