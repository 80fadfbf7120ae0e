#include "process/space.h"

static size_t first_ending_after(const struct tt_space *space, uint64_t address)
{
	size_t low = 0;
	for (size_t high = space->mappings.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (space->mappings.items[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

const struct tt_mapping *tt_space_find(const struct tt_space *space, uint64_t address)
{
	size_t at = first_ending_after(space, address);
	if (at == space->mappings.count || space->mappings.items[at].start > address)
		return NULL;
	return &space->mappings.items[at];
}

bool tt_space_map(struct tt_space *space, struct tt_mapping mapping)
{
	if (mapping.end <= mapping.start)
		return true;
	if (!tt_vector_reserve(&space->mappings, space->mappings.count + 2))
		return false;
	space->changes++;
	struct tt_mapping *all = space->mappings.items;
	size_t first = first_ending_after(space, mapping.start);
	size_t after = first;
	for (; after < space->mappings.count && all[after].start < mapping.end; after++)
		space->generation +=
			all[after].binary != mapping.binary || all[after].bias != mapping.bias;

	struct tt_mapping pieces[3];
	size_t count = 0;
	if (first < after && all[first].start < mapping.start) {
		pieces[count] = all[first];
		pieces[count++].end = mapping.start;
	}
	pieces[count++] = mapping;
	if (first < after && all[after - 1].end > mapping.end) {
		pieces[count] = all[after - 1];
		pieces[count++].start = mapping.end;
	}
	memmove(all + first + count, all + after, (space->mappings.count - after) * sizeof(*all));
	memcpy(all + first, pieces, count * sizeof(*all));
	space->mappings.count = space->mappings.count + count - (after - first);
	return true;
}
