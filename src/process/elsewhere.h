/* Records that were made at another time, and perhaps on another machine. */
#pragma once

#include "object/authors.h"

/* Its texts are never NULL, and outlive what they are given to. */
struct tt_elsewhere {
	const char *architecture; /* As uname gives it; empty when not known. */
	const char *kernel_release;
	const char *symfs;     /* What stands before each binary's path; usually empty. */
	const char *kcore_dir; /* Where the recording keeps its kernel's kallsyms; usually empty. */
	uint64_t written_at; /* When its file was last written, in ns since 1970; 0 if not known. */
	tt_author author;    /* Of its file, and so of every path in it. */
};
