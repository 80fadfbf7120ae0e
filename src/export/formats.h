/* Each format's writer, from a file of its own. */
#pragma once

#include <ticktally/export.h>

#include "analysis/selection.h"

typedef struct tt_error *tt_export_fn(const struct tt_selection *selection,
				      const struct tt_export_opts *opts, FILE *stream);

tt_export_fn tt_export_folded;
tt_export_fn tt_export_html;
tt_export_fn tt_export_pprof;
tt_export_fn tt_export_firefox;
tt_export_fn tt_export_callgrind;
tt_export_fn tt_export_script;
tt_export_fn tt_export_tally;
