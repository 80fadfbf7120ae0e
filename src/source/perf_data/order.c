#include "source/perf_data/order.h"

static bool is_before(const struct tt_run *a, const struct tt_run *b)
{
	return a->time != b->time ? a->time < b->time : a->number < b->number;
}

static void exchange(struct tt_run *a, struct tt_run *b)
{
	struct tt_run was = *a;
	*a = *b;
	*b = was;
}

/* Its place in the heap was reserved when it began. */
static void end_run(struct tt_order *order)
{
	if (!order->growing.window.bytes.at)
		return;
	struct tt_run *runs = order->heap.items;
	size_t at = order->heap.count++;
	runs[at] = order->growing;
	order->growing = (struct tt_run){0};
	for (; at && is_before(&runs[at], &runs[(at - 1) / 2]); at = (at - 1) / 2)
		exchange(&runs[at], &runs[(at - 1) / 2]);
}

static void sink_first(struct tt_run *runs, size_t count)
{
	for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && is_before(&runs[child + 1], &runs[child]);
		if (!is_before(&runs[child], &runs[at]))
			break;
		exchange(&runs[at], &runs[child]);
	}
}

bool tt_order_add(struct tt_order *order, struct tt_cursor record, struct tt_buffer *buffer,
		  uint64_t time)
{
	struct tt_window *run = &order->growing.window;
	if (run->bytes.end == record.at && run->buffer == buffer && time >= order->last_time) {
		run->bytes.end = record.end;
	} else {
		end_run(order);
		if (!tt_vector_reserve(&order->heap, order->heap.count + 1))
			return false;
		order->growing = (struct tt_run){
			time, order->run_count++, {record, tt_buffer_share(buffer)}};
	}
	order->last_time = time;
	return true;
}

static struct tt_cursor take_record(struct tt_cursor *bytes)
{
	/* The size was checked, but another program may be writing to the file. */
	return tt_cursor_slice(bytes, tt_perf_size_of(*bytes) ?: SIZE_MAX);
}

bool tt_order_next(struct tt_order *order, uint64_t limit, struct tt_cursor *record)
{
	end_run(order);
	if (order->spent)
		tt_buffer_release(order->blocks, TT_TAKE(order->spent));
	struct tt_run *first = order->heap.items;
	if (!order->heap.count || first->time > limit)
		return false;
	*record = take_record(&first->window.bytes);
	struct tt_cursor rest = first->window.bytes;
	if (tt_cursor_left(&rest)) {
		first->time = tt_perf_time_of(order->events, take_record(&rest));
	} else {
		order->spent = first->window.buffer;
		*first = order->heap.items[--order->heap.count];
	}
	sink_first(order->heap.items, order->heap.count);
	tt_blocks_touch(order->blocks, *record);
	return true;
}

void tt_order_free(struct tt_order *order)
{
	end_run(order);
	tt_buffer_release(order->blocks, order->spent);
	tt_vector_each(run, &order->heap)
		tt_buffer_release(order->blocks, run->window.buffer);
	tt_vector_free(&order->heap);
}
