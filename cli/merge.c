/* ticktally merge: one recording from many. */
#include <stdint.h>
#include <string.h>
#include <ticktally/merge.h>

#include "choice.h"
#include "failure.h"
#include "paths.h"
#include "progress.h"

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

static int merge_all(const struct arguments *arguments, struct tt_merger *merger)
{
	for (size_t i = 0; i < arguments->operand_count; i++) {
		progress_show(NULL, "Merging", i, arguments->operand_count);
		struct tt_profile *profile =
			open_profile(arguments, OPTION_SYMFS, arguments->operands[i]);
		if (!profile)
			return COMMAND_FAILED;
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
