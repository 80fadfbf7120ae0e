/* Whole recordings, ours and perf's, opened as the commands open them. */
#include "fuzz/harness.h"
#include "source/perf_data/perf_data.h"

static void open_and_exercise(struct tt_cursor input)
{
	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = NULL;
	if (!fuzz_succeeds(tt_profile_open(fuzz_file(input), NULL, &profile)))
		return;
	fuzz_accept();
	fuzz_exercise(profile, input);
}

void fuzz_tally(struct tt_cursor input)
{
	if (!tt_is_perf_data(input))
		open_and_exercise(input);
}

void fuzz_perf_data(struct tt_cursor input)
{
	if (tt_is_perf_data(input))
		open_and_exercise(input);
}
