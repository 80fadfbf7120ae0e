/* The steps that make an annotation. Each is a file, and they run in this order. */
#pragma once

#include <ticktally/annotate.h>

#include "analysis/selection.h"

/* A frame of the selected stacks that lies in the function. */
struct tt_site {
	uint32_t frame;
	uint32_t location;    /* The innermost of the frame's that is the function's. */
	uint32_t instruction; /* TT_NONE when there is none. */
};

struct tt_annotation {
	struct tt_row function;
	TT_VECTOR(struct tt_listing_line) source, instructions;
	TT_VECTOR(const char *) notes;
	struct tt_arena text;
};

struct tt_annotator {
	const struct tt_selection *selection;
	const struct tt_profile *profile;
	struct tt_annotation_opts opts;
	struct tt_annotation *result;
	uint64_t *totals; /* For each stack: of the selected samples that pass through it. */
	bool *chosen;	  /* For each function. Builds and processes may each have their own. */
	TT_VECTOR(struct tt_site) sites; /* By module, then address. */
	uint64_t built_by; /* When the code existed already, in ns since 1970; 0 if not known. */
};

/* Sets `chosen` and describes the function. `sampled` tells which frames are selected. */
struct tt_error *tt_annotate_choose(struct tt_annotator *annotator, const bool *sampled);
/* Lists the instructions, and gives each site its own. */
struct tt_error *tt_annotate_code(struct tt_annotator *annotator);
/* Weighs the instructions, and lists the lines that have code, in order but without their text. */
struct tt_error *tt_annotate_weights(struct tt_annotator *annotator);
/* Adds the text, and the lines in between. */
struct tt_error *tt_annotate_source(struct tt_annotator *annotator);

struct tt_error *tt_annotate_check_maps(const char *const *source_maps);
struct tt_error *tt_annotate_note(struct tt_annotator *annotator, const char *format, ...)
	TT_PRINTF(2);
/* Notes "LOSS: cause; remedy". Takes over `error`, which may be NULL. */
struct tt_error *tt_annotate_note_loss(struct tt_annotator *annotator, const char *loss,
				       struct tt_error *error);
/* The text of a string of the profile, or NULL for the empty one. */
const char *tt_annotate_text(const struct tt_annotator *annotator, tt_string string);
