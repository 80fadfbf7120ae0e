#include "source/perf_data/facts.h"

#include "base/strings.h"
#include "source/perf_data/order.h"

#define KERNEL_PATH "[kernel.kallsyms]"
#define BUILD_ID_HAS_SIZE (1U << 15)

enum {
	BUILD_ID_ROOM = 20
};

static const char *take_text(struct tt_cursor *bytes)
{
	struct tt_cursor padded = tt_cursor_slice(bytes, tt_cursor_u32(bytes));
	return tt_cursor_string(&padded);
}

static const char *keep(struct tt_perf_facts *facts, const char *text)
{
	return tt_arena_text(&facts->texts, text, strlen(text));
}

/* perf writes some features empty when it cannot learn them. */
static bool read_text(struct tt_perf_facts *facts, struct tt_cursor *bytes, const char **text)
{
	*text = keep(facts, tt_cursor_left(bytes) ? take_text(bytes) : "");
	return *text;
}

static bool read_command(struct tt_perf_facts *facts, struct tt_cursor *bytes)
{
	facts->command.count = 0;
	for (uint32_t left = tt_cursor_u32(bytes); left && !bytes->failed; left--) {
		const char *word = keep(facts, take_text(bytes));
		if (!word || !tt_vector_push(&facts->command, word))
			return false;
	}
	return true;
}

static bool add_name(struct tt_perf_facts *facts, struct tt_map *index, uint64_t key,
		     const char *name)
{
	const char *copy = keep(facts, name);
	return copy && tt_vector_push(&facts->names, copy) &&
	       (!*name || tt_map_put(index, key, (uint32_t)facts->names.count - 1));
}

bool tt_perf_facts_name(struct tt_perf_facts *facts, uint64_t id, const char *name)
{
	return add_name(facts, &facts->names_by_id, id, name);
}

static bool read_event_names(struct tt_perf_facts *facts, struct tt_cursor *bytes)
{
	uint32_t count = tt_cursor_u32(bytes);
	uint32_t attr_size = tt_cursor_u32(bytes);
	for (uint32_t place = 0; place < count && !bytes->failed; place++) {
		tt_cursor_bytes(bytes, attr_size);
		uint64_t id_count = tt_cursor_u32(bytes);
		const char *name = take_text(bytes);
		struct tt_cursor ids = tt_cursor_slice(bytes, id_count * sizeof(uint64_t));
		if (!(id_count ? tt_perf_facts_name(facts, tt_cursor_u64(&ids), name)
			       : add_name(facts, &facts->names_by_place, place, name)))
			return false;
	}
	return true;
}

/* The kernel's mapping has the name of a symbol after its path. */
static uint64_t hash_of_path(const char *path)
{
	return tt_hash_bytes(path, strlen(tt_starts_with(path, KERNEL_PATH) ? KERNEL_PATH : path));
}

static struct tt_build_id build_id_from(const uint8_t *field, uint16_t misc)
{
	struct tt_build_id id = {.length = BUILD_ID_ROOM};
	memcpy(id.bytes, field, BUILD_ID_ROOM);
	if (misc & BUILD_ID_HAS_SIZE)
		id.length = TT_MIN(field[BUILD_ID_ROOM], id.length);
	else
		while (id.length && memcmp(field + id.length - 4, "\0\0\0", 4) == 0)
			id.length -= 4;
	return id;
}

static bool read_build_id(struct tt_perf_facts *facts, struct tt_cursor entry)
{
	tt_cursor_u32(&entry);
	uint16_t misc = tt_cursor_u16(&entry);
	tt_cursor_bytes(&entry, sizeof(uint16_t) + sizeof(uint32_t)); /* The size, and a pid. */
	const uint8_t *field = tt_cursor_bytes(&entry, BUILD_ID_ROOM + 4);
	const char *path = tt_cursor_string(&entry);
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	facts->damaged += entry.failed;
	if (!field || entry.failed || mode >= PERF_RECORD_MISC_GUEST_KERNEL)
		return true;
	/* Given an image of the kernel, perf lists that, and still maps it by the usual name. */
	if (mode == PERF_RECORD_MISC_KERNEL && strstr(path, "vmlinux"))
		path = KERNEL_PATH;
	return tt_vector_push(&facts->build_ids, build_id_from(field, misc)) &&
	       tt_map_put(&facts->build_ids_by_path, hash_of_path(path),
			  (uint32_t)facts->build_ids.count - 1);
}

