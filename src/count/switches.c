/* The back end that counts switches and migrations from the kernel's records of them, which an
 * unprivileged user may have. A thread of its own empties the rings before they fill. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/map.h"
#include "count/backend.h"
#include "kernel/ring.h"
#include "kernel/thread.h"
#include "kernel/time_namespace.h"

#define RING_SIZE (256 * TT_KIB)
#define SMALLEST_RING (16 * TT_KIB)
/* A ring this close to full may have turned a record away. */
#define RING_MARGIN ((size_t)128)

/* How every record ends. */
struct trailer {
	uint32_t pid, tid;
	uint64_t time;
};

struct sighting {
	uint64_t time;
	uint32_t tid;
	uint32_t cpu; /* TT_NONE at the thread's end. */
};

struct cpu_ring {
	struct tt_ring ring;
	int cpu, fd;
};

struct switches {
	struct tt_feed feed;
	TT_VECTOR(struct cpu_ring) rings;
	TT_VECTOR(int) fds;
	int epoll, stop;
	pthread_t drainer;
	bool draining;
	pthread_mutex_t mutex; /* Guards the rings' tails and what follows. */
	TT_VECTOR(struct sighting) sightings;
	struct tt_map last_cpu;
	struct tt_tally tally;
	bool lost, out_of_memory;
};

static void take_record(struct switches *switches, const struct perf_event_header *header,
			struct sighting sighting)
{
	if (header->type == PERF_RECORD_EXIT)
		sighting.cpu = TT_NONE;
	else if (header->type != PERF_RECORD_SWITCH && header->type != PERF_RECORD_SWITCH_CPU_WIDE)
		return;
	else if (header->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		switches->tally.involuntary++;
	else if (header->misc & PERF_RECORD_MISC_SWITCH_OUT)
		switches->tally.voluntary++;
	if (switches->feed.quantities & TT_MIGRATIONS)
		switches->out_of_memory |= !tt_vector_push(&switches->sightings, sighting);
}

static void drain_ring(struct switches *switches, struct cpu_ring *of_cpu, uint64_t until)
{
	struct tt_ring *ring = &of_cpu->ring;
	for (uint64_t head; (head = tt_ring_head(ring)) != ring->tail;) {
		struct tt_cursor record = tt_ring_peek(ring);
		struct perf_event_header header;
		struct trailer trailer;
		memcpy(&header, record.at, sizeof(header));
		memcpy(&trailer, record.end - sizeof(trailer), sizeof(trailer));
		switches->lost |= header.type == PERF_RECORD_LOST ||
				  head - ring->tail > ring->size - RING_MARGIN;
		if (trailer.time > until)
			break;
		take_record(switches, &header,
			    (struct sighting){trailer.time, trailer.tid, (uint32_t)of_cpu->cpu});
		tt_ring_drop(ring, header.size);
	}
}

static int by_time(const void *a, const void *b)
{
	return TT_ORDER(((const struct sighting *)a)->time, ((const struct sighting *)b)->time);
}

static void count_migrations(struct switches *switches)
{
	tt_vector_sort(&switches->sightings, by_time);
	tt_vector_each(seen, &switches->sightings) {
		if (seen->cpu == TT_NONE) {
			tt_map_remove(&switches->last_cpu, seen->tid);
			continue;
		}
		uint32_t last = tt_map_get(&switches->last_cpu, seen->tid);
		switches->tally.migrations += last != TT_NONE && last != seen->cpu;
		switches->out_of_memory |= !tt_map_put(&switches->last_cpu, seen->tid, seen->cpu);
	}
	switches->sightings.count = 0;
}

/* Stopping at one moment in every ring keeps each thread's records in order across drains. */
static void drain(struct switches *switches)
{
	uint64_t now = tt_now();
	uint64_t until = now - tt_time_namespace_offset(0, 0);
	tt_vector_each(ring, &switches->rings)
		drain_ring(switches, ring, until);
	count_migrations(switches);
}

static void *keep_draining(void *context)
{
	struct switches *switches = context;
	for (;;) {
		struct epoll_event event;
		if (epoll_wait(switches->epoll, &event, 1, -1) < 1)
			continue;
		if (event.data.fd == switches->stop)
			return NULL;
		if (event.events & EPOLLHUP)
			epoll_ctl(switches->epoll, EPOLL_CTL_DEL, event.data.fd, NULL);
		pthread_mutex_lock(&switches->mutex);
		drain(switches);
		pthread_mutex_unlock(&switches->mutex);
	}
}

static struct tt_error *watch(struct switches *switches, int fd)
{
	struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
	if (epoll_ctl(switches->epoll, EPOLL_CTL_ADD, fd, &event) < 0)
		return tt_error_system(errno, "cannot watch for context switches");
	return NULL;
}

static struct tt_error *start_drainer(struct switches *switches)
{
	TT_TRY(watch(switches, switches->stop));
	int failure = tt_thread_start(&switches->drainer, NULL, keep_draining, switches);
	switches->draining = !failure;
	return failure ? tt_error_system(failure, "cannot start a thread to count switches") : NULL;
}

static struct tt_error *connect_ring(struct cpu_ring *ring, int fd)
{
	if (ring->ring.control)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ? tt_ring_refusal(errno)
									  : NULL;
	ring->fd = fd;
	size_t smallest = TT_MAX(SMALLEST_RING, (size_t)getpagesize());
	for (size_t size = RING_SIZE; size >= smallest; size /= 2)
		if (tt_ring_map(&ring->ring, fd, size))
			return NULL;
	return tt_ring_refusal(errno);
}

static struct tt_error *follow(struct switches *switches, struct cpu_ring *ring, pid_t tid)
{
	const struct tt_counted *target = switches->feed.target;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.context_switch = 1,
		.task = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = SMALLEST_RING / 2,
	};
	tt_counted_aim(target, &attr);
	TT_TRY_ALLOC(tt_vector_reserve(&switches->fds, switches->fds.count + 1));
	int fd = tt_perf_open(&attr, tid, ring->cpu, -1);
	if (fd < 0 && errno == ESRCH && target->scope == TT_SCOPE_PROCESS)
		return NULL;
	if (fd < 0)
		return tt_perf_refusal(errno, &attr, target->is_own ? 0 : tid,
				       switches->feed.slots.items[0]->event->name);
	switches->fds.items[switches->fds.count++] = fd;
	TT_TRY(connect_ring(ring, fd));
	return watch(switches, fd);
}

