/* ticktally merge: one recording from many. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <ticktally/merge.h>

#include "print/failure.h"
#include "print/progress.h"
#include "run/choice.h"
#include "run/paths.h"

enum {
	OPTION_OUTPUT,
	OPTION_SYMFS,
};

static const struct command_option options[] = {
	[OPTION_OUTPUT] = {'o', "output", "OUT", "Write here. An earlier file is kept as OUT.old"},
	[OPTION_SYMFS] = SYMFS_OPTION,
};

static bool check_request(const struct arguments *arguments, const char *output)
{
	if (!output || !arguments->operand_count) {
		fail("merge needs %s", output ? "recordings to merge" : "an output");
		advise("as in: ticktally merge -o all.tally run-*.tally");
		return false;
	}
	/* A pattern that matches an earlier result would count everything twice. */
	for (char **input = arguments->operands; *input; input++) {
		if (!is_same_file(*input, output))
			continue;
		fail("the output is also among the recordings to merge, as %s", *input);
		advise("leave it out, or write to another file");
		return false;
	}
	return true;
}

/* The result has these warnings too, but cannot say which of many files they came from. */
static void warn_of_damage(const char *path, const struct tt_profile_info *info)
{
	static const char about_the_file[] = "the file is ";
	for (size_t i = 0; i < info->warning_count; i++)
		if (strncmp(info->warnings[i], about_the_file, strlen(about_the_file)) == 0)
			warn_user("%s: %s", path, info->warnings[i]);
	if (!info->finished)
		warn_user("%s is unfinished", path);
}

static bool has_event(const struct tt_profile_info *info, const char *name)
{
	for (size_t i = 0; i < info->event_count; i++)
		if (strcmp(info->events[i].name, name) == 0)
			return true;
	return false;
}

static int merge_all(const struct arguments *arguments, struct tt_merger *merger)
{
	char first_event[1024] = "";
	for (size_t i = 0; i < arguments->operand_count; i++) {
		progress_show(NULL, "Merging", i, arguments->operand_count);
		struct tt_profile *profile =
			open_profile(arguments, OPTION_SYMFS, arguments->operands[i]);
		if (!profile)
			return COMMAND_FAILED;
		const struct tt_profile_info *info = tt_profile_info(profile);
		warn_of_damage(arguments->operands[i], info);
		if (!*first_event && info->event_count)
			(void)snprintf(first_event, sizeof(first_event), "%s",
				       info->events[0].name);
		else if (info->event_count && !has_event(info, first_event))
			warn_user("%s has no %s; a report shows its samples with --event %s",
				  arguments->operands[i], first_event, info->events[0].name);
		struct tt_error *error = tt_merger_add(merger, profile);
		tt_profile_close(profile);
		if (error)
			return fail_with(error);
	}
	struct tt_error *error = tt_merger_finish(merger);
	progress_clear();
	return error ? fail_with(error) : 0;
}

static int run(const struct arguments *arguments)
{
	const char *output = option_text(arguments, OPTION_OUTPUT, NULL);
	if (!check_request(arguments, output))
		return COMMAND_FAILED;
	struct tt_merger *merger;
	struct tt_error *error = tt_merger_open(output, &merger);
	if (error)
		return fail_with(error);
	int code = merge_all(arguments, merger);
	tt_merger_close(merger);
	return code;
}

const struct command merge_command = {
	.name = "merge",
	.summary = "Make one recording from many runs, ranks or hosts",
	.operands = "-o OUT FILE...",
	.description =
		"Each FILE is a recording, or perf's. The result holds every sample, and stands alone.",
	.examples = "ticktally merge -o all.tally run-*.tally\n"
		    "ticktally merge -o profile.tally profile.*.tally\n"
		    "ticktally merge -o kept.tally perf.data",
	.options = options,
	.option_count = COUNT(options),
	.max_operands = SIZE_MAX,
	.failure_code = EXIT_ERROR,
	.run = run,
};
