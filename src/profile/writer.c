#include "profile/columns.h"
#include "profile/file.h"
#include "profile/output.h"

/* Appending competes with the measured program; names are written once, after it has ended. */
#define APPEND_LEVEL 1
#define NAMES_LEVEL 5
/* Packed chunks are written once this many bytes wait. */
#define PENDING_LIMIT (256 * TT_KIB)
/* Writing this many unchanged items again costs less than starting another chunk. */
#define BRIDGED_ITEMS 16
/* A busy system starts tasks without end, so only about this many stay in memory. */
#define KEPT_TASKS 16384

struct table_progress {
	size_t written;
	tt_bytes copy; /* For a table whose items change: the items as they were written. */
};

struct tt_writer {
	struct tt_output *output;
	ZSTD_CCtx *compressor;
	struct tt_payload payload;
	tt_bytes pending;
	struct table_progress tables[TT_TABLE_COUNT];
	size_t sample_count;
};

TT_DEFINE_CLEANUP(struct tt_writer, tt_writer_close)

struct tt_error *tt_writer_open(const char *path, struct tt_writer **out)
{
	TT_CLEANUP(tt_writer_closep) struct tt_writer *writer = calloc(1, sizeof(*writer));
	TT_TRY_ALLOC(writer);
	writer->compressor = ZSTD_createCCtx();
	TT_TRY_ALLOC(writer->compressor);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, APPEND_LEVEL);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_contentSizeFlag, 0);
	for (size_t i = 0; i < TT_TABLE_COUNT; i++)
		writer->tables[i].written = tt_tables[i].built_in;
	TT_TRY(tt_output_open(path, &writer->output));
	uint8_t header[TT_FILE_HEADER_SIZE];
	tt_file_header(header);
	TT_TRY(tt_output_write(writer->output, header, sizeof(header)));
	*out = TT_TAKE(writer);
	return NULL;
}

struct tt_error *tt_writer_commit(struct tt_writer *writer)
{
	return tt_output_commit(writer->output);
}

static struct tt_error *flush(struct tt_writer *writer)
{
	size_t size = writer->pending.count;
	writer->pending.count = 0;
	return tt_output_write(writer->output, writer->pending.items, size);
}

static struct tt_error *write_payload(struct tt_writer *writer, enum tt_chunk_kind kind)
{
	TT_TRY_ALLOC(tt_chunk_pack(writer->compressor, kind, &writer->payload, &writer->pending));
	return writer->pending.count >= PENDING_LIMIT ? flush(writer) : NULL;
}

static struct tt_error *write_items(struct tt_writer *writer, const struct tt_table *table,
				    struct tt_profile *profile, size_t first, size_t end)
{
	while (first < end) {
		struct tt_run run = {first, end - first};
		TT_TRY_ALLOC(tt_columns_encode(table, profile, &run, &writer->payload));
		TT_TRY(write_payload(writer, table->kind));
		first += run.count;
	}
	return NULL;
}

/* Writes again the items that differ from the writer's copy, and brings the copy up to date. */
static struct tt_error *write_changes(struct tt_writer *writer, const struct tt_table *table,
				      struct tt_profile *profile, tt_bytes *copy)
{
	struct tt_items items = tt_table_items(table, profile);
	size_t size = table->item_size;
	size_t first = 0;
	size_t end = 0;
	if (copy->count && memcmp(copy->items, items.bytes, copy->count) != 0) {
		for (size_t i = table->built_in; i < copy->count / size; i++) {
			if (memcmp(copy->items + i * size, items.bytes + i * size, size) == 0)
				continue;
			memcpy(copy->items + i * size, items.bytes + i * size, size);
			if (first == end || i - end > BRIDGED_ITEMS) {
				TT_TRY(write_items(writer, table, profile, first, end));
				first = i;
			}
			end = i + 1;
		}
	}
	size_t added = items.count * size - copy->count;
	TT_TRY_ALLOC(tt_vector_append(copy, items.bytes + copy->count, added));
	return write_items(writer, table, profile, first, end);
}

static void drop_written(struct tt_writer *writer, const struct tt_table *table,
			 struct tt_profile *profile)
{
	struct table_progress *progress = &writer->tables[table - tt_tables];
	tt_table_drop(table, profile);
	progress->written = table->built_in;
	progress->copy.count = 0;
}

/* Either the tables of names, or all the others. */
static struct tt_error *write_tables(struct tt_writer *writer, struct tt_profile *profile,
				     bool names)
{
	for (size_t i = 0; i < TT_TABLE_COUNT; i++) {
		const struct tt_table *table = &tt_tables[i];
		struct table_progress *progress = &writer->tables[i];
		if ((table->life == TT_TABLE_NAMES) != names)
			continue;
		if (table->life == TT_TABLE_CHANGES || table->life == TT_TABLE_SINGLE)
			TT_TRY(write_changes(writer, table, profile, &progress->copy));
		size_t count = tt_table_items(table, profile).count;
		TT_TRY(write_items(writer, table, profile, progress->written, count));
		progress->written = count;
		if (count > KEPT_TASKS &&
		    (table->kind == TT_CHUNK_PROCESSES || table->kind == TT_CHUNK_THREADS))
			drop_written(writer, table, profile);
	}
	return NULL;
}

static struct tt_error *write_samples(struct tt_writer *writer, const struct tt_profile *profile)
{
	tt_vector_each(block, &profile->blocks) {
		struct tt_run run = {writer->sample_count, block->totals.count};
		TT_TRY_ALLOC(tt_payload_start(&writer->payload, run));
		TT_TRY_ALLOC(tt_vector_append(&writer->payload.bytes, block->entries, block->size));
		TT_TRY(write_payload(writer, TT_CHUNK_SAMPLES));
		writer->sample_count += block->totals.count;
	}
	return NULL;
}

struct tt_error *tt_writer_append(struct tt_writer *writer, struct tt_profile *profile)
{
	struct tt_error *error = write_tables(writer, profile, false);
	if (!error)
		error = write_samples(writer, profile);
	tt_vector_each(block, &profile->blocks)
		free(block->entries);
	profile->blocks.count = 0;
	return error ? error : flush(writer);
}

void tt_writer_drop_stacks(struct tt_writer *writer, struct tt_profile *profile)
{
	drop_written(writer, tt_table_of_kind(TT_CHUNK_STACKS), profile);
	tt_map_clear(&profile->stack_index);
}

struct tt_error *tt_writer_finish(struct tt_writer *writer, struct tt_profile *profile)
{
	ZSTD_CCtx_reset(writer->compressor, ZSTD_reset_session_only);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, NAMES_LEVEL);
	TT_TRY(tt_writer_append(writer, profile));
	if (profile->named)
		TT_TRY(write_tables(writer, profile, true));
	TT_TRY_ALLOC(tt_payload_start(&writer->payload, (struct tt_run){writer->sample_count, 0}));
	TT_TRY(write_payload(writer, TT_CHUNK_END));
	TT_TRY(flush(writer));
	profile->finished = true;
	return NULL;
}

void tt_writer_close(struct tt_writer *writer)
{
	if (!writer)
		return;
	tt_output_close(writer->output);
	ZSTD_freeCCtx(writer->compressor);
	free(writer->payload.bytes.items);
	free(writer->pending.items);
	for (size_t i = 0; i < TT_TABLE_COUNT; i++)
		free(writer->tables[i].copy.items);
	free(writer);
}
