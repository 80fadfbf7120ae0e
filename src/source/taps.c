#include "source/taps.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <time.h>

#include "kernel/ring.h"
#include "source/gearbox.h"

#define PLACE_FIELDS (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)
#define STACK_FIELDS \
	(PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

/* Fewer descriptors are not worth a thread. */
enum {
	SMALLEST_BATCH = 16
};

static const struct perf_event_attr idle_event = {.type = PERF_TYPE_SOFTWARE,
						  .config = PERF_COUNT_SW_DUMMY,
						  .exclude_kernel = 1,
						  .exclude_hv = 1};

static struct tt_tap tap_for(struct tt_sampled_event *event, enum tt_tap_role role,
			     const struct tt_request *request, const struct tt_sizes *sizes)
{
	struct perf_event_attr attr = role == TT_TAP_TRACKS ? idle_event : event->attr;
	if (role == TT_TAP_COUNTS)
		attr.sample_period = attr.sample_type = attr.branch_sample_type = 0;
	attr.inherit = request->target != TT_TARGET_SYSTEM;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	if (role != TT_TAP_FOLLOWS) {
		attr.sample_type |= PLACE_FIELDS;
		attr.read_format |= PERF_FORMAT_LOST;
		attr.disabled = attr.sample_id_all = attr.watermark = 1;
		attr.wakeup_watermark = sizes->watermark;
		attr.enable_on_exec = request->target == TT_TARGET_COMMAND &&
				      role != TT_TAP_SMALL_GEAR && !event->rests;
	}
	if (role & (TT_TAP_SAMPLES | TT_TAP_SMALL_GEAR)) {
		attr.sample_type |= STACK_FIELDS;
		attr.sample_regs_user = request->register_mask;
		attr.sample_stack_user = role == TT_TAP_SAMPLES ? sizes->stack_copy : TT_SMALL_COPY;
		attr.exclude_callchain_user = 1;
	}
	return (struct tt_tap){.attr = attr, .role = role, .event = event, .rests = event->rests};
}

static void give_up_kernel_stacks(struct perf_event_attr *attr)
{
	attr->exclude_callchain_kernel = 1;
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
}

static void have_track(struct perf_event_attr *attr, const struct tt_request *request)
{
	attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task = 1;
	attr->context_switch = request->off_cpu;
	tt_vector_each(event, &request->events)
		attr->mmap_data |= event->attr.mmap_data;
}

/* Of an event's strides, only the first runs at the start. */
static bool is_first_stride(const struct tt_request *request, const struct tt_sampled_event *event)
{
	if (event->rests || event->follows || event->wanted <= 0)
		return false;
	tt_vector_each(other, &request->events)
		if (other->index == event->index && other->rests)
			return true;
	return false;
}

struct tt_error *tt_taps_plan(struct tt_taps *taps, struct tt_request *request,
			      const struct tt_sizes *sizes)
{
	struct tt_sampled_event *first = request->events.items;
	TT_TRY_ALLOC(tt_vector_reserve(&taps->all, 2 * request->events.count + 2));
	struct tt_tap *tap = taps->all.items;
	/* Every fork copies each tap, so the first event does the tracking where it can. */
	bool counter_tracks =
		request->target == TT_TARGET_COMMAND && is_first_stride(request, first);
	bool tracks_apart = request->target == TT_TARGET_SYSTEM || first->cpus.count ||
			    (first->wanted > 0 && !counter_tracks);
	if (tracks_apart)
		*tap++ = tap_for(first, TT_TAP_TRACKS, request, sizes);
	tt_vector_each(event, &request->events) {
		if (is_first_stride(request, event))
			*tap++ = tap_for(event, TT_TAP_COUNTS, request, sizes);
		*tap++ = tap_for(event, event->follows ? TT_TAP_FOLLOWS : TT_TAP_SAMPLES, request,
				 sizes);
	}
	bool is_mixed = tap - taps->all.items > 1 || request->target == TT_TARGET_PROCESSES;
	if (sizes->has_small_gear)
		*tap++ = tap_for(first, TT_TAP_SMALL_GEAR, request, sizes);
	taps->all.count = (size_t)(tap - taps->all.items);
	tt_vector_each(each, &taps->all) {
		struct perf_event_attr *attr = &each->attr;
		attr->mmap_data = 0;
		if (each == taps->all.items || (each->role == TT_TAP_SMALL_GEAR && !tracks_apart))
			have_track(attr, request);
		if (is_mixed)
			attr->sample_type |= PERF_SAMPLE_IDENTIFIER;
		if (attr->exclude_kernel)
			give_up_kernel_stacks(attr);
	}
	return NULL;
}

/* Gives up one thing that the kernel may have objected to. False when nothing is left. */
static bool ask_for_less(struct perf_event_attr *attr, int failure)
{
	if (failure == EACCES && !attr->exclude_kernel && !attr->exclude_user) {
		attr->exclude_kernel = attr->exclude_hv = 1;
		give_up_kernel_stacks(attr);
	} else if (failure == EINVAL && attr->read_format & PERF_FORMAT_LOST) {
		attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST; /* Before Linux 6.0. */
	} else if (failure == EINVAL && attr->build_id) {
		attr->build_id = 0; /* Before Linux 5.12. */
	} else {
		return false;
	}
	return true;
}

static int open_tap(struct tt_tap *tap, pid_t task, int cpu, int group)
{
	int fd;
	while ((fd = tt_perf_open(&tap->attr, task, cpu, group)) < 0)
		if (tap->opened || !ask_for_less(&tap->attr, errno))
			return -1;
	if (!tap->opened && tap->role & (TT_TAP_SAMPLES | TT_TAP_FOLLOWS))
		tap->event->attr = tap->attr;
	tap->opened = true;
	return fd;
}

static struct tt_error *explain(const struct tt_tap *tap, pid_t task, int failure)
{
	const char *name = tap->event->name;
	if (failure == EINVAL && tap->attr.inherit && tap->attr.sample_type & PERF_SAMPLE_READ)
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_UNSUPPORTED,
				"this kernel cannot read a group with each sample of %s in a program's threads",
				name),
			"use Linux 6.12 or later, record the whole system, or sample the events apart");
	if (failure == EOPNOTSUPP && tap->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED, "this machine keeps no branch records for %s",
				  name),
			"they need a hardware event, and a processor that has them");
	return tt_perf_refusal(failure, &tap->attr, task, name);
}

