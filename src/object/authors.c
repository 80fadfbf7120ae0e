#include "object/authors.h"

#include <errno.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "base/cursor.h"
#include "object/path.h"

enum {
	MOST_GROUPS = 1024
};

tt_author tt_author_of(const struct stat *status)
{
	/* A user who shares a file with a group answers for it. Root cannot. */
	bool shared = status->st_mode & S_IWOTH ||
		      (status->st_mode & S_IWGRP && !status->st_uid && status->st_gid);
	return shared ? TT_ANYONE : status->st_uid;
}

tt_author tt_author_of_thread(uint32_t tid, tt_author fallback)
{
	/* Unlike the entries in it, which a process can make root's. */
	char folder[32];
	(void)snprintf(folder, sizeof(folder), "/proc/%u", tid);
	struct stat status;
	return stat(folder, &status) == 0 ? status.st_uid : fallback;
}

bool tt_author_is_distrusted(tt_author author)
{
	/* Inside a user namespace, the system's files have another owner than 0. */
	struct stat top;
	return author && !geteuid() && (stat("/", &top) < 0 || top.st_uid != author);
}

static bool is_member(tt_author user, gid_t group)
{
	struct passwd entry, *found = NULL;
	char text[4096];
	gid_t groups[MOST_GROUPS];
	int count = MOST_GROUPS;
	if (getpwuid_r(user, &entry, text, sizeof(text), &found) != 0 || !found ||
	    getgrouplist(entry.pw_name, entry.pw_gid, groups, &count) < 0)
		return false;
	while (count--)
		if (groups[count] == group)
			return true;
	return false;
}

/* The kernel lists users, then groups, then the rest. The mode's group bits are the mask. */
static bool list_allows(tt_author author, struct tt_cursor list, const struct stat *status,
			unsigned wanted)
{
	bool others_may = (status->st_mode & wanted) == wanted;
	list.swap = TT_HOST_BIG_ENDIAN;
	tt_cursor_u32(&list); /* The version. */
	while (tt_cursor_left(&list) && !list.failed) {
		uint16_t tag = tt_cursor_u16(&list);
		bool allows = (tt_cursor_u16(&list) & status->st_mode >> 3 & wanted) == wanted;
		uint32_t id = tt_cursor_u32(&list);
		if (tag != ACL_USER && tag != ACL_GROUP && tag != ACL_GROUP_OBJ)
			continue;
		if (author == TT_ANYONE)
			others_may &= allows;
		else if (tag == ACL_USER && id == author)
			return allows;
		else if (tag != ACL_USER &&
			 is_member(author, tag == ACL_GROUP ? id : status->st_gid)) {
			if (allows)
				return true;
			others_may = false;
		}
	}
	return others_may;
}

bool tt_author_may(tt_author author, int handle, const struct stat *status, unsigned wanted)
{
	if (status->st_uid == author)
		return true;
	uint8_t list[4096];
	ssize_t size = getxattr(tt_handle_path(handle).text, "system.posix_acl_access", list,
				sizeof(list));
	if (size > 0)
		return list_allows(author, tt_cursor_over(list, (size_t)size), status, wanted);
	if (size < 0 && errno == ERANGE)
		return false;
	bool group_may = (status->st_mode >> 3 & wanted) == wanted;
	bool others_may = (status->st_mode & wanted) == wanted;
	if (group_may == others_may || author == TT_ANYONE)
		return group_may && others_may;
	return is_member(author, status->st_gid) ? group_may : others_may;
}

struct tt_author_text tt_author_spell(tt_author author)
{
	struct tt_author_text name = {"other users"};
	if (author != TT_ANYONE)
		(void)snprintf(name.text, sizeof(name.text), "user %u", author);
	return name;
}