static bool read_build_ids(struct tt_perf_facts *facts, struct tt_cursor *bytes)
{
	while (tt_cursor_left(bytes))
		if (!read_build_id(facts,
				   tt_cursor_slice(bytes, tt_perf_size_of(*bytes) ?: SIZE_MAX)))
			return false;
	return true;
}

static void read_pmus(struct tt_perf_facts *facts, struct tt_cursor *bytes)
{
	uint32_t left = tt_cursor_left(bytes) ? tt_cursor_u32(bytes) : 0;
	for (; left && !bytes->failed; left--) {
		uint32_t type = tt_cursor_u32(bytes);
		const char *name = take_text(bytes);
		if (strcmp(name, "ibs_op") == 0)
			facts->ibs_op_type = type;
		if (strcmp(name, "ibs_fetch") == 0)
			facts->ibs_fetch_type = type;
	}
}

static bool read_feature(struct tt_perf_facts *facts, uint64_t feature, struct tt_cursor *bytes)
{
	switch (feature) {
	case TT_FEATURE_TRACING_DATA:
		return !tt_cursor_left(bytes) || tt_perf_tracing_read(facts, bytes);
	case TT_FEATURE_BUILD_IDS:
		return read_build_ids(facts, bytes);
	case TT_FEATURE_HOST:
		return read_text(facts, bytes, &facts->host);
	case TT_FEATURE_RELEASE:
		return read_text(facts, bytes, &facts->kernel_release);
	case TT_FEATURE_ARCHITECTURE:
		return read_text(facts, bytes, &facts->architecture);
	case TT_FEATURE_PROCESSOR:
		return read_text(facts, bytes, &facts->processor);
	case TT_FEATURE_COMMAND:
		return read_command(facts, bytes);
	case TT_FEATURE_EVENT_NAMES:
		return read_event_names(facts, bytes);
	case TT_FEATURE_CPU_COUNTS:
		tt_cursor_u32(bytes); /* With those that are offline. */
		facts->cpu_count = tt_cursor_u32(bytes);
		return true;
	case TT_FEATURE_COUNTS:
		facts->counts_only = true;
		return true;
	case TT_FEATURE_PMUS:
		read_pmus(facts, bytes);
		return true;
	case TT_FEATURE_CLOCK_DATA:
		tt_cursor_u64(bytes); /* A version, and which clock. */
		facts->wall_time = tt_cursor_u64(bytes);
		facts->clock_time = tt_cursor_u64(bytes);
		return true;
	default:
		return true;
	}
}

bool tt_perf_facts_read(struct tt_perf_facts *facts, uint64_t feature, struct tt_cursor bytes)
{
	bool enough_memory = read_feature(facts, feature, &bytes);
	facts->damaged += bytes.failed;
	return enough_memory;
}

void tt_perf_facts_free(struct tt_perf_facts *facts)
{
	tt_vector_free(&facts->command);
	tt_vector_free(&facts->names);
	tt_map_free(&facts->names_by_id);
	tt_map_free(&facts->names_by_place);
	tt_vector_free(&facts->build_ids);
	tt_map_free(&facts->build_ids_by_path);
	tt_vector_free(&facts->tracepoints);
	tt_map_free(&facts->tracepoints_by_id);
	tt_arena_free(&facts->texts);
}

const struct tt_build_id *tt_perf_build_id(const struct tt_perf_facts *facts, const char *path)
{
	uint32_t index = tt_map_get(&facts->build_ids_by_path, hash_of_path(path));
	return index == TT_NONE ? NULL : &facts->build_ids.items[index];
}

enum tt_ibs tt_perf_ibs_unit(const struct tt_perf_facts *facts, const struct perf_event_attr *attr)
{
	if (attr->type < PERF_TYPE_MAX)
		return TT_IBS_NONE;
	if (attr->type == facts->ibs_op_type)
		return TT_IBS_OP;
	return attr->type == facts->ibs_fetch_type ? TT_IBS_FETCH : TT_IBS_NONE;
}
