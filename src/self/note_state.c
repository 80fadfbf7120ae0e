#include "self/note_state.h"

#include <string.h>

static void remove_key(struct tt_note_state *state, const struct tt_note_change *change)
{
	char *end = state->text + state->size;
	for (char *pair = state->text, *next; pair < end; pair = next) {
		size_t key_length = strlen(pair);
		next = pair + key_length + 1;
		next += strlen(next) + 1;
		if (key_length == change->key_length && !memcmp(pair, change->key, key_length)) {
			memmove(pair, next, (size_t)(end - next));
			state->size -= (size_t)(next - pair);
			state->label_count -= key_length > 0;
			return;
		}
	}
}

static void append(struct tt_note_state *state, const char *text, size_t length)
{
	memcpy(state->text + state->size, text, length);
	state->size += length;
	state->text[state->size++] = '\0';
}

bool tt_note_state_apply(struct tt_note_state *state, const struct tt_note_change *change)
{
	remove_key(state, change);
	if (!change->value)
		return true;
	if (change->key_length && state->label_count == TT_LABELS_PER_THREAD)
		return false;
	state->label_count += change->key_length > 0;
	append(state, change->key, change->key_length);
	append(state, change->value, change->value_length);
	return true;
}

size_t tt_note_cut(const char *text, size_t length, size_t limit)
{
	if (length <= limit)
		return length;
	/* A character has at most three continuation bytes. */
	size_t kept = limit;
	while (kept > limit - 3 && ((uint8_t)text[kept] & 0xc0) == 0x80)
		kept--;
	return kept;
}
