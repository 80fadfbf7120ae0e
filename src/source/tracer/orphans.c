#include "source/tracer/orphans.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
	LIST_SIZE = 4096
};

/* A list that does not fit ends at a whole number. */
static char *read_list(const struct tt_orphans *orphans, char text[LIST_SIZE])
{
	ssize_t length = orphans->list < 0 ? 0 : pread(orphans->list, text, LIST_SIZE - 1, 0);
	while (length > 0 && text[length - 1] != ' ')
		length--;
	text[TT_MAX(length, 0)] = '\0';
	return text;
}

struct tt_error *tt_orphans_adopt(struct tt_orphans *orphans)
{
	int adopts_already = 0;
	prctl(PR_GET_CHILD_SUBREAPER, &adopts_already);
	if (adopts_already || tt_task_status(getpid(), "Threads", 10) != 1)
		return NULL;
	orphans->list = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
	char text[LIST_SIZE];
	char *at = read_list(orphans, text);
	if (strlen(text) > LIST_SIZE / 2)
		tt_closep(&orphans->list);
	for (uint64_t pid; (pid = strtoull(at, &at, 10));)
		TT_TRY_ALLOC(tt_map_put(&orphans->others, pid, 0));
	if (orphans->list >= 0)
		prctl(PR_SET_CHILD_SUBREAPER, 1L);
	return NULL;
}

struct tt_error *tt_orphans_attend(struct tt_orphans *orphans, struct tt_tracees *tracees)
{
	char text[LIST_SIZE];
	char *at = read_list(orphans, text);
	for (pid_t pid; (pid = (pid_t)strtol(at, &at, 10));)
		if (tt_map_get(&orphans->others, (uint64_t)pid) == TT_NONE &&
		    !tt_tracees_find(tracees, pid) && waitpid(pid, NULL, WNOHANG | __WALL) == 0)
			TT_TRY(tt_tracees_add(tracees, pid));
	return NULL;
}

void tt_orphans_close(struct tt_orphans *orphans)
{
	if (orphans->list >= 0)
		prctl(PR_SET_CHILD_SUBREAPER, 0L);
	tt_closep(&orphans->list);
	tt_map_free(&orphans->others);
}
