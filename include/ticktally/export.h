/* libticktally-profile: writing samples in other tools' formats. */
#ifndef TICKTALLY_EXPORT_H
#define TICKTALLY_EXPORT_H

#include <stdio.h>

#include <ticktally/analysis.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The formats, such as "folded"; NULL after the last. */
TT_API const char *tt_export_format_name(size_t index);

struct tt_export_opts {
	size_t size; /* sizeof(struct tt_export_opts) */
	bool weight; /* Where a format has room for one number: the weight, not the sample count. */
	bool gzip;   /* Compress a text format. */
	char reserved[6];
	/* What a page tells its reader, ending with NULL. By default, the profile's warnings. */
	const char *const *notes;
};

/* Writes the selected samples to `stream`, in a format that tt_export_format_name gives. Stops
 * early if a write fails, which, as with stdio, the caller learns from ferror and fflush. */
TT_API struct tt_error *tt_export(const struct tt_selection *selection, const char *format,
				  const struct tt_export_opts *opts, FILE *stream);

#ifdef __cplusplus
}
#endif
#endif
