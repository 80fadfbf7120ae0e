/* The back end for counting perf events. */
#include <errno.h>
#include <sys/ioctl.h>

#include "arch/counter.h"
#include "base/map.h"
#include "count/backend.h"
#include "count/page.h"

enum {
	HEADER_WORDS = 3, /* Of a read: the count or the number of members, then the two times. */
	SOFTWARE_GROUP = 0xffff,
	/* A group cannot be read while a task that inherits it is half made or half gone. */
	READ_ATTEMPTS = 10000,
};

/* One descriptor: a part of an event, on a task or a CPU. */
struct channel {
	struct tt_slot *slot;
	int fd;
	tt_page *page;
	struct tt_reading reading;
	uint32_t group, next_member;
	bool opens_slot;     /* It is its slot's first. */
	bool adds_core_type; /* It follows the same task as the channel before it. */
};

/* Channels that the kernel schedules, enables and reads as one. */
struct group {
	uint32_t leader, last, size;
	bool is_lone; /* It takes no members, which makes its read cheaper. */
};

struct perf_feed {
	struct tt_feed feed;
	TT_VECTOR(struct channel) channels; /* Those of a slot are neighbours. */
	TT_VECTOR(struct group) groups;
	struct tt_map group_by_key;
	TT_VECTOR(uint64_t) words;
	size_t software_count;
	bool has_parts; /* Some slot has several channels. */
};

/* Such events never wait for a counter, so grouping them changes nothing but a read's cost. */
static bool is_software(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT ||
	       attr->type == PERF_TYPE_BREAKPOINT;
}

static bool needs_kernel_mode(const struct tt_slot *slot, const struct tt_event_part *part)
{
	return part->shared || part->attr.type == PERF_TYPE_TRACEPOINT ||
	       (part->attr.type == PERF_TYPE_SOFTWARE &&
		part->attr.config == PERF_COUNT_SW_CGROUP_SWITCHES) ||
	       (TT_SWITCHES | TT_FAULTS | TT_MIGRATIONS) >> slot->quantity & 1;
}

/* Channels with the same key form a group; 0 is none. A group cannot span PMUs. */
static uint64_t group_key(const struct perf_feed *perf, const struct tt_event *event,
			  const struct tt_event_part *part, pid_t tid, int cpu)
{
	uint64_t number = event->group;
	if (!number && is_software(&part->attr) && perf->software_count > 1 && !part->attr.pinned &&
	    !part->attr.exclusive)
		number = SOFTWARE_GROUP;
	if (!number)
		return 0;
	uint32_t core_type = part->cpus.count ? (uint32_t)part->cpus.items[0] + 1 : 0;
	uint32_t pmu = part->shared ? part->attr.type | 0x8000 : core_type;
	return number << 48 | (uint64_t)(pmu & 0xffff) << 32 | (uint32_t)(tid < 0 ? cpu : tid);
}

static bool may_read_in_user_space(const struct tt_counted *target, struct perf_event_attr *attr)
{
	if (!TT_ARCH_READS_COUNTERS || target->scope != TT_SCOPE_THREAD || !target->is_own ||
	    is_software(attr))
		return false;
#ifdef TT_ARCH_ACCESS_SYSCTL
	if (tt_file_number(TT_ARCH_ACCESS_SYSCTL, 0) != 1)
		return false;
	attr->config1 |= TT_ARCH_ACCESS_CONFIG1;
#endif
	return true;
}

