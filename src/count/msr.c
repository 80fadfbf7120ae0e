/* Counting by programming the processor's registers, with no help from the kernel's PMUs. A counter
 * runs from the open to the close, since only its enable bit tells others that it is in use. */
#include "kernel/msr.h"
#include "base/clock.h"
#include "count/backend.h"
#include "count/msr_errors.h"
#include "count/placement.h"
#include "kernel/topology.h"

/* The most that a counter gains in a nanosecond, at over 6 GHz: 15 a cycle, or 64 when merged. */
enum {
	FASTEST = 100,
	FASTEST_MERGED = 400
};

struct channel {
	struct tt_slot *slot;
	struct tt_lease *lease, *partner;
	uint64_t last;
};

struct direct {
	struct tt_feed feed;
	struct tt_processor processor;
	struct tt_tenancy tenancy;
	TT_VECTOR(struct channel) channels;
	bool enabled;
	uint64_t unread_since; /* When counts that matter began to gather, or 0. */
};

/* The events that are to go on one bank. One more than fits can be tried. */
struct plan {
	const struct tt_bank *bank;
	size_t count;
	struct tt_slot *slots[TT_BANK_SIZE_LIMIT + 1];
	struct tt_selector selectors[TT_BANK_SIZE_LIMIT + 1];
	uint64_t units[TT_BANK_SIZE_LIMIT + 1];
	bool surveyed;
	uint64_t vacant;
};

static struct tt_error *identify(struct tt_processor *processor)
{
	struct tt_cpuid cpuid = {0};
	*processor =
		tt_msr_cpuid(&cpuid) ? tt_processor_describe(&cpuid) : (struct tt_processor){0};
	if (processor->banks[TT_BANK_CORE].size)
		return NULL;
	return tt_error_remedied(
		tt_errorf(
			TT_ERR_UNSUPPORTED,
			"this processor announces no counter registers that ticktally can program"),
		"they are those of AMD and Intel, and a hypervisor may hide them; see `ticktally cpu`");
}

struct tt_error *tt_msr_events_parse(const char *text, tt_events *events)
{
	struct tt_processor processor;
	TT_TRY(identify(&processor));
	return tt_events_parse_for(&processor, text, events);
}

/* The counters whose selects have all of `bits`. */
static struct tt_error *find_selects(int cpu, int handle, const struct tt_bank *bank, uint64_t bits,
				     uint64_t *counters)
{
	*counters = 0;
	for (unsigned i = 0; i < bank->size; i++) {
		uint64_t select;
		uint32_t address = tt_bank_address(bank, i, TT_SELECT);
		int number = tt_msr_read(handle, address, &select);
		if (number)
			return tt_msr_explain_access(
				cpu,
				(struct tt_lease_result){TT_LEASE_READ_FAILED, address, number});
		*counters |= (uint64_t)((select & bits) == bits) << i;
	}
	return NULL;
}

/* Where the core bank counts for the node, the node's cores share one counter of each index. */
static struct tt_error *avoid_other_cores(const struct tt_processor *processor, int own_cpu,
					  uint64_t node, uint64_t *allowed)
{
	const struct tt_bank *bank = &processor->banks[TT_BANK_CORE];
	const uint64_t node_event = TT_SELECT_ENABLE | 0xe0;
	TT_AUTO_FREE tt_cpu_list online = {0};
	TT_TRY(tt_cpu_list_online_under(tt_msr_system_root(), &online));
	tt_vector_each(cpu, &online) {
		uint64_t unit;
		uint64_t taken;
		TT_TRY(tt_topology_unit(processor, *cpu, TT_BANK_OF_NODE, &unit));
		if (unit != node || *cpu == own_cpu)
			continue;
		int handle = tt_msr_open(*cpu);
		if (handle < 0)
			return tt_msr_explain_open(*cpu, -handle);
		struct tt_error *error = find_selects(*cpu, handle, bank, node_event, &taken);
		tt_msr_close(handle);
		TT_TRY(error);
		*allowed &= ~taken;
	}
	return NULL;
}

