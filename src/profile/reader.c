#include <inttypes.h>
#include <stdio.h>

#include "profile/expansion.h"
#include "profile/file.h"
#include "profile/mend.h"

struct reader {
	struct tt_profile *profile;
	struct tt_chunk_scanner scanner;
	ZSTD_DCtx *decompressor;
	tt_bytes buffer;
	struct tt_expansion expansion;
	uint64_t samples_written; /* As far as the good chunks tell. */
	uint64_t samples_passed;  /* The number after the last sample that was taken. */
};

static bool is_known(uint32_t kind)
{
	return kind == TT_CHUNK_SAMPLES || kind == TT_CHUNK_END || tt_table_of_kind(kind);
}

/* Leaves `contents` after the run that they start with, or failed. False when memory runs out. */
static bool open_chunk(struct reader *reader, const struct tt_chunk *chunk,
		       struct tt_cursor *contents, struct tt_run *run)
{
	if (!tt_vector_reserve(&reader->buffer, chunk->size))
		return false;
	*contents = tt_chunk_unpack(reader->decompressor, chunk, reader->buffer.items);
	run->first = tt_cursor_uleb(contents);
	run->count = tt_cursor_uleb(contents);
	return true;
}

/* If the run cannot be the table's, the cursor fails. */
static struct tt_error *admit_items(struct tt_expansion *expansion, const struct tt_table *table,
				    struct tt_run run, struct tt_cursor *contents)
{
	TT_TRY(tt_expansion_check_run(expansion, run));
	if (!run.count || run.count > tt_cursor_left(contents) || run.first < table->built_in ||
	    (table->life == TT_TABLE_SINGLE && run.first + run.count > 1)) {
		tt_cursor_fail(contents);
		return NULL;
	}
	return tt_expansion_add_items(expansion, table, run);
}

static struct tt_error *read_items(struct reader *reader, const struct tt_table *table,
				   struct tt_run run, struct tt_cursor *contents)
{
	struct tt_profile *profile = reader->profile;
	TT_TRY(admit_items(&reader->expansion, table, run, contents));
	if (contents->failed)
		return NULL;
	size_t end = run.first + run.count;
	TT_TRY_ALLOC(tt_table_extend(table, profile, run.first, end));
	TT_TRY_ALLOC(tt_columns_decode(table, profile, run, contents));
	uint8_t *items = tt_table_items(table, profile).bytes;
	for (size_t i = run.first; contents->failed && table->placeholder && i < end; i++)
		memcpy(items + i * table->item_size, table->placeholder, table->item_size);
	return NULL;
}

static struct tt_error *read_samples(struct reader *reader, struct tt_run run,
				     struct tt_cursor *contents)
{
	size_t size = tt_cursor_left(contents);
	/* A chunk that a bad copy has repeated must not count twice. */
	if (!size || run.count > size || run.first < reader->samples_passed ||
	    run.first > UINT64_MAX - run.count) {
		tt_cursor_fail(contents);
		return NULL;
	}
	reader->samples_passed = run.first + run.count;
	reader->samples_written = TT_MAX(reader->samples_written, reader->samples_passed);
	/* Mending finds the totals. */
	TT_TRY_ALLOC(tt_sample_block_add(reader->profile, contents->at, size,
					 &(struct tt_sample_totals){0}));
	return NULL;
}

/* If the contents are malformed, the cursor fails. */
static struct tt_error *read_contents(struct reader *reader, uint32_t kind, struct tt_run run,
				      struct tt_cursor *contents)
{
	if (contents->failed)
		return NULL;
	if (kind == TT_CHUNK_SAMPLES)
		return read_samples(reader, run, contents);
	if (kind != TT_CHUNK_END)
		return read_items(reader, tt_table_of_kind(kind), run, contents);
	reader->samples_written = TT_MAX(reader->samples_written, run.first);
	reader->profile->finished = true;
	return NULL;
}

static struct tt_error *read_chunk(struct reader *reader, const struct tt_chunk *chunk)
{
	if (!is_known(chunk->kind))
		return NULL;
	struct tt_cursor contents;
	struct tt_run run;
	TT_TRY(tt_expansion_add_chunk(&reader->expansion, chunk));
	TT_TRY_ALLOC(open_chunk(reader, chunk, &contents, &run));
	TT_TRY(read_contents(reader, chunk->kind, run, &contents));
	if (contents.failed) {
		reader->scanner.damaged += TT_CHUNK_HEADER_SIZE + tt_cursor_left(&chunk->stored);
		reader->scanner.damaged_places++;
	}
	return NULL;
}

