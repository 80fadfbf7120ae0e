#include "object/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "object/debug_file.h"

#define LIBRARY "libdebuginfod.so.1"
#define TURN_INTERVAL (100 * TT_MILLISECOND)
/* A download that gains less than this has stalled. */
#define HEADWAY (100 * TT_KIB)
#define LARGEST_FILE (UINT64_C(8) << 30)
enum {
	PATIENCE_SECONDS = 10,
	LONGEST_DOWNLOAD_SECONDS = 300
};

/* The library's interface, so that building needs none of its files. */
struct library {
	void *(*begin)(void);
	void (*end)(void *client);
	int (*find_debuginfo)(void *client, const uint8_t *id, int length, char **path);
	int (*find_executable)(void *client, const uint8_t *id, int length, char **path);
	void (*set_progressfn)(void *client, int (*report)(void *client, long done, long total));
};

struct tt_debuginfod {
	void (*waiting)(void *context);
	void *context;
	sigset_t pending_before;
	uint64_t patience, longest_download;
	atomic_bool busy;
	_Atomic uint64_t done, total;

	pthread_mutex_t turn; /* One request at a time, which guards the rest. */
	struct library library;
	void *client;
	uint64_t wasted; /* On requests that gave nothing, since the last download that did. */
	uint64_t began, headway_at, headway_bytes;
	bool given_up;
	struct tt_error *trouble;
};

/* Not every version of the library can pass a context to its callback. */
static _Thread_local struct tt_debuginfod *requesting;

static uint64_t time_limit(const char *variable, uint64_t seconds)
{
	const char *text = secure_getenv(variable);
	long given = text ? strtol(text, NULL, 10) : 0;
	return (given > 0 ? (uint64_t)TT_MIN(given, INT32_MAX) : seconds) * TT_SECOND;
}

struct tt_debuginfod *tt_debuginfod_new(void (*waiting)(void *context), void *context)
{
	const char *urls = secure_getenv("DEBUGINFOD_URLS");
	struct tt_debuginfod *session =
		urls && urls[strspn(urls, " \t\r\n")] ? malloc(sizeof(*session)) : NULL;
	if (!session)
		return NULL;
	*session = (struct tt_debuginfod){
		.waiting = waiting,
		.context = context,
		.patience = time_limit("DEBUGINFOD_TIMEOUT", PATIENCE_SECONDS),
		.longest_download = time_limit("DEBUGINFOD_MAXTIME", LONGEST_DOWNLOAD_SECONDS),
		.turn = PTHREAD_MUTEX_INITIALIZER,
	};
	sigpending(&session->pending_before);
	return session;
}

void tt_debuginfod_free(struct tt_debuginfod *session)
{
	if (!session)
		return;
	if (session->client)
		session->library.end(session->client);
	tt_error_free(session->trouble);
	free(session);
}

static void complain(struct tt_debuginfod *session, struct tt_error *error)
{
	if (session->trouble)
		tt_error_free(error);
	else
		session->trouble = error;
}

static void give_up(struct tt_debuginfod *session, const char *cause, const char *remedy)
{
	session->given_up = true;
	complain(session, tt_error_remedied(tt_errorf(TT_ERR_SYSTEM, "%s", cause), "%s", remedy));
}

/* A recorder keeps these signals blocked, so that it can finish its file. */
static bool is_interrupted(const struct tt_debuginfod *session)
{
	static const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
	sigset_t pending;
	sigpending(&pending);
	for (size_t i = 0; i < TT_COUNT(signals); i++)
		if (sigismember(&pending, signals[i]) &&
		    !sigismember(&session->pending_before, signals[i]))
			return true;
	return false;
}

static bool may_go_on(struct tt_debuginfod *session, uint64_t stalled)
{
	if (is_interrupted(session))
		give_up(session, "the download was interrupted", "record again to fetch the rest");
	else if (session->wasted + stalled >= session->patience)
		give_up(session, "the server was too slow",
			"raise DEBUGINFOD_TIMEOUT (seconds), or unset DEBUGINFOD_URLS");
	return !session->given_up;
}

/* Returns whether to abandon the request. */
static int watch(void *client, long done, long total)
{
	(void)client;
	struct tt_debuginfod *session = requesting;
	uint64_t now = tt_now(), bytes = (uint64_t)TT_MAX(done, 0);
	session->done = bytes;
	session->total = total >= done ? (uint64_t)TT_MAX(total, 0) : 0;
	if (bytes >= session->headway_bytes + HEADWAY) {
		session->headway_bytes = bytes;
		session->headway_at = now;
	}
	session->waiting(session->context);
	if (now - session->began >= session->longest_download || bytes > LARGEST_FILE)
		give_up(session, "a download did not end",
			"raise DEBUGINFOD_MAXTIME (seconds), or unset DEBUGINFOD_URLS");
	return !may_go_on(session, now - session->headway_at);
}

/* The library's choices for its cache, in order: a variable, and what follows its value. */
static const char *const folders[][2] = {{"DEBUGINFOD_CACHE_PATH", ""},
					 {"HOME", "/.debuginfod_client_cache"},
					 {"XDG_CACHE_HOME", "/debuginfod_client"},
					 {"HOME", "/.cache/debuginfod_client"}};

