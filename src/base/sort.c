#include "base/sort.h"

#include <string.h>

enum {
	FEWEST_FOR_RADIX = 256,
	DIGIT_BITS = 8,
	DIGITS = 1 << DIGIT_BITS,
};

struct entry {
	uint64_t key;
	size_t item;
};

static uint64_t key_of(const void *item)
{
	uint64_t key;
	memcpy(&key, item, sizeof(key));
	return key;
}

static int by_key(const void *a, const void *b)
{
	return TT_ORDER(key_of(a), key_of(b));
}

static void distribute(struct entry *to, const struct entry *from, size_t count, unsigned shift)
{
	size_t places[DIGITS + 1] = {0};
	for (size_t i = 0; i < count; i++)
		places[(from[i].key >> shift) % DIGITS + 1]++;
	for (size_t digit = 1; digit < DIGITS; digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(from[i].key >> shift) % DIGITS]++] = from[i];
}

/* Moves each item once, round the cycles of the order. `spare` has room for one. */
static void arrange(char *items, struct entry *order, size_t count, size_t item_size, void *spare)
{
	for (size_t first = 0; first < count; first++) {
		if (order[first].item == first)
			continue;
		memcpy(spare, items + first * item_size, item_size);
		for (size_t at = first, from; (from = order[at].item) != at; at = from) {
			memcpy(items + at * item_size,
			       from == first ? spare : items + from * item_size, item_size);
			order[at].item = at;
		}
	}
}

void tt_sort_by_key(void *items, size_t count, size_t item_size)
{
	size_t entry_count = 2 * count + item_size / sizeof(struct entry) + 1;
	TT_AUTO_FREE struct entry *entries =
		count < FEWEST_FOR_RADIX ? NULL : calloc(entry_count, sizeof(*entries));
	if (!entries) {
		if (count)
			qsort(items, count, item_size, by_key);
		return;
	}
	uint64_t varying = 0;
	for (size_t i = 0; i < count; i++) {
		entries[i] = (struct entry){key_of((char *)items + i * item_size), i};
		varying |= entries[i].key ^ entries[0].key;
	}
	struct entry *sorted = entries, *other = entries + count;
	for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
		if ((varying >> shift) % DIGITS == 0)
			continue;
		struct entry *from = sorted;
		distribute(other, from, count, shift);
		sorted = other;
		other = from;
	}
	arrange(items, sorted, count, item_size, entries + 2 * count);
}
