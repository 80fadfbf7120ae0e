/* The jit-PID.dump files in which JIT compilers log their code as it comes and moves. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* A position in a dump's bytes. Everything that it gives points into them. */
struct tt_jitdump {
	struct tt_cursor records;
	bool counts_ticks; /* Times are the processor's, such as the TSC's, and not nanoseconds. */
	bool from_v8;
	/* The last debug record, which comes before its load. */
	struct tt_cursor lines;
	uint64_t lines_address;
};

struct tt_jitdump_lines {
	struct tt_cursor entries;
	uint64_t left;
	uint64_t base; /* The address that they give to the code's first byte. */
	/* From V8: the code's size, and its name without the ":LINE:COLUMN" at its end. */
	uint64_t size;
	struct tt_cursor label;
};

struct tt_jitdump_code {
	uint64_t time;
	uint64_t start, size;
	/* Of a load: */
	const char *name;
	struct tt_jitdump_lines lines;
	/* Of a move, which has no name: */
	uint64_t old_start;
};

struct tt_jitdump_line {
	uint64_t offset;
	const char *file; /* NULL for that of the line before. It may have no NUL. */
	size_t file_length;
	uint32_t line;
};

bool tt_is_jitdump_path(const char *path);
/* `path` is for messages. A dump whose header is not yet written has no records. */
struct tt_error *tt_jitdump_start(const char *path, struct tt_cursor bytes,
				  struct tt_jitdump *dump);
/* The next load or move. False after the last whole record; what is left of `records` is then a
 * record that was cut short or is malformed. */
bool tt_jitdump_next(struct tt_jitdump *dump, struct tt_jitdump_code *code);
/* Moves past the whole records. False if what follows cannot become one by growing. */
bool tt_jitdump_skip(struct tt_jitdump *dump);
bool tt_jitdump_next_line(struct tt_jitdump_lines *lines, struct tt_jitdump_line *line);
