/* Notes are what a thread tells a recorder about its samples: its labels and its region. */
#pragma once

#include "base/util.h"
#include "kernel/note_buffer.h"

extern bool tt_notes_listener_possible __attribute__((visibility("hidden")));

/* Whether a recorder may be listening. True until the first note has looked for one, and again
 * after tt_labels_send_to. */
static inline bool tt_notes_wanted(void)
{
	return __atomic_load_n(&tt_notes_listener_possible, __ATOMIC_RELAXED);
}

/* Copies the calling thread's nested path, "outer/inner", which needs no terminator. A length of 0
 * clears it, and a path of over 1023 bytes is cut. It is forgotten when the listener changes, so
 * calls may be left out while none is wanted. Keeps errno. */
void tt_notes_set_region(const char *path, size_t length);
/* For the recording's warnings, if there is a recorder. */
void tt_notes_count_loss(enum tt_note_loss loss);
