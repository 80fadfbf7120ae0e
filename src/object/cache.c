#include "object/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Under sudo, HOME may be another user's, who must neither feed us files nor be left ours. */
static int open_own(int folder, const char *name, int flags, struct stat *status)
{
	TT_AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | flags);
	return fd >= 0 && fstat(fd, status) == 0 && status->st_uid == geteuid() ? tt_take_fd(&fd)
										: -1;
}

static int enter(int parent, const char *name, bool create)
{
	TT_AUTO_CLOSE int folder = parent;
	struct stat status;
	if (create)
		mkdirat(folder, name, 0700);
	return open_own(folder, name, O_DIRECTORY, &status);
}

static int open_folder(bool create)
{
	const char *caches = secure_getenv("XDG_CACHE_HOME");
	bool in_home = !caches || caches[0] != '/';
	const char *base = in_home ? secure_getenv("HOME") : caches;
	struct stat status;
	int folder = base ? open_own(AT_FDCWD, base, O_DIRECTORY, &status) : -1;
	return enter(in_home ? enter(folder, ".cache", create) : folder, "ticktally", create);
}

struct tt_cursor tt_cache_map(const char *name)
{
	TT_AUTO_CLOSE int folder = open_folder(false);
	struct stat status;
	TT_AUTO_CLOSE int fd = open_own(folder, name, O_NOFOLLOW, &status);
	void *bytes = fd < 0 ? MAP_FAILED
			     : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	return bytes == MAP_FAILED ? (struct tt_cursor){0}
				   : tt_cursor_over(bytes, (size_t)status.st_size);
}

void tt_cache_unmap(struct tt_cursor *whole)
{
	if (whole->at)
		munmap((void *)whole->at, tt_cursor_left(whole));
}

/* One large write would give the file large folios, of which a reader's fault maps the whole. */
static bool write_in_pieces(int fd, const uint8_t *bytes, size_t size)
{
	for (size_t piece; (piece = TT_MIN(size, 64 * TT_KIB)); bytes += piece, size -= piece)
		if (write(fd, bytes, piece) != (ssize_t)piece)
			return false;
	return true;
}

void tt_cache_store(const char *name, const void *bytes, size_t size)
{
	TT_AUTO_CLOSE int folder = open_folder(true);
	char draft[128];
	(void)snprintf(draft, sizeof(draft), "%s.%d", name, gettid());
	TT_AUTO_CLOSE int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0 &&
	    (!write_in_pieces(fd, bytes, size) || renameat(folder, draft, folder, name) < 0))
		unlinkat(folder, draft, 0);
}

void tt_cache_trim(const char *prefix, uint64_t limit)
{
	TT_AUTO_CLOSE int fd = open_folder(false);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return;
	int at = tt_take_fd(&fd);
	uint64_t total = 0;
	for (bool removing = false;; removing = true, rewinddir(folder)) {
		struct stat status;
		for (const struct dirent *entry; (entry = readdir(folder));) {
			if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
				continue;
			if (removing)
				unlinkat(at, entry->d_name, 0);
			else if (fstatat(at, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
				total += (uint64_t)status.st_size;
		}
		if (removing || total <= limit)
			break;
	}
	closedir(folder);
}
