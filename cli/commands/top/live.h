/* Sampling on a thread of its own, which leaves its newest profile to be collected. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <ticktally/record.h>

struct live {
	int fd; /* Can be read when there is news. */
	struct tt_record_opts opts;
	struct tt_recorder *recorder;
	pthread_t thread;
	sem_t attached, released;
	struct tt_profile *_Atomic newest;
	atomic_bool ended;
	struct tt_error *error; /* The thread's, until it has ended. */
};

/* Prints why when it returns false; else it must be stopped. */
bool live_start(struct live *live, const struct tt_record_opts *opts);
/* Takes note of the news, and returns whether sampling has ended. */
bool live_poll(struct live *live);
/* The caller must close it. NULL if there is none since the last. */
struct tt_profile *live_collect(struct live *live);
/* Returns why sampling failed, or NULL. */
struct tt_error *live_stop(struct live *live);
