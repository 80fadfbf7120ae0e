#include "object/regular_file.h"

#include <errno.h>
#include <fcntl.h>

static struct tt_error *require_regular(const char *path, const struct stat *status)
{
	if (S_ISREG(status->st_mode))
		return NULL;
	return tt_errorf(TT_ERR_MALFORMED, "%s is not a regular file", path);
}

struct tt_error *tt_regular_file_open(const char *path, int flags, int *out, struct stat *status)
{
	/* Look first: merely opening a device or a FIFO has effects. */
	if (fstatat(AT_FDCWD, path, status, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0) < 0)
		return tt_error_system(errno, "cannot open %s", path);
	TT_TRY(require_regular(path, status));
	TT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
	if (fd < 0 || fstat(fd, status) < 0)
		return tt_error_system(errno, "cannot open %s", path);
	TT_TRY(require_regular(path, status));
	*out = tt_take_fd(&fd);
	return NULL;
}
