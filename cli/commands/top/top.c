#include <stdlib.h>
#include <string.h>

#include "commands/top/browser.h"
#include "commands/top/live.h"
#include "commands/top/screen.h"
#include "parse/values.h"
#include "print/failure.h"
#include "print/progress.h"
#include "run/choice.h"

enum {
	PID,
	SYSTEM,
	FREQUENCY,
	OFF_CPU,
	EVENT,
	THREAD,
	SOURCE_MAP,
	SYMFS
};

static const struct command_option options[] = {
	[PID] = {'p', "pid", "PIDS", "Watch these running processes"},
	[SYSTEM] = {'a', "all-cpus", NULL, "Watch the whole system"},
	[FREQUENCY] = {'F', "freq", "HZ", "Live: take this many samples a second (default 999)"},
	[OFF_CPU] = {0, "off-cpu", NULL, "Live: sample wall time, waiting as well as running"},
	[EVENT] = {'e', "event", "EVENTS",
		   "Live: sample these instead of cpu-clock. In a file: the event to show first"},
	[THREAD] = {'t', "thread", "NAME|TID", "Start with only this thread's samples"},
	[SOURCE_MAP] = {0, "source-map", "OLD=NEW", "Find source that has moved from OLD to NEW"},
	[SYMFS] = SYMFS_OPTION,
};

/* Returns false if sampling has failed. */
static bool follow(struct browser *browser, struct live *live)
{
	bool ended = live_poll(live);
	if (ended && live->error)
		return false;
	browser->ended = ended;
	struct tt_profile *profile =
		browser->paused || browser->shown >= VIEW_COUNT ? NULL : live_collect(live);
	if (!profile)
		return true;
	browser_take(browser, profile);
	struct tt_error *error = browser_select(browser);
	/* The chosen thread may rest for a while. */
	if (error && tt_error_kind(error) == TT_ERR_ARGUMENT && browser->thread)
		tt_error_free(error);
	else
		browser_say_error(browser, error);
	return true;
}

/* Takes all the keys that wait, so that drawing never falls behind. Returns false to quit. */
static bool take_keys(struct browser *browser)
{
	for (int key; (key = screen_key()) != PRESS_NOTHING;)
		if (!browser_press(browser, key))
			return false;
	return true;
}

static int browse(struct browser *browser, struct live *live)
{
	progress_clear();
	if (!screen_open())
		return COMMAND_FAILED;
	do
		browser_paint(browser);
	while (screen_wait(live ? live->fd : -1) && take_keys(browser) &&
	       (!live || follow(browser, live)));
	screen_close();
	return 0;
}

static int browse_file(struct browser *browser, const struct arguments *arguments)
{
	const char *path = profile_operand(arguments);
	browser->title = strcmp(path, "-") == 0 ? "standard input" : path;
	browser->profile = open_profile(arguments, SYMFS, path);
	if (!browser->profile)
		return COMMAND_FAILED;
	const char *event = option_text(arguments, EVENT, NULL);
	browser->event = event ? strdup(event) : NULL;
	struct tt_error *error = browser_select(browser);
	return error ? fail_with(error) : browse(browser, NULL);
}

static int watch(struct browser *browser, const struct tt_record_opts *opts)
{
	struct live live;
	if (!live_start(&live, opts))
		return COMMAND_FAILED;
	char title[128] = "The whole system";
	if (opts->pids)
		snprintf(title, sizeof(title), "Process%s %s", strchr(opts->pids, ',') ? "es" : "",
			 opts->pids);
	browser->title = title;
	browser->live = true;
	const struct tt_error *refusal = tt_recorder_refusal(live.recorder);
	if (refusal)
		browser_say(browser, "Sampling with ptrace, since %s.", tt_error_cause(refusal));
	int code = browse(browser, &live);
	browser->title = NULL;
	struct tt_error *error = live_stop(&live);
	return error ? fail_with(error) : code;
}

static int browse_live(struct browser *browser, const struct arguments *arguments)
{
	struct tt_record_opts opts = {
		.size = sizeof(opts),
		.flags = (option_given(arguments, SYSTEM) ? TT_RECORD_SYSTEM : 0) |
			 (option_given(arguments, OFF_CPU) ? TT_RECORD_OFF_CPU : 0),
	};
	char *events = NULL;
	char *pids = NULL;
	bool valid = option_hertz(arguments, FREQUENCY, &opts.frequency) &&
		     option_joined(arguments, EVENT, &events) &&
		     option_joined(arguments, PID, &pids);
	opts.events = events;
	opts.pids = pids;
	int code = valid ? watch(browser, &opts) : COMMAND_FAILED;
	free(events);
	free(pids);
	return code;
}

static bool options_agree(const struct arguments *arguments, bool live)
{
	if (live && arguments->operand_count) {
		fail("top shows either a file or what is running, not both");
		advise("leave out '%s', or else -p and -a", arguments->operands[0]);
		return false;
	}
	for (size_t option = FREQUENCY; !live && option <= OFF_CPU; option++)
		if (option_given(arguments, option)) {
			fail("--%s applies to live sampling", options[option].name);
			advise("add -p PID or -a; or give it to `ticktally record`");
			return false;
		}
	return true;
}

static int run(const struct arguments *arguments)
{
	bool live = option_given(arguments, PID) || option_given(arguments, SYSTEM);
	if (!options_agree(arguments, live) || !screen_prepare())
		return COMMAND_FAILED;
	const char **maps = option_values(arguments, SOURCE_MAP);
	if (!maps)
		return fail_no_memory();

	const char *thread = option_text(arguments, THREAD, NULL);
	struct browser browser = {.source_maps = maps,
				  .symfs = option_text(arguments, SYMFS, NULL),
				  .thread = thread ? strdup(thread) : NULL};
	int code = live ? browse_live(&browser, arguments) : browse_file(&browser, arguments);
	browser_free(&browser);
	free((void *)maps);
	return code;
}

const struct command top_command = {
	.name = "top",
	.summary = "Browse a recording, or what is running, in the terminal",
	.operands = "[FILE | -p PIDS | -a]",
	.description =
		"Shows functions and call trees, with search, a thread filter, and each function's source and instructions. The keys are on the screen.\n"
		"Reads " TT_DEFAULT_PROFILE
		" unless FILE is given; - is standard input. With -p or -a it shows the last ten seconds of what is running, and writes no file.",
	.examples = "ticktally top\n"
		    "ticktally top -p 1234 --off-cpu\n"
		    "ssh server cat profile.tally | ticktally top -",
	.options = options,
	.option_count = COUNT(options),
	.max_operands = 1,
	.failure_code = EXIT_ERROR,
	.run = run,
};
