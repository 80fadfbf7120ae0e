#include "source/note_reader.h"

#include <sys/mman.h>

#include "base/clock.h"

/* Releasing visits every thread, so it is not done at every drain. */
#define RELEASE_INTERVAL (10 * TT_MILLISECOND)

static struct tt_note_buffer *buffer_of(const struct tt_note_reader *reader)
{
	return reader->shared.memory;
}

void tt_note_reader_open(struct tt_note_reader *reader)
{
	*reader = (struct tt_note_reader){0};
	tt_error_free(
		tt_shared_create(&reader->shared, TT_NOTE_VARIABLE, sizeof(struct tt_note_buffer)));
	struct tt_note_buffer *buffer = buffer_of(reader);
	if (!buffer)
		return;
	buffer->magic = TT_NOTE_MAGIC;
	buffer->namespaces = tt_note_namespaces();
}

void tt_note_reader_close(struct tt_note_reader *reader)
{
	/* A process that outlives the recording must not keep the memory, or fill it again. */
	struct tt_note_buffer *buffer = buffer_of(reader);
	if (buffer) {
		madvise(buffer, sizeof(*buffer), MADV_REMOVE);
		memset(buffer->taken, 0xff, sizeof(buffer->taken));
	}
	tt_shared_close(&reader->shared);
	tt_vector_free(&reader->sheets);
	tt_vector_free(&reader->fresh);
	tt_map_free(&reader->first_by_tid);
}

char *tt_note_reader_setting(struct tt_note_reader *reader)
{
	return buffer_of(reader) ? reader->shared.setting : NULL;
}

const char *tt_note_reader_path(struct tt_note_reader *reader)
{
	return buffer_of(reader) ? reader->shared.setting + strlen(TT_NOTE_VARIABLE "=") : NULL;
}

uint64_t tt_note_reader_losses(const struct tt_note_reader *reader, enum tt_note_loss loss)
{
	const struct tt_note_buffer *buffer = buffer_of(reader);
	return buffer ? __atomic_load_n(&buffer->losses[loss], __ATOMIC_RELAXED) : 0;
}

static uint64_t bit_of(uint32_t index)
{
	return UINT64_C(1) << index % 64;
}

static uint32_t lowest_index(uint32_t word, uint64_t bits)
{
	return word * 64 + (uint32_t)__builtin_ctzll(bits);
}

static int by_time(const void *a, const void *b)
{
	return TT_ORDER(((const struct tt_known_sheet *)a)->from,
			((const struct tt_known_sheet *)b)->from);
}

static bool enlist(struct tt_note_reader *reader, struct tt_known_sheet sheet)
{
	if (!tt_vector_extend(&reader->sheets, (size_t)sheet.index + 1))
		return false;
	uint32_t first = tt_map_intern(&reader->first_by_tid, sheet.tid, sheet.index);
	if (first == TT_NONE)
		return false;
	struct tt_known_sheet *sheets = reader->sheets.items;
	sheets[sheet.index] = sheet;
	if (first != sheet.index)
		sheets[sheets[first].last].next = sheet.index;
	sheets[first].last = sheet.index;
	reader->known[sheet.index / 64] |= bit_of(sheet.index);
	return true;
}

/* Makes sure that the lists hold every sheet that was begun by `time`. */
static bool collect(struct tt_note_reader *reader, uint64_t time)
{
	const struct tt_note_buffer *buffer = buffer_of(reader);
	if (!buffer || time < reader->collected_at)
		return true;
	reader->collected_at = tt_now();
	reader->fresh.count = 0;
	for (uint32_t word = 0; word < TT_NOTE_WORDS; word++) {
		uint64_t taken = __atomic_load_n(&buffer->taken[word], __ATOMIC_ACQUIRE);
		for (uint64_t bits = taken & ~reader->known[word]; bits; bits &= bits - 1) {
			struct tt_known_sheet sheet = {.index = lowest_index(word, bits),
						       .next = TT_NONE};
			const struct tt_note_sheet *shared = &buffer->sheets[sheet.index];
			sheet.from = __atomic_load_n(&shared->from, __ATOMIC_ACQUIRE);
			sheet.tid = __atomic_load_n(&shared->tid, __ATOMIC_RELAXED);
			/* One begun during this search may follow one that the search missed. */
			if (sheet.from && sheet.from <= reader->collected_at &&
			    !tt_vector_push(&reader->fresh, sheet))
				return false;
		}
	}
	tt_vector_sort(&reader->fresh, by_time);
	tt_vector_each(sheet, &reader->fresh)
		if (!enlist(reader, *sheet))
			return false;
	return true;
}

