#include "object/elf.h"

#include <elf.h>
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/pages.h"
#include "base/strings.h"

#define MOST_SECTIONS (UINT64_C(1) << 20)
/* Holes cost their maker nothing, and us the time to read them. */
#define LARGEST_HOLLOW_FILE (1024 * TT_MIB)
#define HOLLOW_RATIO 200

/* Where the file header says that a table of headers is. */
struct table {
	uint64_t offset, count, entry_size;
};

/* Failed and empty unless the whole range is in the image. */
static struct tt_cursor range(const struct tt_elf *elf, uint64_t offset, uint64_t size)
{
	struct tt_cursor image = tt_cursor_over(elf->data, elf->size);
	image.swap = elf->swap;
	tt_cursor_bytes(&image, offset);
	return tt_cursor_slice(&image, size);
}

static uint64_t word(const struct tt_elf *elf, struct tt_cursor *cursor)
{
	return tt_cursor_sized(cursor, elf->word_size);
}

static bool table_fits(const struct tt_elf *elf, const struct table *table, size_t least_entry)
{
	return table->entry_size >= least_entry && table->count <= elf->size &&
	       !range(elf, table->offset, table->count * table->entry_size).failed;
}

static struct tt_cursor table_entry(const struct tt_elf *elf, const struct table *table, size_t i)
{
	return range(elf, table->offset + i * table->entry_size, table->entry_size);
}

static struct tt_error *read_segments(struct tt_elf *elf, const struct table *table)
{
	bool wide = elf->word_size == 8;
	if (table->count && !table_fits(elf, table, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
		return tt_errorf(TT_ERR_MALFORMED, "%s has damaged program headers", elf->path);
	for (size_t i = 0; i < table->count; i++) {
		struct tt_cursor entry = table_entry(elf, table, i);
		struct tt_segment segment = {.type = tt_cursor_u32(&entry)};
		if (wide)
			segment.flags = tt_cursor_u32(&entry);
		segment.offset = word(elf, &entry);
		segment.address = word(elf, &entry);
		word(elf, &entry); /* p_paddr */
		segment.file_size = word(elf, &entry);
		word(elf, &entry); /* p_memsz */
		if (!wide)
			segment.flags = tt_cursor_u32(&entry);
		TT_TRY_ALLOC(tt_vector_push(&elf->segments, segment));
	}
	return NULL;
}

static struct tt_section read_section(const struct tt_elf *elf, struct tt_cursor entry,
				      struct tt_cursor names)
{
	tt_cursor_bytes(&names, tt_cursor_u32(&entry));
	struct tt_section section = {.name = tt_cursor_string(&names)};
	section.type = tt_cursor_u32(&entry);
	section.flags = word(elf, &entry);
	section.address = word(elf, &entry);
	section.offset = word(elf, &entry);
	section.size = word(elf, &entry);
	section.link = tt_cursor_u32(&entry);
	tt_cursor_u32(&entry); /* sh_info */
	word(elf, &entry);     /* sh_addralign */
	section.entry_size = word(elf, &entry);
	return section;
}

/* A program runs without these, so bad ones are left out and the image still opens. */
static struct tt_error *read_sections(struct tt_elf *elf, struct table table, uint32_t names_index)
{
	if (!table.offset)
		return NULL;
	struct tt_cursor names = {0};
	/* Numbers too large for the file header are in the first entry. */
	struct tt_section first = read_section(elf, table_entry(elf, &table, 0), names);
	if (!table.count)
		table.count = first.size;
	if (names_index == SHN_XINDEX)
		names_index = first.link;
	if (names_index >= table.count || table.count > MOST_SECTIONS ||
	    !table_fits(elf, &table,
			elf->word_size == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr))) {
		elf->damaged = true;
		return NULL;
	}
	struct tt_section strings = read_section(elf, table_entry(elf, &table, names_index), names);
	names = range(elf, strings.offset, strings.size);
	elf->damaged |= names.failed;
	TT_TRY_ALLOC(tt_vector_reserve(&elf->sections, table.count));
	for (size_t i = 0; i < table.count; i++)
		elf->sections.items[i] = read_section(elf, table_entry(elf, &table, i), names);
	elf->sections.count = table.count;
	return NULL;
}

static const uint8_t *note_field(struct tt_cursor *notes, uint64_t size)
{
	const uint8_t *field = tt_cursor_bytes(notes, size);
	tt_cursor_bytes(notes, TT_MIN(-size & 3, tt_cursor_left(notes)));
	return field;
}

bool tt_elf_read_build_id(struct tt_cursor notes, struct tt_build_id *id)
{
	while (tt_cursor_left(&notes)) {
		uint32_t name_size = tt_cursor_u32(&notes);
		uint32_t size = tt_cursor_u32(&notes);
		uint32_t type = tt_cursor_u32(&notes);
		const uint8_t *name = note_field(&notes, name_size);
		const uint8_t *bytes = note_field(&notes, size);
		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == sizeof("GNU") &&
		    memcmp(name, "GNU", sizeof("GNU")) == 0) {
			id->length = (uint8_t)TT_MIN(size, sizeof(id->bytes));
			memcpy(id->bytes, bytes, id->length);
			return true;
		}
	}
	return false;
}

