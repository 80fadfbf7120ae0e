#include "object/hold.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/strings.h"
#include "kernel/memory.h"

/* A larger file takes so long to copy that the rings would overflow. */
#define LARGEST_EAGER_COPY (16 * TT_MIB)
#define LARGEST_MEMORY_IMAGE (1024 * TT_MIB)

bool tt_can_spare_descriptor(void)
{
	/* The kernel gives out the lowest free number. */
	TT_AUTO_CLOSE int next = open("/", O_PATH | O_CLOEXEC);
	struct rlimit limit;
	return next >= 0 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	       (rlim_t)next < limit.rlim_cur - limit.rlim_cur / 4;
}

bool tt_hold_open(struct tt_hold *hold, struct tt_path source, const char *path)
{
	*hold = (struct tt_hold){.lease = -1};
	TT_AUTO_INPUT(input);
	tt_error_free(tt_input_open(source, &input) ?: tt_elf_map(&input, path, &hold->elf));
	if (!hold->elf)
		return false;
	hold->inode = input.status.st_ino;
	hold->device = input.status.st_dev;
	return true;
}

static void *map_zeros(void *address, size_t size, int flags)
{
	return mmap(address, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
}

static bool read_exactly(uint32_t tid, uint64_t address, void *buffer, size_t size)
{
	return tt_memory_read(tid, address, buffer, size) == (ssize_t)size;
}

/* The header lies `offset` before the code, or a few pages more where the linker left gaps. */
static bool find_header(uint32_t tid, uint64_t *base, Elf64_Ehdr *header)
{
	for (int tries = 0; tries < 32; tries++, *base -= (uint64_t)getpagesize())
		if (read_exactly(tid, *base, header, sizeof(*header)) &&
		    memcmp(header->e_ident, ELFMAG, SELFMAG) == 0)
			return header->e_ident[EI_CLASS] == ELFCLASS64;
	return false;
}

bool tt_hold_from_memory(struct tt_hold *hold, const char *path, uint32_t tid, uint64_t address,
			 uint64_t offset)
{
	*hold = (struct tt_hold){.lease = -1};
	uint64_t base = address - offset;
	Elf64_Ehdr header;
	Elf64_Phdr segments[32];
	if (!find_header(tid, &base, &header) || header.e_phnum > TT_COUNT(segments) ||
	    !read_exactly(tid, base + header.e_phoff, segments, header.e_phnum * sizeof(*segments)))
		return false;
	size_t size = 0;
	for (Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (TT_MAX(segment->p_offset, segment->p_filesz) > LARGEST_MEMORY_IMAGE)
			return false;
		if (!size)
			base -= segment->p_vaddr;
		size = TT_MAX(size, segment->p_offset + segment->p_filesz);
	}
	uint8_t *image = size >= sizeof(header) ? map_zeros(NULL, size, 0) : MAP_FAILED;
	if (image == MAP_FAILED)
		return false;
	for (Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++)
		if (segment->p_type == PT_LOAD)
			tt_memory_read(tid, base + segment->p_vaddr, image + segment->p_offset,
				       segment->p_filesz);
	/* The loader has made the addresses in the dynamic section absolute. */
	for (Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
		if (segment->p_type != PT_DYNAMIC || segment->p_offset > size ||
		    segment->p_filesz > size - segment->p_offset || segment->p_offset % 8)
			continue;
		Elf64_Dyn *entries = (Elf64_Dyn *)(image + segment->p_offset);
		for (size_t i = 0; i < segment->p_filesz / sizeof(*entries); i++)
			if (entries[i].d_un.d_ptr - base < LARGEST_MEMORY_IMAGE)
				entries[i].d_un.d_ptr -= base;
	}
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	memcpy(image, &header, sizeof(header));
	TT_CLEANUP(tt_error_freep)
	struct tt_error *error = tt_elf_adopt(path, image, size, &hold->elf);
	return !error;
}

void tt_hold_vdso_of(struct tt_hold *hold, uint32_t tid, uint64_t address, size_t size)
{
	*hold = (struct tt_hold){.lease = -1};
	void *image = map_zeros(NULL, size, 0);
	if (image == MAP_FAILED)
		return;
	if (read_exactly(tid, address, image, size))
		tt_error_free(tt_elf_adopt("[vdso]", image, size, &hold->elf));
	else
		munmap(image, size);
}

/* Package managers replace their files by renaming. */
static bool is_packaged(const char *path)
{
	static const char *const folders[] = {
		"/usr/lib/",  "/usr/lib32/", "/usr/lib64/", "/usr/libexec/", "/usr/bin/",
		"/usr/sbin/", "/lib/",	     "/lib32/",	    "/lib64/",	     "/bin/",
		"/sbin/",     "/nix/store/", "/snap/"};
	for (size_t i = 0; i < TT_COUNT(folders); i++)
		if (tt_starts_with(path, folders[i]))
			return true;
	return false;
}

/* Its path may be one in another mount namespace, and lead us to another file. */
static bool is_held_file(const struct tt_hold *hold, const struct stat *status)
{
	return status->st_ino == hold->inode && status->st_dev == hold->device;
}

static bool looks_unchanged(const struct tt_hold *hold, const struct stat *status)
{
	return is_held_file(hold, status) && tt_modified_time(status) == hold->elf->modified &&
	       (size_t)status->st_size == hold->elf->size;
}

bool tt_hold_is_outdated(const struct tt_hold *hold)
{
	struct stat status;
	return hold->inode && !is_packaged(hold->elf->path) &&
	       stat(hold->elf->path, &status) == 0 && !looks_unchanged(hold, &status);
}

static bool was_rewritten(struct tt_hold *hold)
{
	struct stat status;
	if (stat(hold->elf->path, &status) < 0 || !is_held_file(hold, &status) ||
	    looks_unchanged(hold, &status))
		return false;
	if (!hold->elf->build_id.length || (size_t)status.st_size != hold->elf->size)
		return true;
	/* `touch` changes the time alone. */
	TT_CLEANUP(tt_elf_closep) struct tt_elf *now = NULL;
	tt_error_free(tt_elf_open(hold->elf->path, &now));
	if (!now || !tt_build_id_equal(&now->build_id, &hold->elf->build_id))
		return true;
	hold->elf->modified = now->modified;
	return false;
}

/* Puts a copy at the image's own address, so that pointers into it stay good. */
static bool detach_from_file(struct tt_hold *hold)
{
	const struct tt_elf *elf = hold->elf;
	TT_AUTO_CLOSE int copy = memfd_create("ticktally-binary", MFD_CLOEXEC);
	if (copy < 0)
		return false;
	for (size_t done = 0; done < elf->size;) {
		ssize_t written = write(copy, elf->data + done, elf->size - done);
		if (written <= 0)
			return false;
		done += (size_t)written;
	}
	if (was_rewritten(hold) || mmap((void *)elf->data, elf->size, PROT_READ,
					MAP_PRIVATE | MAP_FIXED, copy, 0) == MAP_FAILED)
		return false;
	hold->inode = 0;
	return true;
}

static void take_lease(struct tt_hold *hold)
{
	TT_AUTO_INPUT(file);
	tt_error_free(tt_input_open(tt_path_by(TT_CALLER, hold->elf->path), &file));
	/* A broken lease raises a signal. This one is ignored by default, and we poll instead. */
	if (file.fd >= 0 && is_held_file(hold, &file.status) &&
	    fcntl(file.fd, F_SETSIG, SIGURG) == 0 && fcntl(file.fd, F_SETLEASE, F_RDLCK) == 0)
		hold->lease = tt_take_fd(&file.fd);
}

void tt_hold_secure(struct tt_hold *hold, size_t *budget)
{
	if (!hold->inode || is_packaged(hold->elf->path))
		return;
	if (hold->elf->size <= TT_MIN(*budget, LARGEST_EAGER_COPY) && detach_from_file(hold))
		*budget -= hold->elf->size;
	else if (tt_can_spare_descriptor())
		take_lease(hold);
	tt_hold_check(hold);
}

static void drop_lease(struct tt_hold *hold)
{
	if (hold->lease >= 0)
		fcntl(hold->lease, F_SETLEASE, F_UNLCK);
	tt_closep(&hold->lease);
}

void tt_hold_check(struct tt_hold *hold)
{
	bool doomed = false;
	if (hold->lease >= 0 && fcntl(hold->lease, F_GETLEASE) != F_RDLCK)
		doomed = !detach_from_file(hold);
	if (doomed || (hold->inode && was_rewritten(hold))) {
		/* Zeros give no names. The new contents would give wrong ones. */
		map_zeros((void *)hold->elf->data, hold->elf->size, MAP_FIXED);
		hold->inode = 0;
		hold->spoiled = true;
	}
	if (!hold->inode)
		drop_lease(hold);
}

void tt_hold_close(struct tt_hold *hold)
{
	if (hold->elf)
		drop_lease(hold);
	tt_elf_close(hold->elf);
	*hold = (struct tt_hold){.lease = -1};
}
