#include "object/path.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#define HANDLE (O_PATH | O_CLOEXEC)
enum {
	MOST_LINKS = 40 /* As in the kernel. */
};

struct walk {
	struct tt_path_end *end;
	int root; /* -1 for our own. */
	unsigned links;
	char *rest; /* What is left to follow. It ends `text`, so that a link's can go in front. */
	char text[2 * PATH_MAX];
};

struct tt_handle_path tt_handle_path(int handle)
{
	struct tt_handle_path path;
	(void)snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", handle);
	return path;
}

bool tt_handle_real_path(int handle, char path[PATH_MAX])
{
	ssize_t length = readlink(tt_handle_path(handle).text, path, PATH_MAX - 1);
	path[TT_MAX(length, 0)] = '\0';
	return length > 0;
}

bool tt_handle_is_in_proc(int handle)
{
	struct statfs system;
	return fstatfs(handle, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

bool tt_path_climbs(const char *text)
{
	for (const char *at = text; (at = strstr(at, "..")); at++)
		if ((at == text || at[-1] == '/') && (!at[2] || at[2] == '/'))
			return true;
	return false;
}

/* A count of one proves nothing by itself: the link that we came by may be gone since. */
static bool is_only_name(const struct tt_path_end *end)
{
	if (end->status.st_nlink != 1)
		return false;
	/* Listing a directory waits for an unlink that is under way in it. */
	TT_AUTO_CLOSE int listing = openat(end->directory, ".", O_RDONLY | O_CLOEXEC);
	char folder[PATH_MAX], file[PATH_MAX];
	(void)syscall(SYS_getdents64, listing, file, NAME_MAX);
	if (!tt_handle_real_path(end->directory, folder) || !tt_handle_real_path(end->handle, file))
		return errno == ENOENT; /* There is no /proc to ask. */
	size_t length = folder[1] ? strlen(folder) : 0;
	return strncmp(file, folder, length) == 0 && file[length] == '/' &&
	       strcasecmp(file + length + 1, end->name) == 0;
}

tt_author tt_path_hard_linker(const struct tt_path_end *end)
{
	tt_author writer = tt_author_of(&end->directory_status);
	bool may_be_link = end->handle >= 0 && !S_ISDIR(end->status.st_mode) &&
			   !end->is_open_file && writer != end->status.st_uid &&
			   tt_author_is_distrusted(writer) && !is_only_name(end);
	return may_be_link ? writer : TT_CALLER;
}

static int hold(int *handle, struct stat *status, int fd)
{
	int failure = fd < 0 || fstat(fd, status) < 0 ? errno : 0;
	tt_closep(handle);
	*handle = fd;
	return failure;
}

static int prepend(struct walk *walk, const char *text, size_t length)
{
	if (length > (size_t)(walk->rest - walk->text))
		return ENAMETOOLONG;
	walk->rest = memcpy(walk->rest - length, text, length);
	return 0;
}

static int go_to_root(struct walk *walk)
{
	return hold(&walk->end->directory, &walk->end->directory_status,
		    walk->root < 0 ? open("/", HANDLE) : openat(walk->root, ".", HANDLE));
}

static bool is_at_root(const struct walk *walk)
{
	struct stat root;
	return walk->root >= 0 && fstat(walk->root, &root) == 0 &&
	       tt_is_same_inode(&root, &walk->end->directory_status);
}

/* An automounted directory is mounted only for a caller that asks for a directory. */
static int open_name(const struct tt_path_end *end, bool is_last)
{
	int flags = HANDLE | O_NOFOLLOW;
	int fd = openat(end->directory, end->name, is_last ? flags : flags | O_DIRECTORY);
	return fd < 0 && errno == ENOTDIR ? openat(end->directory, end->name, flags) : fd;
}

/* Moves the next name into the end, and holds what has it. A final slash is followed by ".". */
static int look_up(struct walk *walk)
{
	struct tt_path_end *end = walk->end;
	walk->rest += strspn(walk->rest, "/");
	size_t length = strcspn(walk->rest, "/");
	if (length > NAME_MAX)
		return ENAMETOOLONG;
	*(char *)mempcpy(end->name, walk->rest, length) = '\0';
	walk->rest += length;
	if (!length || (strcmp(end->name, "..") == 0 && is_at_root(walk)))
		memcpy(end->name, ".", sizeof("."));
	end->is_open_file = false;
	end->barred |= tt_author_is_distrusted(end->guide) &&
		       !tt_author_may(end->guide, end->directory, &end->directory_status, X_OK);
	return hold(&end->handle, &end->status, open_name(end, !*walk->rest));
}

/* These lead to what a process has open, with no regard for the directories above it. */
static int follow_kernels_link(struct walk *walk)
{
	struct tt_path_end *end = walk->end;
	if (tt_author_is_distrusted(end->guide) || walk->root >= 0)
		return EACCES;
	end->is_open_file = true;
	int failure = hold(&end->handle, &end->status, openat(end->directory, end->name, HANDLE));
	if (failure || strcmp(end->name, "root") != 0)
		return failure;
	/* With a namespace of its own, a process can mount any file at any path. */
	end->guide = end->directory_status.st_uid;
	walk->root = fcntl(end->handle, F_DUPFD_CLOEXEC, 0);
	return walk->root < 0 ? errno : 0;
}

static int follow_link(struct walk *walk)
{
	struct tt_path_end *end = walk->end;
	tt_author maker = tt_authors_join(end->status.st_uid, tt_path_hard_linker(end));
	if (tt_author_is_distrusted(maker)) {
		end->guide = tt_authors_join(end->guide, maker);
		end->link_maker = tt_authors_join(end->link_maker, *walk->rest ? TT_CALLER : maker);
	}
	char target[PATH_MAX];
	ssize_t length = readlinkat(end->handle, "", target, sizeof(target));
	if (length <= 0)
		return length ? errno : ENOENT;
	if (++walk->links > MOST_LINKS)
		return ELOOP;
	return prepend(walk, target, (size_t)length) ?: target[0] == '/' ? go_to_root(walk) : 0;
}

static int descend(struct tt_path_end *end)
{
	if (!S_ISDIR(end->status.st_mode))
		return ENOTDIR;
	const struct stat *parent = &end->directory_status;
	tt_author keeper = parent->st_mode & S_ISVTX
				   ? tt_authors_join(parent->st_uid, end->status.st_uid)
				   : tt_author_of(parent);
	end->keeper = tt_authors_join(end->keeper, keeper);
	close(end->directory);
	end->directory = tt_take_fd(&end->handle);
	end->directory_status = end->status;
	return 0;
}

static int walk_names(struct walk *walk, bool keeps_link)
{
	struct tt_path_end *end = walk->end;
	for (;;) {
		int failure = look_up(walk);
		bool is_last = !*walk->rest;
		if (failure)
			return failure == ENOENT && is_last ? 0 : failure;
		if (S_ISLNK(end->status.st_mode) && !(is_last && keeps_link)) {
			bool is_kernels = tt_handle_is_in_proc(end->handle);
			failure = is_kernels ? follow_kernels_link(walk) : follow_link(walk);
			if (failure)
				return failure;
			if (!is_kernels)
				continue;
		}
		if (is_last)
			return 0;
		if ((failure = descend(end)))
			return failure;
	}
}

static int start(struct walk *walk, struct tt_path path)
{
	int failure = *path.text ? prepend(walk, path.text, strlen(path.text)) : ENOENT;
	if (failure)
		return failure;
	if (path.confined && (walk->root = fcntl(path.start, F_DUPFD_CLOEXEC, 0)) < 0)
		return errno;
	/* The author may have no way into the directory that we are in. */
	if (*walk->rest != '/' && path.start == AT_FDCWD && tt_author_is_distrusted(path.author)) {
		char here[PATH_MAX];
		if (!getcwd(here, sizeof(here)))
			return errno;
		if ((failure = prepend(walk, "/", 1) ?: prepend(walk, here, strlen(here))))
			return failure;
	}
	return *walk->rest == '/' ? go_to_root(walk)
				  : hold(&walk->end->directory, &walk->end->directory_status,
					 openat(path.start, ".", HANDLE));
}

int tt_path_follow(struct tt_path path, struct tt_path_end *end)
{
	tt_path_end_close(end);
	*end = (struct tt_path_end){.directory = -1, .handle = -1};
	end->guide = tt_author_is_distrusted(path.author) ? path.author : TT_CALLER;
	struct walk walk;
	walk.end = end;
	walk.root = -1;
	walk.links = 0;
	walk.rest = walk.text + sizeof(walk.text) - 1;
	*walk.rest = '\0';
	int failure = start(&walk, path) ?: walk_names(&walk, path.keeps_link);
	tt_closep(&walk.root);
	return failure;
}

void tt_path_end_close(struct tt_path_end *end)
{
	tt_closep(&end->directory);
	tt_closep(&end->handle);
}

/* Without /proc, the name must serve, and may have been given to another file meanwhile. */
static int open_by_name(struct tt_path path, const struct tt_path_end *end, int flags)
{
	TT_AUTO_CLOSE int fd = end->directory < 0
				       ? openat(path.start, path.text, flags)
				       : openat(end->directory, end->name, flags | O_NOFOLLOW);
	struct stat status;
	if (fd < 0 || (fstat(fd, &status) == 0 && tt_is_same_inode(&status, &end->status)))
		return tt_take_fd(&fd);
	errno = ESTALE;
	return -1;
}

int tt_path_open(struct tt_path path, const struct tt_path_end *end, int flags)
{
	flags |= O_CLOEXEC | O_NOCTTY | (S_ISREG(end->status.st_mode) ? O_NONBLOCK : 0);
	int fd = open(tt_handle_path(end->handle).text, flags);
	return fd < 0 && errno == ENOENT ? open_by_name(path, end, flags) : fd;
}
