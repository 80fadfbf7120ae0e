/* One ELF image in memory. Nothing in it is trusted. Use an image from one thread at a time. */
#pragma once

#include "base/build_id.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/vector.h"
#include "object/input.h"
#include "object/shield.h"
#include "object/unpack.h"

struct tt_segment {
	uint64_t address;
	uint64_t offset;
	uint64_t file_size;
	uint32_t type;	/* PT_* */
	uint32_t flags; /* PF_* */
};

/* Bytes of an image, as the program would see them at `address`. Empty when absent. */
struct tt_span {
	struct tt_cursor bytes;
	uint64_t address;
};

struct tt_section {
	const char *name;
	uint32_t type; /* SHT_* */
	uint32_t link;
	uint64_t flags; /* SHF_* */
	uint64_t address, offset, size, entry_size;
	struct tt_unpacked unpacked;
};

/* A file that no path of ours may lead to. */
struct tt_kept_file {
	int handle;
	char *path; /* As its own process knows it. */
};

struct tt_elf {
	char *path; /* Where it was found, which says where to look for its debug files. */
	const uint8_t *data;
	size_t size;
	uint16_t machine; /* EM_* */
	uint8_t word_size;
	bool swap;
	uint64_t entry;
	struct tt_build_id build_id;
	TT_VECTOR(struct tt_segment) segments;
	TT_VECTOR(struct tt_section) sections;
	tt_author author; /* Of the paths that it names, such as its debug link. */
	struct tt_shield shield;
	uint64_t modified;    /* The file's st_mtim in nanoseconds; 0 for an adopted image. */
	bool damaged;	      /* Something that was asked for could not be read. */
	bool caches_sections; /* What is unpacked is kept for later runs. */
	/* Its debug files, where they lie under another root. */
	TT_VECTOR(struct tt_kept_file) kept;
};

/* Maps a regular file; anything else, such as a FIFO, is refused without waiting. */
struct tt_error *tt_elf_open_path(struct tt_path path, struct tt_elf **out);
/* The same for a path that nobody else chose. */
struct tt_error *tt_elf_open(const char *path, struct tt_elf **out);
/* The same for an open file, which is to be known as `path`. */
struct tt_error *tt_elf_map(const struct tt_input *input, const char *path, struct tt_elf **out);
/* Takes over `data`, which came from mmap, also when it fails. Section headers are optional. */
struct tt_error *tt_elf_adopt(const char *path, void *data, size_t size, struct tt_elf **out);
/* Gives back the memory of what has been read from its file, which can be read again. */
void tt_elf_drop_pages(const struct tt_elf *elf);
/* A copy of this process's vDSO. */
struct tt_error *tt_elf_open_vdso(struct tt_elf **out);
void tt_elf_close(struct tt_elf *elf);
TT_DEFINE_CLEANUP(struct tt_elf, tt_elf_close)

/* Finds the build ID among ELF notes. */
bool tt_elf_read_build_id(struct tt_cursor notes, struct tt_build_id *id);

/* Takes over `handle`. */
void tt_elf_keep(struct tt_elf *elf, int handle, const char *path);

/* A section's contents, decompressed on first use and kept until the image is closed. */
struct tt_span tt_elf_section(struct tt_elf *elf, const char *name);
/* The first section of this name, or NULL. */
struct tt_section *tt_elf_find_section(const struct tt_elf *elf, const char *name);
/* At least the first `wanted` bytes of a section, which may be NULL; UINT64_MAX asks for all.
 * A compressed section is unpacked no further than that. Bytes once returned never move. */
struct tt_cursor tt_elf_contents(struct tt_elf *elf, struct tt_section *section, uint64_t wanted);
/* The first segment of this type. */
struct tt_span tt_elf_segment(const struct tt_elf *elf, uint32_t type);
/* The whole loadable segment that holds `address`. */
struct tt_span tt_elf_loaded(const struct tt_elf *elf, uint64_t address);
/* The address of the code at a file offset; false if no loadable segment holds it. */
bool tt_elf_address_of(const struct tt_elf *elf, uint64_t offset, uint64_t *address);
/* The bytes from `address` to the end of its loadable segment. */
struct tt_cursor tt_elf_from(const struct tt_elf *elf, uint64_t address);
