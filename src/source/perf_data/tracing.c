/* The copies of tracefs's `format` files that a recording of tracepoints carries. */
#include <regex.h>
#include <stdio.h>

#include "source/perf_data/facts.h"

#define MAGIC "\027\010Dtracing"

#define WORD "[A-Za-z_][A-Za-z0-9_]*"
#define FIELD                                                    \
	"\tfield:" WORD "([ *]+" WORD "|[ *]*\\[\\])*[ *]+" WORD \
	"(\\[[-A-Za-z0-9_ ()+*/<>]*\\])?;"                       \
	"\toffset:[0-9]{1,5};\tsize:[0-9]{1,5};(\tsigned:[01];)?\n"
#define FORMAT "^name: [-A-Za-z0-9_]+\nID: [0-9]+\nformat:\n(" FIELD ")+\n(" FIELD ")*\nprint fmt:"

/* libtraceevent trusts its input, so it is given only what a kernel could have written. */
bool tt_perf_format_is_sound(const char *format)
{
	regex_t pattern;
	if (regcomp(&pattern, FORMAT, REG_EXTENDED | REG_NOSUB) != 0)
		return false;
	bool sound = regexec(&pattern, format, 0, NULL, 0) == 0;
	regfree(&pattern);
	return sound;
}

static struct tt_cursor take_file(struct tt_cursor *bytes)
{
	return tt_cursor_slice(bytes, tt_cursor_u64(bytes));
}

static bool add_tracepoint(struct tt_perf_facts *facts, const char *system, struct tt_cursor file)
{
	if (!tt_cursor_left(&file))
		return true;
	const char *format =
		tt_arena_text(&facts->texts, (const char *)file.at, tt_cursor_left(&file));
	if (!format)
		return false;
	char event[128];
	char id[21];
	if (sscanf(format, "name: %127s ID: %20[0-9]", event, id) != 2) {
		facts->damaged++;
		return true;
	}
	char name[2 * sizeof(event)];
	(void)snprintf(name, sizeof(name), "%.127s:%s", system, event);
	struct tt_perf_tracepoint tracepoint = {tt_arena_text(&facts->texts, name, strlen(name)),
						format};
	return tracepoint.name && tt_vector_push(&facts->tracepoints, tracepoint) &&
	       tt_map_put(&facts->tracepoints_by_id, strtoull(id, NULL, 10),
			  (uint32_t)facts->tracepoints.count - 1);
}

static bool read_system(struct tt_perf_facts *facts, const char *system, struct tt_cursor *bytes)
{
	for (uint32_t left = tt_cursor_u32(bytes); left && !bytes->failed; left--)
		if (!add_tracepoint(facts, system, take_file(bytes)))
			return false;
	return true;
}

bool tt_perf_tracing_read(struct tt_perf_facts *facts, struct tt_cursor *bytes)
{
	const uint8_t *magic = tt_cursor_bytes(bytes, strlen(MAGIC));
	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		tt_cursor_fail(bytes);
	tt_cursor_string(bytes); /* The version. */
	bytes->swap = (tt_cursor_u8(bytes) != 0) != TT_HOST_BIG_ENDIAN;
	tt_cursor_bytes(bytes, 1 + sizeof(uint32_t)); /* The sizes of a long and a page. */
	/* Two named files on the layout of ftrace's own ring. */
	for (int i = 0; i < 2; i++) {
		tt_cursor_string(bytes);
		take_file(bytes);
	}
	if (!read_system(facts, "ftrace", bytes))
		return false;
	for (uint32_t left = tt_cursor_u32(bytes); left && !bytes->failed; left--)
		if (!read_system(facts, tt_cursor_string(bytes), bytes))
			return false;
	return true;
}

const struct tt_perf_tracepoint *tt_perf_tracepoint(const struct tt_perf_facts *facts,
						    const struct perf_event_attr *attr)
{
	uint32_t index = tt_map_get(&facts->tracepoints_by_id, attr->config);
	return attr->type != PERF_TYPE_TRACEPOINT || index == TT_NONE
		       ? NULL
		       : &facts->tracepoints.items[index];
}
