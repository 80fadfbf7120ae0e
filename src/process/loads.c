#include "process/loads.h"

#include <errno.h>

#include "arch/counter.h"
#include "base/clock.h"
#include "base/pages.h"
#include "object/input.h"
#include "object/jitdump.h"
#include "object/kallsyms.h"
#include "object/perf_map.h"

#define SIZE_LIMIT_GIB 4
#define READ_STEP (4 * TT_MIB)
/* Between two readings of the clocks, for their ratio to be good to about a part in a million. */
#define SHORTEST_BASELINE (20 * TT_MILLISECOND)

/* What a move takes along. */
struct code {
	const char *text;
	struct tt_jitdump_lines lines;
	struct tt_jit_load load; /* Has a name and lines once it has been entered. */
};

struct replay {
	const struct tt_listing *listing;
	TT_VECTOR(struct code) codes;
	struct tt_map by_start;
	double tick_length; /* In nanoseconds; 0 if the dump counts those. */
};

static int by_value(const void *a, const void *b)
{
	return TT_ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

void tt_addresses_sort(tt_addresses *addresses)
{
	tt_vector_sort(addresses, by_value);
}

static size_t count_below(const tt_addresses *addresses, uint64_t address)
{
	size_t low = 0;
	for (size_t left = addresses->count; left; left /= 2)
		if (addresses->items[low + left / 2] < address)
			low += left-- / 2 + 1;
	return low;
}

static bool is_hit(const struct tt_listing *listing, uint64_t start, uint64_t size)
{
	size_t at = count_below(&listing->hits, start);
	return at < listing->hits.count && listing->hits.items[at] - start < size;
}

static struct tt_module *module_of(const struct tt_listing *listing)
{
	return &listing->profile->modules.items[listing->module];
}

/* The best of a few tries, since we may lose the CPU between the two. */
static void read_clocks(uint64_t *ticks, uint64_t *time)
{
	uint64_t least = UINT64_MAX;
	for (int tries = 0; TT_ARCH_READS_COUNTERS && tries < 4; tries++) {
		uint64_t before = tt_arch_cycles();
		uint64_t now = tt_now();
		uint64_t gap = tt_arch_cycles() - before;
		if (tries && gap >= least)
			continue;
		least = gap;
		*ticks = before + gap / 2;
		*time = now;
	}
}

bool tt_module_set_dump(struct tt_profile *profile, uint32_t module, const char *path,
			uint64_t inode)
{
	struct tt_module *entry = &profile->modules.items[module];
	tt_string string = tt_profile_string(profile, path);
	if (string == TT_NONE)
		return false;
	entry->dump_path = string;
	entry->dump_inode = inode;
	entry->build_id = tt_boot_id();
	read_clocks(&entry->ticks, &entry->ticks_read_at);
	return true;
}

static struct tt_error *measure_tick(const struct tt_module *module, const char *path,
				     double *length)
{
	struct tt_build_id boot = tt_boot_id();
	uint64_t ticks = 0, time = 0;
	if (tt_build_id_equal(&boot, &module->build_id)) {
		uint64_t elapsed = TT_MIN(tt_now() - module->ticks_read_at, SHORTEST_BASELINE);
		struct timespec rest = tt_timespec(SHORTEST_BASELINE - elapsed);
		nanosleep(&rest, NULL);
		read_clocks(&ticks, &time);
	}
	if (ticks <= module->ticks || time <= module->ticks_read_at)
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED,
				  "%s goes by a processor's clock that cannot be read now", path),
			"record again without JITDUMP_USE_ARCH_TIMESTAMP");
	*length = (double)(time - module->ticks_read_at) / (double)(ticks - module->ticks);
	return NULL;
}

static uint64_t since_start(const struct replay *replay, uint64_t time)
{
	const struct tt_origin *origin = &replay->listing->profile->origin;
	uint64_t start = origin->clock_start;
	if (replay->tick_length > 0) {
		const struct tt_module *module = module_of(replay->listing);
		double clock = (double)module->ticks_read_at +
			       (double)(int64_t)(time - module->ticks) * replay->tick_length;
		time = (uint64_t)TT_MIN(TT_MAX(clock, 0), 0x1p63);
	} else if (origin->wall_start > 2 * start && time > origin->wall_start / 2) {
		start = origin->wall_start; /* No machine has been up for so long. */
	} else if (time) {
		time -= replay->listing->clock_shift;
		time = time > INT64_MAX ? 0 : time;
	}
	return TT_MAX(time, start) - start;
}