/* Takes the first sheet off its list, and returns the next. */
static uint32_t give_back(struct tt_note_reader *reader, uint32_t first)
{
	const struct tt_known_sheet *sheet = &reader->sheets.items[first];
	if (sheet->next == TT_NONE) {
		tt_map_remove(&reader->first_by_tid, sheet->tid);
	} else {
		reader->sheets.items[sheet->next].last = sheet->last;
		tt_map_probe(&reader->first_by_tid, sheet->tid)->value = sheet->next;
	}
	struct tt_note_buffer *buffer = buffer_of(reader);
	reader->known[first / 64] &= ~bit_of(first);
	__atomic_store_n(&buffer->sheets[first].from, 0, __ATOMIC_RELAXED);
	__atomic_fetch_and(&buffer->taken[first / 64], ~bit_of(first), __ATOMIC_RELEASE);
	return sheet->next;
}

static bool is_over(const struct tt_note_reader *reader, uint32_t index, uint64_t time)
{
	uint32_t next = reader->sheets.items[index].next;
	if (next != TT_NONE && reader->sheets.items[next].from <= time)
		return true;
	uint64_t until = __atomic_load_n(&buffer_of(reader)->sheets[index].until, __ATOMIC_ACQUIRE);
	return until && until <= time;
}

/* Returns the first of the thread's sheets that still counts at `time`, or TT_NONE. */
static uint32_t advance(struct tt_note_reader *reader, uint32_t tid, uint64_t time)
{
	uint32_t first = tt_map_get(&reader->first_by_tid, tid);
	while (first != TT_NONE && is_over(reader, first, time))
		first = give_back(reader, first);
	return first;
}

static void copy_state(const struct tt_note_sheet *sheet, uint64_t time, struct tt_note_copy *state)
{
	size_t used = __atomic_load_n(&sheet->used, __ATOMIC_ACQUIRE);
	used = TT_MIN(used, sizeof(sheet->entries));
	size_t found = 0;
	size_t found_size = 0;
	for (size_t at = 0; at + sizeof(struct tt_note_entry) <= used;) {
		/* Volatile, so that the size which is checked is the one which is used. */
		const volatile struct tt_note_entry *entry = (const void *)(sheet->entries + at);
		size_t size = entry->size;
		if (entry->time > time)
			break;
		at += sizeof(struct tt_note_entry);
		if (size > TT_MIN(used - at, TT_NOTE_STATE_MAX))
			return;
		found = at;
		found_size = size;
		at += size;
	}
	state->size = found_size;
	memcpy(state->text, sheet->entries + found, state->size);
	state->text[state->size] = state->text[state->size + 1] = '\0';
}

bool tt_note_reader_find(struct tt_note_reader *reader, uint32_t tid, uint64_t time,
			 struct tt_note_copy *state)
{
	state->size = 0;
	if (!collect(reader, time))
		return false;
	uint32_t index = advance(reader, tid, time);
	if (index != TT_NONE)
		copy_state(&buffer_of(reader)->sheets[index], time, state);
	return true;
}

bool tt_note_reader_forget(struct tt_note_reader *reader, uint32_t tid, uint64_t time)
{
	if (!collect(reader, time))
		return false;
	uint32_t first = tt_map_get(&reader->first_by_tid, tid);
	while (first != TT_NONE && reader->sheets.items[first].from <= time)
		first = give_back(reader, first);
	return true;
}

bool tt_note_reader_release(struct tt_note_reader *reader, uint64_t time)
{
	if (time < reader->released_at + RELEASE_INTERVAL)
		return true;
	reader->released_at = time;
	if (!collect(reader, time))
		return false;
	for (uint32_t word = 0; word < TT_NOTE_WORDS; word++)
		for (uint64_t bits = reader->known[word]; bits; bits &= bits - 1)
			advance(reader, reader->sheets.items[lowest_index(word, bits)].tid, time);
	return true;
}
