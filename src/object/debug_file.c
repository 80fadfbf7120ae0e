#include "object/debug_file.h"

#include <libdeflate.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#define SYSTEM_DIRECTORY "/usr/lib/debug"

/* What is known about a file that is being looked for. */
struct wanted {
	const struct tt_elf *referrer;
	struct tt_build_id build_id;
	const char *link; /* A path, absolute or from the referrer's directory; may be empty. */
	uint32_t crc;
	/* The build ID is the checksum in .debug_sup, not a note. */
	bool supplementary;
};

struct tt_elf *tt_debug_file_try(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	va_start(args, format);
	int length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	struct tt_elf *elf = NULL;
	if (length > 0 && (size_t)length < sizeof(path))
		tt_error_free(tt_elf_open(path, &elf));
	return elf;
}

static struct tt_build_id take_build_id(struct tt_cursor bytes)
{
	struct tt_build_id id = {0};
	id.length = (uint8_t)TT_MIN(tt_cursor_left(&bytes), sizeof(id.bytes));
	if (id.length)
		memcpy(id.bytes, bytes.at, id.length);
	return id;
}

static struct wanted read_debug_sup(struct tt_elf *elf)
{
	struct tt_cursor bytes = tt_elf_section(elf, ".debug_sup").bytes;
	tt_cursor_bytes(&bytes, 3); /* The version, and which end of the link this is. */
	struct wanted wanted = {elf, .link = tt_cursor_string(&bytes), .supplementary = true};
	wanted.build_id = take_build_id(tt_cursor_slice(&bytes, tt_cursor_uleb(&bytes)));
	return wanted;
}

static bool is_wanted(struct tt_elf *file, const struct wanted *wanted)
{
	/* A debuglink may have the binary's own name. */
	if (strcmp(file->path, wanted->referrer->path) == 0)
		return false;
	struct tt_build_id id =
		wanted->supplementary ? read_debug_sup(file).build_id : file->build_id;
	if (!tt_build_id_equal(&id, &wanted->build_id))
		return false;
	return id.length || libdeflate_crc32(0, file->data, file->size) == wanted->crc;
}

/* Every candidate passes through here. */
static struct tt_elf *checked(const struct wanted *wanted, struct tt_elf *file)
{
	if (!file || is_wanted(file, wanted))
		return file;
	tt_elf_close(file);
	return NULL;
}

static struct tt_elf *by_build_id(const struct wanted *wanted, const char *directory)
{
	const struct tt_build_id *id = &wanted->build_id;
	char hex[2 * sizeof(id->bytes) + 1];
	if (id->length < 2)
		return NULL;
	for (size_t i = 0; i < id->length; i++)
		(void)snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	return checked(wanted,
		       tt_debug_file_try("%s/.build-id/%.2s/%s.debug", directory, hex, hex + 2));
}

/* A debug directory mirrors the tree of binaries, or simply holds the file. */
static struct tt_elf *by_link_under(const struct wanted *wanted, const char *directory)
{
	const char *path = wanted->referrer->path, *link = wanted->link;
	struct tt_elf *file =
		checked(wanted, tt_debug_file_try("%s/%.*s%s", directory, tt_directory_length(path),
						  path, link));
	if (!file && strncmp(link, SYSTEM_DIRECTORY, strlen(SYSTEM_DIRECTORY)) == 0)
		link += strlen(SYSTEM_DIRECTORY);
	return file ? file : checked(wanted, tt_debug_file_try("%s/%s", directory, link));
}

static struct tt_elf *by_link_nearby(const struct wanted *wanted)
{
	const char *link = wanted->link;
	if (link[0] == '/')
		return checked(wanted, tt_debug_file_try("%s", link));
	/* Entries under .build-id are symbolic links; a relative name starts at their target. */
	TT_AUTO_FREE char *real = realpath(wanted->referrer->path, NULL);
	const char *path = real ? real : wanted->referrer->path;
	int length = tt_directory_length(path);
	struct tt_elf *file = checked(wanted, tt_debug_file_try("%.*s%s", length, path, link));
	return file ? file
		    : checked(wanted, tt_debug_file_try("%.*s.debug/%s", length, path, link));
}

static struct tt_elf *in_debug_directories(const struct wanted *wanted,
					   struct tt_elf *(*look)(const struct wanted *,
								  const char *))
{
	const char *added = secure_getenv("TICKTALLY_DEBUG_DIRS");
	TT_AUTO_FREE char *list = added ? strdup(added) : NULL;
	for (char *rest = list; rest;) {
		const char *directory = strsep(&rest, ":");
		struct tt_elf *file = *directory ? look(wanted, directory) : NULL;
		if (file)
			return file;
	}
	return look(wanted, SYSTEM_DIRECTORY);
}

static struct tt_elf *find(const struct wanted *wanted)
{
	struct tt_elf *file = in_debug_directories(wanted, by_build_id);
	if (file || !*wanted->link)
		return file;
	file = by_link_nearby(wanted);
	return file ? file : in_debug_directories(wanted, by_link_under);
}

struct tt_elf *tt_debug_file_open(struct tt_elf *binary)
{
	struct tt_cursor bytes = tt_elf_section(binary, ".gnu_debuglink").bytes;
	struct wanted wanted = {binary, binary->build_id, tt_cursor_string(&bytes)};
	tt_cursor_bytes(&bytes, -(strlen(wanted.link) + 1) & 3);
	wanted.crc = tt_cursor_u32(&bytes);
	return find(&wanted);
}

struct tt_elf *tt_debug_file_open_shared(struct tt_elf *debug)
{
	struct tt_cursor bytes = tt_elf_section(debug, ".gnu_debugaltlink").bytes;
	struct wanted wanted = {debug, .link = tt_cursor_string(&bytes)};
	wanted.build_id = take_build_id(bytes);
	if (!wanted.build_id.length)
		wanted = read_debug_sup(debug);
	return wanted.build_id.length ? find(&wanted) : NULL;
}

struct tt_elf *tt_debug_file_open_embedded(struct tt_elf *binary)
{
	struct tt_cursor packed = tt_elf_section(binary, ".gnu_debugdata").bytes;
	if (!tt_cursor_left(&packed))
		return NULL;
	struct tt_unpacked image = {0};
	struct tt_elf *elf = NULL;
	if (tt_unpack_xz(&image, packed))
		tt_error_free(tt_elf_adopt(binary->path, image.data, image.size, &elf));
	binary->damaged |= !elf;
	return elf;
}
