/* The running kernel's symbols. */
#pragma once

#include "base/build_id.h"
#include "base/error.h"

#define TT_KALLSYMS_PATH "/proc/kallsyms"
#define TT_BOOT_ID_SIZE 16

/* The bytes that identify this boot, and so the kernel's addresses. Empty if unreadable. */
struct tt_build_id tt_boot_id(void);
/* Empty if unreadable. */
struct tt_build_id tt_kernel_build_id(void);

/* The address of one of the kernel's own symbols; 0 if it is not listed, or hidden. */
uint64_t tt_kallsyms_address(const char *path, const char *name);

/* `name` is as kallsyms has it: "[ext4]". The module's code ends at `end` or before. */
typedef void tt_kernel_module_fn(void *context, const char *name, uint64_t end);
/* Gives the modules in the file `modules` beside a list of symbols, if there is one. */
void tt_kernel_modules_read(const char *kallsyms_path, tt_kernel_module_fn *take, void *context);

/* `name` lasts only for the call. It is NULL for a symbol that shows only that code has ended.
 * Outside the kernel proper, a tab and the module follow the name: "[ext4]", or "[bpf]". */
typedef void tt_kallsyms_fn(void *context, uint64_t address, const char *name, bool global);

struct tt_kallsyms_query {
	uint64_t lowest, highest;
	tt_kallsyms_fn *take;
	void *context;
	/* Gives the lowest address that is wanted from one on. Without it, the cache is not used.
	 */
	uint64_t (*next)(void *context, uint64_t address);
};

/* Gives at least the symbols that bear on the wanted addresses, in no particular order.
 * Fails if the kernel hides its addresses from this user. */
struct tt_error *tt_kallsyms_read(const char *path, const struct tt_kallsyms_query *query);
