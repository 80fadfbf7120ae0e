/* More open descriptors than the limit on open files allows. The limit is for one table of
 * descriptors, so a full batch moves to a thread that has a table of its own. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct tt_deposit {
	int fd;
	uint32_t tag; /* The owner's. */
};

typedef TT_VECTOR(struct tt_deposit) tt_batch;

/* All zeros is an empty depot. */
struct tt_depot {
	tt_batch at_hand; /* Still in the process's own table. */
	TT_VECTOR(struct tt_keeper *) keepers;
};

/* Whether so many are at hand that the rest of the process might run short. */
bool tt_depot_is_crowded(const struct tt_depot *depot);
/* Moves those at hand out of the process's table. False if the system does not allow that. */
bool tt_depot_stow(struct tt_depot *depot);
bool tt_depot_has_thread(const struct tt_depot *depot, pid_t tid);

/* Calls `use` for each descriptor, one at a time, on a thread where it is valid. */
typedef void tt_deposit_fn(struct tt_deposit item, void *context);
void tt_depot_each(struct tt_depot *depot, tt_deposit_fn *use, void *context);
/* Closes them all, and leaves the depot empty. */
void tt_depot_close(struct tt_depot *depot);
