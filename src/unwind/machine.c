#include "unwind/machine.h"

#include <elf.h>

#include "unwind/machine/tables.h"

const struct tt_machine *tt_machine_find(uint16_t elf_machine)
{
	switch (elf_machine) {
	case EM_X86_64:
		return &tt_machine_x86_64;
	case EM_386:
		return &tt_machine_i386;
	case EM_AARCH64:
		return &tt_machine_arm64;
	default:
		return NULL;
	}
}

const struct tt_machine *tt_machine_native(unsigned word_size)
{
#if defined(__x86_64__)
	if (word_size == 4)
		return &tt_machine_i386;
	return word_size == 8 ? &tt_machine_x86_64 : NULL;
#elif defined(__aarch64__)
	return word_size == 8 ? &tt_machine_arm64 : NULL;
#else
	(void)word_size;
	return NULL;
#endif
}
