/* Opening a set: which back end counts which event. */
#include <errno.h>
#include <signal.h>

#include "base/map.h"
#include "base/shortage.h"
#include "count/ledger.h"
#include "count/set.h"
#include "event/selector.h"
#include "event/shared_units.h"
#include "kernel/msr.h"

enum {
	ATTACH_ATTEMPTS = 50
};

static void close_feed(struct tt_feed *feed)
{
	feed->backend->close(feed);
	tt_vector_free(&feed->slots);
	free(feed);
}

static bool is_open_to(const struct tt_slot *slot, unsigned quantities)
{
	return !slot->claimed && quantities >> slot->quantity & 1;
}

/* Keeps the slots that the feed can count. The others are left to later back ends. */
static void claim_slots(struct tt_feed *feed)
{
	size_t kept = 0;
	tt_vector_each(slot, &feed->slots) {
		(*slot)->claimed = !(*slot)->failure;
		if ((*slot)->claimed)
			feed->slots.items[kept++] = *slot;
	}
	feed->slots.count = kept;
}

/* Offers a back end the events of these quantities that nothing counts yet. */
static struct tt_error *offer(struct tt_counters *counters, const struct tt_backend *backend,
			      unsigned quantities)
{
	TT_TRY_ALLOC(tt_vector_reserve(&counters->feeds, counters->feeds.count + 1));
	TT_AUTO_FREE struct tt_feed *feed = calloc(1, backend->size);
	TT_TRY_ALLOC(feed && tt_vector_reserve(&feed->slots, counters->slots.count));
	feed->backend = backend;
	feed->target = &counters->target;
	tt_vector_each(slot, &counters->slots) {
		if (!is_open_to(slot, quantities) || slot->direct != (backend == &tt_backend_msr))
			continue;
		tt_error_free(TT_TAKE(slot->failure));
		feed->slots.items[feed->slots.count++] = slot;
		feed->quantities |= 1U << slot->quantity;
	}
	if (!feed->slots.count) {
		tt_vector_free(&feed->slots);
		return NULL;
	}
	struct tt_error *error = backend->open(feed);
	if (error && backend == &tt_backend_msr) {
		close_feed(TT_TAKE(feed));
		return error;
	}
	if (error)
		tt_feed_fail(feed, ~0U, error);
	claim_slots(feed);
	if (feed->slots.count)
		counters->feeds.items[counters->feeds.count++] = TT_TAKE(feed);
	else
		close_feed(TT_TAKE(feed));
	return NULL;
}

static unsigned unclaimed(const struct tt_counters *counters)
{
	unsigned quantities = 0;
	tt_vector_each(slot, &counters->slots)
		quantities |= slot->claimed ? 0 : 1U << slot->quantity;
	return quantities;
}

static struct tt_error *list_threads(const struct tt_counted *target, tt_pids *threads)
{
	threads->count = 0;
	if (target->scope != TT_SCOPE_PROCESS || target->run) {
		TT_TRY_ALLOC(
			tt_vector_push(threads, target->scope == TT_SCOPE_CPU ? -1 : target->id));
		return NULL;
	}
	TT_CLEANUP(tt_family_free) struct tt_family family = {.root = target->id};
	if (target->is_own && !tt_has_children())
		return tt_process_threads(target->id, threads);
	TT_TRY(tt_family_find(&family));
	tt_vector_each(member, &family.members)
		TT_TRY(tt_process_threads(member->id, threads));
	return NULL;
}

/* A thread born while events were being opened may or may not have inherited them. */
static struct tt_error *count_newcomers(const struct tt_counted *target, size_t *count)
{
	TT_AUTO_FREE tt_pids now = {0};
	TT_CLEANUP(tt_map_free) struct tt_map known = {0};
	TT_TRY(list_threads(target, &now));
	tt_vector_each(tid, &target->threads)
		TT_TRY_ALLOC(tt_map_put(&known, (uint32_t)*tid, 0));
	*count = 0;
	tt_vector_each(tid, &now)
		*count += tt_map_get(&known, (uint32_t)*tid) == TT_NONE;
	return NULL;
}

static void close_feeds(struct tt_counters *counters, size_t keep)
{
	while (counters->feeds.count > keep) {
		struct tt_feed *feed = counters->feeds.items[--counters->feeds.count];
		tt_vector_each(slot, &feed->slots)
			(*slot)->claimed = false;
		close_feed(feed);
	}
}

