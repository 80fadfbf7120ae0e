/* Saying what a set of samples leaves out, in the same words everywhere. */
#pragma once

#include <ticktally/analysis.h>

#include "print/json.h"
#include "print/terminal.h"

enum note_weight {
	NOTES_ALL,
	NOTES_BRIEF,   /* For record's summary: with the first few warnings. */
	NOTES_SERIOUS, /* Only lost data, and the profile's warnings. */
};

/* Such as "99.8% of the stacks reach their thread's first frame (15 inferred)". */
void notes_print_stacks(const struct terminal *terminal, const struct tt_coverage *coverage);
void notes_print(const struct terminal *terminal, const struct tt_coverage *coverage,
		 enum note_weight weight);
/* The notes, and then NULL. Without memory there are fewer, or the list is NULL. */
char **notes_list_of(const struct tt_coverage *coverage, enum note_weight weight);
char **notes_list(const struct tt_coverage *coverage); /* All of them. */
void notes_free(char **list);
/* Adds the figures and the notes to an open object. */
void notes_write_json(struct json *json, const struct tt_coverage *coverage);
