#include "object/loaded.h"

#include <elf.h>
#include <sys/mman.h>

#include "kernel/memory.h"

#define LARGEST_IMAGE (1024 * TT_MIB)
enum {
	MOST_SEGMENTS = 32,
	MOST_GAP_PAGES = 32
};

struct layout {
	Elf64_Ehdr header;
	Elf64_Phdr segments[MOST_SEGMENTS];
	uint64_t bias; /* What the loader added to the file's addresses. */
	size_t size;
};

static uint8_t *map_zeros(size_t size)
{
	void *zeros = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return zeros == MAP_FAILED ? NULL : zeros;
}

static bool read_exactly(uint32_t tid, uint64_t address, void *buffer, size_t size)
{
	return tt_memory_read(tid, address, buffer, size) == (ssize_t)size;
}

/* The header lies at `base`, or a few pages lower where the linker left gaps. */
static bool find_header(uint32_t tid, uint64_t *base, Elf64_Ehdr *header)
{
	for (int tries = 0; tries < MOST_GAP_PAGES; tries++, *base -= (uint64_t)getpagesize())
		if (read_exactly(tid, *base, header, sizeof(*header)) &&
		    memcmp(header->e_ident, ELFMAG, SELFMAG) == 0)
			return header->e_ident[EI_CLASS] == ELFCLASS64;
	return false;
}

static bool read_layout(uint32_t tid, uint64_t base, struct layout *layout)
{
	const Elf64_Ehdr *header = &layout->header;
	if (!find_header(tid, &base, &layout->header) || header->e_phnum > MOST_SEGMENTS ||
	    !read_exactly(tid, base + header->e_phoff, layout->segments,
			  header->e_phnum * sizeof(Elf64_Phdr)))
		return false;
	for (size_t i = 0; i < header->e_phnum; i++) {
		const Elf64_Phdr *segment = &layout->segments[i];
		if (segment->p_type != PT_LOAD)
			continue;
		if (TT_MAX(segment->p_offset, segment->p_filesz) > LARGEST_IMAGE)
			return false;
		if (!layout->size)
			layout->bias = base - segment->p_vaddr;
		layout->size = TT_MAX(layout->size, segment->p_offset + segment->p_filesz);
	}
	return layout->size >= sizeof(*header);
}

/* The loader has made the addresses in the dynamic section absolute. */
static void undo_relocation(const struct layout *layout, const Elf64_Phdr *dynamic, uint8_t *image)
{
	if (dynamic->p_offset > layout->size || dynamic->p_offset % _Alignof(Elf64_Dyn) ||
	    dynamic->p_filesz > layout->size - dynamic->p_offset)
		return;
	Elf64_Dyn *entries = (Elf64_Dyn *)(image + dynamic->p_offset);
	for (size_t i = 0; i < dynamic->p_filesz / sizeof(*entries); i++)
		if (entries[i].d_un.d_ptr - layout->bias < LARGEST_IMAGE)
			entries[i].d_un.d_ptr -= layout->bias;
}

struct tt_elf *tt_loaded_file(const char *path, uint32_t tid, uint64_t address, uint64_t offset)
{
	struct layout layout = {0};
	uint8_t *image =
		read_layout(tid, address - offset, &layout) ? map_zeros(layout.size) : NULL;
	if (!image)
		return NULL;
	const Elf64_Phdr *end = layout.segments + layout.header.e_phnum;
	for (const Elf64_Phdr *segment = layout.segments; segment < end; segment++)
		if (segment->p_type == PT_LOAD)
			tt_memory_read(tid, layout.bias + segment->p_vaddr,
				       image + segment->p_offset, segment->p_filesz);
	for (const Elf64_Phdr *segment = layout.segments; segment < end; segment++)
		if (segment->p_type == PT_DYNAMIC)
			undo_relocation(&layout, segment, image);
	layout.header.e_shoff = layout.header.e_shnum = layout.header.e_shstrndx = 0;
	memcpy(image, &layout.header, sizeof(layout.header));
	struct tt_elf *elf = NULL;
	tt_error_free(tt_elf_adopt(path, image, layout.size, &elf));
	return elf;
}

struct tt_elf *tt_loaded_vdso(uint32_t tid, uint64_t address, size_t size)
{
	struct tt_elf *elf = NULL;
	uint8_t *image = map_zeros(size);
	if (image && read_exactly(tid, address, image, size))
		tt_error_free(tt_elf_adopt("[vdso]", image, size, &elf));
	else if (image)
		munmap(image, size);
	return elf;
}
