/* Finds the events, features and records in each form that perf writes. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "object/input.h"
#include "source/perf_data/streams.h"

#define MAGIC UINT64_C(0x32454c4946524550)	 /* "PERFILE2", from a little-endian writer. */
#define FIRST_MAGIC UINT64_C(0x454c494646524550) /* "PERFFILE" */

enum {
	PIPE_HEADER_SIZE = 16,
	FILE_HEADER_SIZE = 104,
	SECTION_SIZE = 16, /* An offset and a size. */
};

static bool has_magic(struct tt_cursor start, uint64_t magic)
{
	uint64_t found = tt_cursor_u64(&start);
	return found == magic || found == __builtin_bswap64(magic);
}

bool tt_is_perf_data(struct tt_cursor start)
{
	return has_magic(start, MAGIC) || has_magic(start, FIRST_MAGIC);
}

static struct tt_error *damaged(const char *name, const char *how)
{
	return tt_error_remedied(
		tt_errorf(TT_ERR_MALFORMED, "%s is a damaged perf.data file: %s", name, how),
		"copy it again, or record again");
}

static struct tt_cursor take_section(struct tt_cursor *table, struct tt_cursor file)
{
	tt_cursor_bytes(&file, tt_cursor_u64(table));
	struct tt_cursor section = tt_cursor_slice(&file, tt_cursor_u64(table));
	if (table->failed)
		tt_cursor_fail(&section);
	return section;
}

static struct tt_error *read_events(struct tt_perf_streams *streams, struct tt_cursor *header,
				    struct tt_cursor file)
{
	uint64_t entry_size = tt_cursor_u64(header);
	struct tt_cursor entries = take_section(header, file);
	if (entries.failed || entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
		return damaged(streams->name, "its list of events is cut or malformed");
	size_t id_bytes = 0;
	while (tt_cursor_left(&entries) >= entry_size) {
		struct tt_cursor attr = tt_cursor_slice(&entries, entry_size - SECTION_SIZE);
		struct tt_cursor ids = take_section(&entries, file);
		id_bytes += tt_cursor_left(&ids);
		if (ids.failed || id_bytes > tt_cursor_left(&file))
			return damaged(streams->name, "its events' IDs are not within it");
		TT_TRY(tt_perf_events_add(&streams->data->events, attr, ids));
	}
	return NULL;
}

/* The bits are in the writer's longs. Every file has a host name, which shows their size. */
static size_t size_of_long(struct tt_cursor bits)
{
	return tt_cursor_u32(&bits) >> TT_FEATURE_HOST & 1 ? sizeof(uint32_t) : sizeof(uint64_t);
}

static struct tt_error *read_features(struct tt_perf_streams *streams, struct tt_cursor bits,
				      struct tt_cursor table, struct tt_cursor file)
{
	struct tt_perf_data *data = streams->data;
	size_t word_bits = 8 * size_of_long(bits);
	uint64_t word = 0;
	for (unsigned feature = 0; feature < TT_FEATURE_LIMIT; feature++) {
		word = feature % word_bits ? word >> 1 : tt_cursor_sized(&bits, word_bits / 8);
		if (!(word & 1))
			continue;
		struct tt_cursor section = take_section(&table, file);
		data->omissions.lacks_directory |= feature == TT_FEATURE_DIRECTORY;
		TT_TRY_ALLOC(tt_perf_facts_read(&data->facts, feature, section));
	}
	return NULL;
}

/* Whether the table of features is where the records would start: its first offset then lies just
 * past it, which no record's header can resemble. */
static bool has_no_records(struct tt_cursor bits, struct tt_cursor rest, struct tt_cursor file)
{
	uint64_t table_end = (uint64_t)(rest.at - file.at);
	while (tt_cursor_left(&bits))
		table_end += (uint64_t)SECTION_SIZE * tt_count_bits(tt_cursor_u8(&bits));
	return tt_cursor_u64(&rest) == table_end && !rest.failed;
}

static struct tt_error *open_file(struct tt_perf_streams *streams, struct tt_cursor file)
{
	struct tt_cursor rest = file;
	struct tt_cursor header = tt_cursor_slice(&rest, FILE_HEADER_SIZE);
	if (!tt_cursor_bytes(&header, PIPE_HEADER_SIZE))
		return damaged(streams->name, "it ends within its header");
	TT_TRY(read_events(streams, &header, file));
	rest = file;
	tt_cursor_bytes(&rest, tt_cursor_u64(&header));
	uint64_t size = tt_cursor_u64(&header);
	tt_cursor_bytes(&header, SECTION_SIZE); /* One that is no longer used. */
	/* perf writes the size and the features last. */
	bool finished = size ? size <= tt_cursor_left(&rest) : has_no_records(header, rest, file);
	streams->data->omissions.unfinished = !finished;
	TT_TRY_ALLOC(
		tt_perf_streams_add(streams, finished ? tt_cursor_slice(&rest, size) : rest, -1));
	return finished ? read_features(streams, header, rest, file) : NULL;
}

/* With --threads, each of perf's threads writes a file that has records alone. */
static struct tt_error *open_parts(struct tt_perf_streams *streams, int directory, bool swap)
{
	for (unsigned number = 0;; number++) {
		char name[32];
		(void)snprintf(name, sizeof(name), "data.%u", number);
		TT_AUTO_INPUT(part);
		struct tt_error *error =
			tt_input_open((struct tt_path){name, TT_CALLER, directory}, &part);
		if (error && errno != ENOENT)
			return error;
		tt_error_free(error);
		if (part.fd < 0)
			return NULL;
		struct tt_cursor records;
		TT_TRY(tt_blocks_map(&streams->blocks, part.fd, streams->name, &records));
		records.swap = swap;
		TT_TRY_ALLOC(tt_perf_streams_add(streams, records, -1));
		streams->data->omissions.lacks_directory = false;
	}
}

static bool can_map(const struct tt_perf_input *input)
{
	struct stat status;
	return fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode) &&
	       lseek(input->fd, 0, SEEK_CUR) == (off_t)tt_cursor_left(&input->start);
}

