#include "unwind/chain.h"

#include <linux/perf_event.h>

enum {
	FEWEST_KNOWN_BITS = 10,
	MOST_KNOWN_BITS = 16,
	LONGEST_CHAIN = 1 << 16,
};
#define KERNEL_SPACE UINT64_MAX
/* As a parent: whichever root suits the frame. */
#define ANY_ROOT TT_NONE

/* A cache from an address below a parent to its node, which saves three look-ups. */
struct tt_known_call {
	uint64_t address, space;
	uint32_t parent;
	uint32_t node; /* 0, which is a root, in an empty entry. */
};

void tt_chains_free(struct tt_chains *chains)
{
	free(chains->known);
	tt_vector_free(&chains->addresses);
}

/* Copies the part of the chain that is in one mode. A precise event's own address is better than
 * the chain's first, which is where the interrupt came. */
static size_t copy_part(const struct tt_raw_sample *sample, uint64_t wanted, uint64_t *addresses)
{
	uint64_t own = sample->kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	uint64_t context = own;
	size_t count = 0;
	struct tt_cursor chain = sample->chain;
	for (size_t left = TT_MIN(tt_cursor_left(&chain) / 8, LONGEST_CHAIN); left--;) {
		uint64_t address = tt_cursor_u64(&chain);
		if (address < PERF_CONTEXT_MAX) {
			addresses[count] = address - (count > 0);
			count += context == wanted;
		} else if (count && address != wanted) {
			break;
		} else {
			context = address;
		}
	}
	if (wanted != own || (count && !sample->ip))
		return count;
	addresses[0] = sample->ip;
	return TT_MAX(count, 1);
}

static bool has_call_records(const struct tt_raw_sample *sample)
{
	return sample->attr && sample->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
	       tt_cursor_left(&sample->branches);
}

/* The callers in the last branch records take the place of those in the chain. */
static bool read_call_records(struct tt_chains *chains, struct tt_cursor branches)
{
	if (chains->addresses.count == chains->kernel_count)
		return true;
	chains->addresses.count = chains->kernel_count + 1;
	while (tt_cursor_left(&branches)) {
		struct tt_cursor entry =
			tt_cursor_slice(&branches, sizeof(struct perf_branch_entry));
		if (!tt_vector_push(&chains->addresses, tt_cursor_u64(&entry)))
			return false;
	}
	return true;
}

/* The cache starts small, since a short recording would spend longer on a large one's pages. */
static void grow_cache(struct tt_chains *chains)
{
	chains->known_bits = chains->known ? chains->known_bits + 2 : FEWEST_KNOWN_BITS;
	free(chains->known);
	chains->known = calloc((size_t)1 << chains->known_bits, sizeof(*chains->known));
}

bool tt_chains_read(struct tt_chains *chains, const struct tt_raw_sample *sample)
{
	if (!chains->known ||
	    (chains->known_bits < MOST_KNOWN_BITS && chains->misses >> chains->known_bits >= 8))
		grow_cache(chains);
	size_t most = tt_cursor_left(&sample->chain) / sizeof(uint64_t) + 2;
	if (!chains->known || !tt_vector_reserve(&chains->addresses, most))
		return false;
	uint64_t *addresses = chains->addresses.items;
	chains->has_callers = tt_cursor_left(&sample->chain);
	if (TT_UNLIKELY(sample->guest)) {
		/* Its addresses mean nothing in the host's spaces. */
		addresses[0] = chains->kernel_count = 0;
		chains->addresses.count = 1;
		return true;
	}
	size_t count = sample->kernel ? copy_part(sample, PERF_CONTEXT_KERNEL, addresses) : 0;
	chains->kernel_count = count;
	chains->addresses.count = count + copy_part(sample, PERF_CONTEXT_USER, addresses + count);
	return !has_call_records(sample) || read_call_records(chains, sample->branches);
}

static struct tt_known_call *entry_for(const struct tt_chains *chains, uint64_t space,
				       uint32_t parent, uint64_t address)
{
	uint64_t hash = (address ^ space ^ (uint64_t)parent << 24) * 0x9e3779b97f4a7c15;
	return &chains->known[hash >> (64 - chains->known_bits)];
}

static bool holds(const struct tt_known_call *known, uint64_t space, uint32_t parent,
		  uint64_t address)
{
	return known->address == address && known->parent == parent && known->space == space &&
	       known->node;
}