static int by_offset(const void *a, const void *b)
{
	return TT_ORDER(((const struct tt_jit_line *)a)->offset,
			((const struct tt_jit_line *)b)->offset);
}

static tt_string file_of(struct tt_profile *profile, const struct tt_jitdump_line *line,
			 tt_string before)
{
	const char *known = tt_profile_text(profile, before);
	if (!line->file ||
	    (strncmp(known, line->file, line->file_length) == 0 && !known[line->file_length]))
		return before;
	TT_AUTO_FREE char *file = strndup(line->file, line->file_length);
	return file ? tt_profile_string(profile, file) : TT_NONE;
}

static bool enter_lines(struct tt_profile *profile, struct code *code)
{
	size_t first = profile->jit_lines.count;
	struct tt_jit_line entry = {0};
	for (struct tt_jitdump_line line; tt_jitdump_next_line(&code->lines, &line);) {
		entry.file = file_of(profile, &line, entry.file);
		if (entry.file == TT_NONE)
			return false;
		if (line.offset >= code->load.size)
			continue;
		/* Of several at one offset, only the last has any code. */
		if (profile->jit_lines.count > first && entry.offset == line.offset)
			profile->jit_lines.count--;
		entry.offset = (uint32_t)line.offset;
		entry.line = entry.file ? line.line : 0;
		if (!tt_vector_push(&profile->jit_lines, entry))
			return false;
	}
	code->load.first_line = (uint32_t)first;
	code->load.line_count = (uint32_t)(profile->jit_lines.count - first);
	if (code->load.line_count)
		qsort(profile->jit_lines.items + first, code->load.line_count, sizeof(entry),
		      by_offset);
	return true;
}

static bool enter(const struct tt_listing *listing, struct code *code, uint64_t time,
		  uint64_t start, uint64_t size)
{
	if (!is_hit(listing, start, size))
		return true;
	struct tt_jit_load *load = &code->load;
	load->module = listing->module;
	load->time = time;
	load->start = start;
	load->size = (uint32_t)TT_MIN(size, UINT32_MAX);
	if (code->text && !load->name) {
		load->name = tt_profile_string(listing->profile, code->text);
		if (load->name == TT_NONE || !enter_lines(listing->profile, code))
			return false;
	}
	return tt_vector_push(&listing->profile->jit_loads, *load);
}

static bool replay_record(struct replay *replay, const struct tt_jitdump_code *record)
{
	const struct tt_listing *listing = replay->listing;
	uint64_t time = since_start(replay, record->time);
	uint32_t index = TT_NONE;
	if (!record->name) {
		index = tt_map_get(&replay->by_start, record->old_start);
		tt_map_remove(&replay->by_start, record->old_start);
		if (!enter(listing, &(struct code){0}, time, record->old_start, record->size))
			return false;
	}
	if (index == TT_NONE) {
		index = (uint32_t)replay->codes.count;
		if (!tt_vector_push(&replay->codes, (struct code){record->name, record->lines}))
			return false;
	}
	return tt_map_put(&replay->by_start, record->start, index) &&
	       enter(listing, &replay->codes.items[index], time, record->start, record->size);
}

static void free_replay(struct replay *replay)
{
	tt_vector_free(&replay->codes);
	tt_map_free(&replay->by_start);
}