static struct tt_error *open_rings(struct switches *switches)
{
	const struct tt_counted *target = switches->feed.target;
	TT_AUTO_FREE tt_cpu_list cpus = {0};
	if (target->scope == TT_SCOPE_CPU)
		TT_TRY_ALLOC(tt_vector_push(&cpus, target->id));
	else
		TT_TRY(tt_cpu_list_online(&cpus));
	TT_TRY_ALLOC(tt_vector_extend(&switches->rings, cpus.count));
	for (size_t i = 0; i < cpus.count; i++) {
		struct cpu_ring *ring = &switches->rings.items[i];
		ring->cpu = cpus.items[i];
		tt_vector_each(tid, &target->threads)
			TT_TRY(follow(switches, ring, *tid));
		if (!ring->ring.control)
			return tt_error_system(ESRCH, "cannot count process %d", target->id);
	}
	return NULL;
}

/* The events stay enabled from here on, so that it is always known where a thread last ran. */
static struct tt_error *begin(struct switches *switches)
{
	tt_vector_each(tid, &switches->feed.target->threads) {
		struct tt_task task;
		if (switches->feed.quantities & TT_MIGRATIONS && tt_thread_describe(*tid, &task))
			TT_TRY_ALLOC(tt_map_put(&switches->last_cpu, (uint32_t)*tid,
						(uint32_t)task.cpu));
	}
	tt_vector_each(fd, &switches->fds)
		if (ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
			return tt_error_system(errno, "cannot follow context switches");
	return NULL;
}

static struct tt_error *switches_open(struct tt_feed *feed)
{
	struct switches *switches = (struct switches *)feed;
	pthread_mutex_init(&switches->mutex, NULL);
	switches->epoll = epoll_create1(EPOLL_CLOEXEC);
	switches->stop = eventfd(0, EFD_CLOEXEC);
	if (switches->epoll < 0 || switches->stop < 0)
		return tt_error_system(errno, "cannot watch for context switches");
	TT_TRY(open_rings(switches));
	if (!feed->target->run)
		TT_TRY(begin(switches));
	return start_drainer(switches);
}

static struct tt_error *switches_read(struct tt_feed *feed, bool exact_times)
{
	(void)exact_times;
	struct switches *switches = (struct switches *)feed;
	pthread_mutex_lock(&switches->mutex);
	drain(switches);
	tt_feed_publish(feed, &switches->tally);
	bool lost = switches->lost;
	bool out_of_memory = switches->out_of_memory;
	pthread_mutex_unlock(&switches->mutex);
	if (out_of_memory)
		tt_feed_fail(feed, TT_MIGRATIONS, tt_error_no_memory());
	if (lost)
		tt_feed_fail(
			feed, TT_ACCOUNTED,
			tt_error_remedied(
				tt_errorf(
					TT_ERR_LIMIT,
					"context switches came faster than their records could be read"),
				"let the kernel count them, with `sudo sysctl kernel.perf_event_paranoid=1`"));
	return NULL;
}

static void switches_close(struct tt_feed *feed)
{
	struct switches *switches = (struct switches *)feed;
	/* A fork copies neither the thread nor the mappings. */
	bool forked = tt_caller_forked(feed->target->opener);
	if (switches->draining && !forked) {
		eventfd_write(switches->stop, 1);
		pthread_join(switches->drainer, NULL);
	}
	tt_vector_each(ring, &switches->rings) {
		if (forked)
			ring->ring.control = NULL;
		tt_ring_unmap(&ring->ring);
	}
	tt_vector_each(fd, &switches->fds)
		close(*fd);
	tt_closep(&switches->epoll);
	tt_closep(&switches->stop);
	tt_vector_free(&switches->rings);
	tt_vector_free(&switches->fds);
	tt_vector_free(&switches->sightings);
	tt_map_free(&switches->last_cpu);
}

const struct tt_backend tt_backend_switches = {
	.size = sizeof(struct switches),
	.open = switches_open,
	.read = switches_read,
	.close = switches_close,
};
