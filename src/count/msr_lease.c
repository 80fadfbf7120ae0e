#include "count/msr_lease.h"

#include "count/last_resort.h"
#include "kernel/msr.h"

/* Guarded by the lock of last_resort.h. */
static struct tt_tenancy *tenancies;

/* Accesses to one counter's registers, which stop at the first that fails. */
struct access {
	int handle;
	const struct tt_lease *lease;
	struct tt_lease_result result;
};

static bool settle(struct access *access, bool fine, enum tt_lease_outcome otherwise)
{
	if (!fine)
		access->result.outcome = otherwise;
	return fine;
}

static uint32_t aim(struct access *access, enum tt_bank_register which)
{
	unsigned index = which == TT_GLOBAL_CONTROL ? 0 : access->lease->index;
	return access->result.address = tt_bank_address(access->lease->bank, index, which);
}

static bool get(struct access *access, enum tt_bank_register which, uint64_t *value)
{
	access->result.number = tt_msr_read(access->handle, aim(access, which), value);
	return settle(access, !access->result.number, TT_LEASE_READ_FAILED);
}

static bool put(struct access *access, enum tt_bank_register which, uint64_t value)
{
	access->result.number = tt_msr_write(access->handle, aim(access, which), value);
	return settle(access, !access->result.number, TT_LEASE_WRITE_FAILED);
}

/* Writes, and checks that the bits of `mask` have lasted. */
static bool put_for_sure(struct access *access, enum tt_bank_register which, uint64_t value,
			 uint64_t mask)
{
	uint64_t seen;
	return put(access, which, value) && get(access, which, &seen) &&
	       settle(access, !((seen ^ value) & mask), TT_LEASE_IGNORED);
}

static uint64_t control_bit(const struct tt_lease *lease)
{
	return UINT64_C(1) << lease->index;
}

static void restore(int handle, struct tt_lease *lease)
{
	struct access access = {.handle = handle, .lease = lease};
	uint64_t select;
	uint64_t control;
	if (!atomic_exchange(&lease->held, false) || !get(&access, TT_SELECT, &select) ||
	    select != lease->select)
		return;
	if (lease->added_control && get(&access, TT_GLOBAL_CONTROL, &control))
		put(&access, TT_GLOBAL_CONTROL, control & ~control_bit(lease));
	/* A select that was not written yet must not be written now. */
	if (select == lease->found_select || put(&access, TT_SELECT, lease->found_select))
		put(&access, TT_COUNTER, lease->found_count);
}

/* Backwards, so that a merged pair's event stops before its partner. */
static void restore_tenancy(struct tt_tenancy *tenancy)
{
	for (size_t i = tenancy->process == getpid() ? tenancy->leases.count : 0; i--;)
		restore(tenancy->handle, &tenancy->leases.items[i]);
}

static void restore_all(void)
{
	for (struct tt_tenancy *tenancy = tenancies; tenancy; tenancy = tenancy->next)
		restore_tenancy(tenancy);
}

bool tt_tenancy_open(struct tt_tenancy *tenancy, int cpu, int handle, size_t limit)
{
	if (!tt_vector_reserve(&tenancy->leases, limit))
		return false;
	tenancy->cpu = cpu;
	tenancy->handle = handle;
	tenancy->process = getpid();
	sigset_t mask = tt_last_resort_lock();
	tenancy->next = tenancies;
	tenancies = tenancy;
	tt_last_resort_arm(restore_all);
	tt_last_resort_unlock(&mask);
	return true;
}

void tt_tenancy_close(struct tt_tenancy *tenancy)
{
	if (!tenancy->process)
		return;
	sigset_t mask = tt_last_resort_lock();
	restore_tenancy(tenancy);
	struct tt_tenancy **link = &tenancies;
	while (*link != tenancy)
		link = &(*link)->next;
	*link = tenancy->next;
	if (!tenancies)
		tt_last_resort_disarm();
	tt_last_resort_unlock(&mask);
	tt_msr_close(tenancy->handle);
	tt_vector_free(&tenancy->leases);
}