static struct tt_error *open_device(struct direct *direct)
{
	int cpu = direct->feed.target->id;
	if (direct->tenancy.process)
		return NULL;
	int handle = tt_msr_open(cpu);
	if (handle < 0)
		return tt_msr_explain_open(cpu, -handle);
	if (tt_tenancy_open(&direct->tenancy, cpu, handle, 2 * direct->feed.slots.count))
		return NULL;
	tt_msr_close(handle);
	return tt_error_no_memory();
}

static struct tt_error *survey(struct direct *direct, struct plan *plan)
{
	if (plan->surveyed)
		return NULL;
	uint64_t in_use;
	TT_TRY(open_device(direct));
	TT_TRY(find_selects(direct->tenancy.cpu, direct->tenancy.handle, plan->bank,
			    TT_SELECT_ENABLE, &in_use));
	plan->vacant = ~in_use & tt_bank_counters(plan->bank);
	plan->surveyed = true;
	return NULL;
}

static struct tt_lease lease_for(const struct plan *plan, size_t event)
{
	const struct tt_selector *selector = &plan->selectors[event];
	return (struct tt_lease){
		.bank = plan->bank,
		.select = selector->value | TT_SELECT_ENABLE,
		.shared = selector->of_node || plan->bank->scope != TT_BANK_OF_CPU,
		.unit = plan->units[event],
	};
}

/* Adds an event to the plan if it fits beside the earlier ones, or else gives its slot a failure.
 */
static struct tt_error *admit(struct direct *direct, struct plan *plan, struct tt_slot *slot,
			      struct tt_selector wanted)
{
	int cpu = direct->feed.target->id;
	struct tt_selector *selector = &plan->selectors[plan->count];
	*selector = wanted;
	TT_TRY(tt_topology_unit(&direct->processor, cpu,
				wanted.of_node ? TT_BANK_OF_NODE : plan->bank->scope,
				&plan->units[plan->count]));
	struct tt_lease lease = lease_for(plan, plan->count);
	int twin = lease.shared ? tt_lease_find_twin(cpu, &lease) : -1;
	if (twin >= 0) {
		slot->failure = tt_error_remedied(
			tt_errorf(
				TT_ERR_UNSUPPORTED,
				"%s is counted on CPU %d, for the node or cache that CPU %d shares",
				slot->event->name, twin, cpu),
			"take the count from the first CPU of each node or cache");
		return NULL;
	}
	TT_TRY(survey(direct, plan));
	if (wanted.of_node)
		TT_TRY(avoid_other_cores(&direct->processor, cpu, lease.unit, &selector->allowed));
	unsigned counters[TT_BANK_SIZE_LIMIT + 1];
	if (tt_place(plan->selectors, plan->count + 1, plan->vacant, counters))
		plan->slots[plan->count++] = slot;
	else
		slot->failure = tt_msr_explain_no_room(slot->event->name, cpu, plan->bank, selector,
						       plan->vacant);
	return NULL;
}

static struct tt_error *start_event(struct direct *direct, const struct plan *plan, size_t event,
				    unsigned counter)
{
	struct tt_tenancy *tenancy = &direct->tenancy;
	struct channel channel = {.slot = plan->slots[event]};
	struct tt_lease_result result = {0};
	struct tt_lease lease = lease_for(plan, event);
	lease.index = counter;
	/* The partner first, or the event would lose counts until it joined. */
	if (plan->selectors[event].partner) {
		struct tt_lease partner = {.bank = plan->bank,
					   .index = counter + 1,
					   .select = plan->selectors[event].partner |
						     TT_SELECT_ENABLE};
		result = tt_lease_take(tenancy, &partner, &channel.partner);
	}
	if (!result.outcome)
		result = tt_lease_take(tenancy, &lease, &channel.lease);
	if (result.outcome == TT_LEASE_TAKEN) {
		channel.slot->failure =
			tt_msr_explain_loss(channel.slot->event->name, tenancy->cpu, result);
		return NULL;
	}
	if (result.outcome)
		return tt_msr_explain_access(tenancy->cpu, result);
	channel.last = channel.lease->start;
	TT_TRY_ALLOC(tt_vector_push(&direct->channels, channel));
	return NULL;
}

