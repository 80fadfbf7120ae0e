/* A recording of our own, which stands alone whatever the samples came from. */
#include "analysis/merger.h"
#include "export/formats.h"

struct tt_error *tt_export_tally(const struct tt_selection *selection,
				 const struct tt_export_opts *opts, FILE *stream)
{
	(void)opts;
	if (fflush(stream) != 0 || fileno(stream) < 0)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "a recording cannot be written to this stream"),
			"open a file or a pipe for it");
	char path[32];
	(void)snprintf(path, sizeof(path), "/dev/fd/%d", fileno(stream));
	TT_CLEANUP(tt_merger_closep) struct tt_merger *merger = NULL;
	TT_TRY(tt_merger_open(path, &merger));
	TT_TRY(selection->narrowed ? tt_merger_add_selection(merger, selection)
				   : tt_merger_add(merger, selection->profile));
	return tt_merger_finish(merger);
}
