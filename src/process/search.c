#include "process/search.h"

#include <elf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "base/strings.h"
#include "object/debug_file.h"

enum {
	PERF_BUILD_ID_SIZE = 20
};

#define FORMAT_PATH(path, ...) ((size_t)snprintf(path, PATH_MAX, __VA_ARGS__) < PATH_MAX)

bool tt_is_recorded_build(const struct tt_build_id *recorded, const struct tt_build_id *actual)
{
	if (recorded->length != PERF_BUILD_ID_SIZE || !actual->length)
		return tt_build_id_equal(recorded, actual);
	uint8_t padded[sizeof(actual->bytes)] = {0};
	memcpy(padded, actual->bytes, actual->length);
	return memcmp(padded, recorded->bytes, PERF_BUILD_ID_SIZE) == 0;
}

bool tt_is_running_release(const struct tt_elsewhere *elsewhere)
{
	struct utsname ours;
	return uname(&ours) == 0 && strcmp(ours.release, elsewhere->kernel_release) == 0 &&
	       (!*elsewhere->architecture || strcmp(ours.machine, elsewhere->architecture) == 0);
}

uint16_t tt_recorded_machine(const struct tt_elsewhere *elsewhere, unsigned word_size)
{
	static const struct {
		const char *prefix;
		uint16_t narrow, wide;
	} families[] = {
		{"x86", EM_386, EM_X86_64},	 {"i386", EM_386, EM_X86_64},
		{"i586", EM_386, EM_X86_64},	 {"i686", EM_386, EM_X86_64},
		{"aarch64", EM_ARM, EM_AARCH64}, {"arm", EM_ARM, EM_AARCH64},
		{"ppc", EM_PPC, EM_PPC64},	 {"s390", EM_S390, EM_S390},
		{"riscv", EM_RISCV, EM_RISCV},	 {"mips", EM_MIPS, EM_MIPS},
	};
	struct utsname ours;
	const char *name = elsewhere->architecture;
	if (!*name && uname(&ours) == 0)
		name = ours.machine;
	for (size_t i = 0; i < TT_COUNT(families); i++)
		if (tt_starts_with(name, families[i].prefix))
			return word_size == 8 ? families[i].wide : families[i].narrow;
	return EM_NONE;
}