static struct tt_error *copy_input(struct tt_window *window, struct tt_blocks *blocks,
				   const struct tt_perf_input *input, int copy)
{
	while (tt_cursor_left(&window->bytes)) {
		ssize_t put = TEMP_FAILURE_RETRY(
			write(copy, window->bytes.at, tt_cursor_left(&window->bytes)));
		if (put < 0)
			return tt_error_system(errno, "cannot keep a copy of %s", input->name);
		window->bytes.at += put;
		TT_TRY(tt_window_read(window, blocks, input->fd, input->name));
	}
	return NULL;
}

/* A file that comes through a pipe has its names and build IDs at the end, so all of it is kept. */
static struct tt_error *map_input(struct tt_blocks *blocks, const struct tt_perf_input *input,
				  struct tt_cursor *file)
{
	if (can_map(input))
		return tt_blocks_map(blocks, input->fd, input->name, file);
	TT_AUTO_CLOSE int copy = memfd_create("perf.data", MFD_CLOEXEC);
	if (copy < 0)
		return tt_error_system(errno, "cannot keep a copy of %s", input->name);
	struct tt_window window = {input->start};
	struct tt_error *error = copy_input(&window, blocks, input, copy);
	tt_buffer_release(blocks, window.buffer);
	return error ?: tt_blocks_map(blocks, copy, input->name, file);
}

static struct tt_error *open_streams(struct tt_perf_streams *streams,
				     const struct tt_perf_input *input)
{
	struct tt_cursor start = input->start;
	if (has_magic(start, FIRST_MAGIC))
		return tt_error_remedied(tt_errorf(TT_ERR_UNSUPPORTED,
						   "%s is in perf's format from before 2012",
						   input->name),
					 "convert it with `perf inject -i OLD -o NEW`");
	start.swap = tt_cursor_u64(&start) != MAGIC;
	uint64_t header_size = tt_cursor_u64(&start);
	if (header_size == PIPE_HEADER_SIZE) {
		TT_TRY_ALLOC(tt_perf_streams_add(streams, start, input->fd));
		return NULL;
	}
	if (header_size < FILE_HEADER_SIZE)
		return damaged(input->name, "its header is cut or has an unknown size");
	struct tt_cursor file = {0};
	TT_TRY(map_input(&streams->blocks, input, &file));
	file.swap = start.swap;
	TT_TRY(open_file(streams, file));
	return input->directory < 0 ? NULL : open_parts(streams, input->directory, file.swap);
}

struct tt_error *tt_perf_data_read(struct tt_perf_data *data, const struct tt_perf_input *input,
				   const struct tt_sink *sink)
{
	TT_CLEANUP(tt_perf_streams_free) struct tt_perf_streams streams;
	tt_perf_streams_start(&streams, data, input->name, sink);
	TT_TRY(open_streams(&streams, input));
	TT_TRY(tt_perf_streams_deliver(&streams));
	return data->events.all.count ? NULL : damaged(input->name, "it describes no event");
}

void tt_perf_data_free(struct tt_perf_data *data)
{
	tt_perf_events_free(&data->events);
	tt_perf_facts_free(&data->facts);
}
