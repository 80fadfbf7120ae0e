/* Reading the output of `cpuid -r`. */
#pragma once

#include "arch/banks.h"

/* The path "-" is standard input. */
struct tt_error *tt_cpuid_dump_read(const char *path, struct tt_cpuid *cpuid);
