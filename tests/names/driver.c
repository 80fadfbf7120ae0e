/* Names addresses as a recording would, and prints the result for the tests to check.
 *
 * usage: driver file PATH [RECORDED] | jit MAP OWNER | kernel same|other | vdso | unknown
 *
 * RECORDED is the file whose identity the module gets; PATH by default. Reads hexadecimal
 * addresses, and prints a line of tab-separated fields for each location and each warning. */
#include <elf.h>
#include <inttypes.h>
#include <stdio.h>

#include "object/kallsyms.h"
#include "symbol/naming.h"

static void check(struct tt_error *error)
{
	if (!error)
		return;
	(void)fprintf(stderr, "%s\n", tt_error_cause(error));
	_exit(1);
}

static uint64_t offset_of(const struct tt_elf *elf, uint64_t address)
{
	tt_vector_each(segment, &elf->segments)
		if (segment->type == PT_LOAD && address - segment->address < segment->file_size)
			return address - segment->address + segment->offset;
	return address;
}

static struct tt_module describe(struct tt_profile *profile, char **args, struct tt_elf **elf)
{
	if (strcmp(args[0], "jit") == 0)
		return (struct tt_module){TT_MODULE_JIT, tt_profile_string(profile, "[jit]"),
					  .map_path = tt_profile_string(profile, args[1]),
					  .owner = (uint32_t)strtoul(args[2], NULL, 10)};
	if (strcmp(args[0], "kernel") == 0) {
		struct tt_build_id boot = tt_boot_id();
		boot.bytes[0] ^= strcmp(args[1], "same") != 0;
		return (struct tt_module){TT_MODULE_KERNEL, tt_profile_string(profile, "[kernel]"),
					  boot};
	}
	if (strcmp(args[0], "vdso") == 0) {
		check(tt_elf_open_vdso(elf));
		return (struct tt_module){TT_MODULE_VDSO, tt_profile_string(profile, "[vdso]"),
					  (*elf)->build_id};
	}
	if (strcmp(args[0], "file") != 0)
		return profile->modules.items[0];
	check(tt_elf_open(args[2] ? args[2] : args[1], elf));
	return (struct tt_module){TT_MODULE_FILE, tt_profile_string(profile, args[1]),
				  (*elf)->build_id, (*elf)->size, (*elf)->modified};
}

static void print_frame(const struct tt_profile *profile, const struct tt_frame *frame)
{
	for (size_t i = 0; i < frame->location_count; i++) {
		const struct tt_location *place =
			&profile->locations.items[frame->first_location + i];
		const struct tt_function *function = &profile->functions.items[place->function];
		printf("%td\t%s\t%s\t%u\t%s\t%s\t%u\n", frame - profile->frames.items,
		       tt_profile_text(profile, function->name),
		       tt_profile_text(profile, place->file), place->line,
		       tt_profile_text(profile, function->system_name),
		       tt_profile_text(profile, function->file), function->line);
	}
}

int main(int argc, char **argv)
{
	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = tt_profile_new();
	TT_CLEANUP(tt_elf_closep) struct tt_elf *elf = NULL;
	if (argc < 2 || !profile)
		return 1;
	struct tt_module module = describe(profile, argv + 1, &elf);
	if (!tt_vector_push(&profile->modules, module))
		return 1;
	for (char line[32]; fgets(line, sizeof(line), stdin);) {
		uint64_t address = strtoull(line, NULL, 16);
		tt_profile_frame(profile, 1, elf ? offset_of(elf, address) : address);
	}
	check(tt_name_frames(profile, NULL));
	tt_vector_each(frame, &profile->frames)
		print_frame(profile, frame);
	tt_vector_each(warning, &profile->warnings)
		printf("warning\t%s\n", tt_profile_text(profile, *warning));
	return 0;
}
