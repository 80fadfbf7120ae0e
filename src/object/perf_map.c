#include "object/perf_map.h"

#include <fcntl.h>

#include "object/lines.h"
#include "object/regular_file.h"

#define SIZE_LIMIT_GIB 2

struct reader {
	tt_perf_map_fn *take;
	void *context;
};

static bool take_line(void *context, char *line)
{
	const struct reader *reader = context;
	uint64_t start, size;
	if (tt_take_hex_field(&line, &start) && tt_take_hex_field(&line, &size))
		reader->take(reader->context, start, size, line);
	return true;
}

struct tt_error *tt_perf_map_read(const char *path, uint32_t owner, tt_perf_map_fn *take,
				  void *context)
{
	TT_AUTO_CLOSE int fd = -1;
	struct stat status;
	TT_TRY(tt_regular_file_open(path, O_NOFOLLOW, &fd, &status));
	if (status.st_uid != owner)
		return tt_errorf(TT_ERR_REFUSED,
				 "%s belongs to user %u, but the process to user %u", path,
				 status.st_uid, owner);
	if ((uint64_t)status.st_size > (uint64_t)SIZE_LIMIT_GIB << 30)
		return tt_errorf(TT_ERR_LIMIT, "%s is larger than %d GiB", path, SIZE_LIMIT_GIB);
	return tt_read_lines(fd, path, take_line, &(struct reader){take, context});
}
