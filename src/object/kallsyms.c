#include "object/kallsyms.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/pages.h"
#include "base/vector.h"
#include "object/cache.h"
#include "object/elf.h"
#include "object/input.h"
#include "object/lines.h"

#define BOOT_ID_SIZE 16

struct tt_build_id tt_boot_id(void)
{
	TT_AUTO_CLOSE int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char text[64] = "";
	struct tt_build_id id = {0};
	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return id;
	for (const char *at = text; id.length < BOOT_ID_SIZE; at += 2) {
		at += *at == '-';
		if (strspn(at, "0123456789abcdef") < 2)
			return (struct tt_build_id){0};
		id.bytes[id.length++] = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
	}
	return id;
}

struct tt_build_id tt_kernel_build_id(void)
{
	TT_AUTO_CLOSE int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	uint8_t notes[4096];
	ssize_t size = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
	struct tt_build_id id = {0};
	if (size > 0)
		tt_elf_read_build_id(tt_cursor_over(notes, (size_t)size), &id);
	return id;
}

/* Moves `line` on to the symbol's name. */
static bool split_line(char **line, uint64_t *address, char *type)
{
	if (!tt_take_hex_field(line, address) || !(*line)[0] || (*line)[1] != ' ')
		return false;
	*type = **line;
	*line += 2;
	return true;
}

struct lookup {
	const char *name;
	uint64_t address;
};

static bool match_line(void *context, char *line)
{
	struct lookup *lookup = context;
	uint64_t address;
	char type;
	if (!split_line(&line, &address, &type) || strcmp(line, lookup->name) != 0)
		return true;
	lookup->address = address;
	return false;
}

static struct tt_error *read_list(const char *path, tt_line_fn *take, void *context)
{
	TT_AUTO_INPUT(list);
	TT_TRY(tt_input_open(tt_path_by(TT_CALLER, path), &list));
	return tt_read_lines(&list, path, take, context);
}

uint64_t tt_kallsyms_address(const char *path, const char *name)
{
	struct lookup lookup = {name};
	tt_error_free(read_list(path, match_line, &lookup));
	return lookup.address;
}

struct module_reader {
	tt_kernel_module_fn *take;
	void *context;
};

/* Such as "ext4 1044480 1 - Live 0xffffffffc0a00000". A hidden address is 0. */
static bool take_module_line(void *context, char *line)
{
	const struct module_reader *reader = context;
	const char *size = strchr(line, ' '), *address = strstr(line, " 0x");
	uint64_t start = address ? strtoull(address, NULL, 16) : 0;
	if (start) {
		char name[128];
		(void)snprintf(name, sizeof(name), "[%.*s]", (int)(size - line), line);
		reader->take(reader->context, name, start + strtoull(size, NULL, 10));
	}
	return true;
}

void tt_kernel_modules_read(const char *kallsyms_path, tt_kernel_module_fn *take, void *context)
{
	char path[PATH_MAX];
	(void)snprintf(path, sizeof(path), "%.*smodules", tt_directory_length(kallsyms_path),
		       kallsyms_path);
	tt_error_free(read_list(path, take_module_line, &(struct module_reader){take, context}));
}

struct reader {
	uint64_t lowest, highest;
	tt_kallsyms_fn *take;
	void *context;
	uint64_t (*next)(void *context, uint64_t address); /* May be NULL. */
	bool began; /* The first symbol of the kernel's own code has been seen. */
	bool below; /* Some wanted address may lie before that symbol. */
	bool hidden;
	/* The kernel takes 40 ms to print its own symbols, and they stay as they are until the next
	 * boot. The cache has that boot's ID and the last function's address, then each one's
	 * address, kind and name. */
	TT_VECTOR(uint8_t) cache;
	bool caching;
	uint64_t highest_cached;
};

#define MOST_RESIDENT (256 << 10) /* Of the part of the cache that has been read. */
#define CACHE_NAME "kernel-symbols-1"
enum symbol_kind {
	NOT_CODE,
	LOCAL_CODE,
	GLOBAL_CODE
};

static void add_to_cache(struct reader *reader, uint64_t address, const char *name, bool global)
{
	uint8_t kind = !name ? NOT_CODE : global ? GLOBAL_CODE : LOCAL_CODE;
	name = name ? name : "";
	const size_t size = sizeof(address);
	reader->caching = tt_vector_append(&reader->cache, &address, size) &&
			  tt_vector_push(&reader->cache, kind) &&
			  tt_vector_append(&reader->cache, name, strlen(name) + 1);
	if (kind != NOT_CODE)
		reader->highest_cached = address;
}

