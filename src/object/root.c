#include "object/root.h"

#include <stdio.h>
#include <string.h>

#include "base/strings.h"
#include "object/path.h"

static bool is_ours(uint32_t tid, const char *entry)
{
	char path[48];
	struct stat ours, theirs;
	(void)snprintf(path, sizeof(path), "/proc/%u/%s", tid, entry);
	if (stat(path, &theirs) < 0)
		return true;
	(void)snprintf(path, sizeof(path), "/proc/self/%s", entry);
	return stat(path, &ours) == 0 && tt_is_same_inode(&ours, &theirs);
}

int tt_root_open(uint32_t tid)
{
	if (is_ours(tid, "ns/mnt") && is_ours(tid, "root"))
		return -1;
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/%u/root", tid);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

char *tt_root_name_of(int root, int fd)
{
	char top[PATH_MAX], real[PATH_MAX];
	if (!tt_handle_real_path(root, top) || !tt_handle_real_path(fd, real))
		return NULL;
	return strdup(real + (top[1] && tt_starts_with(real, top) ? strlen(top) : 0));
}
