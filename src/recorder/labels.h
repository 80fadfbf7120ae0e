/* Turns the labels and the region that a thread had at a sample into attached values. */
#pragma once

#include "recorder/texts.h"
#include "source/note_reader.h"

/* What a recording keeps at most, so that a program cannot fill the recorder's memory. */
#define TT_LABEL_KEY_LIMIT 1024

struct tt_sample_labels {
	size_t count;
	struct tt_attachment values[TT_LABELS_PER_THREAD + 1];
};

/* All zeros, or with `notes` opened. */
struct tt_labeller {
	struct tt_note_reader notes;
	struct tt_texts texts;
	struct tt_map keys; /* From the string of a name to its key. */
	uint64_t left_out;
	uint64_t losses_told[TT_NOTE_LOSS_COUNT];
};

void tt_labeller_close(struct tt_labeller *labeller);
/* Forgets what it has entered in a profile, so as to serve another. */
void tt_labeller_restart(struct tt_labeller *labeller);
struct tt_error *tt_labeller_find(struct tt_labeller *labeller, struct tt_profile *profile,
				  uint32_t tid, uint64_t time, struct tt_sample_labels *labels);
/* Adds a warning for each way in which labels were lost since the last call. */
struct tt_error *tt_labeller_warn(struct tt_labeller *labeller, struct tt_profile *profile);
