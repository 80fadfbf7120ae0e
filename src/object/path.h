/* Following a path one name at a time, to learn who could have chosen where it leads. Each step
 * starts from a descriptor, so nothing can be swapped between a check and its use. */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <string.h>

#include "object/authors.h"

struct tt_path {
	const char *text;
	tt_author author; /* Who chose the text. */
	int start;	  /* Where a relative one starts: a directory, or AT_FDCWD. */
	bool confined;	  /* `start` is also its root, which no link leads out of. */
	bool keeps_link;  /* A symbolic link at its end is not followed. */
};

static inline struct tt_path tt_path_by(tt_author author, const char *text)
{
	return (struct tt_path){text, author, AT_FDCWD};
}

/* Where a path ends. Its descriptors are O_PATH, which leaves a FIFO or a device untouched. */
struct tt_path_end {
	int directory;
	char name[NAME_MAX + 1];
	int handle; /* -1 if the directory has no such name. */
	struct stat directory_status, status;
	tt_author guide;      /* The path's author, and those of the links on the way. */
	tt_author link_maker; /* Of those links, the ones that stood for the last name. */
	tt_author keeper;     /* Who could swap a directory on the way for another. */
	bool barred;	      /* It led through a directory that the guide may not enter. */
	bool is_open_file;    /* It ended in a link of the kernel's, such as /proc/self/fd/1. */
};

#define TT_AUTO_PATH_END(name) \
	TT_CLEANUP(tt_path_end_close) struct tt_path_end name = {.directory = -1, .handle = -1}

/* 0, or an errno. */
int tt_path_follow(struct tt_path path, struct tt_path_end *end);
void tt_path_end_close(struct tt_path_end *end);
/* Who may have put what is at the end there as a hard link. */
tt_author tt_path_hard_linker(const struct tt_path_end *end);
/* Opens the very file that `end` holds; -1 and errno on failure. Never waits for a lease. */
int tt_path_open(struct tt_path path, const struct tt_path_end *end, int flags);
/* Whether one of its names is "..". */
bool tt_path_climbs(const char *text);

/* How /proc names a descriptor. */
struct tt_handle_path {
	char text[32];
};
struct tt_handle_path tt_handle_path(int handle);
/* The path that the kernel has for a descriptor now. */
bool tt_handle_real_path(int handle, char path[PATH_MAX]);
bool tt_handle_is_in_proc(int handle);

/* For "%.*s": how much of `path` is its directory, with the final slash. */
static inline int tt_directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? (int)(slash + 1 - path) : 0;
}

static inline bool tt_is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