static bool start_select(struct access *access, struct tt_lease *lease, uint64_t wanted)
{
	uint64_t seen;
	if (!put(access, TT_SELECT, wanted))
		return false;
	lease->select = wanted;
	if (!get(access, TT_SELECT, &seen))
		return false;
	/* Bits that we never wrote are another's doing. */
	if (seen != lease->found_select && seen & ~wanted)
		return settle(access, false, TT_LEASE_TAKEN);
	lease->select = seen;
	return settle(access, seen == wanted, TT_LEASE_IGNORED);
}

static bool start_control(struct access *access, struct tt_lease *lease)
{
	uint64_t control;
	if (!lease->bank->has_global_control)
		return true;
	if (!get(access, TT_GLOBAL_CONTROL, &control))
		return false;
	lease->added_control = !(control & control_bit(lease));
	return !lease->added_control ||
	       put_for_sure(access, TT_GLOBAL_CONTROL, control | control_bit(lease),
			    control_bit(lease));
}

static bool start(struct access *access, struct tt_lease *lease)
{
	if (!get(access, TT_COUNTER, &lease->found_count) ||
	    !get(access, TT_SELECT, &lease->found_select) ||
	    !settle(access, !(lease->found_select & TT_SELECT_ENABLE), TT_LEASE_TAKEN))
		return false;
	uint64_t mask = tt_counter_mask(lease->bank);
	uint64_t wanted = lease->select;
	/* The upper half of a merged counter reads as more bits, which cannot be written back. */
	lease->found_count &= mask;
	/* It differs from what is there, so that a write that is ignored shows. */
	lease->start = !lease->found_count;
	lease->select = lease->found_select;
	bool written = put_for_sure(access, TT_COUNTER, lease->start, mask);
	lease->held = access->result.outcome != TT_LEASE_WRITE_FAILED;
	return written && start_select(access, lease, wanted) && start_control(access, lease);
}

struct tt_lease_result tt_lease_take(struct tt_tenancy *tenancy, const struct tt_lease *wanted,
				     struct tt_lease **out)
{
	sigset_t mask = tt_last_resort_lock();
	struct tt_lease *lease = *out = &tenancy->leases.items[tenancy->leases.count];
	*lease = *wanted;
	struct access access = {.handle = tenancy->handle, .lease = lease};
	if (start(&access, lease))
		tenancy->leases.count++;
	else
		restore(tenancy->handle, lease);
	tt_last_resort_unlock(&mask);
	return access.result;
}

struct tt_lease_result tt_lease_read(const struct tt_tenancy *tenancy, struct tt_lease *lease,
				     uint64_t *count)
{
	struct access access = {.handle = tenancy->handle, .lease = lease};
	uint64_t select;
	uint64_t control;
	/* The count comes first, so that the checks vouch for it. */
	if (!get(&access, TT_COUNTER, count) || !get(&access, TT_SELECT, &select))
		return access.result;
	if (!settle(&access, lease->held && select == lease->select, TT_LEASE_TAKEN))
		lease->held = false;
	else if (lease->bank->has_global_control && get(&access, TT_GLOBAL_CONTROL, &control) &&
		 !settle(&access, control & control_bit(lease), TT_LEASE_SWITCHED))
		lease->added_control = false;
	return access.result;
}

static bool has_twin(const struct tt_tenancy *tenancy, const struct tt_lease *wanted)
{
	tt_vector_each(lease, &tenancy->leases)
		if (lease->shared && lease->unit == wanted->unit &&
		    lease->bank->kind == wanted->bank->kind && lease->select == wanted->select)
			return true;
	return false;
}

int tt_lease_find_twin(int cpu, const struct tt_lease *wanted)
{
	pid_t process = getpid();
	int twin = -1;
	sigset_t mask = tt_last_resort_lock();
	for (const struct tt_tenancy *other = tenancies; other && twin < 0; other = other->next)
		if (other->process == process && other->cpu != cpu && has_twin(other, wanted))
			twin = other->cpu;
	tt_last_resort_unlock(&mask);
	return twin;
}
