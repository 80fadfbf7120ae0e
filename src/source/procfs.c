#include "source/procfs.h"

#include <stdio.h>

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static bool parse_executable_mapping(char *line, struct tt_raw_mapping *mapping)
{
	char *fields[5];
	for (size_t i = 0; i < TT_COUNT(fields); i++)
		fields[i] = strsep(&line, " \n");
	if (!line || !strchr(fields[1], 'x'))
		return false;
	char *dash;
	mapping->start = strtoull(fields[0], &dash, 16);
	mapping->length = strtoull(dash + 1, NULL, 16) - mapping->start;
	mapping->offset = strtoull(fields[2], NULL, 16);
	mapping->inode = strtoull(fields[4], NULL, 10);
	line += strspn(line, " ");
	mapping->path = strsep(&line, "\n");
	return true;
}

struct tt_error *tt_procfs_mappings(uint32_t pid, uint32_t tid, const struct tt_sink *sink)
{
	char path[64];
	(void)snprintf(path, sizeof(path), "/proc/%u/task/%u/maps", pid, tid);
	FILE *maps = fopen(path, "re");
	if (!maps)
		return NULL;
	struct tt_error *error = NULL;
	TT_AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; !error && getline(&line, &capacity, maps) > 0;) {
		struct tt_record record = {.kind = TT_RECORD_MAPPING, .pid = pid, .tid = tid};
		if (parse_executable_mapping(line, &record.mapping))
			error = sink->take(sink->context, &record);
	}
	(void)fclose(maps);
	return error;
}
