/* One page that needs no network: the viewer, then each column of data, gzipped and in base64. */
#include "export/html.h"

#include "export/formats.h"

struct columns {
	struct tt_printer printers[TT_PAGE_COLUMNS];
};

static void free_columns(struct columns *columns)
{
	for (size_t i = 0; i < TT_PAGE_COLUMNS; i++)
		tt_printer_free(&columns->printers[i]);
}

static void print_base64(struct tt_printer *out, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t i = 0; i < size; i += 3) {
		bool second = i + 1 < size, third = i + 2 < size;
		uint32_t bits = (uint32_t)bytes[i] << 16 | (second ? bytes[i + 1] : 0U) << 8 |
				(third ? bytes[i + 2] : 0U);
		char group[] = {digits[bits >> 18], digits[bits >> 12 & 63],
				(char)(second ? digits[bits >> 6 & 63] : '='),
				(char)(third ? digits[bits & 63] : '=')};
		tt_print_bytes(out, group, sizeof(group));
	}
}

static struct tt_error *print_column(struct tt_printer *out, struct tt_printer *column)
{
	TT_AUTO_FREE char *packed = NULL;
	size_t size = 0;
	TT_TRY_ALLOC(column->stream = open_memstream(&packed, &size));
	struct tt_error *error = tt_printer_finish(column);
	bool failed = ferror(column->stream);
	failed |= fclose(column->stream) != 0;
	TT_TRY(error);
	TT_TRY_ALLOC(!failed);
	tt_print(out, "<script type=\"application/gzip\">");
	print_base64(out, (const uint8_t *)packed, size);
	tt_print(out, "</script>\n");
	return NULL;
}

struct tt_error *tt_page_write(const struct tt_selection *selection, const char *more_facts,
			       const struct tt_export_opts *opts, FILE *stream)
{
	TT_CLEANUP(free_columns) struct columns columns = {0};
	for (size_t i = 0; i < TT_PAGE_COLUMNS; i++)
		columns.printers[i].gzip = true;
	const struct tt_coverage *coverage = &selection->coverage;
	size_t note_count = opts->notes ? 0 : coverage->warning_count;
	while (opts->notes && opts->notes[note_count])
		note_count++;
	TT_TRY_ALLOC(tt_page_fill(selection, opts->notes ?: coverage->warnings, note_count,
				  columns.printers));
	tt_print(&columns.printers[TT_PAGE_FACTS], more_facts);
	tt_print_char(&columns.printers[TT_PAGE_FACTS], '}');
	TT_CLEANUP(tt_printer_free) struct tt_printer out = {.stream = stream, .gzip = opts->gzip};
	tt_print(&out, (const char *)tt_page);
	for (size_t i = 0; i < TT_PAGE_COLUMNS; i++)
		TT_TRY(print_column(&out, &columns.printers[i]));
	return tt_printer_finish(&out);
}

struct tt_error *tt_export_html(const struct tt_selection *selection,
				const struct tt_export_opts *opts, FILE *stream)
{
	return tt_page_write(selection, "", opts, stream);
}
