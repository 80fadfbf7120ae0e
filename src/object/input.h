/* The one way to read a file that another user may control. It never waits for a FIFO, a device or
 * a lease, and root reads nothing that whoever chose the path, or a link in it, could not. */
#pragma once

#include "base/error.h"
#include "object/path.h"

struct tt_input {
	int fd;
	struct stat status;
	tt_author author; /* Of what it holds: who can write it, and who led us to it. */
};

#define TT_AUTO_INPUT(name) TT_CLEANUP(tt_input_close) struct tt_input name = {-1}

/* Refuses all but regular files. */
struct tt_error *tt_input_open(struct tt_path path, struct tt_input *out);
/* For a path that the user typed, which may also be a directory, a device or the user's pipe.
 * On failure, errno says why. */
struct tt_error *tt_input_open_typed(const char *path, struct tt_input *out);

static inline void tt_input_close(struct tt_input *input)
{
	tt_closep(&input->fd);
}

static inline uint64_t tt_modified_time(const struct stat *status)
{
	return (uint64_t)status->st_mtim.tv_sec * TT_SECOND + (uint64_t)status->st_mtim.tv_nsec;
}
