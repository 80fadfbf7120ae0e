/* One page that needs no network: the viewer, then each column of data, gzipped and in base64. */
#include "export/html.h"

#include <stdatomic.h>

#include "export/formats.h"
#include "kernel/worker.h"

/* With fewer samples, a thread would cost more than it saves. */
#define FEWEST_FOR_WORKER 10000

struct columns {
	struct tt_printer printers[TT_PAGE_COLUMNS];
	struct packed {
		char *bytes;
		size_t size;
		bool failed;
	} packed[TT_PAGE_COLUMNS];
	atomic_size_t next_to_pack;
};

static void free_columns(struct columns *columns)
{
	for (size_t i = 0; i < TT_PAGE_COLUMNS; i++) {
		tt_printer_free(&columns->printers[i]);
		free(columns->packed[i].bytes);
	}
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

static bool pack_column(struct tt_printer *column, struct packed *packed)
{
	if (!(column->stream = open_memstream(&packed->bytes, &packed->size)))
		return false;
	TT_CLEANUP(tt_error_freep) struct tt_error *error = tt_printer_finish(column);
	bool failed = ferror(column->stream);
	return fclose(column->stream) == 0 && packed->bytes && !failed && !error;
}

/* Two threads may run this at once. */
static void pack_columns(void *context, size_t slot)
{
	struct columns *columns = context;
	(void)slot;
	for (size_t i; (i = columns->next_to_pack++) < TT_PAGE_COLUMNS;)
		columns->packed[i].failed =
			!pack_column(&columns->printers[i], &columns->packed[i]);
}

static struct tt_error *print_columns(struct tt_printer *out, struct columns *columns, bool large)
{
	struct tt_worker worker = {pack_columns, columns, .slot_count = 2};
	if (large)
		tt_worker_hand_over(&worker);
	pack_columns(columns, 0);
	tt_worker_stop(&worker);
	for (size_t i = 0; i < TT_PAGE_COLUMNS; i++) {
		const struct packed *packed = &columns->packed[i];
		TT_TRY_ALLOC(!packed->failed);
		tt_print(out, "<script type=\"application/gzip\">");
		print_base64(out, (const uint8_t *)packed->bytes, packed->size);
		tt_print(out, "</script>\n");
	}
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
	TT_TRY(print_columns(&out, &columns, coverage->samples >= FEWEST_FOR_WORKER));
	return tt_printer_finish(&out);
}

struct tt_error *tt_export_html(const struct tt_selection *selection,
				const struct tt_export_opts *opts, FILE *stream)
{
	return tt_page_write(selection, "", opts, stream);
}
