#include "object/debug_file.h"

#include <fcntl.h>
#include <libdeflate.h>

#include "base/shortage.h"
#include "base/strings.h"
#include "object/root.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

/* What is known about a file that is being looked for. */
struct wanted {
	const struct tt_elf *referrer;
	struct tt_build_id build_id;
	const char *link; /* A path, absolute or from the referrer's directory; may be empty. */
	uint32_t crc;
	/* The build ID is the checksum in .debug_sup, not a note. */
	bool supplementary;
	/* If set, paths start at `root`, and this binary keeps the file that is found. */
	struct tt_elf *keeper;
	int root;
	tt_author root_author;
	bool in_callers_directory; /* The one being searched was named by the caller. */
};

struct tt_elf *tt_debug_file_at(tt_author author, const char *format, ...)
{
	TT_AUTO_FREE char *path = TT_FORMAT_ARGUMENTS(format);
	struct tt_elf *elf = NULL;
	if (path)
		tt_error_free(tt_elf_open_path(tt_path_by(author, path), &elf));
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

static bool is_wanted(struct tt_elf *file, const void *context)
{
	const struct wanted *wanted = context;
	/* A debuglink may have the binary's own name. */
	if (strcmp(file->path, wanted->referrer->path) == 0)
		return false;
	struct tt_build_id id =
		wanted->supplementary ? read_debug_sup(file).build_id : file->build_id;
	if (!tt_build_id_equal(&id, &wanted->build_id))
		return false;
	/* A checksum would hold up a recording, and is taken when the kept file is used. */
	return id.length || wanted->keeper ||
	       libdeflate_crc32(0, file->data, file->size) == wanted->crc;
}

/* A recording keeps only the binary's author, who must answer for the sources that are named. */
static bool has_other_author(const struct wanted *wanted, const struct tt_elf *file)
{
	tt_author known = wanted->referrer->author;
	return tt_authors_join(known, file->author) != known && !wanted->in_callers_directory &&
	       tt_author_is_distrusted(file->author);
}

/* Every candidate passes through here. Takes over `file`, which may be NULL. */
static struct tt_elf *checked(const struct wanted *wanted, struct tt_elf *file)
{
	if (file && !has_other_author(wanted, file) && is_wanted(file, wanted)) {
		file->author = wanted->referrer->author;
		return file;
	}
	tt_elf_close(file);
	return NULL;
}

static struct tt_elf *look_under_root(const struct wanted *wanted, const char *text)
{
	struct tt_path path = {text, tt_authors_join(wanted->referrer->author, wanted->root_author),
			       wanted->root, .confined = true};
	TT_AUTO_INPUT(input);
	tt_error_free(tt_input_open(path, &input));
	TT_AUTO_FREE char *name = input.fd < 0 ? NULL : tt_root_name_of(wanted->root, input.fd);
	struct tt_elf *file = NULL;
	if (name)
		tt_error_free(tt_elf_map(&input, name, &file));
	if ((file = checked(wanted, file)))
		tt_elf_keep(wanted->keeper, tt_take_fd(&input.fd), file->path);
	return file;
}

TT_PRINTF(2) static struct tt_elf *look_at(const struct wanted *wanted, const char *format, ...)
{
	TT_AUTO_FREE char *path = TT_FORMAT_ARGUMENTS(format);
	if (!path) {
		tt_shortage_note(ENOMEM);
		return NULL;
	}
	if (wanted->keeper)
		return look_under_root(wanted, path);
	bool is_granted = wanted->in_callers_directory && !tt_path_climbs(wanted->link) &&
			  !tt_path_climbs(wanted->referrer->path);
	return checked(wanted, tt_debug_file_at(is_granted ? TT_CALLER : wanted->referrer->author,
						"%s", path));
}

/* As it is now. NULL if it is no longer ELF. */
static struct tt_elf *open_kept(const struct tt_kept_file *kept)
{
	struct tt_input input = {kept->handle};
	struct tt_elf *file = NULL;
	if (fstat(input.fd, &input.status) < 0)
		return NULL;
	input.author = tt_author_of(&input.status);
	tt_error_free(tt_elf_map(&input, kept->path, &file));
	return file;
}

/* The file that is found may refer to another of them in turn. */
static struct tt_elf *among_kept(const struct wanted *wanted)
{
	tt_vector_each(kept, &wanted->referrer->kept) {
		struct tt_elf *file = checked(wanted, open_kept(kept));
		if (!file)
			continue;
		tt_vector_each(other, &wanted->referrer->kept)
			if (other != kept)
				tt_elf_keep(file, fcntl(other->handle, F_DUPFD_CLOEXEC, 0),
					    other->path);
		return file;
	}
	return NULL;
}

static struct tt_elf *by_build_id(const struct wanted *wanted, const char *directory)
{
	if (wanted->build_id.length < 2)
		return NULL;
	struct tt_build_id_text hex = tt_build_id_spell(&wanted->build_id);
	return look_at(wanted, "%s/.build-id/%.2s/%s.debug", directory, hex.text, hex.text + 2);
}

/* A debug directory mirrors the tree of binaries, or simply holds the file. */
static struct tt_elf *by_link_under(const struct wanted *wanted, const char *directory)
{
	const char *path = wanted->referrer->path, *link = wanted->link;
	struct tt_elf *file =
		look_at(wanted, "%s/%.*s%s", directory, tt_directory_length(path), path, link);
	if (!file && tt_starts_with(link, SYSTEM_DIRECTORY))
		link += strlen(SYSTEM_DIRECTORY);
	return file ? file : look_at(wanted, "%s/%s", directory, link);
}

static struct tt_elf *by_link_nearby(const struct wanted *wanted)
{
	const char *link = wanted->link;
	if (link[0] == '/')
		return look_at(wanted, "%s", link);
	/* Entries under .build-id are symbolic links; a relative name starts at their target. */
	TT_AUTO_FREE char *real = wanted->keeper ? NULL : realpath(wanted->referrer->path, NULL);
	const char *path = real ? real : wanted->referrer->path;
	int length = tt_directory_length(path);
	struct tt_elf *file = look_at(wanted, "%.*s%s", length, path, link);
	return file ? file : look_at(wanted, "%.*s.debug/%s", length, path, link);
}

static struct tt_elf *in_debug_directories(const struct wanted *wanted,
					   struct tt_elf *(*look)(const struct wanted *,
								  const char *))
{
	const char *added = wanted->keeper ? NULL : secure_getenv("TICKTALLY_DEBUG_DIRS");
	TT_AUTO_FREE char *list = added ? strdup(added) : NULL;
	if (added && !list)
		tt_shortage_note(ENOMEM);
	struct wanted granted = *wanted;
	granted.in_callers_directory = true;
	for (char *rest = list; rest;) {
		const char *directory = strsep(&rest, ":");
		struct tt_elf *file = *directory ? look(&granted, directory) : NULL;
		if (file)
			return file;
	}
	return look(wanted, SYSTEM_DIRECTORY);
}

static struct tt_elf *find(const struct wanted *wanted)
{
	struct tt_elf *file = among_kept(wanted);
	if (!file)
		file = in_debug_directories(wanted, by_build_id);
	if (file || !*wanted->link)
		return file;
	file = by_link_nearby(wanted);
	return file ? file : in_debug_directories(wanted, by_link_under);
}

static struct wanted debug_file_of(struct tt_elf *binary)
{
	struct tt_cursor bytes = tt_elf_section(binary, ".gnu_debuglink").bytes;
	struct wanted wanted = {binary, binary->build_id, tt_cursor_string(&bytes)};
	tt_cursor_bytes(&bytes, -(strlen(wanted.link) + 1) & 3);
	wanted.crc = tt_cursor_u32(&bytes);
	return wanted;
}

/* Its build ID is empty if there is none. */
static struct wanted shared_file_of(struct tt_elf *debug)
{
	struct tt_cursor bytes = tt_elf_section(debug, ".gnu_debugaltlink").bytes;
	struct wanted wanted = {debug, .link = tt_cursor_string(&bytes)};
	wanted.build_id = take_build_id(bytes);
	return wanted.build_id.length ? wanted : read_debug_sup(debug);
}

static struct tt_elf *fetch(const struct wanted *wanted, struct tt_debuginfod *session)
{
	struct tt_elf *file = tt_debuginfod_fetch(session, TT_REMOTE_DEBUG_FILE, &wanted->build_id,
						  is_wanted, wanted);
	if (file)
		file->author = wanted->referrer->author;
	return file;
}

struct tt_elf *tt_debug_file_open(struct tt_elf *binary)
{
	struct wanted wanted = debug_file_of(binary);
	return find(&wanted);
}

struct tt_elf *tt_debug_file_fetch(struct tt_elf *binary, struct tt_debuginfod *session)
{
	struct wanted wanted = {binary, binary->build_id};
	return fetch(&wanted, session);
}

struct tt_elf *tt_debug_file_open_shared(struct tt_elf *debug, struct tt_debuginfod *session)
{
	struct wanted wanted = shared_file_of(debug);
	return wanted.build_id.length ? find(&wanted) ?: fetch(&wanted, session) : NULL;
}

static struct tt_elf *find_and_keep(struct wanted wanted, struct tt_elf *binary, int root,
				    tt_author author)
{
	wanted.keeper = binary;
	wanted.root_author = author;
	wanted.root = root;
	return find(&wanted);
}

void tt_debug_file_keep(struct tt_elf *binary, uint32_t tid)
{
	TT_AUTO_CLOSE int root = binary->kept.count ? -1 : tt_root_open(tid);
	if (root >= 0)
		tt_debug_file_keep_under(binary, root, tt_author_of_thread(tid, TT_ANYONE));
}

void tt_debug_file_keep_under(struct tt_elf *binary, int root, tt_author author)
{
	if (root < 0)
		return;
	TT_CLEANUP(tt_elf_closep)
	struct tt_elf *debug = find_and_keep(debug_file_of(binary), binary, root, author);
	struct wanted shared = shared_file_of(debug ? debug : binary);
	if (shared.build_id.length)
		tt_elf_close(find_and_keep(shared, binary, root, author));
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

bool tt_debug_file_is_packaged(const struct tt_elf *debug)
{
	return tt_starts_with(debug->path, SYSTEM_DIRECTORY "/");
}
