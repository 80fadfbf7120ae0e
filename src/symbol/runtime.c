#include "symbol/runtime.h"

#include <errno.h>
#include <sys/stat.h>

#include "object/perf_map.h"

/* Addresses get reused, and the later entry wins. */
static void take_jit_entry(void *context, uint64_t start, uint64_t size, const char *name)
{
	struct tt_module_names *names = context;
	const char *copy = NULL;
	tt_hits_each_in(hit, names->hits, start, start + size) {
		if (!copy)
			copy = tt_names_copy(names, name);
		hit->symbol = (struct tt_symbol){copy, start, start + size};
	}
}

struct tt_error *tt_sweep_perf_map(struct tt_module_names *names, const char *path, uint32_t owner)
{
	return tt_perf_map_read(path, owner, take_jit_entry, names);
}

struct tt_error *tt_sweep_jit(struct tt_module_names *names, const char *path,
			      const struct tt_module *module)
{
	struct stat status = {0};
	bool exists = *path && (lstat(path, &status) == 0 || errno != ENOENT);
	/* Beside a dump, a map that another user's process with this pid left is no loss. */
	if (exists && (!module->listed || status.st_uid == module->owner))
		return tt_sweep_perf_map(names, path, module->owner);
	if (module->listed)
		return NULL;
	/* Without the path, so that many processes make one warning. */
	return tt_error_remedied(
		tt_errorf(TT_ERR_UNSUPPORTED, "the program wrote no perf map or jitdump"),
		"ask its runtime for one, as with `node --perf-prof`");
}
