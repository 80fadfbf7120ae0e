#include "profile/schema.h"

#include "base/pages.h"

#define FIELD(type, field) offsetof(struct type, field), sizeof(((struct type *)0)->field)

/* The order of columns is stored in recordings: add new ones at the end. */

static const struct tt_column strings[] = {{0, sizeof(const char *), TT_CODING_TEXT}};
static const struct tt_column texts[] = {{0, sizeof(tt_string), TT_CODING_RISING, TT_STRING_NAME}};

static const struct tt_column origin[] = {
	{FIELD(tt_origin, host), TT_CODING_PLAIN, TT_STRING_OPTIONAL},
	{FIELD(tt_origin, kernel_release), TT_CODING_PLAIN, TT_STRING_OPTIONAL},
	{FIELD(tt_origin, architecture), TT_CODING_PLAIN, TT_STRING_OPTIONAL},
	{FIELD(tt_origin, processor), TT_CODING_PLAIN, TT_STRING_OPTIONAL},
	{FIELD(tt_origin, recorder_version), TT_CODING_PLAIN, TT_STRING_OPTIONAL},
	{FIELD(tt_origin, cpu_count)},
	{FIELD(tt_origin, stack_copy)},
	{FIELD(tt_origin, wall_start)},
	{FIELD(tt_origin, clock_start)},
	{FIELD(tt_origin, target)},
	{FIELD(tt_origin, traced)},
	{FIELD(tt_origin, imported)},
	{FIELD(tt_origin, rank)},
};

static const struct tt_column events[] = {
	{FIELD(tt_event_entry, name), TT_CODING_PLAIN, TT_STRING_NAME},
	{FIELD(tt_event_entry, unit), TT_CODING_PLAIN, TT_STRING_OPTIONAL},
	{FIELD(tt_event_entry, period)},
	{FIELD(tt_event_entry, millihertz)},
	{FIELD(tt_event_entry, user_only)},
	{FIELD(tt_event_entry, count)},
};

static const struct tt_column rate_changes[] = {
	{FIELD(tt_rate_change, time), TT_CODING_DELTA},
	{FIELD(tt_rate_change, event)},
	{FIELD(tt_rate_change, kind)},
	{FIELD(tt_rate_change, period)},
};

static const struct tt_column keys[] = {
	{FIELD(tt_key, name), TT_CODING_PLAIN, TT_STRING_NAME},
	{FIELD(tt_key, type)},
};

static const struct tt_column modules[] = {
	{FIELD(tt_module, kind)},
	{FIELD(tt_module, path), TT_CODING_RISING, TT_STRING_NAME},
	{FIELD(tt_module, build_id), TT_CODING_BUILD_ID},
	{FIELD(tt_module, file_size)},
	{FIELD(tt_module, modified)},
	{FIELD(tt_module, map_path), TT_CODING_RISING, TT_STRING_OPTIONAL},
	{FIELD(tt_module, owner)},
	{FIELD(tt_module, dump_path), TT_CODING_RISING, TT_STRING_OPTIONAL},
	{FIELD(tt_module, dump_inode)},
	{FIELD(tt_module, ticks)},
	{FIELD(tt_module, ticks_read_at)},
	{FIELD(tt_module, listed)},
};

static const struct tt_column jit_lines[] = {
	{FIELD(tt_jit_line, offset), TT_CODING_DELTA},
	{FIELD(tt_jit_line, file), TT_CODING_DELTA, TT_STRING_OPTIONAL},
	{FIELD(tt_jit_line, line), TT_CODING_DELTA},
};

static const struct tt_column jit_loads[] = {
	{FIELD(tt_jit_load, module)},
	{FIELD(tt_jit_load, time), TT_CODING_DELTA},
	{FIELD(tt_jit_load, start), TT_CODING_DELTA},
	{FIELD(tt_jit_load, size)},
	{FIELD(tt_jit_load, name), TT_CODING_RISING, TT_STRING_OPTIONAL},
	{FIELD(tt_jit_load, first_line), TT_CODING_DELTA},
	{FIELD(tt_jit_load, line_count)},
};

static const struct tt_column processes[] = {
	{FIELD(tt_process_entry, pid), TT_CODING_DELTA},
	{FIELD(tt_process_entry, name), TT_CODING_RISING, TT_STRING_NAME},
	{FIELD(tt_process_entry, host), TT_CODING_PLAIN, TT_STRING_OPTIONAL},
	{FIELD(tt_process_entry, rank), TT_CODING_DELTA},
};