/* Sections go first: a debug file's program headers describe the binary, not itself. */
static void find_build_id(struct tt_elf *elf)
{
	tt_vector_each(section, &elf->sections)
		if (section->type == SHT_NOTE &&
		    tt_elf_read_build_id(range(elf, section->offset, section->size),
					 &elf->build_id))
			return;
	tt_vector_each(segment, &elf->segments)
		if (segment->type == PT_NOTE &&
		    tt_elf_read_build_id(range(elf, segment->offset, segment->file_size),
					 &elf->build_id))
			return;
}

static struct tt_error *read_headers(struct tt_elf *elf)
{
	const uint8_t *ident = elf->data;
	if (elf->size < EI_NIDENT || memcmp(ident, ELFMAG, SELFMAG) != 0 ||
	    (ident[EI_CLASS] != ELFCLASS32 && ident[EI_CLASS] != ELFCLASS64) ||
	    (ident[EI_DATA] != ELFDATA2LSB && ident[EI_DATA] != ELFDATA2MSB))
		return tt_errorf(TT_ERR_MALFORMED, "%s is not an ELF file", elf->path);
	elf->word_size = ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	elf->swap = (ident[EI_DATA] == ELFDATA2MSB) != TT_HOST_BIG_ENDIAN;

	struct tt_cursor header = range(elf, EI_NIDENT, elf->size - EI_NIDENT);
	struct table segments, sections;
	tt_cursor_u16(&header); /* e_type */
	elf->machine = tt_cursor_u16(&header);
	tt_cursor_u32(&header); /* e_version */
	elf->entry = word(elf, &header);
	segments.offset = word(elf, &header);
	sections.offset = word(elf, &header);
	tt_cursor_u32(&header); /* e_flags */
	tt_cursor_u16(&header); /* e_ehsize */
	segments.entry_size = tt_cursor_u16(&header);
	segments.count = tt_cursor_u16(&header);
	sections.entry_size = tt_cursor_u16(&header);
	sections.count = tt_cursor_u16(&header);
	uint32_t names_index = tt_cursor_u16(&header);
	if (header.failed)
		return tt_errorf(TT_ERR_MALFORMED, "%s ends inside its ELF header", elf->path);
	TT_TRY(read_segments(elf, &segments));
	TT_TRY(read_sections(elf, sections, names_index));
	find_build_id(elf);
	return NULL;
}

