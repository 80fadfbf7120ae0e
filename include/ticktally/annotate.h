/* libticktally-profile: a function's weight by source line and by instruction.
 * Text lives as long as the annotation, and may hold any bytes (see <ticktally/text.h>). */
#ifndef TICKTALLY_ANNOTATE_H
#define TICKTALLY_ANNOTATE_H

#include <ticktally/analysis.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tt_annotation_opts {
	size_t size; /* sizeof(struct tt_annotation_opts) */
	/* A pattern as in struct tt_condition, which must pick one function. */
	const char *function;
	const char *module; /* A pattern that narrows the choice, or NULL. */
	/* Each is OLD=NEW, for source whose path now starts otherwise. It ends with NULL. */
	const char *const *source_maps;
	const char *symfs; /* As in struct tt_profile_opts. */
	/* If several functions fit, this is told of each, heaviest first, by a pattern that picks
	 * it alone. That is NAME@MODULE where modules share a name. May be NULL. */
	void (*offer)(void *context, const char *pattern, const struct tt_row *function);
	void *offer_context;
};

enum tt_listing_kind {
	TT_LISTING_SOURCE,
	TT_LISTING_INSTRUCTIONS,
};

/* Later versions may add fields at the end. */
struct tt_listing_line {
	const char *text; /* The source line or the instruction; empty where it cannot be had. */
	uint64_t self;	  /* Of the samples taken here, with the code that is inlined here. */
	uint64_t total;	  /* With what is called from here. */
	const char *file;
	uint32_t line;	     /* 0 when not known. */
	uint64_t address;    /* Of an instruction, as in its binary. */
	const char *inlined; /* The innermost function that it was inlined from, or NULL. */
	/* The rest is for instructions. `file` and `line` are the annotated function's; these two
	 * are the place within `inlined`. */
	const char *inlined_file;
	uint32_t inlined_line;
	uint32_t size; /* In bytes; 0 when not known. */
	/* What holds it: the function, a clone, or one that it is inlined in. */
	const char *symbol;
	const char *target; /* Of a call or jump, such as "malloc@plt" or "main+0x1c"; or NULL. */
};

/* One function's listings. */
struct tt_annotation;

/* Annotates one function. Fails with TT_ERR_ARGUMENT, listing the choices, if the pattern picks
 * several. */
TT_API struct tt_error *tt_annotation_open(const struct tt_selection *selection,
					   const struct tt_annotation_opts *opts,
					   struct tt_annotation **out);
/* Releases it. Accepts NULL. */
TT_API void tt_annotation_close(struct tt_annotation *annotation);
/* The function that was picked, with its weights. Its self weight includes inlined code. */
TT_API const struct tt_row *tt_annotation_function(const struct tt_annotation *annotation);
/* In the order of the source, or of the addresses; NULL after the last. */
TT_API const struct tt_listing_line *tt_annotation_line(const struct tt_annotation *annotation,
							enum tt_listing_kind kind, size_t index);
/* What the reader should know, such as that the source has changed; NULL after the last. */
TT_API const char *tt_annotation_note(const struct tt_annotation *annotation, size_t index);

#ifdef __cplusplus
}
#endif
#endif