static const struct tt_column threads[] = {
	{FIELD(tt_thread_entry, process), TT_CODING_RISING},
	{FIELD(tt_thread_entry, tid), TT_CODING_DELTA},
	{FIELD(tt_thread_entry, name), TT_CODING_RISING, TT_STRING_NAME},
};

static const struct tt_column frames[] = {
	{FIELD(tt_frame, module)},
	{FIELD(tt_frame, address), TT_CODING_DELTA},
};

static const struct tt_column stacks[] = {
	{FIELD(tt_stack, parent), TT_CODING_PARENT},
	{FIELD(tt_stack, frame), TT_CODING_RISING},
};

static const struct tt_column outcome[] = {
	{FIELD(tt_outcome, duration)},	  {FIELD(tt_outcome, lost)},
	{FIELD(tt_outcome, throttled)},	  {FIELD(tt_outcome, ended)},
	{FIELD(tt_outcome, wait_status)}, {FIELD(tt_outcome, user_time)},
	{FIELD(tt_outcome, system_time)},
};

static const struct tt_column functions[] = {
	{FIELD(tt_function, name), TT_CODING_RISING, TT_STRING_OPTIONAL},
	{FIELD(tt_function, system_name), TT_CODING_RISING, TT_STRING_OPTIONAL},
	{FIELD(tt_function, module)},
	{FIELD(tt_function, file), TT_CODING_RISING, TT_STRING_OPTIONAL},
	{FIELD(tt_function, line), TT_CODING_DELTA},
};

static const struct tt_column locations[] = {
	{FIELD(tt_location, function), TT_CODING_DELTA},
	{FIELD(tt_location, file), TT_CODING_DELTA, TT_STRING_OPTIONAL},
	{FIELD(tt_location, line), TT_CODING_DELTA},
};

static const struct tt_column frame_names[] = {
	{FIELD(tt_frame, first_location), TT_CODING_DELTA},
	{FIELD(tt_frame, location_count)},
};

#define PLACE(member, type) offsetof(struct tt_profile, member), sizeof(type)
#define VECTOR(member, type, built_in, ...)    \
	PLACE(member, type), built_in, &(type) \
	{                                      \
		__VA_ARGS__                    \
	}
#define SINGLE(member, type) TT_TABLE_SINGLE, PLACE(member, type), 0, NULL
#define COLUMNS(columns) columns, TT_COUNT(columns)