/* `input` is NULL for an image that no file backs. */
static struct tt_error *adopt(const char *path, void *data, size_t size,
			      const struct tt_input *input, struct tt_elf **out)
{
	TT_CLEANUP(tt_elf_closep) struct tt_elf *elf = calloc(1, sizeof(*elf));
	if (!elf) {
		munmap(data, size);
		return tt_error_no_memory();
	}
	elf->data = data;
	elf->size = size;
	if (input) {
		elf->author = input->author;
		elf->modified = tt_modified_time(&input->status);
		elf->shield = (struct tt_shield){data, size, &elf->damaged};
		tt_shield_raise(&elf->shield);
	}
	elf->path = strdup(path);
	TT_TRY_ALLOC(elf->path);
	TT_TRY(read_headers(elf));
	*out = TT_TAKE(elf);
	return NULL;
}

struct tt_error *tt_elf_adopt(const char *path, void *data, size_t size, struct tt_elf **out)
{
	return adopt(path, data, size, NULL, out);
}

struct tt_error *tt_elf_map(const struct tt_input *input, const char *path, struct tt_elf **out)
{
	size_t size = (size_t)input->status.st_size;
	if (!size)
		return tt_errorf(TT_ERR_MALFORMED, "%s is empty", path);
	/* Some file systems count no blocks at all. */
	uint64_t stored = (uint64_t)input->status.st_blocks * S_BLKSIZE;
	if (size > LARGEST_HOLLOW_FILE && stored && size / HOLLOW_RATIO > stored)
		return tt_errorf(TT_ERR_LIMIT, "%s has over %zu MiB, nearly all of it holes", path,
				 LARGEST_HOLLOW_FILE / TT_MIB);
	void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, input->fd, 0);
	if (data == MAP_FAILED)
		return tt_error_system(errno, "cannot map %s", path);
	return adopt(path, data, size, input, out);
}

struct tt_error *tt_elf_open_path(struct tt_path path, struct tt_elf **out)
{
	TT_AUTO_INPUT(input);
	TT_TRY(tt_input_open(path, &input));
	return tt_elf_map(&input, path.text, out);
}

struct tt_error *tt_elf_open(const char *path, struct tt_elf **out)
{
	return tt_elf_open_path(tt_path_by(TT_CALLER, path), out);
}

struct tt_error *tt_elf_open_vdso(struct tt_elf **out)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return tt_errorf(TT_ERR_UNSUPPORTED, "this process has no vDSO");
	/* The kernel maps the whole file, and the section headers are its last part. */
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (copy == MAP_FAILED)
		return tt_error_system(errno, "cannot copy the vDSO");
	return tt_elf_adopt("[vdso]", memcpy(copy, header, size), size, out);
}

void tt_elf_close(struct tt_elf *elf)
{
	if (!elf)
		return;
	tt_vector_each(section, &elf->sections)
		tt_unpacked_free(&section->unpacked);
	tt_vector_each(kept, &elf->kept) {
		close(kept->handle);
		free(kept->path);
	}
	tt_vector_free(&elf->kept);
	tt_vector_free(&elf->sections);
	tt_vector_free(&elf->segments);
	tt_shield_lower(&elf->shield);
	munmap((void *)elf->data, elf->size);
	free(elf->path);
	free(elf);
}

void tt_elf_keep(struct tt_elf *elf, int handle, const char *path)
{
	struct tt_kept_file kept = {handle, strdup(path)};
	if (handle >= 0 && kept.path && tt_vector_push(&elf->kept, kept))
		return;
	tt_closep(&kept.handle);
	free(kept.path);
}

/* Before SHF_COMPRESSED, a compressed .debug_x was called .zdebug_x. */
static bool has_old_compression(const struct tt_section *section)
{
	return tt_starts_with(section->name, ".zdebug");
}

struct tt_section *tt_elf_find_section(const struct tt_elf *elf, const char *name)
{
	tt_vector_each(section, &elf->sections)
		if (strcmp(section->name, name) == 0 ||
		    (has_old_compression(section) && strcmp(section->name + 2, name + 1) == 0))
			return section;
	return NULL;
}

