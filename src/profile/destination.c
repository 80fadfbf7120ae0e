#include "profile/destination.h"

#include <errno.h>

#define PRIVATE_MODE 0600
#define USUAL_MODE 0666

struct tt_error *tt_cannot_write(const char *path, int number)
{
	struct tt_error *error = tt_error_system(number, "cannot write %s", path);
	if (number == EPIPE)
		error = tt_error_remedied(error,
					  "see why the pipe's reader ended, or record to a file");
	else if (number == EWOULDBLOCK)
		error = tt_error_remedied(error, "another process holds a lease on it; remove it, "
						 "or name another file");
	errno = number;
	return error;
}

static struct tt_error *refuse(const char *path, const char *what, tt_author author)
{
	struct tt_error *error = tt_error_remedied(
		tt_errorf(TT_ERR_REFUSED, "cannot write %s: %s that %s could have planted", path,
			  what, tt_author_spell(author).text),
		"root does not write through that; remove it, or give the real path");
	errno = EPERM;
	return error;
}

/* In a sticky directory, the guide could not replace root's files. */
static bool guide_may_write(const struct tt_path_end *end)
{
	const struct stat *status = &end->directory_status;
	return status->st_uid == end->guide ||
	       (!end->barred && !(status->st_mode & S_ISVTX) &&
		tt_author_may(end->guide, end->directory, status, W_OK | X_OK));
}

static struct tt_error *find(const char *path, bool keeps_link, struct tt_path_end *end)
{
	int failure = tt_path_follow(
		(struct tt_path){path, TT_CALLER, AT_FDCWD, .keeps_link = keeps_link}, end);
	if (end->link_maker)
		return refuse(path, "it is a link", end->link_maker);
	if (failure)
		return tt_cannot_write(path, failure);
	if (tt_author_is_distrusted(end->guide) && !guide_may_write(end))
		return refuse(path, "it lies behind a link", end->guide);
	return NULL;
}

struct tt_error *tt_destination_find(const char *path, struct tt_path_end *end)
{
	return find(path, true, end);
}

struct tt_error *tt_destination_open(const char *path, const struct tt_path_end *end, int flags,
				     int *out)
{
	tt_author linker = tt_path_hard_linker(end);
	if (linker)
		return refuse(path, "it is a hard link", linker);
	if (S_ISFIFO(end->status.st_mode) && !end->is_open_file &&
	    tt_author_is_distrusted(end->status.st_uid))
		return refuse(path, "it is a pipe", end->status.st_uid);
	*out = tt_path_open(tt_path_by(TT_CALLER, path), end, O_WRONLY | flags);
	return *out < 0 ? tt_cannot_write(path, errno) : NULL;
}

static struct tt_error *open_as_root(const char *path, int flags, mode_t mode, int *out)
{
	TT_AUTO_PATH_END(end);
	/* Another process may take the name between the look and the creation. */
	for (int attempts_left = 16;; attempts_left--) {
		TT_TRY(find(path, false, &end));
		bool would_leak = mode == PRIVATE_MODE && S_ISREG(end.status.st_mode) &&
				  !end.is_open_file && tt_author_is_distrusted(end.status.st_uid);
		if (end.handle >= 0 && !would_leak)
			return tt_destination_open(path, &end, flags, out);
		if (end.handle >= 0)
			(void)unlinkat(end.directory, end.name, 0);
		*out = openat(end.directory, end.name,
			      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | flags, mode);
		if (*out >= 0 || errno != EEXIST || !attempts_left)
			return *out < 0 ? tt_cannot_write(path, errno) : NULL;
	}
}

struct tt_error *tt_output_stream(const char *path, enum tt_output_mode mode, FILE **out)
{
	int flags = mode == TT_OUTPUT_APPEND ? O_APPEND : O_TRUNC;
	mode_t rights = mode == TT_OUTPUT_PRIVATE ? PRIVATE_MODE : USUAL_MODE;
	TT_AUTO_CLOSE int fd = -1;
	if (!geteuid())
		TT_TRY(open_as_root(path, flags, rights, &fd));
	else if ((fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | flags, rights)) < 0)
		return tt_cannot_write(path, errno);
	struct stat status;
	if (mode == TT_OUTPUT_PRIVATE && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		(void)fchmod(fd, PRIVATE_MODE);
	FILE *stream = fdopen(fd, mode == TT_OUTPUT_APPEND ? "a" : "w");
	if (!stream && mode != TT_OUTPUT_APPEND)
		tt_output_remove(path); /* An empty file would pass for a result. */
	TT_TRY_ALLOC(stream);
	tt_take_fd(&fd);
	*out = stream;
	return NULL;
}

/* A name in a directory, for calls that follow no link at its end. */
struct entry {
	int directory;
	const char *name;
	struct stat status; /* All zeros if there is none. */
};

/* Where there is nothing to beware of it takes no descriptor, since they may have run out. */
static struct tt_error *locate(const char *path, struct tt_path_end *end, struct entry *entry)
{
	*entry = (struct entry){AT_FDCWD, path};
	if (!geteuid() && strchr(path, '/')) {
		TT_TRY(tt_destination_find(path, end));
		*entry = (struct entry){end->directory, end->name};
	}
	(void)fstatat(entry->directory, entry->name, &entry->status, AT_SYMLINK_NOFOLLOW);
	return NULL;
}

struct tt_error *tt_output_rename(const char *from, const char *to)
{
	TT_AUTO_PATH_END(from_end);
	TT_AUTO_PATH_END(to_end);
	struct entry old, new;
	TT_TRY(locate(from, &from_end, &old));
	TT_TRY(locate(to, &to_end, &new));
	if (renameat(old.directory, old.name, new.directory, new.name) < 0)
		return tt_cannot_write(to, errno);
	/* That does nothing where both are links to one file. */
	if (old.status.st_nlink > 1 && tt_is_same_inode(&old.status, &new.status) &&
	    strcasecmp(old.name + tt_directory_length(old.name),
		       new.name + tt_directory_length(new.name)) != 0)
		(void)unlinkat(old.directory, old.name, 0);
	return NULL;
}

void tt_output_remove(const char *path)
{
	TT_AUTO_PATH_END(end);
	struct entry entry;
	TT_CLEANUP(tt_error_freep) struct tt_error *error = locate(path, &end, &entry);
	if (!error && S_ISREG(entry.status.st_mode))
		(void)unlinkat(entry.directory, entry.name, 0);
}