/* Placeholders refer to TT_NONE, so that mending treats them as it does any bad index. */
const struct tt_table tt_tables[TT_TABLE_COUNT] = {
	{TT_CHUNK_STRINGS, TT_TABLE_GROWS, VECTOR(strings, const char *, 2, NULL),
	 COLUMNS(strings)},
	{TT_CHUNK_ORIGIN, SINGLE(origin, struct tt_origin), COLUMNS(origin)},
	{TT_CHUNK_COMMAND, TT_TABLE_GROWS, VECTOR(origin.command, tt_string, 0, TT_NONE),
	 COLUMNS(texts)},
	{TT_CHUNK_EVENTS, TT_TABLE_CHANGES,
	 VECTOR(events, struct tt_event_entry, 0, .name = TT_NONE), COLUMNS(events)},
	{TT_CHUNK_KEYS, TT_TABLE_GROWS, VECTOR(keys, struct tt_key, 0, .name = TT_NONE),
	 COLUMNS(keys)},
	{TT_CHUNK_MODULES, TT_TABLE_CHANGES, VECTOR(modules, struct tt_module, 1, .path = TT_NONE),
	 COLUMNS(modules)},
	{TT_CHUNK_JIT_LINES, TT_TABLE_GROWS, VECTOR(jit_lines, struct tt_jit_line, 0, 0),
	 COLUMNS(jit_lines)},
	{TT_CHUNK_JIT_LOADS, TT_TABLE_GROWS, VECTOR(jit_loads, struct tt_jit_load, 0, 0),
	 COLUMNS(jit_loads)},
	{TT_CHUNK_PROCESSES, TT_TABLE_CHANGES,
	 VECTOR(processes, struct tt_process_entry, 0, .name = TT_NONE), COLUMNS(processes)},
	{TT_CHUNK_THREADS, TT_TABLE_CHANGES,
	 VECTOR(threads, struct tt_thread_entry, 0, .process = TT_NONE, .name = TT_NONE),
	 COLUMNS(threads)},
	{TT_CHUNK_FRAMES, TT_TABLE_GROWS, VECTOR(frames, struct tt_frame, 0, .module = TT_NONE),
	 COLUMNS(frames)},
	{TT_CHUNK_STACKS, TT_TABLE_GROWS,
	 VECTOR(stacks, struct tt_stack, TT_ROOT_COUNT, TT_NONE, TT_NONE), COLUMNS(stacks)},
	{TT_CHUNK_OUTCOME, SINGLE(outcome, struct tt_outcome), COLUMNS(outcome)},
	{TT_CHUNK_WARNINGS, TT_TABLE_GROWS, VECTOR(warnings, tt_string, 0, TT_NONE),
	 COLUMNS(texts)},
	{TT_CHUNK_RATE_CHANGES, TT_TABLE_GROWS,
	 VECTOR(rate_changes, struct tt_rate_change, 0, .event = TT_NONE), COLUMNS(rate_changes)},
	{TT_CHUNK_FUNCTIONS, TT_TABLE_NAMES,
	 VECTOR(functions, struct tt_function, 0, .module = TT_NONE), COLUMNS(functions)},
	{TT_CHUNK_LOCATIONS, TT_TABLE_NAMES,
	 VECTOR(locations, struct tt_location, 0, .function = TT_NONE), COLUMNS(locations)},
	{TT_CHUNK_FRAME_NAMES, TT_TABLE_NAMES,
	 VECTOR(frames, struct tt_frame, 0, .module = TT_NONE), COLUMNS(frame_names)},
};

const struct tt_table *tt_table_of_kind(uint32_t kind)
{
	for (size_t i = 0; i < TT_TABLE_COUNT; i++)
		if (tt_tables[i].kind == kind)
			return &tt_tables[i];
	return NULL;
}

/* All vectors are laid out alike, but only a copy may look at one as another type. */
static tt_bytes copy_of_vector(const struct tt_table *table, const struct tt_profile *profile)
{
	tt_bytes vector;
	memcpy(&vector, (const uint8_t *)profile + table->offset, sizeof(vector));
	return vector;
}

struct tt_items tt_table_items(const struct tt_table *table, struct tt_profile *profile)
{
	if (table->life == TT_TABLE_SINGLE)
		return (struct tt_items){(uint8_t *)profile + table->offset, 1};
	tt_bytes vector = copy_of_vector(table, profile);
	return (struct tt_items){vector.items, vector.count};
}

uint32_t *tt_table_dropped(const struct tt_table *table, struct tt_profile *profile)
{
	if (table->kind == TT_CHUNK_PROCESSES)
		return &profile->dropped_processes;
	if (table->kind == TT_CHUNK_THREADS)
		return &profile->dropped_threads;
	return table->kind == TT_CHUNK_STACKS ? &profile->dropped_stacks : NULL;
}

void tt_table_drop(const struct tt_table *table, struct tt_profile *profile)
{
	tt_bytes vector = copy_of_vector(table, profile);
	*tt_table_dropped(table, profile) += (uint32_t)(vector.count - table->built_in);
	vector.count = table->built_in;
	memcpy((uint8_t *)profile + table->offset, &vector, sizeof(vector));
}

bool tt_table_extend(const struct tt_table *table, struct tt_profile *profile, size_t first,
		     size_t end)
{
	if (end <= tt_table_items(table, profile).count)
		return true;
	tt_bytes vector = copy_of_vector(table, profile);
	size_t size = table->item_size;
	if (end > vector.capacity) {
		if (!tt_vector_grow(&vector.items, &vector.capacity, end, size))
			return false;
		tt_prefer_huge_pages(vector.items, vector.capacity * size);
	}
	for (; vector.count < first; vector.count++)
		memcpy(vector.items + vector.count * size, table->placeholder, size);
	memset(vector.items + vector.count * size, 0, (end - vector.count) * size);
	vector.count = end;
	memcpy((uint8_t *)profile + table->offset, &vector, sizeof(vector));
	return true;
}
