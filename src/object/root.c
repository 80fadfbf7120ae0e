#include "object/root.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

struct descriptor_path {
	char text[32];
};

static struct descriptor_path path_of(int fd)
{
	struct descriptor_path path;
	(void)snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}

static bool is_ours(uint32_t tid, const char *entry)
{
	char path[48];
	struct stat ours, theirs;
	(void)snprintf(path, sizeof(path), "/proc/%u/%s", tid, entry);
	if (stat(path, &theirs) < 0)
		return true;
	(void)snprintf(path, sizeof(path), "/proc/self/%s", entry);
	return stat(path, &ours) == 0 && ours.st_dev == theirs.st_dev &&
	       ours.st_ino == theirs.st_ino;
}

int tt_root_open(uint32_t tid)
{
	if (is_ours(tid, "ns/mnt") && is_ours(tid, "root"))
		return -1;
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/%u/root", tid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

struct tt_elf *tt_kept_file_open(const struct tt_kept_file *kept)
{
	struct tt_elf *elf = NULL;
	tt_error_free(tt_elf_open(path_of(kept->handle).text, &elf));
	char *path = elf ? strdup(kept->path) : NULL;
	if (path) {
		free(elf->path);
		elf->path = path;
	}
	return elf;
}

struct tt_elf *tt_root_open_elf(int root, const char *path, int *handle)
{
	/* O_PATH leaves a FIFO or a device untouched. */
	struct open_how how = {.flags = O_PATH | O_CLOEXEC,
			       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	TT_AUTO_CLOSE int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
	char top[PATH_MAX] = "", real[PATH_MAX] = "";
	if (fd < 0 || readlink(path_of(root).text, top, sizeof(top) - 1) < 0 ||
	    readlink(path_of(fd).text, real, sizeof(real) - 1) < 0)
		return NULL;
	size_t outside = top[1] && strncmp(real, top, strlen(top)) == 0 ? strlen(top) : 0;
	struct tt_elf *elf = tt_kept_file_open(&(struct tt_kept_file){fd, real + outside});
	if (elf)
		*handle = tt_take_fd(&fd);
	return elf;
}
