/* A thread's labels and region, in the form in which they are sent. */
#pragma once

#include "kernel/note_buffer.h"

/* All zeros is an empty state. */
struct tt_note_state {
	size_t size;
	size_t label_count;
	char text[TT_NOTE_STATE_MAX];
};

/* The empty key is the region's, and a NULL value clears. Lengths are within the limits. */
struct tt_note_change {
	const char *key, *value;
	size_t key_length, value_length;
};

/* False when it would be one label too many. */
bool tt_note_state_apply(struct tt_note_state *state, const struct tt_note_change *change);
/* How much of `text` to keep: at most `limit` bytes, with no character split. */
size_t tt_note_cut(const char *text, size_t length, size_t limit);
