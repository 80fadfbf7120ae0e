#include "count/tasks.h"

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/shortage.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	STAT_PARENT = 4,
	STAT_MINOR = 10,
	STAT_REAPED_MINOR,
	STAT_MAJOR,
	STAT_REAPED_MAJOR,
	STAT_REAPED_USER = 16,
	STAT_REAPED_SYSTEM,
	STAT_THREADS = 20,
	STAT_BIRTH = 22,
	STAT_CPU = 39,
	STAT_SIZE = 1024,
};

static bool parse_stat(pid_t id, char *text, struct tt_task *task)
{
	/* The name may hold anything. The state, one letter, follows it. */
	char *at = strrchr(text, ')');
	if (!at || strlen(at) < 4)
		return false;
	at += 3;
	uint64_t fields[STAT_CPU + 1];
	for (int i = STAT_PARENT; i <= STAT_CPU; i++)
		fields[i] = strtoull(at, &at, 10);
	/* A task that is being reaped shows no threads, no parent and no totals. */
	if (!fields[STAT_THREADS])
		return false;
	uint64_t tick = TT_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
	*task = (struct tt_task){
		.id = id,
		.parent = (pid_t)fields[STAT_PARENT],
		.cpu = (int)fields[STAT_CPU],
		.birth = fields[STAT_BIRTH],
		.minor = fields[STAT_MINOR],
		.major = fields[STAT_MAJOR],
		.reaped = {.minor = fields[STAT_REAPED_MINOR],
			   .major = fields[STAT_REAPED_MAJOR],
			   .time = (fields[STAT_REAPED_USER] + fields[STAT_REAPED_SYSTEM]) * tick},
	};
	return true;
}

bool tt_process_describe(pid_t pid, struct tt_task *task)
{
	char text[STAT_SIZE];
	return tt_file_text(text, sizeof(text), "/proc/%d/stat", pid) &&
	       parse_stat(pid, text, task);
}

bool tt_thread_describe(pid_t tid, struct tt_task *task)
{
	char text[STAT_SIZE];
	return tt_file_text(text, sizeof(text), "/proc/%d/task/%d/stat", tid, tid) &&
	       parse_stat(tid, text, task);
}

/* The last such line counts, because the thread's name comes first and may look like one. */
static bool add_field(const char *text, const char *key, uint64_t *sum)
{
	const char *line = NULL;
	for (const char *at = text; (at = strstr(at, key)); at++)
		line = at;
	const char *colon = line ? strchr(line, ':') : NULL;
	if (colon)
		*sum += strtoull(colon + 1, NULL, 10);
	return colon;
}

bool tt_thread_tally(pid_t tid, unsigned wanted, struct tt_tally *tally)
{
	char text[16384];
	if (wanted & TT_SWITCHES &&
	    !(tt_file_text(text, sizeof(text), "/proc/%d/status", tid) &&
	      add_field(text, "\nvoluntary_ctxt_switches", &tally->voluntary) &&
	      add_field(text, "\nnonvoluntary_ctxt_switches", &tally->involuntary)))
		return false;
	if (wanted & TT_MIGRATIONS && !(tt_file_text(text, sizeof(text), "/proc/%d/sched", tid) &&
					add_field(text, "\nse.nr_migrations ", &tally->migrations)))
		return false;
	if (wanted & TT_CLOCKS) {
		if (!tt_file_text(text, sizeof(text), "/proc/%d/schedstat", tid))
			return false;
		tally->time += strtoull(text, NULL, 10);
	}
	if (wanted & TT_FAULTS) {
		struct tt_task task;
		if (!tt_thread_describe(tid, &task))
			return false;
		tally->minor += task.minor;
		tally->major += task.major;
	}
	return true;
}

