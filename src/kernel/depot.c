#include "kernel/depot.h"

#include <errno.h>
#include <linux/close_range.h>
#include <semaphore.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "kernel/thread.h"

struct tt_keeper {
	pthread_t thread;
	pid_t tid;
	tt_batch batch; /* Ascending. */
	bool separate;	/* It has a table of its own. */
	sem_t asked, answered;
	tt_deposit_fn *use; /* NULL ends the thread. */
	void *context;
};

static bool close_between(unsigned first, unsigned last)
{
	return first > last || syscall(SYS_close_range, first, last, CLOSE_RANGE_UNSHARE) == 0;
}

/* A copy of anything else, such as a pipe's end, would keep that open. */
static bool keep_only(const tt_batch *batch)
{
	unsigned above = ~0U;
	for (size_t i = batch->count; i--;) {
		unsigned fd = (unsigned)batch->items[i].fd;
		if (!close_between(fd + 1, above))
			return false;
		if (fd == 0)
			return true;
		above = fd - 1;
	}
	return close_between(0, above);
}

static void use_each(const tt_batch *batch, tt_deposit_fn *use, void *context)
{
	tt_vector_each(item, batch)
		use(*item, context);
}

static void *keep(void *context)
{
	struct tt_keeper *keeper = context;
	keeper->tid = gettid();
	keeper->separate = keep_only(&keeper->batch);
	for (;;) {
		sem_post(&keeper->answered);
		TEMP_FAILURE_RETRY(sem_wait(&keeper->asked));
		if (!keeper->use)
			return NULL;
		use_each(&keeper->batch, keeper->use, keeper->context);
	}
}

static void dismiss(struct tt_keeper *keeper)
{
	keeper->use = NULL;
	sem_post(&keeper->asked);
	pthread_join(keeper->thread, NULL);
}

static void close_one(struct tt_deposit item, void *context)
{
	(void)context;
	close(item.fd);
}

static int compare_fds(const void *a, const void *b)
{
	return TT_ORDER(((const struct tt_deposit *)a)->fd, ((const struct tt_deposit *)b)->fd);
}

bool tt_depot_is_crowded(const struct tt_depot *depot)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && depot->at_hand.count > limit.rlim_cur / 4;
}

bool tt_depot_stow(struct tt_depot *depot)
{
	TT_AUTO_FREE struct tt_keeper *keeper = calloc(1, sizeof(*keeper));
	if (!keeper || !depot->at_hand.count ||
	    !tt_vector_reserve(&depot->keepers, depot->keepers.count + 1))
		return false;
	tt_vector_sort(&depot->at_hand, compare_fds);
	keeper->batch = depot->at_hand;
	sem_init(&keeper->asked, 0, 0);
	sem_init(&keeper->answered, 0, 0);
	if (tt_thread_start(&keeper->thread, NULL, keep, keeper))
		return false;
	TEMP_FAILURE_RETRY(sem_wait(&keeper->answered));
	if (!keeper->separate) {
		dismiss(keeper);
		return false;
	}
	use_each(&depot->at_hand, close_one, NULL);
	depot->at_hand = (tt_batch){0};
	depot->keepers.items[depot->keepers.count++] = TT_TAKE(keeper);
	return true;
}

bool tt_depot_has_thread(const struct tt_depot *depot, pid_t tid)
{
	tt_vector_each(keeper, &depot->keepers)
		if ((*keeper)->tid == tid)
			return true;
	return false;
}

void tt_depot_each(struct tt_depot *depot, tt_deposit_fn *use, void *context)
{
	tt_vector_each(each, &depot->keepers) {
		struct tt_keeper *keeper = *each;
		keeper->use = use;
		keeper->context = context;
		sem_post(&keeper->asked);
		TEMP_FAILURE_RETRY(sem_wait(&keeper->answered));
	}
	use_each(&depot->at_hand, use, context);
}

void tt_depot_close(struct tt_depot *depot)
{
	tt_depot_each(depot, close_one, NULL);
	tt_vector_each(keeper, &depot->keepers) {
		dismiss(*keeper);
		tt_vector_free(&(*keeper)->batch);
		free(*keeper);
	}
	tt_vector_free(&depot->keepers);
	tt_vector_free(&depot->at_hand);
}