/* Whether another user could plant links in a folder, or in its place before it is made. */
static bool is_exposed(const char *base, const char *rest)
{
	char path[PATH_MAX];
	(void)snprintf(path, sizeof(path), "%s%s/.", base, rest);
	TT_AUTO_PATH_END(end);
	(void)tt_path_follow(tt_path_by(TT_CALLER, path), &end);
	return end.guide || tt_author_is_distrusted(end.keeper) ||
	       tt_author_is_distrusted(tt_author_of(&end.directory_status));
}

/* The library follows any link there as it writes and cleans. Under sudo, HOME may be a user's. */
static bool cache_is_exposed(void)
{
	for (size_t i = 0; i < TT_COUNT(folders); i++) {
		const char *base = secure_getenv(folders[i][0]);
		if (base && is_exposed(base, folders[i][1]))
			return true;
		if (base && !i)
			break;
	}
	return false;
}

#define BIND(name) (*(void **)&session->library.name = dlsym(handle, "debuginfod_" #name))

/* It stays loaded, since the libraries under it cannot be unloaded safely. */
static bool start_client(struct tt_debuginfod *session)
{
	void *handle = dlopen(LIBRARY, RTLD_LAZY | RTLD_LOCAL);
	if (handle && BIND(begin) && BIND(end) && BIND(find_debuginfo) && BIND(find_executable) &&
	    BIND(set_progressfn))
		session->client = session->library.begin();
	if (session->client)
		session->library.set_progressfn(session->client, watch);
	else
		give_up(session, LIBRARY " cannot be loaded",
			"install it (libdebuginfod1, or elfutils-debuginfod-client)");
	return session->client;
}

/* Where the library keeps a file, to be freed; NULL if that cannot be told. */
static char *cached_path(enum tt_remote_file kind, const struct tt_build_id *id)
{
	for (size_t i = 0; i < TT_COUNT(folders); i++) {
		const char *base = secure_getenv(folders[i][0]);
		char *path;
		if (!base ||
		    asprintf(&path, "%s%s/%s/%s", base, folders[i][1], tt_build_id_spell(id).text,
			     kind == TT_REMOTE_EXECUTABLE ? "executable" : "debuginfo") < 0)
			continue;
		if (access(path, F_OK) == 0)
			return path;
		free(path);
	}
	return NULL;
}

/* The path of the file in the library's cache, to be freed, or NULL. */
static char *request(struct tt_debuginfod *session, enum tt_remote_file kind,
		     const struct tt_build_id *id)
{
	char *path = NULL;
	session->headway_at = session->began = tt_now();
	session->total = session->done = session->headway_bytes = 0;
	session->busy = true;
	requesting = session;
	int result = (kind == TT_REMOTE_EXECUTABLE ? session->library.find_executable
						   : session->library.find_debuginfo)(
		session->client, id->bytes, id->length, &path);
	session->busy = false;
	if (result >= 0) {
		close(result);
		return path;
	}
	if (session->given_up) {
		/* Before elfutils 0.189, an abandoned request is remembered as a missing file. */
		TT_AUTO_FREE char *marker = cached_path(kind, id);
		if (marker)
			unlink(marker);
	} else if (result != -ENOENT) {
		complain(session, tt_error_remedied(
					  tt_error_system(-result, "a request failed"),
					  "check DEBUGINFOD_URLS; DEBUGINFOD_VERBOSE=1 says more"));
	}
	return NULL;
}

static void await_turn(struct tt_debuginfod *session)
{
	for (;; session->waiting(session->context)) {
		struct timespec until = tt_timespec(tt_clock_read(CLOCK_REALTIME) + TURN_INTERVAL);
		if (pthread_mutex_timedlock(&session->turn, &until) == 0)
			return;
	}
}

struct tt_elf *tt_debuginfod_fetch(struct tt_debuginfod *session, enum tt_remote_file kind,
				   const struct tt_build_id *id,
				   bool (*is_right)(struct tt_elf *file, const void *context),
				   const void *context)
{
	if (!session || !id->length)
		return NULL;
	await_turn(session);
	if (!session->client && !geteuid() && cache_is_exposed()) {
		give_up(session, "root does not use a cache that another user can change",
			"run with `sudo -H`, or set DEBUGINFOD_CACHE_PATH to a folder of root's");
		pthread_mutex_unlock(&session->turn);
		return NULL;
	}
	bool asks = may_go_on(session, 0) && (session->client || start_client(session));
	TT_AUTO_FREE char *path = asks ? request(session, kind, id) : cached_path(kind, id);
	struct tt_elf *file = path ? tt_debug_file_at(TT_CALLER, "%s", path) : NULL;
	if (file && !is_right(file, context))
		tt_elf_close(TT_TAKE(file));
	if (asks && path && !file) {
		/* Or it would stand in for the right one from now on. */
		unlink(path);
		complain(session,
			 tt_error_remedied(tt_errorf(TT_ERR_MALFORMED,
						     "the server sent a file of another build"),
					   "check DEBUGINFOD_URLS"));
	}
	if (asks && !file)
		session->wasted += tt_now() - session->began;
	else if (asks && session->done)
		session->wasted = 0;
	pthread_mutex_unlock(&session->turn);
	return file;
}

bool tt_debuginfod_busy(struct tt_debuginfod *session, uint64_t *done, uint64_t *total)
{
	if (!session || !session->busy)
		return false;
	*done = session->done;
	*total = session->total;
	return true;
}

const struct tt_error *tt_debuginfod_trouble(const struct tt_debuginfod *session)
{
	return session ? session->trouble : NULL;
}
