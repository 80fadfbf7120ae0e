#include "object/kallsyms.h"

#include <errno.h>
#include <fcntl.h>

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

struct reader {
	uint64_t lowest, highest;
	tt_kallsyms_fn *take;
	void *context;
	bool began; /* The first symbol of the kernel's own code has been seen. */
	bool below; /* Some wanted address may lie before that symbol. */
	bool hidden;
};

static bool take_line(void *context, char *line)
{
	struct reader *reader = context;
	uint64_t address;
	if (!tt_take_hex_field(&line, &address) || !line[0] || line[1] != ' ')
		return true;
	char type = line[0], *name = line + 2;
	bool code = strchr("tTwW", type);
	if (code && !address) {
		reader->hidden = true;
		return false;
	}
	char *module = strchr(name, '\t');
	if (module)
		*module = '\0';
	if (code && !reader->began) {
		reader->began = true;
		reader->below = reader->lowest < address;
	}
	if (strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0)
		code = false;
	reader->take(reader->context, address, code ? name : NULL, type == 'T');
	/* The kernel's own symbols come first and in order. Modules and BPF programs follow in any
	 * order, and on some architectures they lie below the kernel. */
	return module || !reader->began || reader->below || address <= reader->highest;
}

struct tt_error *tt_kallsyms_read(const char *path, uint64_t lowest, uint64_t highest,
				  tt_kallsyms_fn *take, void *context)
{
	TT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return tt_error_system(errno, "cannot open %s", path);
	struct reader reader = {lowest, highest, take, context};
	TT_TRY(tt_read_lines(fd, path, take_line, &reader));
	if (!reader.hidden)
		return NULL;
	return tt_error_remedied(
		tt_errorf(TT_ERR_REFUSED, "%s hides its addresses from this user", path),
		"run `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1` and record again");
}
