#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "self/overflow_handles.h"

/* In the order of preference. */
static const struct tt_delivery *const deliveries[] = {
#if TT_ARCH_HAS_EBB
	&tt_delivery_ebb,
#endif
	&tt_delivery_sigtrap,
	&tt_delivery_signal,
};

#define INVITATION_MARK UINT64_C(0x7474696e76697401)

struct invitation {
	uint64_t mark, period, token;
	uint32_t delivery;
	int32_t thread, signal;
	char name[TT_EVENT_NAME_LIMIT];
	/* Last, because its size follows the kernel's headers. */
	struct perf_event_attr attr;
};

_Static_assert(sizeof(struct invitation) <= sizeof(struct tt_overflow_invitation), "it must fit");

#define REFUSE(remedy, ...) tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, __VA_ARGS__), remedy)

static struct tt_error *check_period(uint64_t period)
{
	if (!period || period > INT64_MAX)
		return REFUSE("choose one from 1 to 2^63 - 1", "%llu is no period",
			      (unsigned long long)period);
	return NULL;
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static struct tt_error *choose_modes(const struct tt_event *event, struct perf_event_attr *attr)
{
	bool in_scheduler = is_software(attr, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
			    is_software(attr, PERF_COUNT_SW_CPU_MIGRATIONS) ||
			    is_software(attr, PERF_COUNT_SW_CGROUP_SWITCHES);
	bool in_kernel = in_scheduler || (attr->type == PERF_TYPE_TRACEPOINT &&
					  !tt_starts_with(event->name, "syscalls:"));
	if (in_kernel && attr->exclude_kernel)
		return REFUSE("leave out the modifier",
			      "%s would never overflow, because it happens in kernel mode",
			      event->name);
	if (!in_kernel && !event->modes_given)
		attr->exclude_kernel = attr->exclude_hv = 1;
	return NULL;
}

static struct tt_error *describe(struct tt_overflow *overflow, const char *text)
{
	TT_CLEANUP(tt_events_free) tt_events events = {0};
	TT_TRY(tt_events_parse(text, &events));
	if (events.count != 1)
		return REFUSE("open a handle for each", "a handle takes one event, not %zu",
			      events.count);
	const struct tt_event *event = events.items;
	const struct tt_event_part *part = event->parts.items;
	if (!event->parts.count || part->shared || is_software(&part->attr, PERF_COUNT_SW_DUMMY) ||
	    is_software(&part->attr, PERF_COUNT_SW_BPF_OUTPUT))
		return REFUSE("choose another event, such as task-clock or page-faults",
			      "%s cannot interrupt a thread", event->name);
	if (event->parts.count > 1)
		return REFUSE("name one, as in cpu_core/cycles/, and keep the thread on its CPUs",
			      "%s is on several PMUs", event->name);
	if (part->attr.sample_period)
		return REFUSE("leave that term out", "%s has a period or frequency of its own",
			      event->name);
	snprintf(overflow->name, sizeof(overflow->name), "%s", event->name);
	overflow->attr = part->attr;
	overflow->attr.disabled = 1;
	return choose_modes(event, &overflow->attr);
}

static const struct tt_delivery *find_delivery(uint32_t kind)
{
	for (size_t i = 0; i < TT_COUNT(deliveries); i++)
		if (deliveries[i]->kind == kind)
			return deliveries[i];
	return NULL;
}

static struct tt_error *choose_delivery(struct tt_overflow *overflow, uint32_t kind)
{
	if ((overflow->forced = kind != TT_DELIVERY_AUTO)) {
		if ((overflow->delivery = find_delivery(kind)))
			return overflow->delivery->suits(overflow);
		return tt_error_remedied(
			kind == TT_DELIVERY_EBB
				? tt_errorf(TT_ERR_UNSUPPORTED, "Event-Based Branches need POWER8")
				: tt_errorf(TT_ERR_ARGUMENT, "there is no delivery %u", kind),
			"choose TT_DELIVERY_AUTO");
	}
	struct tt_error *objection = NULL;
	for (size_t i = 0; i < TT_COUNT(deliveries); i++) {
		tt_error_free(objection);
		overflow->delivery = deliveries[i];
		if (!(objection = deliveries[i]->suits(overflow)))
			break;
	}
	return objection;
}

static struct tt_error *open_event(struct tt_overflow *overflow)
{
	pid_t target = overflow->role == TT_ROLE_PARENT ? overflow->thread : 0;
	overflow->fd = tt_perf_open(&overflow->attr, target, -1, -1);
	if (overflow->fd < 0)
		return tt_perf_refusal(errno, &overflow->attr, target, overflow->name);
	return overflow->delivery->attach ? overflow->delivery->attach(overflow) : NULL;
}

static void discard(struct tt_overflow *overflow, bool prepared)
{
	/* A child of the clone system call runs no fork handlers. */
	if (prepared)
		overflow->delivery->release(overflow, overflow->process != getpid());
	/* Handlers know the event's signals by this number for as long as it is open. */
	if (overflow->fd >= 0)
		close(overflow->fd);
	overflow->fd = -1;
	overflow->enabled = false;
	tt_handle_recycle(overflow);
}

static struct tt_error *finish_open(struct tt_overflow *overflow, struct tt_overflow **out)
{
	struct tt_error *error = overflow->role == TT_ROLE_CHILD ? NULL : open_event(overflow);
	if (error) {
		discard(overflow, true);
		return error;
	}
	tt_handle_publish(overflow);
	*out = overflow;
	return NULL;
}

struct tt_error *tt_overflow_open(const char *event, uint64_t period, tt_overflow_fn *callback,
				  void *context, const struct tt_overflow_opts *their_opts,
				  struct tt_overflow **out)
{
	struct tt_overflow_opts opts;
	TT_TRY(tt_opts_copy(&opts, sizeof(opts), their_opts));
	TT_TRY(check_period(period));
	if (!event || !callback || !out)
		return REFUSE("pass all three",
			      "the event, callback or place for the handle is NULL");
	if (opts.flags & ~(uint64_t)TT_OVERFLOW_FROM_PARENT)
		return REFUSE("use those of enum tt_overflow_flags", "the flags are unknown");
	struct tt_overflow *overflow;
	TT_TRY(tt_handle_new(&overflow));
	overflow->role = opts.flags & TT_OVERFLOW_FROM_PARENT ? TT_ROLE_CHILD : TT_ROLE_SELF;
	overflow->thread = gettid();
	overflow->signal = opts.signal;
	overflow->period = period;
	overflow->callback = callback;
	overflow->context = context;
	struct tt_error *error;
	if ((error = describe(overflow, event)) ||
	    (error = choose_delivery(overflow, opts.delivery)) ||
	    (error = overflow->delivery->prepare(overflow))) {
		discard(overflow, false);
		return error;
	}
	return finish_open(overflow, out);
}

struct tt_error *tt_overflow_invite(const struct tt_overflow *overflow,
				    struct tt_overflow_invitation *out)
{
	if (overflow->role != TT_ROLE_CHILD || tt_handle_is_forked(overflow))
		return REFUSE("open one in this process with TT_OVERFLOW_FROM_PARENT",
			      "this handle takes no event from a parent");
	struct invitation invitation;
	memset(&invitation, 0, sizeof(invitation));
	invitation.mark = INVITATION_MARK;
	invitation.period = overflow->period;
	invitation.token = overflow->token;
	invitation.delivery = overflow->delivery->kind;
	invitation.thread = overflow->thread;
	invitation.signal = overflow->signal;
	memcpy(invitation.name, overflow->name, sizeof(invitation.name));
	invitation.attr = overflow->attr;
	memcpy(memset(out, 0, sizeof(*out)), &invitation, sizeof(invitation));
	return NULL;
}

struct tt_error *tt_overflow_open_invited(const struct tt_overflow_invitation *bytes,
					  struct tt_overflow **out)
{
	struct invitation invitation;
	memcpy(&invitation, bytes, sizeof(invitation));
	const struct tt_delivery *delivery = find_delivery(invitation.delivery);
	if (invitation.mark != INVITATION_MARK || !delivery || invitation.thread <= 0)
		return REFUSE("pass on every byte that tt_overflow_invite wrote",
			      "this is no invitation");
	struct tt_overflow *overflow;
	TT_TRY(tt_handle_new(&overflow));
	overflow->role = TT_ROLE_PARENT;
	overflow->delivery = delivery;
	overflow->period = invitation.period;
	overflow->token = invitation.token;
	overflow->thread = invitation.thread;
	overflow->signal = invitation.signal;
	memcpy(overflow->name, invitation.name, sizeof(overflow->name) - 1);
	overflow->attr = invitation.attr;
	return finish_open(overflow, out);
}

void tt_overflow_close(struct tt_overflow *overflow)
{
	int saved = errno;
	if (overflow && tt_handle_withdraw(overflow))
		discard(overflow, true);
	errno = saved;
}

static struct tt_error *check_process(const struct tt_overflow *overflow)
{
	if (tt_handle_is_forked(overflow))
		return REFUSE("close it, and open another",
			      "the handle for %s is from before a fork", overflow->name);
	return NULL;
}

static struct tt_error *change(struct tt_overflow *overflow, atomic_bool *state, bool value,
			       struct tt_error *(*follow)(struct tt_overflow *, bool))
{
	TT_TRY(check_process(overflow));
	if (atomic_exchange(state, value) == value)
		return NULL;
	struct tt_error *error = follow(overflow, value);
	if (error)
		*state = !value;
	return error;
}

struct tt_error *tt_overflow_enable(struct tt_overflow *overflow)
{
	return change(overflow, &overflow->enabled, true, overflow->delivery->enable);
}

struct tt_error *tt_overflow_disable(struct tt_overflow *overflow)
{
	return change(overflow, &overflow->enabled, false, overflow->delivery->enable);
}

struct tt_error *tt_overflow_freeze(struct tt_overflow *overflow)
{
	return change(overflow, &overflow->frozen, true, overflow->delivery->freeze);
}

struct tt_error *tt_overflow_unfreeze(struct tt_overflow *overflow)
{
	return change(overflow, &overflow->frozen, false, overflow->delivery->freeze);
}

struct tt_error *tt_overflow_set_period(struct tt_overflow *overflow, uint64_t period)
{
	TT_TRY(check_process(overflow));
	TT_TRY(check_period(period));
	TT_TRY(overflow->delivery->set_period(overflow, period));
	overflow->period = period;
	return NULL;
}

struct tt_error *tt_overflow_count(struct tt_overflow *overflow, uint64_t *count)
{
	TT_TRY(check_process(overflow));
	return overflow->delivery->count(overflow, count);
}

struct tt_error *tt_overflow_stats(struct tt_overflow *overflow, struct tt_overflow_stats *stats)
{
	*stats = (struct tt_overflow_stats){overflow->callbacks, overflow->spurious,
					    overflow->coalesced};
	return tt_overflow_count(overflow, &stats->total);
}

enum tt_overflow_delivery tt_overflow_delivery(const struct tt_overflow *overflow)
{
	return overflow->delivery->kind;
}
