#include <stdarg.h>
#include <stdio.h>

#include "base/shortage.h"
#include "doctor/check.h"

static const struct {
	const char *id, *title;
	tt_check_fn *run;
} checks[] = {
	{"perf_events", "Perf events", tt_check_perf_events},
	{"software_events", "Software events", tt_check_software},
	{"hardware_counters", "Hardware counters", tt_check_hardware},
	{"user_space_reads", "User-space reads", tt_check_user_reads},
	{"vendor_names", "Vendor names", tt_check_vendor_names},
	{"tracepoints", "Tracepoints", tt_check_tracepoints},
	{"system_wide", "Whole system", tt_check_system_wide},
	{"kernel_sampling", "Kernel mode", tt_check_kernel_mode},
	{"kernel_symbols", "Kernel symbols", tt_check_kernel_symbols},
	{"libc_symbols", "libc's symbols", tt_check_libc_symbols},
	{"other_stacks", "Deep stacks", tt_check_other_stacks},
	{"sample_rate", "Sample rate", tt_check_sample_rate},
	{"locked_memory", "Locked memory", tt_check_locked_memory},
	{"open_files", "Open files", tt_check_open_files},
};

struct tt_diagnosis {
	struct tt_report reports[TT_COUNT(checks)];
	struct tt_finding findings[TT_COUNT(checks)];
};

void tt_report_set(struct tt_report *report, enum tt_verdict verdict, const char *remedy,
		   const char *format, ...)
{
	report->verdict = verdict;
	(void)snprintf(report->remedy, sizeof(report->remedy), "%s",
		       verdict == TT_VERDICT_OK ? "" : remedy);
	va_list args;
	va_start(args, format);
	(void)vsnprintf(report->detail, sizeof(report->detail), format, args);
	va_end(args);
}

bool tt_report_obstacle(struct tt_report *report, struct tt_error *obstacle)
{
	if (!obstacle)
		return false;
	tt_report_set(report, TT_VERDICT_MISSING, tt_error_remedy(obstacle), "%s",
		      tt_error_cause(obstacle));
	/* It may come from libticktally, which keeps a count of its own. */
	tt_shortage_note(tt_error_number(obstacle));
	tt_error_free(obstacle);
	return true;
}

struct tt_error *tt_diagnosis_open(struct tt_diagnosis **out)
{
	struct tt_shortage_mark mark = tt_shortage_mark();
	TT_AUTO_FREE struct tt_diagnosis *diagnosis = calloc(1, sizeof(*diagnosis));
	TT_TRY_ALLOC(diagnosis);
	for (size_t i = 0; i < TT_COUNT(checks); i++) {
		struct tt_report *report = &diagnosis->reports[i];
		checks[i].run(report);
		diagnosis->findings[i] =
			(struct tt_finding){checks[i].id, checks[i].title, report->detail,
					    report->remedy, report->verdict};
	}
	TT_TRY(tt_unless_short(mark, NULL, "examine this machine"));
	*out = TT_TAKE(diagnosis);
	return NULL;
}

const struct tt_finding *tt_diagnosis_finding(const struct tt_diagnosis *diagnosis, size_t index)
{
	return index < TT_COUNT(checks) ? &diagnosis->findings[index] : NULL;
}

void tt_diagnosis_close(struct tt_diagnosis *diagnosis)
{
	free(diagnosis);
}
