#include "object/jitdump.h"

#include <fnmatch.h>

#define MAGIC UINT32_C(0x4a695444)
#define V8_PADDING UINT32_C(0xdeadbeef)
enum {
	HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	FLAG_PROCESSOR_CLOCK = 1,
	/* V8 and LLVM add this to their lines' addresses, for the file that perf makes of a load.
	 */
	ELF_HEADER_SIZE = 64,
};

enum record_type {
	LOAD,
	MOVE,
	DEBUG_INFO,
};

bool tt_is_jitdump_path(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && slash[1] == 'j' && fnmatch("jit-*.dump", slash + 1, 0) == 0;
}

struct tt_error *tt_jitdump_start(const char *path, struct tt_cursor bytes, struct tt_jitdump *dump)
{
	*dump = (struct tt_jitdump){0};
	if (tt_cursor_left(&bytes) < HEADER_SIZE)
		return NULL;
	bytes.swap = false;
	uint32_t magic = tt_cursor_u32(&bytes);
	bytes.swap = magic != MAGIC;
	uint32_t version = tt_cursor_u32(&bytes);
	uint32_t size = tt_cursor_u32(&bytes);
	if ((bytes.swap && magic != __builtin_bswap32(MAGIC)) || size < HEADER_SIZE)
		return tt_errorf(TT_ERR_MALFORMED, "%s is not a jitdump file", path);
	/* The specification calls version 1 its second, and some writers follow that. */
	if (version > 2)
		return tt_errorf(TT_ERR_UNSUPPORTED, "%s is of jitdump version %u, not 1", path,
				 version);
	tt_cursor_u32(&bytes); /* The machine. */
	dump->from_v8 = tt_cursor_u32(&bytes) == V8_PADDING;
	tt_cursor_bytes(&bytes, 12); /* The pid and a time. */
	dump->counts_ticks = tt_cursor_u64(&bytes) & FLAG_PROCESSOR_CLOCK;
	tt_cursor_bytes(&bytes, size - HEADER_SIZE);
	dump->records = bytes;
	return NULL;
}

static struct tt_jitdump_lines take_lines(struct tt_jitdump *dump, uint64_t start)
{
	if (dump->lines_address != start)
		return (struct tt_jitdump_lines){0};
	struct tt_jitdump_lines lines = {dump->lines, .base = start};
	dump->lines = (struct tt_cursor){0};
	lines.left = tt_cursor_u64(&lines.entries);
	struct tt_cursor first = lines.entries;
	if (dump->from_v8 || tt_cursor_u64(&first) == start + ELF_HEADER_SIZE)
		lines.base += ELF_HEADER_SIZE;
	return lines;
}

static bool take_code(struct tt_jitdump *dump, uint32_t type, struct tt_cursor body,
		      struct tt_jitdump_code *code)
{
	tt_cursor_bytes(&body, 16); /* The pid, the tid, and the address once more. */
	if (type == MOVE)
		code->old_start = tt_cursor_u64(&body);
	code->start = tt_cursor_u64(&body);
	code->size = tt_cursor_u64(&body);
	code->index = tt_cursor_u64(&body);
	if (type == LOAD) {
		code->name = tt_cursor_string(&body);
		code->lines = take_lines(dump, code->start);
	}
	return !body.failed;
}

bool tt_jitdump_next(struct tt_jitdump *dump, struct tt_jitdump_code *code)
{
	for (;;) {
		struct tt_cursor rest = dump->records;
		uint32_t type = tt_cursor_u32(&rest);
		uint32_t size = tt_cursor_u32(&rest);
		*code = (struct tt_jitdump_code){.time = tt_cursor_u64(&rest)};
		struct tt_cursor body = tt_cursor_slice(&rest, (uint64_t)size - RECORD_HEADER_SIZE);
		if (rest.failed)
			return false;
		dump->records = rest;
		if (type == DEBUG_INFO) {
			dump->lines_address = tt_cursor_u64(&body);
			dump->lines = body;
		} else if (type <= MOVE && take_code(dump, type, body, code)) {
			return true;
		}
	}
}

bool tt_jitdump_next_line(struct tt_jitdump_lines *lines, struct tt_jitdump_line *line)
{
	if (!lines->left)
		return false;
	lines->left--;
	line->offset = tt_cursor_u64(&lines->entries) - lines->base;
	line->line = tt_cursor_u32(&lines->entries);
	tt_cursor_u32(&lines->entries); /* The discriminator. */
	line->file = tt_cursor_string(&lines->entries);
	if (strcmp(line->file, "\xff") == 0)
		line->file = NULL;
	return !lines->entries.failed;
}
