/* Using a set. Feeds give totals since the open; a count is what they gained while enabled. */
#include "count/set.h"

static struct tt_error *check_process(const struct tt_counters *counters)
{
	if (TT_LIKELY(counters->target.opener.token == tt_caller_token) ||
	    !tt_caller_forked(counters->target.opener))
		return NULL;
	return tt_error_remedied(
		tt_errorf(TT_ERR_ARGUMENT, "this counter set was opened before a fork"),
		"close it in the child, and open another there");
}

static inline struct tt_error *read_feeds(struct tt_counters *counters, bool exact_times)
{
	for (size_t i = 0; i < counters->feeds.count; i++) {
		struct tt_feed *feed = counters->feeds.items[i];
		TT_TRY(feed->backend->read(feed, exact_times));
	}
	return NULL;
}

static inline struct tt_error *refresh(struct tt_counters *counters, bool exact_times)
{
	TT_TRY(check_process(counters));
	return counters->enabled ? read_feeds(counters, exact_times) : NULL;
}

static struct tt_error *switch_feeds(struct tt_counters *counters, bool enabled)
{
	tt_vector_each(feed, &counters->feeds)
		if ((*feed)->backend->set_enabled)
			TT_TRY((*feed)->backend->set_enabled(*feed, enabled));
	return NULL;
}

static inline struct tt_reading difference(struct tt_reading a, struct tt_reading b)
{
	return (struct tt_reading){a.raw - b.raw, a.enabled - b.enabled, a.running - b.running};
}

static inline struct tt_reading gain(const struct tt_counters *counters, const struct tt_slot *slot)
{
	if (!counters->enabled)
		return slot->held;
	struct tt_reading gained = difference(slot->reading, slot->origin);
	/* Times from a mapped page can be older than those at the last reset. */
	if (TT_UNLIKELY((int64_t)(gained.enabled | gained.running) < 0))
		gained.enabled = gained.running = 0;
	return gained;
}

/* An estimate can fall when an event gets its turn, and a count must not. */
static inline uint64_t value_of(struct tt_slot *slot, struct tt_reading gained)
{
	uint64_t scaled = tt_reading_scaled(gained);
	return slot->floor = TT_MAX(slot->floor, scaled);
}

static inline bool never_ran(struct tt_reading gained)
{
	return gained.enabled && !gained.running;
}

void tt_counters_started(struct tt_counters *counters, uint64_t time)
{
	counters->enabled = true;
	counters->enabled_at = time;
	if (counters->own_thread || counters->plain.size)
		counters->quick_reader = counters->target.opener.token;
}

struct tt_error *tt_counters_enable(struct tt_counters *counters)
{
	TT_TRY(check_process(counters));
	if (counters->enabled)
		return NULL;
	uint64_t now = tt_now();
	TT_TRY(read_feeds(counters, true));
	tt_vector_each(slot, &counters->slots)
		slot->origin = difference(slot->reading, slot->held);
	tt_counters_started(counters, now);
	return switch_feeds(counters, true);
}

struct tt_error *tt_counters_disable(struct tt_counters *counters)
{
	TT_TRY(check_process(counters));
	if (!counters->enabled)
		return NULL;
	TT_TRY(switch_feeds(counters, false));
	TT_TRY(read_feeds(counters, true));
	tt_vector_each(slot, &counters->slots)
		slot->held = gain(counters, slot);
	counters->enabled_time += tt_now() - counters->enabled_at;
	counters->enabled = false;
	counters->quick_reader = TT_NO_READER;
	return NULL;
}

struct tt_error *tt_counters_reset(struct tt_counters *counters)
{
	TT_TRY(refresh(counters, true));
	tt_vector_each(slot, &counters->slots) {
		slot->origin = slot->reading;
		slot->held = (struct tt_reading){0};
		slot->floor = 0;
	}
	counters->enabled_time = 0;
	counters->enabled_at = tt_now();
	return NULL;
}

__attribute__((cold)) static struct tt_error *explain_no_count(const struct tt_slot *slot)
{
	if (slot->failure)
		return tt_error_copy(slot->failure);
	return tt_error_remedied(
		tt_errorf(TT_ERR_REFUSED, "%s was enabled, but never got a counter",
			  slot->info.name),
		"count fewer events, or for longer; the NMI watchdog and other profilers hold counters too");
}

__attribute__((noinline)) static struct tt_error *read_values(struct tt_counters *counters,
							      uint64_t values[])
{
	TT_TRY(refresh(counters, false));
	const struct tt_slot *missing = NULL;
	for (size_t i = 0, count = counters->slots.count; i < count; i++) {
		struct tt_slot *slot = &counters->slots.items[i];
		struct tt_reading gained = gain(counters, slot);
		values[i] = value_of(slot, gained);
		if (TT_UNLIKELY(slot->failure || never_ran(gained)) && !missing)
			missing = slot;
	}
	return missing ? explain_no_count(missing) : NULL;
}

/* Every return that follows a system call is mispredicted, so this makes it from near the top. */
__attribute__((noinline)) static struct tt_error *read_plain(struct tt_counters *counters,
							     uint64_t values[])
{
	uint64_t words[TT_PLAIN_WORDS];
	struct tt_plain_group plain = counters->plain;
	if (TT_UNLIKELY(read(plain.fd, words, plain.size) != (ssize_t)plain.size))
		return read_values(counters, values);
	for (size_t i = 0, count = counters->slots.count; i < count; i++)
		values[i] = words[plain.first + i] - counters->slots.items[i].origin.raw;
	return NULL;
}

struct tt_error *tt_counters_read(struct tt_counters *counters, uint64_t values[])
{
	if (counters->quick_reader != tt_caller_token)
		return read_values(counters, values);
	if (TT_UNLIKELY(!counters->own_thread))
		return read_plain(counters, values);
	if (TT_UNLIKELY(!tt_own_thread_advance(counters->own_thread)))
		return read_values(counters, values);
	const struct tt_tally *tally = &counters->own_thread->tally;
	const struct tt_slot *slots = counters->slots.items;
	/* Until the next switch only time moves, so the last readings stand for the rest. */
	for (size_t i = 0, count = counters->slots.count; i < count; i++)
		values[i] =
			(TT_CLOCKS >> slots[i].quantity & 1 ? tally->time : slots[i].reading.raw) -
			slots[i].origin.raw;
	return NULL;
}

struct tt_error *tt_counters_read_counts(struct tt_counters *counters, struct tt_count counts[])
{
	TT_TRY(refresh(counters, true));
	uint64_t elapsed =
		counters->enabled_time + (counters->enabled ? tt_now() - counters->enabled_at : 0);
	for (size_t i = 0; i < counters->slots.count; i++) {
		struct tt_slot *slot = &counters->slots.items[i];
		if (slot->failure) {
			counts[i] = (struct tt_count){.state = TT_COUNT_UNAVAILABLE};
			continue;
		}
		struct tt_reading gained = gain(counters, slot);
		counts[i] = (struct tt_count){
			.value = value_of(slot, gained),
			.raw = gained.raw,
			.enabled = gained.enabled ? gained.enabled : elapsed,
			.running =
				gained.enabled ? TT_MIN(gained.running, gained.enabled) : elapsed,
			.state = never_ran(gained) ? TT_COUNT_NOT_COUNTED : TT_COUNT_MEASURED,
		};
	}
	return NULL;
}

size_t tt_counters_size(const struct tt_counters *counters)
{
	return counters->slots.count;
}

const struct tt_counter_info *tt_counters_info(const struct tt_counters *counters, size_t index)
{
	return index < counters->slots.count ? &counters->slots.items[index].info : NULL;
}
