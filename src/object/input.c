#include "object/input.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/shortage.h"

static struct tt_error *with_errno(int number, struct tt_error *error)
{
	errno = number;
	return error;
}

static struct tt_error *cannot_open(const char *path, int number)
{
	if (number == EIO) /* A search must not take that for a file that is not there. */
		tt_shortage_add(number);
	if (number != EWOULDBLOCK)
		return with_errno(number, tt_error_system(number, "cannot open %s", path));
	return with_errno(number,
			  tt_error_remedied(tt_errorf(TT_ERR_REFUSED,
						      "another process holds a lease on %s", path),
					    "try again when that has let go of it"));
}

/* One look-up settles the usual cases: we have no rights to lend, or nobody has used any. */
static bool find_quickly(struct tt_path path, struct tt_path_end *end, int *failure)
{
	bool is_root = !geteuid();
	if (path.confined)
		return false;
	struct open_how how = {.flags = O_PATH | O_CLOEXEC | (path.keeps_link ? O_NOFOLLOW : 0),
			       .resolve = RESOLVE_NO_SYMLINKS};
	end->handle = is_root ? (int)syscall(SYS_openat2, path.start, path.text, &how, sizeof(how))
			      : openat(path.start, path.text, (int)how.flags);
	*failure = end->handle < 0 || fstat(end->handle, &end->status) < 0 ? errno : 0;
	if (!is_root || *failure)
		return !is_root || *failure == ENOENT;
	return S_ISREG(end->status.st_mode) && end->status.st_mode & S_IROTH &&
	       (!path.author || path.author == end->status.st_uid);
}

static bool is_within_reach(const struct tt_path_end *end)
{
	/* What a file of /proc shows depends on its reader, whatever its mode. */
	return end->status.st_uid == end->guide ||
	       (!end->barred && !tt_handle_is_in_proc(end->handle) &&
		tt_author_may(end->guide, end->handle, &end->status, R_OK));
}

static struct tt_error *find(struct tt_path path, struct tt_path_end *end)
{
	int failure = 0;
	if (!find_quickly(path, end, &failure)) {
		failure = tt_path_follow(path, end) ?: end->handle < 0 ? ENOENT : 0;
		if (!failure)
			end->guide = tt_authors_join(end->guide, tt_path_hard_linker(end));
	}
	if (failure)
		return cannot_open(path.text, failure);
	if (!tt_author_is_distrusted(end->guide) || is_within_reach(end))
		return NULL;
	return with_errno(
		EPERM,
		tt_error_remedied(
			tt_errorf(TT_ERR_REFUSED,
				  "root does not read %s for %s, who may not read it", path.text,
				  tt_author_spell(end->guide).text),
			"check the link or name that leads there; if it is right, give its real path or let that user read it"));
}

/* tt_can_spare_descriptor goes by the lowest free number, so a file must leave no gap below it. */
static int move_down(int fd, struct tt_path_end *end)
{
	int *lower = end->directory >= 0 && end->directory < end->handle ? &end->directory
									 : &end->handle;
	if (*lower > fd || dup3(fd, *lower, O_CLOEXEC) < 0)
		return fd;
	close(fd);
	return tt_take_fd(lower);
}

static struct tt_error *open_found(struct tt_path path, struct tt_path_end *end,
				   struct tt_input *out)
{
	int fd = tt_path_open(path, end, O_RDONLY);
	if (fd < 0)
		return cannot_open(path.text, errno);
	tt_author chooser = tt_authors_join(path.author, end->guide);
	*out = (struct tt_input){move_down(fd, end), end->status,
				 tt_authors_join(chooser, tt_author_of(&end->status))};
	return NULL;
}

struct tt_error *tt_input_open(struct tt_path path, struct tt_input *out)
{
	TT_AUTO_PATH_END(end);
	TT_TRY(find(path, &end));
	if (!S_ISREG(end.status.st_mode))
		return with_errno(
			EINVAL, tt_errorf(TT_ERR_MALFORMED, "%s is not a regular file", path.text));
	return open_found(path, &end, out);
}

struct tt_error *tt_input_open_typed(const char *path, struct tt_input *out)
{
	TT_AUTO_PATH_END(end);
	TT_TRY(find(tt_path_by(TT_CALLER, path), &end));
	tt_author placer = tt_authors_join(end.guide, end.status.st_uid);
	if (S_ISREG(end.status.st_mode) || S_ISDIR(end.status.st_mode) || end.is_open_file ||
	    !tt_author_is_distrusted(placer))
		return open_found(tt_path_by(TT_CALLER, path), &end, out);
	return with_errno(
		EPERM, tt_error_remedied(tt_errorf(TT_ERR_REFUSED,
						   "%s is a pipe or device that %s put there", path,
						   tt_author_spell(placer).text),
					 "root does not wait for that; if you mean it, give - and "
					 "redirect the input"));
}