/* Falls back to user mode where that is all the kernel allows, and still means something. */
static int open_descriptor(struct tt_slot *slot, const struct tt_event_part *part,
			   struct perf_event_attr *attr, pid_t tid, int cpu, int leader)
{
	int fd = slot->user_only ? -1 : tt_perf_open(attr, tid, cpu, leader);
	if (!slot->user_only &&
	    (fd >= 0 || (errno != EACCES && errno != EPERM) || attr->exclude_kernel ||
	     slot->event->modes_given || needs_kernel_mode(slot, part)))
		return fd;
	int denial = slot->user_only ? 0 : errno;
	attr->exclude_kernel = attr->exclude_hv = 1;
	fd = tt_perf_open(attr, tid, cpu, leader);
	/* Some PMUs cannot tell the modes apart, so the denial is what stands in the way. */
	if (fd < 0 && errno == EINVAL && denial && leader < 0 && attr->type >= PERF_TYPE_MAX) {
		attr->exclude_kernel = attr->exclude_hv = 0;
		errno = denial;
	}
	/* The clocks run on in kernel mode whatever is excluded. */
	slot->user_only |= fd >= 0 && !(TT_CLOCKS >> slot->quantity & 1);
	return fd;
}

static struct tt_error *explain_refusal(int number, const struct tt_slot *slot,
					const struct perf_event_attr *attr, pid_t tid)
{
	const char *name = slot->event->name;
	if (number == EINVAL && !attr->disabled && slot->event->group)
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED, "%s does not fit into its group", name),
			"make the group smaller, or leave out the braces so that its events take turns");
	if (number == ENOSPC && attr->type == PERF_TYPE_BREAKPOINT)
		return tt_error_remedied(
			tt_errorf(TT_ERR_LIMIT, "no debug register is left for %s", name),
			"count fewer breakpoints at a time");
	return tt_perf_refusal(number, attr, tid, name);
}

static struct tt_error *open_channel(struct perf_feed *perf, struct tt_slot *slot,
				     const struct tt_event_part *part, pid_t tid, int cpu)
{
	const struct tt_counted *target = perf->feed.target;
	uint64_t key = group_key(perf, slot->event, part, tid, cpu);
	uint32_t group = key ? tt_map_get(&perf->group_by_key, key) : TT_NONE;
	if (group != TT_NONE && !perf->groups.items[group].size)
		group = TT_NONE;
	int leader =
		group == TT_NONE ? -1 : perf->channels.items[perf->groups.items[group].leader].fd;
	struct perf_event_attr attr = part->attr;
	attr.disabled = leader < 0;
	if (leader >= 0)
		attr.pinned = attr.exclusive = 0;
	attr.sample_period = attr.freq = 0;
	attr.precise_ip = 0;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING |
			   (key ? PERF_FORMAT_GROUP : 0);
	tt_counted_aim(target, &attr);
	bool mapped = may_read_in_user_space(target, &attr);
	TT_TRY_ALLOC(tt_vector_reserve(&perf->channels, perf->channels.count + 1));
	TT_AUTO_CLOSE int fd = open_descriptor(slot, part, &attr, tid, cpu, leader);
	if (fd < 0 && errno == ESRCH && target->scope == TT_SCOPE_PROCESS)
		return NULL;
	if (fd < 0)
		return explain_refusal(errno, slot, &attr, target->is_own ? 0 : tid);
	uint32_t index = (uint32_t)perf->channels.count;
	if (group == TT_NONE) {
		group = (uint32_t)perf->groups.count;
		TT_TRY_ALLOC(tt_vector_push(&perf->groups, (struct group){index, .is_lone = !key}));
		TT_TRY_ALLOC(!key || tt_map_put(&perf->group_by_key, key, group));
	}
	perf->groups.items[group].size++;
	tt_page *page = mapped ? tt_page_map(fd) : NULL;
	perf->channels.items[perf->channels.count++] =
		(struct channel){.slot = slot, .fd = tt_take_fd(&fd), .page = page, .group = group};
	return NULL;
}

static bool counts_on(const struct tt_event_part *part, int cpu)
{
	return !part->cpus.count || tt_cpu_list_has(&part->cpus, cpu);
}

