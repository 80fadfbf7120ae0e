#include "export/formats.h"

#include <strings.h>

static const struct {
	const char *name;
	tt_export_fn *write;
} formats[] = {
	{"html", tt_export_html},     {"folded", tt_export_folded},
	{"pprof", tt_export_pprof},   {"callgrind", tt_export_callgrind},
	{"tally", tt_export_tally},   {"firefox", tt_export_firefox},
	{"script", tt_export_script},
};

const char *tt_export_format_name(size_t index)
{
	return index < TT_COUNT(formats) ? formats[index].name : NULL;
}

struct tt_error *tt_export(const struct tt_selection *selection, const char *format,
			   const struct tt_export_opts *opts, FILE *stream)
{
	struct tt_export_opts given;
	TT_TRY(tt_opts_copy(&given, sizeof(given), opts));
	for (size_t i = 0; i < TT_COUNT(formats); i++)
		if (strcasecmp(formats[i].name, format) == 0)
			return formats[i].write(selection, &given, stream);
	return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "there is no format '%s'", format),
				 "use one that tt_export_format_name gives");
}
