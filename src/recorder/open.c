/* From a path to a named profile. */
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <ticktally/ranks.h>

#include "base/pages.h"
#include "object/input.h"
#include "profile/file.h"
#include "recorder/import.h"
#include "symbol/jit.h"
#include "symbol/naming.h"

#define READ_SIZE (64 * TT_KIB)

typedef TT_VECTOR(uint8_t) file_bytes;

static bool has_rank_files(void)
{
	glob_t found;
	bool any = glob("profile.[0-9]*.tally", GLOB_NOSORT, NULL, &found) == 0;
	globfree(&found);
	return any;
}

static struct tt_error *with_remedy(struct tt_error *error, const char *path, int number)
{
	bool lacks_default = number == ENOENT && strcmp(path, TT_DEFAULT_PROFILE) == 0;
	if (lacks_default && has_rank_files())
		return tt_error_remedied(
			error,
			"there is a recording for each rank here; name one, or join them with `ticktally merge -o " TT_DEFAULT_PROFILE
			" " TT_DEFAULT_RANK_PROFILES "`");
	if (lacks_default)
		return tt_error_remedied(
			error, "make one with `ticktally record -- COMMAND`, or name another file");
	if (number == EACCES)
		return tt_error_remedied(
			error,
			"a recording is private: read it as its owner (with sudo, if sudo made it), or ask for a copy");
	return error;
}

/* Reads until `bytes` holds at least `wanted`, or the file ends. */
static struct tt_error *read_until(int fd, const char *name, size_t wanted, file_bytes *bytes)
{
	while (bytes->count < wanted) {
		if (bytes->count == bytes->capacity)
			TT_TRY_ALLOC(tt_vector_reserve(bytes, bytes->count + READ_SIZE));
		ssize_t got = read(fd, bytes->items + bytes->count, bytes->capacity - bytes->count);
		if (got == 0)
			break;
		if (got < 0 && errno != EINTR)
			return tt_error_system(errno, "cannot read %s", name);
		bytes->count += (size_t)TT_MAX(got, 0);
	}
	return NULL;
}

static struct tt_error *read_tally(int fd, const char *name, file_bytes *bytes)
{
	/* Anything else is refused on its first bytes, however long it is. */
	if (!tt_is_tally(tt_cursor_over(bytes->items, bytes->count)))
		return NULL;
	struct stat status;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		TT_TRY_ALLOC(tt_vector_reserve(bytes, (size_t)status.st_size + 1));
	tt_prefer_huge_pages(bytes->items, bytes->capacity);
	return read_until(fd, name, SIZE_MAX, bytes);
}

/* Names that the file still holds are kept, since their binaries may be gone. */
static struct tt_error *name_the_rest(struct tt_profile *profile,
				      const struct tt_profile_opts *opts)
{
	TT_TRY_ALLOC(tt_profile_index_names(profile));
	TT_TRY(tt_jit_list_the_rest(profile));
	struct tt_naming naming = {.progress = opts->progress,
				   .progress_context = opts->progress_context};
	return tt_name_frames(profile, &naming);
}

static struct tt_error *read_profile(struct tt_perf_input input, const struct tt_profile_opts *opts,
				     struct tt_profile **profile)
{
	if (isatty(input.fd))
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "%s is a terminal", input.name),
					 "name a recording, or pipe one in");
	TT_AUTO_FREE file_bytes bytes = {0};
	TT_TRY(read_until(input.fd, input.name,
			  TT_MAX(TT_TALLY_PROBE_SIZE, TT_PERF_DATA_PROBE_SIZE), &bytes));
	input.start = tt_cursor_over(bytes.items, bytes.count);
	if (tt_is_perf_data(input.start))
		return tt_import_perf_data(&input, opts, profile);
	TT_TRY(read_tally(input.fd, input.name, &bytes));
	TT_TRY(tt_profile_read(input.name, tt_cursor_over(bytes.items, bytes.count), opts,
			       profile));
	/* Whoever wrote the file chose its paths, whatever it says. */
	if (tt_author_is_distrusted(input.author))
		tt_vector_each(module, &(*profile)->modules)
			module->owner = tt_authors_join(module->owner, input.author);
	return NULL;
}

/* One of perf's recordings may be a directory, with its header in the file `data`. */
static struct tt_error *read_file_or_directory(const struct tt_input *file, const char *name,
					       const struct tt_profile_opts *opts,
					       struct tt_profile **profile)
{
	struct tt_perf_input input = {name, file->fd, .directory = -1, file->author};
	TT_AUTO_INPUT(inner);
	if (S_ISDIR(file->status.st_mode)) {
		struct tt_error *error =
			tt_input_open((struct tt_path){"data", file->author, file->fd}, &inner);
		if (error && errno != ENOENT)
			return with_remedy(error, name, errno);
		tt_error_free(error);
	}
	if (inner.fd >= 0)
		input = (struct tt_perf_input){name, inner.fd, .directory = file->fd, inner.author};
	return read_profile(input, opts, profile);
}

static struct tt_error *open_standard_input(struct tt_input *file)
{
	if ((file->fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)) < 0 ||
	    fstat(file->fd, &file->status) < 0)
		return tt_error_system(errno, "cannot read standard input");
	file->author = file->status.st_uid;
	return NULL;
}

struct tt_error *tt_profile_open(const char *path, const struct tt_profile_opts *opts,
				 struct tt_profile **out)
{
	struct tt_profile_opts options;
	TT_TRY(tt_opts_copy(&options, sizeof(options), opts));
	options.size = sizeof(options);
	/* Opening /dev/stdin fails when it is a socket, or another user's pipe. */
	bool is_input = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdin") == 0;
	TT_AUTO_INPUT(file);
	struct tt_error *error =
		is_input ? open_standard_input(&file) : tt_input_open_typed(path, &file);
	if (error)
		return with_remedy(error, path, errno);

	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = NULL;
	TT_TRY(read_file_or_directory(&file, is_input ? "standard input" : path, &options,
				      &profile));
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a remedied error is never NULL. */
	if (!profile->named)
		TT_TRY(name_the_rest(profile, &options));
	TT_TRY(tt_jit_resolve(profile));
	TT_TRY_ALLOC(tt_profile_info(profile));
	*out = TT_TAKE(profile);
	return NULL;
}