static struct tt_error *open_on_thread(struct perf_feed *perf, struct tt_slot *slot, pid_t tid)
{
	int cpu = tid < 0 ? perf->feed.target->id : -1;
	size_t first = perf->channels.count;
	tt_vector_each(part, &slot->event->parts) {
		if (tid >= 0 && part->shared)
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT,
					  "%s counts for a whole node or cache, not for a task",
					  slot->event->name),
				"count it on CPUs, as `ticktally stat -a` does");
		if (tid >= 0 || counts_on(part, cpu))
			TT_TRY(open_channel(perf, slot, part, tid, cpu));
	}
	for (size_t i = first + 1; tid >= 0 && i < perf->channels.count; i++)
		perf->channels.items[i].adds_core_type = true;
	return NULL;
}

/* Its kind tells a sum over CPUs that nothing is missing. */
static struct tt_error *counted_elsewhere(const struct tt_event *event)
{
	const struct tt_event_part *part = event->parts.items;
	const char *where =
		part->shared ? "on one CPU of each node or cache" : "on another type of core";
	return tt_error_remedied(
		tt_errorf(TT_ERR_UNSUPPORTED, "%s is counted only %s, such as CPU %d", event->name,
			  where, part->cpus.count ? part->cpus.items[0] : 0),
		"its PMU lists those CPUs under /sys/bus/event_source/devices, and -a includes them all");
}

static struct tt_error *open_slot(struct perf_feed *perf, struct tt_slot *slot)
{
	const struct tt_counted *target = perf->feed.target;
	size_t first = perf->channels.count;
	tt_vector_each(tid, &target->threads)
		TT_TRY(open_on_thread(perf, slot, *tid));
	if (perf->channels.count > first) {
		perf->channels.items[first].opens_slot = true;
		perf->has_parts |= perf->channels.count > first + 1;
		return NULL;
	}
	if (target->scope != TT_SCOPE_CPU)
		return tt_error_system(ESRCH, "cannot count process %d", target->id);
	return counted_elsewhere(slot->event);
}

static void close_channels(struct perf_feed *perf, size_t keep)
{
	while (perf->channels.count > keep) {
		struct channel *channel = &perf->channels.items[--perf->channels.count];
		if (!tt_caller_forked(perf->feed.target->opener))
			tt_page_unmap(channel->page);
		close(channel->fd);
		perf->groups.items[channel->group].size--;
	}
}

static struct tt_error *link_groups(struct perf_feed *perf)
{
	for (uint32_t i = 0; i < perf->channels.count; i++) {
		struct group *group = &perf->groups.items[perf->channels.items[i].group];
		if (i != group->leader)
			perf->channels.items[group->last].next_member = i;
		group->last = i;
		TT_TRY_ALLOC(tt_vector_extend(&perf->words, HEADER_WORDS + (size_t)group->size));
	}
	return NULL;
}

static struct tt_error *perf_open(struct tt_feed *feed)
{
	struct perf_feed *perf = (struct perf_feed *)feed;
	tt_vector_each(slot, &feed->slots)
		tt_vector_each(part, &(*slot)->event->parts)
			perf->software_count += is_software(&part->attr);
	tt_vector_each(slot, &feed->slots) {
		size_t before = perf->channels.count;
		(*slot)->failure = open_slot(perf, *slot);
		if ((*slot)->failure)
			close_channels(perf, before);
	}
	return link_groups(perf);
}

static struct tt_error *perf_set_enabled(struct tt_feed *feed, bool enabled)
{
	struct perf_feed *perf = (struct perf_feed *)feed;
	unsigned long request = enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
	tt_vector_each(group, &perf->groups)
		if (group->size && ioctl(perf->channels.items[group->leader].fd, request, 0) < 0)
			return tt_error_system(errno, "cannot switch the counters %s",
					       enabled ? "on" : "off");
	return NULL;
}

static bool read_registers(struct perf_feed *perf, const struct group *group)
{
	for (uint32_t i = 0, at = group->leader; i < group->size; i++) {
		struct channel *channel = &perf->channels.items[at];
		if (!channel->page || !tt_page_read(channel->page, tt_arch_counter, tt_arch_cycles,
						    &channel->reading))
			return false;
		channel->slot->reading = channel->reading;
		at = channel->next_member;
	}
	return true;
}

