#include "kernel/worker.h"

#include <errno.h>
#include <sched.h>

#include "base/util.h"
#include "kernel/thread.h"

/* Waking a thread on another processor takes as long as a good part of a slot, so slots go back
 * half a ring at a time for as long as there are more to work on. */
static void *run(void *context)
{
	struct tt_worker *worker = context;
	for (size_t slot = 0, held = 0;; slot = (slot + 1) % worker->slot_count, held++) {
		bool has_work = sem_trywait(&worker->filled) == 0;
		if (held && (!has_work || 2 * held >= worker->slot_count))
			for (; held; held--)
				sem_post(&worker->done);
		if (!has_work)
			TEMP_FAILURE_RETRY(sem_wait(&worker->filled));
		if (worker->ending)
			return NULL;
		worker->work(worker->context, slot);
	}
}

static bool start(struct tt_worker *worker)
{
	cpu_set_t cpus;
	if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0 && CPU_COUNT(&cpus) < 2)
		return false;
	return sem_init(&worker->filled, 0, 0) == 0 && sem_init(&worker->done, 0, 0) == 0 &&
	       tt_thread_start(&worker->thread, NULL, run, worker) == 0;
}

static void wait_until_busy(struct tt_worker *worker, size_t most)
{
	for (; worker->busy > most; worker->busy--)
		TEMP_FAILURE_RETRY(sem_wait(&worker->done));
}

void tt_worker_hand_over(struct tt_worker *worker)
{
	if (!worker->tried)
		worker->running = start(worker);
	worker->tried = true;
	if (worker->running) {
		worker->busy++;
		sem_post(&worker->filled);
	} else {
		worker->work(worker->context, worker->slot);
	}
	worker->slot = (worker->slot + 1) % worker->slot_count;
	wait_until_busy(worker, worker->slot_count - 1);
}

void tt_worker_wait(struct tt_worker *worker)
{
	wait_until_busy(worker, 0);
}

void tt_worker_stop(struct tt_worker *worker)
{
	if (!worker->running)
		return;
	tt_worker_wait(worker);
	worker->ending = true;
	sem_post(&worker->filled);
	pthread_join(worker->thread, NULL);
	sem_destroy(&worker->filled);
	sem_destroy(&worker->done);
	worker->running = false;
}