static bool is_file(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const char *tt_search_file(const struct tt_elsewhere *elsewhere, const char *path,
			   char buffer[PATH_MAX])
{
	return FORMAT_PATH(buffer, "%s%s", elsewhere->symfs, path) && is_file(buffer) ? buffer
										      : path;
}

bool tt_search_cache(const struct tt_elsewhere *elsewhere, const struct tt_build_id *id,
		     const char *kind, char path[PATH_MAX])
{
	const char *caches[][2] = {{elsewhere->symfs, "/.debug"},
				   {secure_getenv("PERF_BUILDID_DIR"), ""},
				   {secure_getenv("HOME"), "/.debug"}};
	struct tt_build_id_text hex = tt_build_id_spell(id);
	for (size_t i = 0; id->length && i < TT_COUNT(caches); i++) {
		char entry[PATH_MAX];
		if (!caches[i][0] || !*caches[i][0] ||
		    !FORMAT_PATH(entry, "%s%s/.build-id/%.2s/%s", caches[i][0], caches[i][1],
				 hex.text, hex.text + 2))
			continue;
		if (FORMAT_PATH(path, "%s/%s", entry, kind) && is_file(path))
			return true;
		/* In an old cache, the entry is the file itself. */
		if (strcmp(kind, "debug") != 0 && is_file(entry))
			return FORMAT_PATH(path, "%s", entry);
	}
	return false;
}

struct search {
	const struct tt_elsewhere *elsewhere;
	const struct tt_sought *sought;
	struct tt_hold *hold;
	bool saw_other;
};

static bool is_right(struct tt_elf *elf, const void *context)
{
	const struct search *search = context;
	if (search->sought->build_id.length)
		return tt_is_recorded_build(&search->sought->build_id, &elf->build_id);
	uint16_t machine = tt_recorded_machine(search->elsewhere, elf->word_size);
	return machine == EM_NONE || machine == elf->machine;
}

static bool settle(struct search *search, bool right)
{
	if (!right) {
		search->saw_other = true;
		tt_hold_close(search->hold);
	}
	return right;
}

static bool try_file(struct search *search, const char *source)
{
	return tt_hold_open(search->hold, tt_path_by(search->sought->author, source),
			    search->sought->path) &&
	       settle(search, is_right(search->hold->elf, search));
}

/* A linker's new output often gets the inode number of the file that it replaces. */
static bool has_other_generation(const struct tt_sought *sought)
{
	TT_AUTO_INPUT(file);
	long generation = 0;
	if (sought->inode_generation)
		tt_error_free(tt_input_open(tt_path_by(sought->author, sought->path), &file));
	return file.fd >= 0 && ioctl(file.fd, FS_IOC_GETVERSION, &generation) == 0 && generation &&
	       (uint32_t)generation != (uint32_t)sought->inode_generation;
}

/* Without a build ID, a file at the same path must show that it is the very one. */
static bool is_same_file(const struct search *search)
{
	const struct tt_sought *sought = search->sought;
	uint64_t written_at = search->elsewhere->written_at;
	if (written_at && search->hold->elf->modified > written_at)
		return false;
	if (!sought->inode)
		return tt_is_running_release(search->elsewhere);
	return sought->inode == search->hold->inode && !has_other_generation(sought);
}

static bool try_paths(struct search *search)
{
	const char *symfs = search->elsewhere->symfs, *path = search->sought->path;
	bool has_id = search->sought->build_id.length;
	char source[PATH_MAX];
	if (*symfs && FORMAT_PATH(source, "%s%s", symfs, path) && try_file(search, source))
		return true;
	if (*symfs && has_id &&
	    FORMAT_PATH(source, "%s/%s", symfs, path + tt_directory_length(path)) &&
	    try_file(search, source))
		return true;
	return try_file(search, path) && settle(search, has_id || is_same_file(search));
}

static bool try_own_vdso(struct search *search)
{
	const struct tt_sought *sought = search->sought;
	if (!sought->build_id.length &&
	    (sought->is_32_bit_vdso || !tt_is_running_release(search->elsewhere)))
		return false;
	tt_error_free(tt_elf_open_vdso(&search->hold->elf));
	if (search->hold->elf && !is_right(search->hold->elf, search))
		tt_hold_close(search->hold);
	return search->hold->elf;
}

static bool has_symbols(const struct tt_elf *elf)
{
	return elf && tt_elf_find_section(elf, ".symtab");
}

/* The cache's copy of the binary counts as one if the binary has been stripped since. */
static void keep_cached_debug_file(const struct search *search, const char *kind)
{
	char path[PATH_MAX];
	if (!tt_search_cache(search->elsewhere, &search->sought->build_id, kind, path))
		return;
	TT_AUTO_INPUT(input);
	TT_CLEANUP(tt_elf_closep) struct tt_elf *file = NULL;
	tt_error_free(tt_input_open(tt_path_by(search->sought->author, path), &input)
			      ?: tt_elf_map(&input, path, &file));
	if (has_symbols(file))
		tt_elf_keep(search->hold->elf, tt_take_fd(&input.fd), path);
}

static void keep_debug_files(const struct search *search)
{
	struct tt_elf *binary = search->hold->elf;
	if (!tt_can_spare_descriptor())
		return;
	TT_AUTO_CLOSE int root = open(search->elsewhere->symfs, O_PATH | O_DIRECTORY | O_CLOEXEC);
	tt_debug_file_keep_under(binary, root, TT_CALLER);
	if (!search->sought->build_id.length)
		return;
	TT_CLEANUP(tt_elf_closep) struct tt_elf *found = tt_debug_file_open(binary);
	if (found)
		return;
	keep_cached_debug_file(search, "debug");
	if (!binary->kept.count && !has_symbols(binary))
		keep_cached_debug_file(search, "elf");
}

enum tt_finding tt_search_binary(const struct tt_elsewhere *elsewhere,
				 const struct tt_sought *sought, struct tt_debuginfod *servers,
				 struct tt_hold *hold)
{
	struct search search = {elsewhere, sought, hold};
	bool is_vdso = sought->path[0] == '[';
	char cached[PATH_MAX];
	*hold = tt_hold_of(NULL);
	bool found =
		(is_vdso ? try_own_vdso(&search) : try_paths(&search)) ||
		(tt_search_cache(elsewhere, &sought->build_id, is_vdso ? "vdso" : "elf", cached) &&
		 try_file(&search, cached));
	if (!found && sought->build_id.length)
		hold->elf = tt_debuginfod_fetch(servers, TT_REMOTE_EXECUTABLE, &sought->build_id,
						is_right, &search);
	if (!hold->elf)
		return search.saw_other ? TT_FOUND_OTHER : TT_NOT_FOUND;
	hold->elf->author = tt_authors_join(hold->elf->author, sought->author);
	keep_debug_files(&search);
	return TT_FOUND;
}