/* The kernel answers with nothing for a pinned event that found no counter. */
__attribute__((cold)) static void fail_as_evicted(struct perf_feed *perf, const struct group *group)
{
	for (uint32_t i = 0, at = group->leader; i < group->size; i++) {
		struct tt_slot *slot = perf->channels.items[at].slot;
		if (!slot->failure)
			slot->info.failure = slot->failure = tt_error_remedied(
				tt_errorf(TT_ERR_REFUSED, "%s is pinned, and found no free counter",
					  slot->event->name),
				"pin fewer events, or leave out :D");
		at = perf->channels.items[at].next_member;
	}
}

static struct tt_error *read_group(struct perf_feed *perf, const struct group *group)
{
	uint64_t *words = perf->words.items;
	struct channel *channels = perf->channels.items;
	ssize_t length;
	int attempts = READ_ATTEMPTS;
	do
		length =
			read(channels[group->leader].fd, words, perf->words.count * sizeof(*words));
	while (TT_UNLIKELY(length < 0) && errno == ECHILD && --attempts);
	if (TT_UNLIKELY(length < 0))
		return tt_error_system(errno, "cannot read %s",
				       channels[group->leader].slot->event->name);
	if (TT_UNLIKELY(!length)) {
		fail_as_evicted(perf, group);
		return NULL;
	}
	const uint64_t *values = group->is_lone ? words : words + HEADER_WORDS;
	for (uint32_t i = 0, at = group->leader; i < group->size; i++) {
		struct channel *channel = &channels[at];
		*(perf->has_parts ? &channel->reading : &channel->slot->reading) =
			(struct tt_reading){values[i], words[1], words[2]};
		at = channel->next_member;
	}
	return NULL;
}

static void add_up_parts(struct perf_feed *perf)
{
	const struct channel *channels = perf->channels.items;
	for (size_t i = 0; i < perf->channels.count;) {
		const struct channel *first = &channels[i];
		struct tt_reading sum = first->reading;
		for (i++; i < perf->channels.count && channels[i].adds_core_type; i++)
			tt_reading_add_core_type(&sum, channels[i].reading);
		if (first->opens_slot)
			first->slot->reading = sum;
		else
			tt_reading_add(&first->slot->reading, sum);
	}
}

static struct tt_error *perf_read(struct tt_feed *feed, bool exact_times)
{
	struct perf_feed *perf = (struct perf_feed *)feed;
	bool registers = !exact_times && feed->target->opener.token == tt_caller_token;
	tt_vector_each(group, &perf->groups)
		if (group->size && !(registers && read_registers(perf, group)))
			TT_TRY(read_group(perf, group));
	if (perf->has_parts)
		add_up_parts(perf);
	return NULL;
}

struct tt_plain_group tt_perf_plain_group(const struct tt_feed *feed)
{
	const struct perf_feed *perf = (const struct perf_feed *)feed;
	if (perf->groups.count != 1 || perf->has_parts ||
	    perf->software_count != perf->channels.count || perf->words.count > TT_PLAIN_WORDS)
		return (struct tt_plain_group){0};
	bool is_lone = perf->groups.items[0].is_lone;
	return (struct tt_plain_group){
		.fd = perf->channels.items[0].fd,
		.first = is_lone ? 0 : HEADER_WORDS,
		.size = (HEADER_WORDS + (is_lone ? 0 : perf->channels.count)) * sizeof(uint64_t),
	};
}

static void perf_close(struct tt_feed *feed)
{
	struct perf_feed *perf = (struct perf_feed *)feed;
	close_channels(perf, 0);
	tt_vector_free(&perf->channels);
	tt_vector_free(&perf->groups);
	tt_vector_free(&perf->words);
	tt_map_free(&perf->group_by_key);
}

const struct tt_backend tt_backend_perf = {
	.size = sizeof(struct perf_feed),
	.open = perf_open,
	.set_enabled = perf_set_enabled,
	.read = perf_read,
	.close = perf_close,
};
