/* The ring buffer through which the kernel delivers an event's records. */
#pragma once

#include "base/cursor.h"
#include "kernel/perf.h"

enum {
	TT_RECORD_SIZE_LIMIT = UINT16_MAX
};

struct tt_ring {
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t tail;
	uint8_t *unwrapped; /* Holds a record that runs over the ring's end. */
};

/* How many bytes of rings this process may map, if only its fellow ranks have any too. */
size_t tt_ring_allowance(size_t cpu_count);
/* The most that leaves for the data of each CPU's ring. */
size_t tt_ring_size_limit(size_t cpu_count);
/* `size` is a power of two, and at least a page. False with errno, EPERM past the allowance. */
bool tt_ring_map(struct tt_ring *ring, int fd, size_t size);
struct tt_error *tt_ring_refusal(int number);
void tt_ring_unmap(struct tt_ring *ring);

static inline uint64_t tt_ring_head(const struct tt_ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

/* The oldest record, with its header, valid until it is dropped. The ring must not be empty. */
struct tt_cursor tt_ring_peek(struct tt_ring *ring);

static inline void tt_ring_prefetch(const struct tt_ring *ring, uint64_t position, size_t size)
{
	for (size_t done = 0; done < size; done += TT_CACHE_LINE)
		__builtin_prefetch(ring->data + ((position + done) & (ring->size - 1)));
}

static inline void tt_ring_drop(struct tt_ring *ring, size_t record_size)
{
	ring->tail += record_size;
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