/* Opens what follows the target's threads one by one. */
static struct tt_error *attach(struct tt_counters *counters)
{
	struct tt_counted *target = &counters->target;
	unsigned wanted = unclaimed(counters);
	/* Switches come from where their two kinds do, so that they are the sum. */
	unsigned for_perf = wanted & TT_SWITCH_KINDS ? ~(unsigned)TT_SWITCHES : ~0U;
	/* One CPU's records do not tell where a task came from. */
	unsigned for_records = TT_SWITCHES | (target->scope == TT_SCOPE_CPU ? 0 : TT_MIGRATIONS);
	size_t before = counters->feeds.count;
	for (int i = 0; wanted && i < ATTACH_ATTEMPTS; i++) {
		TT_TRY(list_threads(target, &target->threads));
		TT_TRY(offer(counters, &tt_backend_perf, for_perf));
		size_t without_records = counters->feeds.count;
		TT_TRY(offer(counters, &tt_backend_switches, for_records));
		if (counters->feeds.count == before)
			return NULL;
		size_t newcomers;
		TT_TRY(count_newcomers(target, &newcomers));
		/* The thread that reads the records is new to our own process. */
		if (newcomers <= (target->is_own ? counters->feeds.count - without_records : 0))
			return NULL;
		close_feeds(counters, before);
	}
	if (!wanted)
		return NULL;
	return tt_error_remedied(
		tt_errorf(TT_ERR_LIMIT,
			  "process %d starts threads faster than counters can be attached",
			  target->id),
		"try again, or count the program from its start");
}

/* The kernel's own accounts come first where they are whole, since they cost nothing to open. */
static struct tt_error *open_feeds(struct tt_counters *counters)
{
	const struct tt_counted *target = &counters->target;
	const unsigned in_usage = TT_SWITCHES | TT_FAULTS | TT_CLOCKS;
	if (target->direct) {
		tt_vector_each(slot, &counters->slots)
			slot->direct = tt_event_needs_bank(slot->event);
		TT_TRY(offer(counters, &tt_backend_msr, ~0U));
	}
	if (target->is_own && target->scope == TT_SCOPE_THREAD)
		TT_TRY(offer(counters, &tt_backend_own_thread, TT_ACCOUNTED));
	else if (target->is_own || (target->run && target->run->totals_only))
		TT_TRY(offer(counters, &tt_backend_accounting, in_usage));
	/* Even in kernel mode, perf events miss the faults that fill a mapping in advance. */
	else if (target->scope != TT_SCOPE_CPU)
		TT_TRY(offer(counters, &tt_backend_accounting, TT_FAULTS));
	TT_TRY(attach(counters));
	if (target->scope == TT_SCOPE_CPU || target->is_own)
		return NULL;
	return offer(counters, &tt_backend_accounting, target->run ? in_usage : TT_ACCOUNTED);
}

static struct tt_slot slot_for(struct tt_event *event)
{
	struct tt_slot slot = {.event = event, .quantity = event->quantity};
	if (!event->modes_given || !event->parts.count)
		return slot;
	const struct perf_event_attr *attr = &event->parts.items[0].attr;
	if (TT_FAULTS >> slot.quantity & 1 && (attr->exclude_kernel || attr->exclude_user))
		slot.quantity = TT_QUANTITY_OTHER;
	if ((TT_SWITCHES | TT_MIGRATIONS) >> slot.quantity & 1 && attr->exclude_kernel) {
		slot.claimed = true;
		slot.failure = tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT,
				  "%s would always be 0, because it happens in kernel mode",
				  event->name),
			"leave out the modifier; this event needs no privileges");
	}
	if (TT_CLOCKS >> slot.quantity & 1 && attr->exclude_user) {
		slot.claimed = true;
		slot.failure = tt_error_remedied(
			tt_errorf(
				TT_ERR_ARGUMENT,
				"%s would include user mode, because the clocks run in every mode",
				event->name),
			"leave out the modifier; `ticktally stat` shows a command's system time apart");
	}
	return slot;
}

static struct tt_error *describe(struct tt_slot *slot)
{
	struct tt_event *event = slot->event;
	slot->info =
		(struct tt_counter_info){event->name, event->unit, event->scale, slot->failure};
	return slot->user_only && !slot->failure ? tt_slot_mark_user_only(slot) : NULL;
}

static struct tt_error *check_cpu(int cpu, bool direct)
{
	TT_AUTO_FREE tt_cpu_list online = {0};
	TT_TRY(tt_cpu_list_online_under(direct ? tt_msr_system_root() : "", &online));
	if (tt_cpu_list_has(&online, cpu))
		return NULL;
	return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "CPU %d is not online", cpu),
				 "choose one that /sys/devices/system/cpu/online lists");
}

