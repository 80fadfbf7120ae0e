/* A second thread that works through a ring of slots, which the first fills in turn. With one
 * processor, or no thread to be had, each slot is worked on as it is handed over. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stddef.h>

/* Set the first three and zero the rest. It must not move once a slot is handed over. */
struct tt_worker {
	void (*work)(void *context, size_t slot);
	void *context;
	size_t slot_count;

	size_t slot; /* The one to fill. */
	size_t busy; /* Slots that were handed over, and are not known to be done. */
	bool tried, running, ending;
	pthread_t thread;
	sem_t filled, done;
};

/* Moves `slot` on to the next one, and waits until that is free. */
void tt_worker_hand_over(struct tt_worker *worker);
/* Waits until all slots are free. */
void tt_worker_wait(struct tt_worker *worker);
/* The same, and ends the thread for good. */
void tt_worker_stop(struct tt_worker *worker);
