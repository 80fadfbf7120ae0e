#include "object/kallsyms.h"

#include <fcntl.h>
#include <stdio.h>

#include "object/elf.h"
#include "object/input.h"
#include "object/kernel_cache.h"
#include "object/lines.h"

struct tt_build_id tt_boot_id(void)
{
	TT_AUTO_CLOSE int fd = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
	char text[64] = "";
	struct tt_build_id id = {0};
	if (fd < 0 || read(fd, text, sizeof(text) - 1) < 0)
		return id;
	for (const char *at = text; id.length < TT_BOOT_ID_SIZE; at += 2) {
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
	const struct tt_kallsyms_query *query;
	bool began; /* The first symbol of the kernel's own code has been seen. */
	bool below; /* Some wanted address may lie before that symbol. */
	bool hidden;
	bool caching;
	struct tt_kernel_cache_draft cache;
};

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
		reader->below = reader->query->lowest < address;
	}
	if (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0)
		code = false;
	reader->query->take(reader->query->context, address, code ? name : NULL, type == 'T');
	if (reader->caching && reader->began && !module)
		reader->caching = tt_kernel_cache_add(&reader->cache, address, code ? name : NULL,
						      type == 'T');
	/* The kernel's own symbols come first and in order. Modules and BPF programs follow in any
	 * order, and on some architectures they lie below the kernel. */
	return module || reader->caching || !reader->began || reader->below ||
	       address <= reader->query->highest;
}

struct tt_error *tt_kallsyms_read(const char *path, const struct tt_kallsyms_query *query)
{
	struct tt_build_id boot = tt_boot_id();
	struct reader reader = {query};
	if (query->next && boot.length && strcmp(path, TT_KALLSYMS_PATH) == 0) {
		enum tt_kernel_cache_reply reply = tt_kernel_cache_read(&boot, query);
		if (reply == TT_KERNEL_CACHE_ANSWERED)
			return NULL;
		reader.caching = reply == TT_KERNEL_CACHE_STALE;
	}
	struct tt_error *error = read_list(path, take_line, &reader);
	if (!error && reader.caching)
		tt_kernel_cache_store(&reader.cache, &boot);
	tt_kernel_cache_draft_free(&reader.cache);
	if (error || !reader.hidden)
		return error;
	return tt_error_remedied(
		tt_errorf(TT_ERR_REFUSED, "%s hides its addresses from this user", path),
		"run `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1` and record again");
}
