#include "object/jitdump.h"

#include <fnmatch.h>

#define MAGIC UINT32_C(0x4a695444)
#define V8_PADDING UINT32_C(0xdeadbeef)
#define LARGEST_RECORD (256 * TT_MIB)
#define LONGEST_NAME (64 * TT_KIB)
enum {
	HEADER_SIZE = 40,
	LARGEST_HEADER = 4096,
	RECORD_HEADER_SIZE = 16,
	FLAG_PROCESSOR_CLOCK = 1,
	/* V8 and LLVM add this to their lines' addresses, for perf's file of each load. */
	ELF_HEADER_SIZE = 64,
	/* What malloc overwrites of a freed block. */
	FREED_BYTES = 16,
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
	if ((bytes.swap && magic != __builtin_bswap32(MAGIC)) || size < HEADER_SIZE ||
	    size > LARGEST_HEADER)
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

static struct tt_cursor without_position(const char *name)
{
	const char *column = strrchr(name, ':');
	const char *line = column ? memrchr(name, ':', (size_t)(column - name)) : NULL;
	return tt_cursor_over(name, line ? (size_t)(line - name) : 0);
}

static struct tt_jitdump_lines take_lines(struct tt_jitdump *dump,
					  const struct tt_jitdump_code *code)
{
	uint64_t start = code->start;
	if (dump->lines_address != start)
		return (struct tt_jitdump_lines){0};
	struct tt_jitdump_lines lines = {dump->lines, .base = start};
	dump->lines = (struct tt_cursor){0};
	lines.left = tt_cursor_u64(&lines.entries);
	struct tt_cursor first = lines.entries;
	if (dump->from_v8 || tt_cursor_u64(&first) == start + ELF_HEADER_SIZE)
		lines.base += ELF_HEADER_SIZE;
	if (dump->from_v8) {
		lines.size = code->size;
		lines.label = without_position(code->name);
	}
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
	tt_cursor_u64(&body); /* The compiler's number for it. */
	if (type == LOAD) {
		code->name = tt_cursor_string(&body);
		code->lines = take_lines(dump, code);
	}
	return !body.failed && (type != LOAD || strnlen(code->name, LONGEST_NAME) < LONGEST_NAME);
}

static bool is_record_size(uint32_t size)
{
	return size >= RECORD_HEADER_SIZE && size <= LARGEST_RECORD;
}

bool tt_jitdump_skip(struct tt_jitdump *dump)
{
	for (;;) {
		struct tt_cursor header = dump->records;
		tt_cursor_u32(&header); /* The type. */
		uint32_t size = tt_cursor_u32(&header);
		if (header.failed || !is_record_size(size) || size > tt_cursor_left(&dump->records))
			return header.failed || is_record_size(size);
		tt_cursor_bytes(&dump->records, size);
	}
}

bool tt_jitdump_next(struct tt_jitdump *dump, struct tt_jitdump_code *code)
{
	for (;;) {
		struct tt_cursor rest = dump->records;
		uint32_t type = tt_cursor_u32(&rest);
		uint32_t size = tt_cursor_u32(&rest);
		*code = (struct tt_jitdump_code){.time = tt_cursor_u64(&rest)};
		struct tt_cursor body = tt_cursor_slice(&rest, (uint64_t)size - RECORD_HEADER_SIZE);
		if (rest.failed || !is_record_size(size))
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

/* Whether an entry can end here: the next one's address follows, or the record's padding. */
static bool ends_entry(const struct tt_jitdump_lines *lines)
{
	struct tt_cursor rest = lines->entries;
	if (lines->left)
		return tt_cursor_u64(&rest) - lines->base <= lines->size;
	while (tt_cursor_left(&rest))
		if (tt_cursor_u8(&rest))
			return false;
	return true;
}

/* Node.js 20 frees a script's path before it writes it, which turns its start into other bytes,
 * NULs among them. The load's name ends with the true path. */
static void mend_v8_file(struct tt_jitdump_lines *lines, struct tt_jitdump_line *line)
{
	const char *text = line->file;
	size_t length = line->file_length;
	while (length < FREED_BYTES && !lines->entries.failed && !ends_entry(lines))
		length += 1 + strlen(tt_cursor_string(&lines->entries));
	bool garbled = false;
	for (size_t i = 0; i < TT_MIN(length, (size_t)FREED_BYTES) && !lines->entries.failed; i++)
		garbled |= (uint8_t)text[i] < ' ';
	if (!garbled)
		return;
	const char *own = tt_cursor_left(&lines->label) > length
				  ? (const char *)lines->label.end - length
				  : NULL;
	size_t lost = TT_MIN(length, (size_t)FREED_BYTES);
	bool is_own = own && own[-1] == ' ' && memcmp(own + lost, text + lost, length - lost) == 0;
	/* Otherwise it is that of an inlined function, and beyond repair. */
	line->file = is_own ? own : "";
	line->file_length = is_own ? length : 0;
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
	line->file_length = strlen(line->file);
	if (strcmp(line->file, "\xff") == 0)
		line->file = NULL;
	else if (lines->size)
		mend_v8_file(lines, line);
	return !lines->entries.failed && line->file_length < LONGEST_NAME;
}
