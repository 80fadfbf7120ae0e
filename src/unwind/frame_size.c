#include "unwind/frame_size.h"

struct tt_measured_function tt_measure_function(struct tt_sites *sites,
						const struct tt_visit *visit)
{
	const struct tt_site *site = &sites->all.items[visit->site];
	uint64_t pc = visit->pc - !visit->interrupted;
	struct tt_elf *elf =
		tt_binaries_use(sites->binaries, site->binary, visit->tid, pc, site->offset);
	uint64_t address;
	uint64_t start;
	uint64_t end;
	if (!elf || !tt_elf_address_of(elf, site->offset, &address) ||
	    !tt_cfi_extent(sites->tables.items[site->binary], address, &start, &end))
		return (struct tt_measured_function){0};
	struct tt_measured_function function = {pc - (address - start), end - start};
	struct tt_cursor code = tt_elf_from(elf, start);
	size_t size = TT_MIN(tt_cursor_left(&code), function.length);
	if (visit->machine->frame_size)
		function.frame = visit->machine->frame_size(tt_cursor_over(code.at, size));
	return function;
}