static struct tt_cursor unpack_section(const struct tt_elf *elf, struct tt_section *section,
				       struct tt_cursor packed, uint64_t wanted)
{
	uint32_t packing = TT_PACKING_ZLIB;
	uint64_t size;
	if (section->flags & SHF_COMPRESSED) {
		packing = tt_cursor_u32(&packed);
		tt_cursor_bytes(&packed, elf->word_size - 4U); /* ch_reserved */
		size = word(elf, &packed);
		word(elf, &packed); /* ch_addralign */
	} else {
		tt_cursor_bytes(&packed, strlen("ZLIB"));
		packed.swap = !TT_HOST_BIG_ENDIAN;
		size = tt_cursor_u64(&packed);
	}
	struct tt_unpacked *out = &section->unpacked;
	bool is_new = !out->data;
	if (packed.failed ||
	    !(elf->caches_sections
		      ? tt_unpack_cached(out, packing, packed, size, wanted, &elf->build_id)
		      : tt_unpack(out, packing, packed, size, wanted)))
		return (struct tt_cursor){.failed = true};
	if (is_new && elf->caches_sections && elf->modified)
		tt_drop_file_pages(packed.at, tt_cursor_left(&packed));
	struct tt_cursor bytes = tt_cursor_over(section->unpacked.data, section->unpacked.ready);
	bytes.swap = elf->swap;
	return bytes;
}

struct tt_cursor tt_elf_contents(struct tt_elf *elf, struct tt_section *section, uint64_t wanted)
{
	if (!section || section->type == SHT_NOBITS)
		return (struct tt_cursor){0};
	struct tt_cursor bytes = range(elf, section->offset, section->size);
	if (section->flags & SHF_COMPRESSED || has_old_compression(section))
		bytes = unpack_section(elf, section, bytes, wanted);
	elf->damaged |= bytes.failed;
	return bytes;
}

struct tt_span tt_elf_section(struct tt_elf *elf, const char *name)
{
	struct tt_section *section = tt_elf_find_section(elf, name);
	return (struct tt_span){tt_elf_contents(elf, section, UINT64_MAX),
				section ? section->address : 0};
}

/* A file that was cut short keeps the part of the segment that it has. */
static struct tt_span segment_span(const struct tt_elf *elf, const struct tt_segment *segment)
{
	uint64_t offset = TT_MIN(segment->offset, elf->size);
	return (struct tt_span){range(elf, offset, TT_MIN(segment->file_size, elf->size - offset)),
				segment->address};
}

struct tt_span tt_elf_segment(const struct tt_elf *elf, uint32_t type)
{
	tt_vector_each(segment, &elf->segments)
		if (segment->type == type)
			return segment_span(elf, segment);
	return (struct tt_span){0};
}

struct tt_span tt_elf_loaded(const struct tt_elf *elf, uint64_t address)
{
	tt_vector_each(segment, &elf->segments)
		if (segment->type == PT_LOAD && address - segment->address < segment->file_size)
			return segment_span(elf, segment);
	return (struct tt_span){0};
}

bool tt_elf_address_of(const struct tt_elf *elf, uint64_t offset, uint64_t *address)
{
	tt_vector_each(segment, &elf->segments)
		if (segment->type == PT_LOAD && offset - segment->offset < segment->file_size) {
			*address = segment->address + (offset - segment->offset);
			return true;
		}
	return false;
}

struct tt_cursor tt_elf_from(const struct tt_elf *elf, uint64_t address)
{
	struct tt_span loaded = tt_elf_loaded(elf, address);
	tt_cursor_bytes(&loaded.bytes, address - loaded.address);
	return loaded.bytes;
}

void tt_elf_drop_pages(const struct tt_elf *elf)
{
	if (elf->modified)
		tt_drop_file_pages(elf->data, elf->size);
}