static bool is_first_frame(struct tt_sites *sites, uint32_t site, uint64_t address)
{
	const struct tt_site *place = &sites->all.items[site];
	const struct tt_elf *elf =
		tt_binaries_use(sites->binaries, place->binary, 0, address, place->offset);
	struct tt_visit visit = {elf ? tt_machine_find(elf->machine) : NULL, 0, site, address + 1};
	if (!visit.machine)
		return false;
	if (place->rule.kind == TT_RULE_UNKNOWN)
		tt_sites_learn_rule(sites, &visit);
	return place->rule.kind == TT_RULE_FIRST_FRAME || tt_sites_is_first_frame(sites, &visit);
}

static uint32_t add_mapped(struct tt_tree *tree, const struct tt_mapping *mapping, uint32_t parent,
			   uint64_t address)
{
	struct tt_step step = {.site = tt_sites_at(tree->sites, mapping, address), .node = TT_NONE};
	if (step.site == TT_NONE)
		return TT_NONE;
	if (parent == ANY_ROOT)
		parent = mapping && is_first_frame(tree->sites, step.site, address) ? TT_ROOT_WHOLE
										    : TT_ROOT_CUT;
	return tt_tree_add_steps(tree, parent, &step, 1);
}

/* Returns `parent` for an outermost caller that is no code, but what a stray frame pointer gave. */
static inline uint32_t add_user_frame(struct tt_chains *chains, const struct tt_process *process,
				      uint32_t parent, uint64_t address, bool is_leaf, bool *failed)
{
	uint64_t space = tt_pair((uint32_t)process->space.generation, process->serial);
	struct tt_known_call *known = entry_for(chains, space, parent, address);
	if (TT_LIKELY(holds(known, space, parent, address)))
		return known->node;
	const struct tt_mapping *mapping = tt_space_find(&process->space, address);
	if (!mapping && parent == ANY_ROOT && !is_leaf)
		return parent;
	chains->misses++;
	uint32_t node = add_mapped(chains->tree, mapping, parent, address);
	*failed = node == TT_NONE;
	/* A mapping that fills a gap starts no new generation. */
	if (mapping && !*failed)
		*known = (struct tt_known_call){address, space, parent, node};
	return node;
}

uint32_t tt_chains_add_user(struct tt_chains *chains, const struct tt_thread *thread,
			    uint8_t *quality)
{
	const struct tt_process *process = thread->process;
	const uint64_t *addresses = chains->addresses.items + chains->kernel_count;
	size_t count = chains->addresses.count - chains->kernel_count;
	/* A kernel thread has no user stack, and within an exec it is that of the old program. */
	bool has_none = chains->kernel_count && chains->has_callers &&
			(count ? thread->in_exec && !tt_space_find(&process->space, addresses[0])
			       : !process->space.mappings.count);
	chains->bare_count += !chains->has_callers;
	*quality = has_none ? TT_STACK_WHOLE : TT_STACK_NO_COPY;
	if (has_none || !count)
		return has_none ? TT_ROOT_WHOLE : TT_ROOT_CUT;
	uint32_t node = chains->has_callers ? ANY_ROOT : TT_ROOT_CUT;
	uint32_t outermost = TT_NONE;
	for (bool failed = false; count--;) {
		node = add_user_frame(chains, process, node, addresses[count], !count, &failed);
		if (failed)
			return TT_NONE;
		outermost = outermost == TT_NONE ? node : outermost;
	}
	if (tt_tree_parent(chains->tree, outermost) == TT_ROOT_WHOLE) {
		*quality = TT_STACK_WHOLE;
	} else if (chains->has_callers) {
		*quality = TT_STACK_NO_UNWIND_INFO;
		chains->short_count++;
	}
	return node;
}

uint32_t tt_chains_add_kernel(struct tt_chains *chains, uint32_t parent)
{
	for (size_t i = chains->kernel_count; i-- && parent != TT_NONE;) {
		uint64_t address = chains->addresses.items[i];
		struct tt_known_call *known = entry_for(chains, KERNEL_SPACE, parent, address);
		if (!holds(known, KERNEL_SPACE, parent, address)) {
			chains->misses++;
			*known = (struct tt_known_call){
				address, KERNEL_SPACE, parent,
				tt_tree_add_kernel_frame(chains->tree, parent, address)};
		}
		parent = known->node;
	}
	return parent;
}

bool tt_chains_warn(const struct tt_chains *chains)
{
	if (!chains->short_count && !chains->bare_count)
		return true;
	return tt_profile_warn(
		chains->tree->profile,
		"%s; for whole stacks, use `ticktally record` or `perf record --call-graph dwarf`",
		chains->short_count > chains->bare_count
			? "perf used no unwind information, so its stacks end or skip a caller at code without frame pointers"
			: "perf recorded no call stacks, so a function's total leaves out what it called");
}