static struct tt_error *choose_target(struct tt_counted *target,
				      const struct tt_counters_opts *opts)
{
	if (opts->scope > TT_SCOPE_CPU ||
	    opts->flags & ~(uint64_t)(TT_COUNTERS_TOLERANT | TT_COUNTERS_MSR))
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "the options have an unknown scope or flag"),
			"use those of <ticktally/counters.h>");
	target->scope = (enum tt_counters_scope)opts->scope;
	target->id = opts->id;
	target->tolerant = opts->flags & TT_COUNTERS_TOLERANT;
	target->direct = opts->flags & TT_COUNTERS_MSR;
	if (target->scope == TT_SCOPE_CPU)
		return check_cpu(target->id, target->direct);
	bool is_thread = target->scope == TT_SCOPE_THREAD;
	pid_t own = is_thread ? gettid() : getpid();
	target->is_own = !opts->id || opts->id == own;
	if (target->is_own)
		target->id = own;
	else if (opts->id < 0 || (kill(opts->id, 0) < 0 && errno == ESRCH))
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "there is no %s %d",
						   is_thread ? "thread" : "process", opts->id),
					 "look its id up with `ps -eL`");
	clockid_t clock;
	if (!is_thread && clock_getcpuclockid(target->id, &clock))
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "%d is a thread, not a process", opts->id),
			"count it as a thread, or give the id of its process");
	return NULL;
}

struct tt_error *tt_counters_create(tt_events *events, const struct tt_counters_opts *opts,
				    struct tt_ledger *run, struct tt_counters **out)
{
	TT_CLEANUP(tt_counters_closep) struct tt_counters *counters = malloc(sizeof(*counters));
	if (!counters) {
		tt_events_free(events);
		return tt_error_no_memory();
	}
	*counters = (struct tt_counters){.quick_reader = TT_NO_READER,
					 .target = {.opener = tt_caller_identify(), .run = run},
					 .events = *events};
	*events = (tt_events){0};
	TT_TRY(choose_target(&counters->target, opts));
	tt_vector_each(event, &counters->events)
		TT_TRY_ALLOC(tt_vector_push(&counters->slots, slot_for(event)));
	struct tt_shortage_mark mark = tt_shortage_mark();
	TT_TRY(tt_unless_short(mark, open_feeds(counters), "open the counters"));
	tt_vector_each(slot, &counters->slots) {
		if (slot->failure && !(opts->flags & TT_COUNTERS_TOLERANT))
			return TT_TAKE(slot->failure);
		TT_TRY(describe(slot));
	}
	struct tt_feed *first = counters->feeds.count ? counters->feeds.items[0] : NULL;
	if (first && first->backend == &tt_backend_own_thread &&
	    first->slots.count == counters->slots.count && !(first->quantities & TT_FAULTS) &&
	    ((struct tt_own_thread *)first)->page)
		counters->own_thread = (struct tt_own_thread *)first;
	if (first && first->backend == &tt_backend_perf &&
	    first->slots.count == counters->slots.count)
		counters->plain = tt_perf_plain_group(first);
	*out = TT_TAKE(counters);
	return NULL;
}

struct tt_error *tt_counters_open(const char *events, const struct tt_counters_opts *opts,
				  struct tt_counters **out)
{
	struct tt_counters_opts ours;
	TT_TRY(tt_opts_copy(&ours, sizeof(ours), opts));
	TT_CLEANUP(tt_events_free) tt_events parsed = {0};
	bool direct = ours.flags & TT_COUNTERS_MSR;
	if (direct && ours.scope != TT_SCOPE_CPU)
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_ARGUMENT,
				"registers count whatever runs on a CPU, and cannot follow a thread or process"),
			"use TT_SCOPE_CPU, or leave out TT_COUNTERS_MSR");
	TT_TRY((direct ? tt_msr_events_parse : tt_events_parse)(events ? events : "", &parsed));
	if (ours.summed_cpus && ours.scope == TT_SCOPE_CPU && !direct)
		TT_TRY(tt_events_stand_in(&parsed, ours.id, ours.summed_cpus));
	return tt_counters_create(&parsed, &ours, NULL, out);
}

void tt_counters_close(struct tt_counters *counters)
{
	if (!counters)
		return;
	close_feeds(counters, 0);
	tt_vector_each(slot, &counters->slots) {
		tt_error_free(slot->failure);
		free(slot->user_name);
	}
	tt_vector_free(&counters->slots);
	tt_vector_free(&counters->feeds);
	tt_vector_free(&counters->target.threads);
	tt_events_free(&counters->events);
	free(counters);
}
