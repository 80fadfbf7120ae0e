#include "object/perf_map.h"

#include "object/input.h"
#include "object/lines.h"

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
	TT_AUTO_INPUT(map);
	TT_TRY(tt_input_open((struct tt_path){path, TT_CALLER, AT_FDCWD, .keeps_link = true},
			     &map));
	if (map.status.st_uid != owner)
		return tt_errorf(TT_ERR_REFUSED,
				 "%s belongs to user %u, but the process to user %u", path,
				 map.status.st_uid, owner);
	return tt_read_lines(&map, path, take_line, &(struct reader){take, context});
}
