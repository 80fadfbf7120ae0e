#include "export/in_order.h"

static bool decode(struct tt_in_order *order)
{
	while (tt_selection_next(order->selection, &order->decoder))
		if (order->decoder.sample.weight)
			return true;
	return false;
}

static bool comes_late(struct tt_in_order *order)
{
	const struct tt_sample_entry *sample = &order->decoder.sample;
	uint64_t *latest = &order->threads[sample->thread].latest;
	*latest = TT_MAX(*latest, sample->time);
	return sample->time < *latest;
}

static int compare_late(const void *left, const void *right)
{
	const struct tt_late_sample *a = left;
	const struct tt_late_sample *b = right;
	if (a->sample.thread != b->sample.thread)
		return TT_ORDER(a->sample.thread, b->sample.thread);
	return a->sample.time != b->sample.time ? TT_ORDER(a->sample.time, b->sample.time)
						: TT_ORDER(a->arrival, b->arrival);
}

static bool gather_late(struct tt_in_order *order)
{
	const struct tt_sample_decoder *decoder = &order->decoder;
	for (uint64_t weight = 0; decode(order); weight = decoder->sample.weight) {
		order->weights_differ |= weight && weight != decoder->sample.weight;
		if (!comes_late(order))
			continue;
		struct tt_late_sample late = {decoder->sample, decoder->values,
					      (uint32_t)decoder->values_left,
					      (uint32_t)order->late.count};
		if (!tt_vector_push(&order->late, late))
			return false;
	}
	tt_vector_sort(&order->late, compare_late);
	return true;
}

bool tt_in_order_start(struct tt_in_order *order, const struct tt_selection *selection)
{
	size_t thread_count = selection->profile->threads.count;
	struct tt_sample_decoder start = tt_sample_decoder_start(selection->profile);
	*order = (struct tt_in_order){.selection = selection, .decoder = start, .replay = start};
	if (!selection->out_of_order && selection->lightest) {
		order->weights_differ = selection->lightest < selection->heaviest;
		return true;
	}
	order->threads = calloc(thread_count + 1, sizeof(*order->threads));
	if (!order->threads || !gather_late(order))
		return false;
	for (size_t i = 0; i < thread_count; i++)
		order->threads[i] = (struct tt_thread_order){.next_late = order->late.count};
	for (size_t i = order->late.count; i--;)
		order->threads[order->late.items[i].sample.thread].next_late = i;
	order->decoder = start;
	return true;
}

/* A late sample that belongs before the one that is held, or NULL. */
static const struct tt_late_sample *take_earlier(struct tt_in_order *order)
{
	const struct tt_sample_entry *held = &order->decoder.sample;
	size_t *next = &order->threads[held->thread].next_late;
	if (*next == order->late.count)
		return NULL;
	const struct tt_late_sample *late = &order->late.items[*next];
	if (late->sample.thread != held->thread || late->sample.time >= held->time)
		return NULL;
	++*next;
	return late;
}

struct tt_sample_decoder *tt_in_order_next(struct tt_in_order *order)
{
	tt_selection_progress(order->selection, "Writing samples", order->given++,
			      order->selection->coverage.samples);
	if (!order->late.count)
		return decode(order) ? &order->decoder : NULL;
	for (; !order->held; order->held = !comes_late(order))
		if (!decode(order))
			return NULL;
	const struct tt_late_sample *late = take_earlier(order);
	order->held = late;
	if (!late)
		return &order->decoder;
	order->replay.sample = late->sample;
	order->replay.values = late->values;
	order->replay.values_left = late->value_count;
	return &order->replay;
}

void tt_in_order_free(struct tt_in_order *order)
{
	free(order->threads);
	tt_vector_free(&order->late);
}