static bool serves_cpu(const struct tt_tap *tap, int cpu)
{
	tt_vector_each(each, &tap->event->cpus)
		if (*each == cpu)
			return true;
	return !tap->event->cpus.count || tap->role == TT_TAP_TRACKS;
}

static struct tt_error *connect_tap(struct tt_taps *taps, uint32_t index, int fd, int ring_fd)
{
	const struct tt_tap *tap = &taps->all.items[index];
	uint64_t id;
	if (tap->attr.sample_type & PERF_SAMPLE_IDENTIFIER &&
	    ioctl(fd, PERF_EVENT_IOC_ID, &id) == 0)
		TT_TRY_ALLOC(tt_map_put(&taps->by_id, id, index));
	if (tap->role != TT_TAP_FOLLOWS && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) < 0)
		return tt_error_system(errno, "cannot sample %s", tap->event->name);
	return NULL;
}

struct tt_error *tt_taps_open_holder(const struct tt_request *request, const struct tt_sizes *sizes,
				     int cpu, int *ring_fd)
{
	struct perf_event_attr attr = idle_event;
	attr.disabled = attr.watermark = attr.use_clockid = 1;
	attr.wakeup_watermark = sizes->watermark;
	attr.clockid = CLOCK_MONOTONIC;
	*ring_fd = tt_perf_open(&attr, 0, cpu, -1);
	return *ring_fd < 0 ? tt_perf_refusal(errno, &attr, 0, request->events.items->name) : NULL;
}

struct tt_error *tt_taps_open(struct tt_taps *taps, pid_t task, int cpu, int ring_fd)
{
	tt_batch *batch = &taps->depot.at_hand;
	if (batch->count > SMALLEST_BATCH && tt_depot_is_crowded(&taps->depot))
		tt_depot_stow(&taps->depot);
	TT_TRY_ALLOC(tt_vector_reserve(batch, batch->count + taps->all.count));
	int leader = -1;
	for (uint32_t i = 0; i < taps->all.count; i++) {
		struct tt_tap *tap = &taps->all.items[i];
		bool follows = tap->role == TT_TAP_FOLLOWS;
		if (!follows && !tap->event->joins)
			leader = -1;
		if (!serves_cpu(tap, cpu) || (follows && leader < 0))
			continue;
		int fd = open_tap(tap, task, cpu, leader);
		if (fd < 0)
			return errno == ESRCH ? NULL : explain(tap, task, errno);
		batch->items[batch->count++] = (struct tt_deposit){fd, i};
		if (leader < 0)
			leader = fd;
		TT_TRY(connect_tap(taps, i, fd, ring_fd));
	}
	return NULL;
}

