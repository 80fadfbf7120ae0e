/* A large body of real code and tables that every test machine has. */
#pragma once

#include "unit.h"

#include <link.h>

#include "object/elf.h"

static inline int note_libc(struct dl_phdr_info *info, size_t size, void *path)
{
	(void)size;
	*(const char **)path = info->dlpi_name;
	return strstr(info->dlpi_name, "/libc.so") != NULL;
}

static inline struct tt_elf *open_own_libc(void)
{
	const char *path = NULL;
	if (!dl_iterate_phdr(note_libc, &path)) {
		print_message("this program is not linked to a shared glibc\n");
		skip();
	}
	struct tt_elf *elf = NULL;
	assert_ok(tt_elf_open(path, &elf));
	return elf;
}
