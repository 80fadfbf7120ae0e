#include "kernel/ring.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "kernel/files.h"
#include "kernel/ranks.h"

static size_t locked_memory_limit(void)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_MEMLOCK, &limit);
	return TT_MIN(limit.rlim_cur, SIZE_MAX / 2);
}

size_t tt_ring_allowance(size_t cpu_count)
{
	if (tt_has_capability(CAP_IPC_LOCK) || tt_perf_paranoid_level() < 0)
		return SIZE_MAX / 2;
	size_t per_cpu = (size_t)tt_file_number("/proc/sys/kernel/perf_event_mlock_kb", 516);
	size_t pool = per_cpu * TT_KIB * cpu_count;
	size_t ranks = tt_ranks_on_host();
	/* The kernel charges the user's pool first, and only then the process's own limit. So that
	 * the last rank to start still fits, each counts on just one of the two. */
	return ranks > 1 ? TT_MAX(pool / ranks, locked_memory_limit())
			 : pool + locked_memory_limit();
}

size_t tt_ring_size_limit(size_t cpu_count)
{
	size_t share = tt_ring_allowance(cpu_count) / TT_MAX(cpu_count, 1);
	return share - TT_MIN(share, (size_t)getpagesize());
}

bool tt_ring_map(struct tt_ring *ring, int fd, size_t size)
{
	size_t page = (size_t)getpagesize();
	TT_AUTO_FREE uint8_t *unwrapped = malloc(TT_RECORD_SIZE_LIMIT);
	if (!unwrapped)
		return false;
	void *mapped = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mapped == MAP_FAILED)
		return false;
	*ring = (struct tt_ring){.control = mapped,
				 .data = (uint8_t *)mapped + page,
				 .size = size,
				 .unwrapped = TT_TAKE(unwrapped)};
	return true;
}

struct tt_error *tt_ring_refusal(int number)
{
	if (number != EPERM)
		return tt_error_system(number, "cannot map a ring buffer");
	return tt_error_remedied(
		tt_errorf(
			TT_ERR_REFUSED,
			"no locked memory is left for the ring buffers: the limit is %zu KiB, beside kernel.perf_event_mlock_kb, which this user's profilers share",
			locked_memory_limit() / TT_KIB),
		"raise it with `ulimit -l 8192` or `sudo sysctl kernel.perf_event_mlock_kb=8192`, or end the other profilers");
}

void tt_ring_unmap(struct tt_ring *ring)
{
	if (ring->control)
		munmap(ring->control, (size_t)getpagesize() + ring->size);
	free(ring->unwrapped);
	*ring = (struct tt_ring){0};
}

struct tt_cursor tt_ring_peek(struct tt_ring *ring)
{
	size_t offset = ring->tail & (ring->size - 1);
	/* Records are multiples of 8 bytes, so a header never wraps. */
	struct perf_event_header header;
	memcpy(&header, ring->data + offset, sizeof(header));
	size_t before_end = ring->size - offset;
	if (header.size <= before_end)
		return tt_cursor_over(ring->data + offset, header.size);
	memcpy(ring->unwrapped, ring->data + offset, before_end);
	memcpy(ring->unwrapped + before_end, ring->data, header.size - before_end);
	return tt_cursor_over(ring->unwrapped, header.size);
}
