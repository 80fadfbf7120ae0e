#include "kernel/directory.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "base/shortage.h"

static int by_name(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

static struct tt_error *read_names(DIR *directory, tt_names *names)
{
	for (const struct dirent *entry; (entry = readdir(directory));) {
		if (entry->d_name[0] == '.')
			continue;
		TT_AUTO_FREE char *name = strdup(entry->d_name);
		TT_TRY_ALLOC(name && tt_vector_push(names, TT_TAKE(name)));
	}
	tt_vector_sort(names, by_name);
	return NULL;
}

struct tt_error *tt_directory_list(tt_names *names, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;
	va_start(args, path_format);
	(void)vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	DIR *directory = opendir(path);
	if (!directory)
		return tt_shortage_note(errno) ? tt_error_system(errno, "cannot list %s", path)
					       : NULL;
	struct tt_error *error = read_names(directory, names);
	closedir(directory);
	return error;
}

const char *tt_names_find(const tt_names *names, const char *wanted)
{
	const char *found = NULL;
	tt_vector_each(name, names)
		if (!strcasecmp(*name, wanted) && (!found || !strcmp(*name, wanted)))
			found = *name;
	return found;
}

void tt_names_free(tt_names *names)
{
	tt_vector_each(name, names)
		free(*name);
	tt_vector_free(names);
}

static struct tt_error *list_ids(const char *path, tt_pids *ids)
{
	DIR *folder = opendir(path);
	if (!folder)
		return errno == ENOENT || errno == ESRCH
			       ? NULL
			       : tt_error_system(errno, "cannot list %s", path);
	bool stored = true;
	for (struct dirent *entry; stored && (entry = readdir(folder));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
		stored = id <= 0 || tt_vector_push(ids, id);
	}
	closedir(folder);
	return stored ? NULL : tt_error_no_memory();
}

struct tt_error *tt_process_threads(pid_t pid, tt_pids *threads)
{
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return list_ids(path, threads);
}

struct tt_error *tt_all_processes(tt_pids *pids)
{
	return list_ids("/proc", pids);
}
