#include "event/tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#define TRACEFS "/sys/kernel/tracing"
#define GRANT_ACCESS                                                                                    \
	"run as root, or let your group read it: `sudo mount -o remount,mode=750,gid=$(id -g) " TRACEFS \
	"`"

/* Gives 0 and the directory of events, or else why tracefs has none. */
static int locate(const struct tt_event_system *system, char directory[PATH_MAX])
{
	static const char *const places[] = {TRACEFS, "/sys/kernel/debug/tracing"};
	int failure = 0;
	for (size_t i = 0; i < TT_COUNT(places); i++) {
		(void)snprintf(directory, PATH_MAX, "%s%s/events", system->root, places[i]);
		TT_AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (fd >= 0)
			return 0;
		failure = failure ? failure : errno;
	}
	return failure;
}

struct tt_error *tt_tracepoints_obstacle(const struct tt_event_system *system)
{
	char directory[PATH_MAX];
	int failure = locate(system, directory);
	if (!failure)
		return NULL;
	if (failure == ENOENT)
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED,
				  "tracepoints need tracefs, which is not mounted"),
			"run `sudo mount -t tracefs -o mode=750,gid=$(id -g) nodev " TRACEFS "`");
	return tt_error_remedied(tt_errorf(TT_ERR_REFUSED, "tracepoints need " TRACEFS
							   ", which this user cannot read"),
				 GRANT_ACCESS);
}

typedef struct tt_error *tracepoint_fn(void *context, const char *name, uint64_t id);

struct taker {
	tracepoint_fn *take;
	void *context;
	bool needs_ids; /* Reading thousands of them would be most of a list's time. */
};

/* Files lie among the tracepoints, and most of ftrace's events have no ID. */
static bool may_lack_id(const char *subsystem, const char *name)
{
	return !strcmp(subsystem, "ftrace") || !strcmp(name, "enable") || !strcmp(name, "filter");
}

static struct tt_error *each_in(const char *directory, const char *subsystem, const char *pattern,
				const struct taker *taker)
{
	bool readable = false;
	TT_AUTO_NAMES names = {0};
	TT_TRY(tt_directory_list(&names, "%s/%s", directory, subsystem));
	tt_vector_each(name, &names) {
		if (fnmatch(pattern, *name, FNM_CASEFOLD))
			continue;
		char whole[2 * NAME_MAX + 2];
		(void)snprintf(whole, sizeof(whole), "%s:%s", subsystem, *name);
		char text[32];
		uint64_t id;
		if (!taker->needs_ids && readable && !may_lack_id(subsystem, *name)) {
			TT_TRY(taker->take(taker->context, whole, 0));
		} else if (tt_file_text(text, sizeof(text), "%s/%s/%s/id", directory, subsystem,
					*name)) {
			readable = true;
			if (tt_parse_number(text, &id))
				TT_TRY(taker->take(taker->context, whole, id));
		} else if (errno == EACCES) {
			return tt_error_remedied(
				tt_errorf(TT_ERR_REFUSED,
					  "this user cannot read the tracepoint %s in " TRACEFS,
					  whole),
				GRANT_ACCESS);
		}
	}
	return NULL;
}

static struct tt_error *each_match(const struct tt_event_system *system, const char *subsystem,
				   const char *name, const struct taker *taker)
{
	char directory[PATH_MAX];
	if (locate(system, directory))
		return NULL;
	TT_AUTO_NAMES subsystems = {0};
	TT_TRY(tt_directory_list(&subsystems, "%s", directory));
	tt_vector_each(found, &subsystems)
		if (!fnmatch(subsystem, *found, FNM_CASEFOLD))
			TT_TRY(each_in(directory, *found, name, taker));
	return NULL;
}

static struct tt_error *append(void *events, const char *name, uint64_t id)
{
	TT_AUTO_EVENT event = {0};
	struct perf_event_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = id};
	TT_TRY(tt_event_name(&event, "%s", name));
	TT_TRY(tt_event_add_part(&event, &attr, NULL, false));
	return tt_events_take(events, &event);
}

struct tt_error *tt_tracepoints_find(const struct tt_event_system *system, const char *subsystem,
				     const char *name, tt_events *events)
{
	return each_match(system, subsystem, name,
			  &(struct taker){append, events, .needs_ids = true});
}

static struct tt_error *pass_on(void *context, const char *name, uint64_t id)
{
	(void)id;
	const struct tt_event_visitor *visitor = context;
	return visitor->visit(visitor->context,
			      &(struct tt_known_event){TT_EVENT_TRACEPOINT, name, "", ""});
}

struct tt_error *tt_tracepoints_visit(const struct tt_event_system *system,
				      const struct tt_event_visitor *visitor)
{
	TT_TRY(tt_tracepoints_obstacle(system));
	struct tt_event_visitor copy = *visitor;
	return each_match(system, "*", "*", &(struct taker){pass_on, &copy});
}