/* Measures the file from `chunk` on and keeps none of it, so that a refusal takes little memory. */
static struct tt_error *survey(struct reader *reader, struct tt_chunk chunk)
{
	struct tt_chunk_scanner scanner = reader->scanner;
	struct tt_expansion expansion = reader->expansion;
	for (bool more = true; more && chunk.kind != TT_CHUNK_END;
	     more = tt_chunk_scan(&scanner, &chunk)) {
		if (is_known(chunk.kind))
			TT_TRY(tt_expansion_add_chunk(&expansion, &chunk));
		const struct tt_table *table = tt_table_of_kind(chunk.kind);
		if (!table)
			continue;
		struct tt_cursor contents;
		struct tt_run run;
		TT_TRY_ALLOC(open_chunk(reader, &chunk, &contents, &run));
		if (!contents.failed)
			TT_TRY(admit_items(&expansion, table, run, &contents));
	}
	return NULL;
}

static struct tt_error *read_chunks(struct reader *reader, const struct tt_profile_opts *opts)
{
	struct tt_cursor *rest = &reader->scanner.rest;
	size_t size = tt_cursor_left(rest);
	bool surveyed = false;
	struct tt_chunk chunk;
	while (!reader->profile->finished && tt_chunk_scan(&reader->scanner, &chunk)) {
		if (!surveyed && tt_expansion_is_unusual(&reader->expansion, &chunk)) {
			TT_TRY(survey(reader, chunk));
			surveyed = true;
		}
		TT_TRY(read_chunk(reader, &chunk));
		if (opts->progress)
			opts->progress(opts->progress_context, "Reading",
				       size - tt_cursor_left(rest), size);
	}
	return NULL;
}

static bool warn_of_damage(const struct reader *reader, const struct tt_mending *mending,
			   size_t file_size)
{
	const struct tt_chunk_scanner *scanner = &reader->scanner;
	uint64_t written = TT_MAX(reader->samples_written, mending->samples);
	uint64_t lost = written - mending->samples;
	if (!scanner->damaged && !lost && !mending->changed)
		return true;
	char where[128] = "parts of it are missing";
	if (scanner->damaged)
		(void)snprintf(where, sizeof(where),
			       "%zu of its %zu bytes, in %zu %s, are unreadable", scanner->damaged,
			       file_size, scanner->damaged_places,
			       scanner->damaged_places == 1 ? "place" : "places");
	return tt_profile_warn(
		reader->profile,
		"the file is damaged: %s; %" PRIu64 " of %" PRIu64 " samples are lost%s", where,
		lost, written, mending->changed ? ", and some stacks or names are incomplete" : "");
}

static bool warn_of_ending(const struct reader *reader, const struct tt_mending *mending)
{
	struct tt_profile *profile = reader->profile;
	size_t extra = tt_cursor_left(&reader->scanner.rest);
	if (profile->finished)
		return !extra ||
		       tt_profile_warn(profile, "%zu bytes after the recording's end were ignored",
				       extra);
	double seconds = (double)mending->last_time / (double)TT_SECOND;
	if (reader->scanner.tail)
		return tt_profile_warn(
			profile,
			"the file is cut short: its last %zu bytes are unreadable, and any samples after %.1f s are missing",
			reader->scanner.tail, seconds);
	return tt_profile_warn(
		profile,
		"the recording is not finished (its recorder was killed or still runs, or the file was cut): any samples after %.1f s are missing",
		seconds);
}

struct tt_error *tt_profile_read(const char *path, struct tt_cursor bytes,
				 const struct tt_profile_opts *opts, struct tt_profile **out)
{
	struct tt_profile_opts options;
	TT_TRY(tt_opts_copy(&options, sizeof(options), opts));
	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = tt_profile_new();
	TT_TRY_ALLOC(profile);
	size_t size = tt_cursor_left(&bytes);
	struct reader reader = {.profile = profile, .expansion = {path, size}};
	TT_TRY(tt_chunk_scan_start(path, bytes, &reader.scanner));

	reader.decompressor = ZSTD_createDCtx();
	TT_TRY_ALLOC(reader.decompressor);
	struct tt_error *error = read_chunks(&reader, &options);
	ZSTD_freeDCtx(reader.decompressor);
	free(reader.buffer.items);
	TT_TRY(error);

	struct tt_mending mending;
	TT_TRY(tt_profile_mend(path, profile, &mending));
	TT_TRY(tt_expansion_check_calls(&reader.expansion, profile));
	profile->named = !mending.unnamed_frames;
	TT_TRY_ALLOC(warn_of_damage(&reader, &mending, size) && warn_of_ending(&reader, &mending));
	*out = TT_TAKE(profile);
	return NULL;
}