static uint64_t peek_address(struct tt_cursor cache)
{
	return tt_cursor_u64(&cache);
}

/* To the first of the symbols that share the highest address up to `wanted`. */
static struct tt_cursor skip_to_last_before(struct tt_cursor cache, uint64_t wanted)
{
	struct tt_cursor best = cache;
	for (uint64_t last = 0;;) {
		const uint8_t *entry = cache.at;
		uint64_t address = tt_cursor_u64(&cache);
		tt_cursor_u8(&cache);
		tt_cursor_string(&cache);
		if (cache.failed || address > wanted)
			return best;
		if (address != last)
			best.at = entry;
		last = address;
	}
}

/* False if the cache is not this boot's, or a wanted address may be a module's. */
static bool read_cache(struct tt_cursor cache, const struct tt_build_id *boot,
		       const struct reader *reader)
{
	const uint8_t *cached_boot = tt_cursor_bytes(&cache, BOOT_ID_SIZE);
	uint64_t highest = tt_cursor_u64(&cache);
	struct tt_cursor first = cache;
	if (!cached_boot || memcmp(cached_boot, boot->bytes, BOOT_ID_SIZE) != 0 ||
	    reader->highest > highest || reader->lowest < tt_cursor_u64(&first))
		return false;
	const uint8_t *resident = cache.at;
	for (uint64_t address = 0, wanted = 0; address <= reader->highest && !cache.failed;) {
		cache = skip_to_last_before(cache, wanted);
		if (cache.at - resident > MOST_RESIDENT) {
			tt_drop_file_pages(resident, (size_t)(cache.at - resident));
			resident = cache.at;
		}
		do {
			address = tt_cursor_u64(&cache);
			uint8_t kind = tt_cursor_u8(&cache);
			const char *name = tt_cursor_string(&cache);
			if (!cache.failed)
				reader->take(reader->context, address,
					     kind == NOT_CODE ? NULL : name, kind == GLOBAL_CODE);
		} while (!cache.failed && peek_address(cache) == address);
		wanted = reader->next ? reader->next(reader->context, address) : 0;
	}
	return true;
}

static bool take_line(void *context, char *line)
{
	struct reader *reader = context;
	uint64_t address;
	char type, *name = line;
	if (!split_line(&name, &address, &type))
		return true;
	bool code = strchr("tTwW", type);
	if (code && !address) {
		reader->hidden = true;
		return false;
	}
	bool module = strchr(name, '\t');
	if (code && !reader->began) {
		reader->began = true;
		reader->below = reader->lowest < address;
	}
	if (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0)
		code = false;
	reader->take(reader->context, address, code ? name : NULL, type == 'T');
	if (reader->caching && reader->began && !module)
		add_to_cache(reader, address, code ? name : NULL, type == 'T');
	/* The kernel's own symbols come first and in order. Modules and BPF programs follow in any
	 * order, and on some architectures they lie below the kernel. */
	return module || reader->caching || !reader->began || reader->below ||
	       address <= reader->highest;
}

struct tt_error *tt_kallsyms_read(const char *path, uint64_t lowest, uint64_t highest,
				  tt_kallsyms_fn *take, void *context)
{
	return tt_kallsyms_read_near(path, lowest, highest, NULL, take, context);
}

struct tt_error *tt_kallsyms_read_near(const char *path, uint64_t lowest, uint64_t highest,
				       uint64_t (*next)(void *context, uint64_t address),
				       tt_kallsyms_fn *take, void *context)
{
	struct reader reader = {lowest, highest, take, context, next};
	struct tt_build_id boot = tt_boot_id();
	if (boot.length && strcmp(path, TT_KALLSYMS_PATH) == 0) {
		TT_CLEANUP(tt_cache_unmap) struct tt_cursor cache = tt_cache_map(CACHE_NAME);
		if (read_cache(cache, &boot, &reader))
			return NULL;
		reader.caching = tt_vector_extend(&reader.cache, BOOT_ID_SIZE + sizeof(uint64_t));
	}
	struct tt_error *error = read_list(path, take_line, &reader);
	if (!error && reader.caching && reader.highest_cached) {
		memcpy(reader.cache.items, boot.bytes, BOOT_ID_SIZE);
		memcpy(reader.cache.items + BOOT_ID_SIZE, &reader.highest_cached, sizeof(uint64_t));
		tt_cache_store(CACHE_NAME, reader.cache.items, reader.cache.count);
	}
	tt_vector_free(&reader.cache);
	if (error || !reader.hidden)
		return error;
	return tt_error_remedied(
		tt_errorf(TT_ERR_REFUSED, "%s hides its addresses from this user", path),
		"run `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1` and record again");
}