bool tt_has_children(void)
{
	siginfo_t info;
	return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

#define MOST_TO_WALK 32

/* The processes that may be in a family, with links to walk down from any. */
struct census_entry {
	struct tt_task task;
	uint32_t sibling;
	bool visited;
};

struct census {
	TT_VECTOR(struct census_entry) entries;
	struct tt_map by_id, first_child;
};

static void census_free(struct census *census)
{
	tt_vector_free(&census->entries);
	tt_map_free(&census->by_id);
	tt_map_free(&census->first_child);
}

static bool add_once(tt_pids *ids, pid_t id)
{
	tt_vector_each(known, ids)
		if (*known == id)
			return true;
	return ids->count < MOST_TO_WALK && tt_vector_push(ids, id);
}

static bool add_children(tt_pids *ids, pid_t pid, size_t *threads_seen)
{
	TT_AUTO_FREE tt_pids threads = {0};
	TT_CLEANUP(tt_error_freep) struct tt_error *error = tt_process_threads(pid, &threads);
	if (error || (*threads_seen += threads.count) > MOST_TO_WALK)
		return false;
	tt_vector_each(tid, &threads) {
		char text[16 * MOST_TO_WALK];
		if (!tt_file_text(text, sizeof(text), "/proc/%d/task/%d/children", pid, *tid) ||
		    strlen(text) > sizeof(text) / 2)
			return false;
		char *at = text;
		for (long child; (child = strtol(at, &at, 10));)
			if (!add_once(ids, (pid_t)child))
				return false;
	}
	return true;
}

/* The root, the former members and their descendants. False if they are many, if one has gone, or
 * if the kernel does not list children. */
static bool walk_family(const struct tt_family *family, tt_pids *ids)
{
	bool whole = add_once(ids, family->root);
	for (size_t i = 0; whole && i < family->members.count; i++)
		whole = add_once(ids, family->members.items[i].id);
	for (size_t i = 0, threads_seen = 0; whole && i < ids->count; i++)
		whole = add_children(ids, ids->items[i], &threads_seen);
	return whole;
}

/* A small family is quicker to walk than every process is to read. A list of children can skip one
 * while another ends, so two walks must agree. */
static struct tt_error *list_candidates(const struct tt_family *family, tt_pids *ids)
{
	TT_AUTO_FREE tt_pids again = {0};
	if (walk_family(family, ids) && walk_family(family, &again) && ids->count == again.count &&
	    memcmp(ids->items, again.items, ids->count * sizeof(pid_t)) == 0)
		return NULL;
	ids->count = 0;
	return tt_all_processes(ids);
}

static struct tt_error *census_take(struct census *census, const struct tt_family *family)
{
	TT_AUTO_FREE tt_pids ids = {0};
	TT_TRY(list_candidates(family, &ids));
	if (!ids.count)
		return tt_error_remedied(tt_errorf(TT_ERR_UNSUPPORTED, "/proc lists no processes"),
					 "mount it with `mount -t proc proc /proc`");
	tt_vector_each(id, &ids) {
		struct census_entry entry = {0};
		if (!tt_process_describe(*id, &entry.task))
			continue;
		uint32_t index = (uint32_t)census->entries.count;
		entry.sibling = tt_map_get(&census->first_child, (uint64_t)entry.task.parent);
		TT_TRY_ALLOC(tt_vector_push(&census->entries, entry) &&
			     tt_map_put(&census->by_id, (uint64_t)*id, index) &&
			     tt_map_put(&census->first_child, (uint64_t)entry.task.parent, index));
	}
	return NULL;
}

static struct census_entry *census_at(const struct census *census, uint32_t index)
{
	return index < census->entries.count ? &census->entries.items[index] : NULL;
}

static struct census_entry *census_find(const struct census *census, pid_t id)
{
	return census_at(census, tt_map_get(&census->by_id, (uint64_t)id));
}

static bool admit(struct tt_family *family, struct census_entry *entry)
{
	if (!entry || entry->visited)
		return true;
	entry->visited = true;
	return tt_vector_push(&family->members, entry->task);
}

static bool admit_children(struct tt_family *family, const struct census *census, pid_t parent)
{
	uint32_t first = tt_map_get(&census->first_child, (uint64_t)parent);
	for (struct census_entry *child = census_at(census, first); child;
	     child = census_at(census, child->sibling))
		if (!admit(family, child))
			return false;
	return true;
}

static bool admit_descendants(struct tt_family *family, const struct census *census, size_t from)
{
	for (size_t i = from; i < family->members.count; i++)
		if (!admit_children(family, census, family->members.items[i].id))
			return false;
	return true;
}

/* Keeps the orphans among the former members, and notices those that ended as orphans. */
static struct tt_error *readmit(struct tt_family *family, const struct census *census,
				const struct tt_task *former, size_t count)
{
	TT_CLEANUP(tt_map_free) struct tt_map known = {0};
	for (size_t i = 0; i < count; i++) {
		TT_TRY_ALLOC(tt_map_put(&known, (uint64_t)former[i].id, 0));
		struct census_entry *entry = census_find(census, former[i].id);
		size_t from = family->members.count;
		if (entry && entry->task.birth == former[i].birth)
			TT_TRY_ALLOC(admit(family, entry) &&
				     admit_descendants(family, census, from));
		else if (former[i].parent != family->root &&
			 tt_map_get(&known, (uint64_t)former[i].parent) == TT_NONE)
			family->lost = former[i].id;
	}
	return NULL;
}

struct tt_error *tt_family_find(struct tt_family *family)
{
	TT_CLEANUP(census_free) struct census census = {0};
	struct tt_shortage_mark mark = tt_shortage_mark();
	TT_TRY(tt_unless_short(mark, census_take(&census, family), "list the processes"));
	tt_vector_each(id, &family->strangers) {
		struct census_entry *stranger = census_find(&census, *id);
		if (stranger)
			stranger->visited = true;
	}
	TT_AUTO_FREE struct tt_task *former = family->members.items;
	size_t former_count = family->members.count;
	memset(&family->members, 0, sizeof(family->members));
	TT_TRY_ALLOC(family->without_root ? admit_children(family, &census, family->root)
					  : admit(family, census_find(&census, family->root)));
	TT_TRY_ALLOC(admit_descendants(family, &census, 0));
	return readmit(family, &census, former, former_count);
}

void tt_family_free(struct tt_family *family)
{
	tt_vector_free(&family->members);
	tt_vector_free(&family->strangers);
}

static bool add_threads(pid_t pid, unsigned wanted, struct tt_tally *tally)
{
	TT_AUTO_FREE tt_pids threads = {0};
	TT_CLEANUP(tt_error_freep) struct tt_error *error = tt_process_threads(pid, &threads);
	bool whole = !error;
	tt_vector_each(tid, &threads)
		whole &= tt_thread_tally(*tid, wanted, tally);
	return whole;
}

static bool add_process(pid_t pid, unsigned wanted, struct tt_tally *tally,
			struct tt_ended_time *ended)
{
	struct tt_task task;
	clockid_t clock;
	if (!tt_process_describe(pid, &task) || clock_getcpuclockid(pid, &clock))
		return false;
	tally->minor += task.minor + task.reaped.minor;
	tally->major += task.major + task.reaped.major;
	uint64_t before = tt_clock_read(clock) + task.reaped.time;
	tally->time += before;
	unsigned by_thread = wanted & (TT_SWITCHES | TT_MIGRATIONS);
	if (!by_thread)
		return true;
	struct tt_tally threads = {0};
	bool whole = add_threads(pid, by_thread | (ended ? TT_CLOCKS : 0), &threads);
	tally->voluntary += threads.voluntary;
	tally->involuntary += threads.involuntary;
	tally->migrations += threads.migrations;
	if (ended) {
		/* Time comes in ticks, so a brief child shows only by its faults. */
		uint64_t living = threads.time - task.reaped.minor * TT_SECOND / 10;
		ended->least += (int64_t)(before - living);
		ended->most += (int64_t)(tt_clock_read(clock) + task.reaped.time - living);
	}
	return whole;
}

struct tt_error *tt_family_tally(struct tt_family *family, unsigned wanted, struct tt_tally *tally,
				 struct tt_ended_time *ended)
{
	struct tt_shortage_mark mark = tt_shortage_mark();
	family->shrank = false;
	tt_vector_each(member, &family->members)
		family->shrank |= !add_process(member->id, wanted, tally, ended);
	return tt_unless_short(mark, NULL, "read the counts in /proc");
}
