#include "object/hold.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/strings.h"

/* A larger file takes so long to copy that the rings would overflow. */
#define LARGEST_EAGER_COPY (16 * TT_MIB)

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
	*hold = tt_hold_of(NULL);
	TT_AUTO_INPUT(input);
	tt_error_free(tt_input_open(source, &input) ?: tt_elf_map(&input, path, &hold->elf));
	if (!hold->elf)
		return false;
	hold->inode = input.status.st_ino;
	hold->device = input.status.st_dev;
	return true;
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
		(void)mmap((void *)hold->elf->data, hold->elf->size, PROT_READ,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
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
	*hold = tt_hold_of(NULL);
}
