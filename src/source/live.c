#include "source/live.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>

#include "kernel/files.h"
#include "source/perf_record.h"

/* How long the kernel takes to write a sample. */
#define SAMPLE_LATENCY (30 * TT_MICROSECOND)
/* After this many intervals without a sample, the program is asleep and visits become rare. */
enum {
	PATIENCE = 50
};
#define IDLE_VISITS (10 * TT_MILLISECOND)

static struct perf_event_attr sampling_attr(const struct tt_live_request *request)
{
	struct perf_event_attr attr = request->event;
	attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
			   PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr.sample_regs_user = request->register_mask;
	attr.read_format = PERF_FORMAT_LOST;
	attr.disabled = attr.inherit = 1;
	attr.enable_on_exec = !request->lends_rings;
	if (request->lends_rings)
		attr.sample_type |= PERF_SAMPLE_ID;
	attr.mmap = attr.mmap2 = attr.build_id = attr.comm = attr.comm_exec = attr.task = 1;
	attr.sample_id_all = attr.watermark = attr.use_clockid = 1;
	attr.exclude_callchain_user = 1;
	attr.clockid = CLOCK_MONOTONIC;
	return attr;
}

/* Gives up one thing that the kernel may have objected to. False when nothing is left. */
static bool ask_for_less(struct perf_event_attr *attr, int failure)
{
	if (failure == EACCES && !attr->exclude_kernel && !attr->exclude_user) {
		attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
	} else if (failure == EINVAL && attr->read_format) {
		attr->read_format = 0; /* Before Linux 6.0. */
	} else if (failure == EINVAL && attr->build_id) {
		attr->build_id = 0; /* Before Linux 5.12. */
	} else {
		return false;
	}
	return true;
}

static struct tt_error *open_events(struct tt_live *live, const struct tt_live_request *request,
				    const tt_cpu_list *cpus)
{
	live->attr.sample_stack_user = live->sizes.stack_copy;
	live->attr.wakeup_watermark = live->sizes.watermark;
	TT_TRY_ALLOC(tt_vector_reserve(&live->cpus, cpus->count));
	tt_vector_each(cpu, cpus) {
		int fd;
		while ((fd = tt_perf_open(&live->attr, request->pid, *cpu, -1)) < 0)
			if (live->cpus.count || !ask_for_less(&live->attr, errno))
				return tt_perf_refusal(errno, &live->attr, request->pid,
						       request->event_name);
		live->cpus.items[live->cpus.count++] = (struct tt_live_cpu){
			.number = *cpu, .fd = fd, .small_fd = -1, .doorbell.fd = -1};
	}
	return NULL;
}

static int map_rings(struct tt_live *live)
{
	tt_vector_each(cpu, &live->cpus)
		if (!tt_ring_map(&cpu->ring, cpu->fd, live->sizes.ring))
			return errno;
	return 0;
}

/* A saving, not a need: without descriptors to spare, the copy stays large. */
static bool open_small_gear(struct tt_live *live, pid_t pid, const tt_cpu_list *cpus)
{
	struct perf_event_attr attr = live->attr;
	attr.sample_stack_user = TT_SMALL_COPY;
	attr.enable_on_exec = 0;
	bool opened = true;
	for (size_t i = 0; opened && i < cpus->count; i++) {
		struct tt_live_cpu *cpu = &live->cpus.items[i];
		cpu->small_fd = tt_perf_open(&attr, pid, cpus->items[i], -1);
		opened = cpu->small_fd >= 0 &&
			 ioctl(cpu->small_fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->fd) == 0;
	}
	for (size_t i = 0; !opened && i < cpus->count; i++)
		tt_closep(&live->cpus.items[i].small_fd);
	return opened;
}

void tt_live_adapt(struct tt_live *live, uint64_t depth, uint64_t now)
{
	if (!live->sizes.has_small_gear)
		return;
	bool was_small = live->gearbox.small;
	bool small = tt_gearbox_choose(&live->gearbox, depth, now);
	if (small == was_small && (!live->shift_again_at || now < live->shift_again_at))
		return;
	/* A task that is born during the shift may miss half of it. */
	live->shift_again_at = small != was_small ? now + TT_MILLISECOND : 0;
	/* In this order a mapping or a fork may be told twice, which is harmless, but is never
	 * missed. */
	tt_vector_each(cpu, &live->cpus) {
		ioctl(small ? cpu->small_fd : cpu->fd, PERF_EVENT_IOC_ENABLE, 0);
		ioctl(small ? cpu->fd : cpu->small_fd, PERF_EVENT_IOC_DISABLE, 0);
	}
}

struct tt_error *tt_live_open(struct tt_live *live, const struct tt_live_request *request)
{
	*live = (struct tt_live){.attr = sampling_attr(request),
				 .interval = (uint64_t)((double)TT_SECOND / request->rate)};
	TT_AUTO_FREE tt_cpu_list cpus = {0};
	TT_TRY(tt_cpu_list_online(&cpus));
	size_t limit = tt_ring_size_limit(cpus.count);
	int failure = EPERM;
	/* The user's other processes may hold part of the allowance; only trying shows. */
	while ((failure == EPERM || failure == ENOMEM) &&
	       tt_sizes_choose(request->rate, limit, request->stack_copy, &live->sizes)) {
		TT_TRY(open_events(live, request, &cpus));
		failure = map_rings(live);
		if (!failure) {
			for (size_t i = 0; !request->lends_rings && i < cpus.count; i++)
				live->cpus.items[i].doorbell =
					tt_doorbell_open(request->pid, cpus.items[i]);
			live->sizes.has_small_gear = live->sizes.has_small_gear &&
						     !request->lends_rings &&
						     open_small_gear(live, request->pid, &cpus);
			return NULL;
		}
		tt_live_close(live);
		limit = live->sizes.ring / 2;
	}
	return tt_ring_refusal(failure);
}

