/* The checks. Each tries the real thing where it can, and otherwise reads its setting. */
#pragma once

#include <ticktally/doctor.h>

#include "base/error.h"

struct tt_report {
	enum tt_verdict verdict;
	char detail[384], remedy[384];
};

/* `remedy` may be empty. */
void tt_report_set(struct tt_report *report, enum tt_verdict verdict, const char *remedy,
		   const char *format, ...) TT_PRINTF(4);
/* If there is an `obstacle`, reports it as missing, frees it and returns true. */
bool tt_report_obstacle(struct tt_report *report, struct tt_error *obstacle);

typedef void tt_check_fn(struct tt_report *report);

tt_check_fn tt_check_perf_events, tt_check_software, tt_check_hardware, tt_check_user_reads,
	tt_check_kernel_mode, tt_check_system_wide, tt_check_tracepoints, tt_check_vendor_names;
tt_check_fn tt_check_kernel_symbols, tt_check_locked_memory, tt_check_open_files,
	tt_check_sample_rate, tt_check_other_stacks, tt_check_libc_symbols;
