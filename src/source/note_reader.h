/* The recorder's end of kernel/note_buffer.h. Any byte there may be wrong, or change at any time,
 * so all that steers the reader is kept outside it. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "kernel/note_buffer.h"
#include "kernel/shared.h"

/* A thread's sheets form a list, oldest first. */
struct tt_known_sheet {
	uint64_t from;
	uint32_t tid;
	uint32_t index;
	uint32_t next; /* TT_NONE at the end. */
	uint32_t last; /* Only in the first of a list. */
};

/* All zeros is a reader with no buffer, for which no thread has notes. */
struct tt_note_reader {
	struct tt_shared shared;
	uint64_t known[TT_NOTE_WORDS]; /* The sheets that are in a list. */
	TT_VECTOR(struct tt_known_sheet) sheets, fresh;
	struct tt_map first_by_tid;
	uint64_t collected_at, released_at;
};

/* A private copy of a thread's state. Zeros follow it, so that its last texts end. */
struct tt_note_copy {
	size_t size;
	char text[TT_NOTE_STATE_MAX + 2];
};

/* Leaves the reader without a buffer if the system refuses one. */
void tt_note_reader_open(struct tt_note_reader *reader);
void tt_note_reader_close(struct tt_note_reader *reader);
/* For tt_child_fork and for tt_labels_send_to. NULL without a buffer. */
char *tt_note_reader_setting(struct tt_note_reader *reader);
const char *tt_note_reader_path(struct tt_note_reader *reader);
uint64_t tt_note_reader_losses(const struct tt_note_reader *reader, enum tt_note_loss loss);

/* These three return false when memory runs out. Their times are past, and rise for each thread. */

TT_MUST_CHECK bool tt_note_reader_find(struct tt_note_reader *reader, uint32_t tid, uint64_t time,
				       struct tt_note_copy *state);
/* Whoever had this ID before `time` has ended, or runs another program. */
TT_MUST_CHECK bool tt_note_reader_forget(struct tt_note_reader *reader, uint32_t tid,
					 uint64_t time);
/* Gives sheets back, now that every sample before `time` has been seen. */
TT_MUST_CHECK bool tt_note_reader_release(struct tt_note_reader *reader, uint64_t time);
