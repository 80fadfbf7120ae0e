#include "kernel/note_buffer.h"

#include <string.h>
#include <sys/stat.h>

uint64_t tt_note_namespaces(void)
{
	struct stat pids;
	struct stat clocks;
	if (stat("/proc/self/ns/pid", &pids) < 0)
		return 0;
	if (stat("/proc/self/ns/time", &clocks) < 0)
		clocks.st_ino = 0; /* Before Linux 5.6. */
	return (uint64_t)clocks.st_ino << 32 ^ pids.st_ino;
}

/* The lowest free one, whose page is the likeliest to exist already. */
static struct tt_note_sheet *take_sheet(struct tt_note_buffer *buffer)
{
	for (size_t word = 0; word < TT_NOTE_WORDS; word++) {
		uint64_t taken = __atomic_load_n(&buffer->taken[word], __ATOMIC_RELAXED);
		while (~taken) {
			size_t bit = (size_t)__builtin_ctzll(~taken);
			if (__atomic_compare_exchange_n(&buffer->taken[word], &taken,
							taken | UINT64_C(1) << bit, true,
							__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
				return &buffer->sheets[word * 64 + bit];
		}
	}
	return NULL;
}

static void append(struct tt_note_writer *writer, struct tt_note_entry entry, const char *state)
{
	uint8_t *at = writer->sheet->entries + writer->used;
	memcpy(at, &entry, sizeof(entry));
	memcpy(at + sizeof(entry), state, entry.size);
	writer->used += (uint32_t)sizeof(entry) + entry.size;
	__atomic_store_n(&writer->sheet->used, writer->used, __ATOMIC_RELEASE);
}

void tt_note_write(struct tt_note_writer *writer, uint64_t time, const char *state, size_t size)
{
	/* Times order a thread's sheets, so no two may be equal, however coarse the clock. */
	time = writer->last_time = TT_MAX(time, writer->last_time + 1);
	struct tt_note_entry entry = {time, (uint16_t)size};
	if (TT_LIKELY(writer->sheet &&
		      writer->used + sizeof(entry) + size <= sizeof(writer->sheet->entries))) {
		append(writer, entry, state);
		return;
	}
	struct tt_note_sheet *sheet = take_sheet(writer->buffer);
	if (!sheet) {
		tt_note_count_loss(writer->buffer, TT_NOTE_DROPPED);
		tt_note_withdraw(writer, time);
		return;
	}
	writer->sheet = sheet;
	writer->used = 0;
	/* The recorder orders us after the sheet's last writer, but ThreadSanitizer cannot see into
	 * another process. */
	(void)__atomic_load_n(&sheet->used, __ATOMIC_ACQUIRE);
	sheet->tid = writer->tid;
	__atomic_store_n(&sheet->until, 0, __ATOMIC_RELAXED);
	append(writer, entry, state);
	__atomic_store_n(&sheet->from, time, __ATOMIC_RELEASE);
}

void tt_note_withdraw(struct tt_note_writer *writer, uint64_t time)
{
	if (writer->sheet)
		__atomic_store_n(&TT_TAKE(writer->sheet)->until, time, __ATOMIC_RELEASE);
}