void tt_live_close(struct tt_live *live)
{
	tt_vector_each(cpu, &live->cpus) {
		tt_ring_unmap(&cpu->ring);
		tt_doorbell_close(&cpu->doorbell);
		tt_closep(&cpu->small_fd);
		close(cpu->fd);
		tt_map_free(&cpu->event_of_thread);
	}
	tt_vector_each(fd, &live->attached)
		close(*fd);
	tt_vector_free(&live->attached);
	tt_map_free(&live->attaching.covered);
	tt_vector_free(&live->cpus);
}

void tt_live_poll_fds(const struct tt_live *live, struct pollfd *fds)
{
	tt_vector_each(cpu, &live->cpus)
		*fds++ = (struct pollfd){.fd = cpu->fd, .events = POLLIN};
	tt_vector_each(cpu, &live->cpus)
		*fds++ = (struct pollfd){.fd = cpu->doorbell.fd, .events = POLLIN};
}

/* Our own timer costs the program nothing, where a wake-up by the kernel costs it an interrupt. */
uint64_t tt_live_next_visit(const struct tt_live *live, uint64_t now)
{
	if (live->attaching.pid)
		return now + TT_MILLISECOND;
	if (!live->sizes.follows_samples)
		return UINT64_MAX;
	uint64_t since = now - live->last_sample_at;
	if (since > PATIENCE * live->interval)
		return now + TT_MAX(live->interval, IDLE_VISITS);
	return live->last_sample_at + (since / live->interval + 1) * live->interval +
	       SAMPLE_LATENCY;
}

/* Records lie in another core's cache. Of a sample, the start and the very end are always read. */
static void fetch_ahead(const struct tt_live_cpu *cpu)
{
	uint64_t following = cpu->ring.tail + cpu->next_size;
	if (following + cpu->next_size > cpu->visible)
		return;
	tt_ring_prefetch(&cpu->ring, following, TT_MIN(cpu->next_size, 12 * TT_CACHE_LINE));
	tt_ring_prefetch(&cpu->ring, following + cpu->next_size - TT_CACHE_LINE, 2 * TT_CACHE_LINE);
}

static bool has_next(const struct tt_live *live, struct tt_live_cpu *cpu)
{
	if (!cpu->next_size && cpu->ring.tail != cpu->visible) {
		struct tt_cursor bytes = tt_ring_peek(&cpu->ring);
		cpu->next_size = tt_cursor_left(&bytes);
		fetch_ahead(cpu);
		if (!tt_perf_record_parse(bytes, &live->attr, &cpu->next))
			cpu->next.kind = TT_RECORD_OTHER;
	}
	return cpu->next_size;
}

/* The CPU with the oldest record, or NULL once all that was due has been delivered. */
static struct tt_live_cpu *oldest_cpu(struct tt_live *live)
{
	struct tt_live_cpu *oldest = NULL;
	bool any_due = false;
	tt_vector_each(cpu, &live->cpus) {
		any_due |= cpu->ring.tail < cpu->due;
		if (has_next(live, cpu) && (!oldest || cpu->next.time < oldest->next.time))
			oldest = cpu;
	}
	return any_due ? oldest : NULL;
}

/* A thread that was born during the attach may have both inherited an event and been given one. */
static bool is_double(struct tt_live *live, struct tt_live_cpu *cpu)
{
	const struct tt_record *record = &cpu->next;
	if (record->kind == TT_RECORD_FORK && live->attaching.pid)
		tt_map_intern(&live->attaching.covered, record->tid, 0);
	if (record->kind == TT_RECORD_EXIT)
		tt_vector_each(each, &live->cpus)
			tt_map_remove(&each->event_of_thread, record->tid);
	if (record->kind != TT_RECORD_SAMPLE)
		return false;
	uint32_t event = (uint32_t)record->sample.id & INT32_MAX;
	return tt_map_intern(&cpu->event_of_thread, record->tid, event) != event;
}

struct tt_error *tt_live_drain(struct tt_live *live, const struct tt_sink *sink)
{
	/* Whatever caused a record of the first look, such as the mapping of its code on another
	 * CPU, was written before it, and so shows in the second. Nothing has to be held back. */
	tt_vector_each(cpu, &live->cpus)
		cpu->due = tt_ring_head(&cpu->ring);
	tt_vector_each(cpu, &live->cpus)
		cpu->visible = tt_ring_head(&cpu->ring);
	for (struct tt_live_cpu *cpu; (cpu = oldest_cpu(live));) {
		if (cpu->next.kind == TT_RECORD_SAMPLE)
			live->last_sample_at = cpu->next.time;
		if (!live->attached.count || !is_double(live, cpu))
			TT_TRY(sink->take(sink->context, &cpu->next));
		tt_ring_drop(&cpu->ring, cpu->next_size);
		cpu->next_size = 0;
	}
	return NULL;
}

static uint64_t stop_event(int fd)
{
	struct {
		uint64_t count, lost;
	} totals;
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	return read(fd, &totals, sizeof(totals)) == sizeof(totals) ? totals.lost : 0;
}

uint64_t tt_live_stop(struct tt_live *live)
{
	uint64_t lost = 0;
	tt_vector_each(cpu, &live->cpus)
		lost += stop_event(cpu->fd) + (cpu->small_fd >= 0 ? stop_event(cpu->small_fd) : 0);
	tt_vector_each(fd, &live->attached)
		lost += stop_event(*fd);
	return lost;
}
