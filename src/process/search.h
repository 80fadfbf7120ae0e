/* Finding on this machine the files of a recording that was made elsewhere. */
#pragma once

#include <limits.h>

#include "object/debuginfod.h"
#include "object/hold.h"
#include "process/elsewhere.h"

/* What a recording says about a file. Any but the path may be empty. */
struct tt_sought {
	const char *path;
	struct tt_build_id build_id;
	uint64_t inode, inode_generation;
	bool is_32_bit_vdso;
	tt_author author; /* Of the path. */
};

enum tt_finding {
	TT_FOUND,
	TT_NOT_FOUND,
	TT_FOUND_OTHER, /* There is a file, but nothing shows that it is the one that ran. */
};

/* Opens a binary or the vDSO, and gives it the debug files that lie where it was looked for. */
enum tt_finding tt_search_binary(const struct tt_elsewhere *elsewhere,
				 const struct tt_sought *sought, struct tt_debuginfod *servers,
				 struct tt_hold *hold);
/* The path of a file such as "elf" or "kallsyms" in perf's build-ID cache, if it is there. */
bool tt_search_cache(const struct tt_elsewhere *elsewhere, const struct tt_build_id *id,
		     const char *kind, char path[PATH_MAX]);
/* The path of a file under the symfs if it is there, or else its own. */
const char *tt_search_file(const struct tt_elsewhere *elsewhere, const char *path,
			   char buffer[PATH_MAX]);

/* perf cuts a build ID to 20 bytes, and used to pad a shorter one with zeros. */
bool tt_is_recorded_build(const struct tt_build_id *recorded, const struct tt_build_id *actual);
/* Whether the recording's kernel has the release of the running one. */
bool tt_is_running_release(const struct tt_elsewhere *elsewhere);
/* The EM_* of the recording's code with this word size; EM_NONE if that is not known. */
uint16_t tt_recorded_machine(const struct tt_elsewhere *elsewhere, unsigned word_size);