struct tt_error *tt_list_dump_bytes(const struct tt_listing *listing, struct tt_cursor bytes)
{
	const char *path = tt_profile_text(listing->profile, module_of(listing)->dump_path);
	TT_CLEANUP(free_replay) struct replay replay = {listing};
	struct tt_jitdump dump;
	TT_TRY(tt_jitdump_start(path, bytes, &dump));
	if (dump.counts_ticks)
		TT_TRY(measure_tick(module_of(listing), path, &replay.tick_length));
	for (struct tt_jitdump_code record; tt_jitdump_next(&dump, &record);)
		TT_TRY_ALLOC(!record.size || replay_record(&replay, &record));
	/* A writer that makes its file longer ahead of need leaves zeros. */
	struct tt_cursor rest = dump.records;
	if (!replay.codes.count || tt_cursor_u64(&rest) ||
	    (rest.failed && dump.records.at != rest.end))
		return tt_error_remedied(
			tt_errorf(TT_ERR_MALFORMED, "%s ends early", path),
			"record until the program exits normally, which writes out the rest");
	return NULL;
}

struct tt_error *tt_dump_open(const char *path, uint64_t inode, uint32_t owner, int *out)
{
	TT_AUTO_INPUT(dump);
	TT_TRY(tt_input_open(tt_path_by(owner, path), &dump));
	if (dump.status.st_ino != inode || (owner != TT_ANYONE && dump.status.st_uid != owner))
		return tt_errorf(TT_ERR_REFUSED, "%s is not the process's own file", path);
	*out = tt_take_fd(&dump.fd);
	return NULL;
}

/* Stops where the records do, so that a file of holes or junk takes no memory. */
static struct tt_error *read_dump(int fd, const char *path, uint8_t *bytes, size_t *size)
{
	struct tt_jitdump dump = {0};
	size_t done = 0;
	for (bool goes_on = true; goes_on;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, bytes + done, TT_MIN(*size - done, READ_STEP), (off_t)done));
		if (got < 0)
			return tt_error_system(errno, "cannot read %s", path);
		done += (size_t)got;
		if (!dump.records.at || dump.records.failed)
			TT_TRY(tt_jitdump_start(path, tt_cursor_over(bytes, done), &dump));
		else
			dump.records.end = bytes + done;
		goes_on = got && tt_jitdump_skip(&dump);
	}
	*size = done;
	return NULL;
}

struct tt_error *tt_list_dump(const struct tt_listing *listing, int fd)
{
	const char *path = tt_profile_text(listing->profile, module_of(listing)->dump_path);
	struct stat status;
	if (fstat(fd, &status) < 0)
		return tt_error_system(errno, "cannot read %s", path);
	if ((uint64_t)status.st_size > (uint64_t)SIZE_LIMIT_GIB << 30)
		return tt_errorf(TT_ERR_LIMIT, "%s is larger than %d GiB", path, SIZE_LIMIT_GIB);
	/* Not mapped: the next process with this pid empties the file, which would be a SIGBUS. */
	size_t size = (size_t)status.st_size;
	TT_AUTO_FREE uint8_t *bytes = malloc(size + 1);
	if (!bytes)
		return tt_errorf(TT_ERR_LIMIT, "%s does not fit in memory", path);
	tt_prefer_huge_pages(bytes, size);
	TT_TRY(read_dump(fd, path, bytes, &size));
	return tt_list_dump_bytes(listing, tt_cursor_over(bytes, size));
}

struct map_reader {
	const struct tt_listing *listing;
	bool out_of_memory;
};

static void take_map_entry(void *context, uint64_t start, uint64_t size, const char *name)
{
	struct map_reader *reader = context;
	reader->out_of_memory |= !enter(reader->listing, &(struct code){name}, 0, start, size);
}

struct tt_error *tt_list_perf_map(const struct tt_listing *listing, const char *path)
{
	struct map_reader reader = {listing};
	TT_TRY(tt_perf_map_read(path, module_of(listing)->owner, take_map_entry, &reader));
	TT_TRY_ALLOC(!reader.out_of_memory);
	return NULL;
}

bool tt_listing_warn(struct tt_profile *profile, struct tt_error *trouble)
{
	TT_CLEANUP(tt_error_freep) struct tt_error *error = trouble;
	if (!error)
		return true;
	const char *remedy = tt_error_remedy(error);
	return tt_error_kind(error) != TT_ERR_NO_MEMORY &&
	       tt_profile_warn(profile, "[jit] may lack names: %s%s%s", tt_error_cause(error),
			       *remedy ? "; " : "", remedy);
}
