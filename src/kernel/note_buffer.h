/* The memory through which threads tell a recorder of their labels and regions.
 *
 * It is a pool of sheets. A thread takes one with an atomic operation, appends entries to it
 * alone, and takes another when it is full; the recorder gives sheets back. So a thread that is
 * stopped or killed at any point holds up nobody, and only as many pages are touched as are in use
 * at once. Each entry is the thread's whole state, so the recorder reads only those that a sample
 * falls on. */
#pragma once

#include <ticktally/labels.h>

#include "base/util.h"

#define TT_NOTE_VARIABLE "TICKTALLY_LABELS"
#define TT_NOTE_MAGIC UINT64_C(0x3130736574306e74) /* Changes with the layout. */

enum {
	TT_NOTE_SHEET_SIZE = 4096,
	TT_NOTE_SHEETS = 16384,
	TT_NOTE_WORDS = TT_NOTE_SHEETS / 64,
	TT_NOTE_REGION_MAX = 1023,
	/* A state is a series of "KEY\0VALUE\0". The region has the empty key. */
	TT_NOTE_STATE_MAX = TT_LABELS_PER_THREAD * (TT_LABEL_KEY_MAX + TT_LABEL_VALUE_MAX + 2) +
			    TT_NOTE_REGION_MAX + 2,
};

/* Precedes each state on a sheet. */
struct tt_note_entry {
	uint64_t time;
	uint16_t size;
} __attribute__((packed));

struct tt_note_sheet {
	uint64_t from;	/* The first entry's time; 0 until that is written. */
	uint64_t until; /* When the thread left it with no sheet to follow; else 0. */
	uint32_t tid;
	uint32_t used; /* Of `entries`, by those that are complete. */
	uint8_t entries[TT_NOTE_SHEET_SIZE - 24];
};

enum tt_note_loss {
	TT_NOTE_DROPPED,    /* There was no room. */
	TT_NOTE_REFUSED,    /* Past a limit. */
	TT_NOTE_FOREIGN,    /* From a thread whose ID or clock is not the recorder's. */
	TT_NOTE_UNBALANCED, /* An end of a region that was not the innermost. */
	TT_NOTE_OMITTED,    /* A region that is in no path. */
	TT_NOTE_LOSS_COUNT
};

struct tt_note_buffer {
	uint64_t magic;
	uint64_t namespaces; /* The recorder's. */
	uint64_t losses[TT_NOTE_LOSS_COUNT];
	_Alignas(TT_CACHE_LINE) uint64_t taken[TT_NOTE_WORDS]; /* A bit for each sheet. */
	_Alignas(TT_NOTE_SHEET_SIZE) struct tt_note_sheet sheets[TT_NOTE_SHEETS];
};

_Static_assert(sizeof(struct tt_note_entry) + TT_NOTE_STATE_MAX <=
		       sizeof(((struct tt_note_sheet *)0)->entries),
	       "any state fits on an empty sheet");

/* Identifies the caller's namespaces of process IDs and of time; 0 when that cannot be told. */
uint64_t tt_note_namespaces(void);

static inline void tt_note_count_loss(struct tt_note_buffer *buffer, enum tt_note_loss loss)
{
	__atomic_add_fetch(&buffer->losses[loss], 1, __ATOMIC_RELAXED);
}

/* One thread's end. It starts with a buffer, a tid and zeros. */
struct tt_note_writer {
	struct tt_note_buffer *buffer;
	uint32_t tid;
	uint32_t used;
	struct tt_note_sheet *sheet; /* NULL while the thread's samples get nothing. */
	uint64_t last_time;
};

/* With no room left, this counts a drop and withdraws the state before. */
void tt_note_write(struct tt_note_writer *writer, uint64_t time, const char *state, size_t size);
/* Leaves the thread's samples with nothing from `time` on. */
void tt_note_withdraw(struct tt_note_writer *writer, uint64_t time);
