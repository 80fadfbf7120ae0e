#include "unwind/chain.h"

#include <linux/perf_event.h>

enum {
	MOST_CALLERS =
		3 << 16, /* 3 MiB. Far beyond the processor's caches, it would save little. */
	LONGEST_CHAIN = 1 << 16,
};

void tt_chains_free(struct tt_chains *chains)
{
	for (size_t i = 0; i < TT_COUNT(chains->last_walks); i++)
		tt_vector_free(&chains->last_walks[i].steps);
	tt_map_free(&chains->callers);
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

bool tt_chains_read(struct tt_chains *chains, const struct tt_raw_sample *sample)
{
	size_t most = tt_cursor_left(&sample->chain) / sizeof(uint64_t) + 2;
	if (!tt_vector_reserve(&chains->addresses, most))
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

/* Whether a table gives a caller for the site. */
static bool has_caller(struct tt_rule rule)
{
	return (rule.kind == TT_RULE_FROM_SP || rule.kind == TT_RULE_FROM_FP) &&
	       rule.method == TT_BY_TABLE;
}

/* The root of a stack whose outermost frame is at this site and address. */
static uint32_t root_above(struct tt_sites *sites, uint32_t site, uint64_t address)
{
	const struct tt_site *at = site == TT_NONE ? NULL : &sites->all.items[site];
	if (!at || at->binary == TT_NONE || has_caller(at->rule))
		return TT_ROOT_CUT;
	const struct tt_elf *elf =
		tt_binaries_use(sites->binaries, at->binary, 0, address, at->offset);
	struct tt_visit visit = {elf ? tt_machine_find(elf->machine) : NULL, 0, site, address + 1};
	if (!visit.machine)
		return TT_ROOT_CUT;
	if (at->rule.kind == TT_RULE_UNKNOWN)
		tt_sites_learn_rule(sites, &visit);
	bool is_first = at->rule.kind == TT_RULE_FIRST_FRAME ||
			(!has_caller(at->rule) && tt_sites_is_first_frame(sites, &visit));
	return is_first ? TT_ROOT_WHOLE : TT_ROOT_CUT;
}

static struct tt_leaf place(const struct tt_process *process, uint32_t parent, uint64_t address)
{
	const struct tt_mapping *mapping = tt_space_find(&process->space, address);
	return mapping ? (struct tt_leaf){address, address - mapping->bias, mapping->binary, parent}
		       : (struct tt_leaf){address, 0, TT_NONE, parent};
}

static uint32_t frame_at(struct tt_tree *tree, struct tt_leaf at)
{
	uint32_t site = tt_sites_find(tree->sites, at.binary, at.offset);
	return site == TT_NONE ? TT_NONE : tt_tree_frame(tree, site);
}

/* Leaves are too many for any cache, so they are entered in batches unless frames go below. */
static uint32_t add_leaf(struct tt_chains *chains, struct tt_leaf leaf, uint8_t quality)
{
	if (chains->kernel_count)
		return tt_tree_add_frame(chains->tree, leaf.node, frame_at(chains->tree, leaf));
	leaf.quality = quality;
	chains->leaves[chains->leaf_count++] = leaf;
	tt_sites_prefetch(chains->tree->sites, leaf.binary, leaf.offset);
	return TT_NODE_TO_COME;
}

static uint64_t layout_of(const struct tt_process *process)
{
	return tt_pair(process->space.changes, process->serial);
}

/* A process's outer callers are mostly those of its last walk, and need no look-ups. The outermost
 * address decides the root, so equal addresses mean equal nodes. */
static uint32_t follow_callers(struct tt_chains *chains, const struct tt_process *process,
			       uint32_t root, const uint64_t *addresses, size_t count)
{
	struct tt_last_walk *last =
		&chains->last_walks[process->serial % TT_COUNT(chains->last_walks)];
	if (last->layout != layout_of(process))
		last->steps.count = 0;
	last->layout = layout_of(process);
	uint32_t node = root;
	for (size_t depth = 0; --count && node != TT_NONE; depth++) {
		uint64_t address = addresses[count];
		if (depth < last->steps.count && last->steps.items[depth].address == address) {
			node = last->steps.items[depth].node;
			continue;
		}
		uint32_t frame = frame_at(chains->tree, place(process, node, address));
		node = tt_tree_add_frame(chains->tree, node, frame);
		last->steps.count = depth;
		if (!tt_vector_push(&last->steps, (struct tt_walked_call){address, node}))
			return TT_NONE;
	}
	return node;
}

/* The node of a leaf's caller and that node's root, as one value for a map. */
static uint32_t callers_code(uint32_t node, uint32_t root)
{
	return node * TT_ROOT_COUNT + root;
}

static uint32_t add_callers(struct tt_chains *chains, const struct tt_process *process,
			    const uint64_t *addresses, size_t count)
{
	/* What a stray frame pointer gave at the end is no code. */
	const struct tt_mapping *mapping;
	while (!(mapping = tt_space_find(&process->space, addresses[count - 1])) && count > 2)
		count--;
	if (!mapping)
		return callers_code(TT_ROOT_CUT, TT_ROOT_CUT);
	struct tt_sites *sites = chains->tree->sites;
	uint64_t outermost = addresses[count - 1];
	uint32_t root = root_above(sites, tt_sites_at(sites, mapping, outermost), outermost);
	uint32_t node = follow_callers(chains, process, root, addresses, count);
	return node > INT32_MAX ? TT_NONE : callers_code(node, root);
}

/* The same with one look-up for callers that were seen before, as most have been. */
static uint32_t find_callers(struct tt_chains *chains, const struct tt_process *process,
			     const uint64_t *addresses, size_t count)
{
	/* Stray addresses are of endless variety, and would crowd out the rest. */
	for (; count > 1 && !tt_space_spans(&process->space, addresses[count - 1]); count--)
		if (count == 2)
			return callers_code(TT_ROOT_CUT, TT_ROOT_CUT);
	uint64_t hash = tt_hash_u64(layout_of(process));
	for (size_t i = count > 1; i < count; i++)
		hash = tt_hash_u64(hash ^ addresses[i]);
	hash += count;
	uint32_t found = tt_map_get(&chains->callers, hash);
	if (found != TT_NONE)
		return found;
	if (chains->callers.count == MOST_CALLERS)
		tt_map_clear(&chains->callers);
	found = add_callers(chains, process, addresses, count);
	return found == TT_NONE ? found : tt_map_intern(&chains->callers, hash, found);
}

static uint8_t judge(struct tt_chains *chains, uint32_t root)
{
	chains->short_count += root == TT_ROOT_CUT;
	return root == TT_ROOT_CUT ? TT_STACK_NO_UNWIND_INFO : TT_STACK_WHOLE;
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
	if (!chains->has_callers)
		return add_leaf(chains, place(process, TT_ROOT_CUT, addresses[0]), *quality);
	if (count == 1 && !chains->kernel_count)
		return add_leaf(chains, place(process, TT_NODE_TO_COME, addresses[0]), *quality);
	uint32_t callers = find_callers(chains, process, addresses, count);
	if (callers == TT_NONE)
		return TT_NONE;
	*quality = judge(chains, callers % TT_ROOT_COUNT);
	return add_leaf(chains, place(process, callers / TT_ROOT_COUNT, addresses[0]), *quality);
}

uint32_t tt_chains_add_kernel(struct tt_chains *chains, uint32_t parent)
{
	for (size_t i = chains->kernel_count; i--;)
		parent = tt_tree_add_kernel_frame(chains->tree, parent, chains->addresses.items[i]);
	return parent;
}

/* Each step is taken for the whole batch, so that the cache misses overlap. */
bool tt_chains_add_leaves(struct tt_chains *chains)
{
	struct tt_tree *tree = chains->tree;
	struct tt_leaf *leaves = chains->leaves;
	size_t count = chains->leaf_count;
	chains->leaf_count = 0;
	uint32_t frames[TT_LEAF_BATCH];
	for (size_t i = 0; i < count; i++) {
		tt_sites_prefetch_found(tree->sites, leaves[i].binary, leaves[i].offset);
		if (leaves[i].node != TT_NODE_TO_COME)
			__builtin_prefetch(&tree->profile->stacks.items[leaves[i].node + 1]);
	}
	for (size_t i = 0; i < count; i++) {
		uint32_t site = tt_sites_find(tree->sites, leaves[i].binary, leaves[i].offset);
		if (leaves[i].node == TT_NODE_TO_COME) {
			leaves[i].node = root_above(tree->sites, site, leaves[i].address);
			leaves[i].quality = judge(chains, leaves[i].node);
		}
		frames[i] = site == TT_NONE ? TT_NONE : tt_tree_frame(tree, site);
		if (frames[i] == TT_NONE)
			return false;
		tt_map_prefetch(&tree->profile->stack_index, tt_pair(leaves[i].node, frames[i]));
	}
	for (size_t i = 0; i < count; i++) {
		leaves[i].node = tt_profile_stack(tree->profile, leaves[i].node, frames[i]);
		if (leaves[i].node == TT_NONE)
			return false;
	}
	return true;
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