static struct tt_error *direct_open(struct tt_feed *feed)
{
	struct direct *direct = (struct direct *)feed;
	TT_TRY(identify(&direct->processor));
	TT_AUTO_FREE struct plan *plans = calloc(TT_BANK_KINDS, sizeof(*plans));
	TT_TRY_ALLOC(plans);
	for (size_t kind = 0; kind < TT_BANK_KINDS; kind++)
		plans[kind].bank = &direct->processor.banks[kind];
	tt_vector_each(slot, &feed->slots) {
		struct tt_selector selector;
		(*slot)->failure = tt_selector_for(&direct->processor, (*slot)->event, &selector);
		if (!(*slot)->failure)
			TT_TRY(admit(direct, &plans[selector.bank], *slot, selector));
	}
	for (const struct plan *plan = plans; plan < plans + TT_BANK_KINDS; plan++) {
		unsigned counters[TT_BANK_SIZE_LIMIT];
		if (!tt_place(plan->selectors, plan->count, plan->vacant, counters))
			continue;
		for (size_t i = 0; i < plan->count; i++)
			TT_TRY(start_event(direct, plan, i, counters[i]));
	}
	return NULL;
}

static struct tt_error *direct_set_enabled(struct tt_feed *feed, bool enabled)
{
	struct direct *direct = (struct direct *)feed;
	direct->enabled = enabled;
	if (enabled)
		direct->unread_since = tt_now();
	return NULL;
}

static struct tt_error *read_channel(const struct tt_tenancy *tenancy, struct channel *channel,
				     uint64_t unread_for)
{
	const char *name = channel->slot->event->name;
	uint64_t count;
	uint64_t unused;
	struct tt_lease_result result = tt_lease_read(tenancy, channel->lease, &count);
	if (channel->partner) {
		struct tt_lease_result other = tt_lease_read(tenancy, channel->partner, &unused);
		result = result.outcome ? result : other;
	}
	if (result.outcome)
		return tt_msr_explain_loss(name, tenancy->cpu, result);
	uint64_t mask = tt_counter_mask(channel->lease->bank);
	if (unread_for > mask / (channel->partner ? FASTEST_MERGED : FASTEST))
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_REFUSED,
				"%s has no count, because its counter may have gone all the way round in the %.0f seconds between two reads",
				name, (double)unread_for / TT_SECOND),
			"read the counters more often, and do not suspend the process that counts");
	channel->slot->reading.raw += (count - channel->last) & mask;
	channel->last = count;
	return NULL;
}

static struct tt_error *direct_read(struct tt_feed *feed, bool exact_times)
{
	(void)exact_times;
	struct direct *direct = (struct direct *)feed;
	uint64_t now = tt_now();
	uint64_t unread_for = direct->unread_since ? now - direct->unread_since : 0;
	direct->unread_since = direct->enabled ? now : 0;
	tt_vector_each(channel, &direct->channels)
		if (!channel->slot->failure)
			channel->slot->info.failure = channel->slot->failure =
				read_channel(&direct->tenancy, channel, unread_for);
	return NULL;
}

static void direct_close(struct tt_feed *feed)
{
	struct direct *direct = (struct direct *)feed;
	tt_tenancy_close(&direct->tenancy);
	tt_vector_free(&direct->channels);
}

const struct tt_backend tt_backend_msr = {
	.size = sizeof(struct direct),
	.open = direct_open,
	.set_enabled = direct_set_enabled,
	.read = direct_read,
	.close = direct_close,
};