struct switching {
	const struct tt_taps *taps;
	unsigned roles;
	unsigned long request;
};

static void switch_one(struct tt_deposit item, void *context)
{
	const struct switching *switching = context;
	const struct tt_tap *tap = &switching->taps->all.items[item.tag];
	if (tap->role & switching->roles && !(switching->request == PERF_EVENT_IOC_ENABLE &&
					      tap->role == TT_TAP_SAMPLES && tap->rests))
		ioctl(item.fd, switching->request, 0);
}

void tt_taps_switch(struct tt_taps *taps, unsigned roles, bool on)
{
	tt_depot_each(&taps->depot, switch_one,
		      &(struct switching){taps, roles,
					  on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE});
}

static void rest_or_run(struct tt_deposit item, void *context)
{
	const struct tt_tap *tap = &((const struct tt_taps *)context)->all.items[item.tag];
	if (tap->role == TT_TAP_SAMPLES && tap->shifts)
		ioctl(item.fd, tap->rests ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

bool tt_taps_shift_strides(struct tt_taps *taps, bool again)
{
	bool changed = false;
	tt_vector_each(tap, &taps->all) {
		bool changes = tap->rests != tap->event->rests;
		tap->shifts |= changes;
		tap->rests = tap->event->rests;
		changed |= changes;
	}
	if (changed || again)
		tt_depot_each(&taps->depot, rest_or_run, taps);
	if (again && !changed)
		tt_vector_each(tap, &taps->all)
			tap->shifts = false;
	return changed;
}

struct reading {
	struct tt_taps *taps;
	unsigned roles;
};

static void read_one(struct tt_deposit item, void *context)
{
	const struct reading *reading = context;
	struct tt_tap *tap = &reading->taps->all.items[item.tag];
	uint64_t format = tap->attr.read_format;
	uint64_t words[TT_RECORD_SIZE_LIMIT / sizeof(uint64_t)];
	if (!(tap->role & reading->roles) || read(item.fd, words, sizeof(words)) <= 0)
		return;
	/* A group's leader comes first, but after the count of members and the times. */
	size_t times = tt_count_bits(
		format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	bool is_group = format & PERF_FORMAT_GROUP;
	tap->count += words[is_group ? 1 + times : 0];
	if (format & PERF_FORMAT_LOST)
		tap->lost += words[is_group + 1 + times + tt_count_bits(format & PERF_FORMAT_ID)];
}

void tt_taps_read(struct tt_taps *taps, unsigned roles)
{
	tt_vector_each(tap, &taps->all)
		if (tap->role & roles)
			tap->count = tap->lost = 0;
	tt_depot_each(&taps->depot, read_one, &(struct reading){taps, roles});
}

uint64_t tt_taps_count(const struct tt_taps *taps, uint32_t event)
{
	uint64_t sum = 0;
	tt_vector_each(tap, &taps->all) {
		if (tap->event->index != event)
			continue;
		if (tap->role == TT_TAP_COUNTS)
			return tap->count;
		sum += tap->count;
	}
	return sum;
}

void tt_taps_close(struct tt_taps *taps)
{
	tt_depot_close(&taps->depot);
	tt_map_free(&taps->by_id);
	tt_vector_free(&taps->all);
}

const struct tt_tap *tt_taps_find(const struct tt_taps *taps, struct tt_cursor record, uint64_t *id)
{
	if (!taps->by_id.count)
		return taps->all.items;
	/* It is the first word of a sample, and the last of any other record. */
	bool is_sample = tt_cursor_u32(&record) == PERF_RECORD_SAMPLE;
	tt_cursor_bytes(&record,
			is_sample ? sizeof(uint32_t) : tt_cursor_left(&record) - sizeof(*id));
	*id = tt_cursor_u64(&record);
	uint32_t index = tt_map_get(&taps->by_id, *id);
	return index == TT_NONE ? NULL : &taps->all.items[index];
}
