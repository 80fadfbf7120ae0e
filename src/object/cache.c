#include "object/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/strings.h"
#include "object/input.h"

/* Under sudo, HOME may be another user's, who must neither feed us files nor be left ours. */
static int open_own_folder(int parent, const char *name)
{
	TT_AUTO_PATH_END(end);
	bool is_own = !tt_path_follow((struct tt_path){name, TT_CALLER, parent}, &end) &&
		      end.handle >= 0 && S_ISDIR(end.status.st_mode) && !end.guide &&
		      end.status.st_uid == geteuid();
	return is_own ? tt_take_fd(&end.handle) : -1;
}

static int enter(int parent, const char *name, bool create)
{
	TT_AUTO_CLOSE int folder = parent;
	if (create)
		mkdirat(folder, name, 0700);
	return open_own_folder(folder, name);
}

static int open_folder(bool create)
{
	const char *caches = secure_getenv("XDG_CACHE_HOME");
	bool in_home = !caches || caches[0] != '/';
	const char *base = in_home ? secure_getenv("HOME") : caches;
	int folder = base ? open_own_folder(AT_FDCWD, base) : -1;
	return enter(in_home ? enter(folder, ".cache", create) : folder, "ticktally", create);
}

struct tt_cursor tt_cache_map(const char *name)
{
	TT_AUTO_CLOSE int folder = open_folder(false);
	TT_AUTO_INPUT(file);
	tt_error_free(tt_input_open((struct tt_path){name, TT_CALLER, folder, .keeps_link = true},
				    &file));
	size_t size = (size_t)file.status.st_size;
	void *bytes = file.fd < 0 || file.status.st_uid != geteuid()
			      ? MAP_FAILED
			      : mmap(NULL, size, PROT_READ, MAP_PRIVATE, file.fd, 0);
	return bytes == MAP_FAILED ? (struct tt_cursor){0} : tt_cursor_over(bytes, size);
}

void tt_cache_unmap(struct tt_cursor *whole)
{
	if (whole->at)
		munmap((void *)whole->at, tt_cursor_left(whole));
}

/* One large write would give the file large folios, of which a reader's fault maps the whole. */
static bool write_in_pieces(int fd, const struct tt_cursor *parts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct tt_cursor rest = parts[i];
		for (size_t piece; (piece = TT_MIN(tt_cursor_left(&rest), 64 * TT_KIB));)
			if (write(fd, tt_cursor_bytes(&rest, piece), piece) != (ssize_t)piece)
				return false;
	}
	return true;
}

void tt_cache_store(const char *name, const struct tt_cursor *parts, size_t count)
{
	TT_AUTO_CLOSE int folder = open_folder(true);
	char draft[128];
	(void)snprintf(draft, sizeof(draft), "%s.%d", name, gettid());
	TT_AUTO_CLOSE int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0 &&
	    (!write_in_pieces(fd, parts, count) || renameat(folder, draft, folder, name) < 0))
		unlinkat(folder, draft, 0);
}

void tt_cache_trim(const char *prefix, uint64_t limit)
{
	TT_AUTO_CLOSE int handle = open_folder(false);
	TT_AUTO_CLOSE int fd = openat(handle, ".", O_RDONLY | O_CLOEXEC);
	DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	if (!folder)
		return;
	int at = tt_take_fd(&fd);
	uint64_t total = 0;
	for (bool removing = false;; removing = true, rewinddir(folder)) {
		struct stat status;
		for (const struct dirent *entry; (entry = readdir(folder));) {
			if (!tt_starts_with(entry->d_name, prefix))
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
