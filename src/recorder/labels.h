/* Turns the labels and the region that a thread had at a sample into attached values. */
#pragma once

#include "profile/profile.h"
#include "source/note_reader.h"

/* What a recording keeps at most, so that a program cannot fill the recorder's memory. */
#define TT_LABEL_KEY_LIMIT 1024
#define TT_LABEL_TEXT_LIMIT (64 * TT_MIB)

struct tt_sample_labels {
	size_t count;
	struct tt_attachment values[TT_LABELS_PER_THREAD + 1];
};

/* All zeros, or with `notes` opened. */
struct tt_labeller {
	struct tt_note_reader notes;
	struct tt_map values; /* From the hash of a text to its string. */
	struct tt_map keys;   /* From the string of a name to its key. */
	size_t text_size;
	uint64_t left_out;
};

void tt_labeller_close(struct tt_labeller *labeller);
struct tt_error *tt_labeller_find(struct tt_labeller *labeller, struct tt_profile *profile,
				  uint32_t tid, uint64_t time, struct tt_sample_labels *labels);
/* Adds a warning for each way in which labels were lost. */
struct tt_error *tt_labeller_warn(const struct tt_labeller *labeller, struct tt_profile *profile);
