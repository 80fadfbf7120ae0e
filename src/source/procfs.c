#include "source/procfs.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/shortage.h"
#include "kernel/directory.h"

struct describing {
	const struct tt_sink *sink;
	bool with_data, with_activity;
	uint64_t time;
	uint32_t pid;
	bool has_mappings;
};

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static bool parse_mapping(char *line, struct tt_raw_mapping *mapping)
{
	char *fields[5];
	for (size_t i = 0; i < TT_COUNT(fields); i++)
		fields[i] = strsep(&line, " \n");
	if (!line)
		return false;
	char *dash;
	mapping->data = !strchr(fields[1], 'x');
	mapping->start = strtoull(fields[0], &dash, 16);
	mapping->length = strtoull(dash + 1, NULL, 16) - mapping->start;
	mapping->offset = strtoull(fields[2], NULL, 16);
	mapping->inode = strtoull(fields[4], NULL, 10);
	line += strspn(line, " ");
	mapping->path = *line == '\n' ? "//anon" : strsep(&line, "\n");
	return true;
}

static struct tt_error *describe_mappings(struct describing *state, uint32_t tid)
{
	char path[64];
	(void)snprintf(path, sizeof(path), "/proc/%u/task/%u/maps", state->pid, tid);
	FILE *maps = fopen(path, "re");
	if (!maps)
		return tt_shortage_note(errno) ? tt_error_system(errno, "cannot open %s", path)
					       : NULL;
	struct tt_error *error = NULL;
	TT_AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; !error && getline(&line, &capacity, maps) > 0;) {
		struct tt_record record = {.kind = TT_RECORD_MAPPING,
					   .pid = state->pid,
					   .tid = tid,
					   .time = state->time};
		state->has_mappings = true;
		if (parse_mapping(line, &record.mapping) &&
		    (state->with_data || !record.mapping.data))
			error = state->sink->take(state->sink->context, &record);
	}
	if (!error && !feof(maps) && tt_shortage_note(errno))
		error = tt_error_system(errno, "cannot read %s", path);
	(void)fclose(maps);
	return error;
}

struct tt_error *tt_procfs_mappings(uint32_t pid, uint32_t tid, const struct tt_sink *sink)
{
	return describe_mappings(&(struct describing){.sink = sink, .pid = pid}, tid);
}

static struct tt_error *describe_thread(struct describing *state, uint32_t tid)
{
	/* TID (NAME) STATE ..., where the name may hold anything. */
	char text[128];
	if (!tt_file_text(text, sizeof(text), "/proc/%u/task/%u/stat", state->pid, tid))
		return NULL;
	char *open = strchr(text, '(');
	char *close = strrchr(text, ')');
	if (!open || !close || !close[1])
		return NULL;
	*close = '\0';
	char letter = close[2];
	struct tt_record record = {.kind = TT_RECORD_NAME,
				   .pid = state->pid,
				   .tid = tid,
				   .time = state->time,
				   .name = open + 1};
	TT_TRY(state->sink->take(state->sink->context, &record));
	/* A main thread that has ended has none, though the others run on. */
	if (!state->has_mappings)
		TT_TRY(describe_mappings(state, tid));
	if (!state->with_activity || letter == 'Z' || letter == 'X')
		return NULL;
	record.kind = TT_RECORD_SWITCH;
	record.activity = letter == 'R' ? TT_RUNNING : TT_BLOCKED;
	return state->sink->take(state->sink->context, &record);
}

static struct tt_error *describe_process(struct describing *state, pid_t pid)
{
	TT_AUTO_FREE tt_pids threads = {0};
	TT_TRY(tt_process_threads(pid, &threads));
	state->pid = (uint32_t)pid;
	state->has_mappings = false;
	TT_TRY(describe_thread(state, (uint32_t)pid));
	tt_vector_each(tid, &threads)
		if (*tid != pid)
			TT_TRY(describe_thread(state, (uint32_t)*tid));
	return NULL;
}

struct tt_error *tt_procfs_describe(const struct tt_request *request, bool with_data,
				    const struct tt_sink *sink)
{
	struct describing state = {.sink = sink,
				   .with_data = with_data,
				   .with_activity = request->off_cpu,
				   .time = tt_now()};
	TT_AUTO_FREE tt_pids pids = {0};
	if (request->target == TT_TARGET_SYSTEM)
		TT_TRY(tt_all_processes(&pids));
	else
		TT_TRY_ALLOC(tt_vector_append(&pids, request->pids.items, request->pids.count));
	tt_vector_each(pid, &pids)
		TT_TRY(describe_process(&state, *pid));
	return NULL;
}
