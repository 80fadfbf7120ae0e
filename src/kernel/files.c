#include "kernel/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/shortage.h"

enum {
	CPU_LIMIT = 65536
};

bool tt_file_text(char *text, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;
	va_start(args, path_format);
	(void)vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);
	int failure = errno;
	tt_closep(&fd);
	errno = failure;
	if (length < 0) {
		tt_shortage_note(failure);
		return false;
	}
	text[length - (length && text[length - 1] == '\n')] = '\0';
	return true;
}

int64_t tt_file_number(const char *path, int64_t fallback)
{
	char text[32];
	if (!tt_file_text(text, sizeof(text), "%s", path))
		return fallback;
	char *end;
	int64_t number = strtoll(text, &end, 0);
	return end == text ? fallback : number;
}

bool tt_file_field(const char *path, const char *key, char *value, size_t size)
{
	char text[8192];
	if (!tt_file_text(text, sizeof(text), "%s", path))
		return false;
	size_t key_length = strlen(key);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		if (strncmp(line, key, key_length) != 0)
			continue;
		line += key_length + strspn(line + key_length, " \t");
		if (*line != ':')
			continue;
		(void)snprintf(value, size, "%s", line + 1 + strspn(line + 1, " \t"));
		return true;
	}
	return false;
}

static long take_cpu(const char **at)
{
	char *end;
	long cpu = strtol(*at, &end, 10);
	if (end == *at || cpu >= CPU_LIMIT)
		return -1;
	*at = end + strspn(end, " \t\r\n");
	return cpu;
}

struct tt_error *tt_cpu_list_parse(const char *text, tt_cpu_list *cpus)
{
	for (const char *at = text;; at++) {
		long first = take_cpu(&at);
		long last = first;
		if (*at == '-') {
			at++;
			last = take_cpu(&at);
		}
		if (first < 0 || last < first || (*at && *at != ','))
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT, "'%s' is not a list of CPUs", text),
				"write numbers and ranges, such as 0,2-3");
		for (long cpu = first; cpu <= last; cpu++)
			TT_TRY_ALLOC(tt_vector_push(cpus, (int)cpu));
		if (!*at)
			return NULL;
	}
}

bool tt_cpu_list_has(const tt_cpu_list *cpus, int cpu)
{
	tt_vector_each(listed, cpus)
		if (*listed == cpu)
			return true;
	return false;
}

struct tt_error *tt_cpu_list_online(tt_cpu_list *cpus)
{
	return tt_cpu_list_online_under("", cpus);
}

struct tt_error *tt_cpu_list_online_under(const char *root, tt_cpu_list *cpus)
{
	char text[4096];
	if (tt_file_text(text, sizeof(text), "%s/sys/devices/system/cpu/online", root))
		return tt_cpu_list_parse(text, cpus);
	if (tt_shortage_note(errno))
		return tt_error_system(errno, "cannot read which CPUs are online");
	/* A sandbox may have no /sys. */
	long count = sysconf(_SC_NPROCESSORS_ONLN);
	for (int cpu = 0; cpu < count; cpu++)
		TT_TRY_ALLOC(tt_vector_push(cpus, cpu));
	return NULL;
}
