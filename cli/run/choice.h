/* What the commands that read a profile share: the file, and the options that choose samples. */
#pragma once

#include <ticktally/analysis.h>

#include "parse/arguments.h"

/* These come first in such a command's table. Before CHOICE_LABEL, each is named after its key. */
enum {
	CHOICE_FUNCTION,
	CHOICE_THREAD,
	CHOICE_PROCESS,
	CHOICE_MODULE,
	CHOICE_REGION,
	CHOICE_RANK,
	CHOICE_HOST,
	CHOICE_LABEL,
	CHOICE_WHERE,
	CHOICE_TIME,
	CHOICE_SUM,
	CHOICE_EVENT,
	CHOICE_SYMFS,
	CHOICE_OPTION_COUNT
};

/* clang-format off */
#define SYMFS_OPTION {0, "symfs", "FOLDER", "For perf.data: where another machine's binaries are"}
#define CHOICE_OPTIONS \
	[CHOICE_FUNCTION] = {'f', "function", "NAME", "Only samples with this function in their stack"}, \
	[CHOICE_THREAD] = {'t', "thread", "NAME|TID", "Only samples of this thread"}, \
	[CHOICE_PROCESS] = {'p', "process", "NAME|PID", "Only samples of this process"}, \
	[CHOICE_MODULE] = {'m', "module", "NAME", "Only samples taken in this program or library"}, \
	[CHOICE_REGION] = {0, "region", "NAME", "Only samples within this region"}, \
	[CHOICE_RANK] = {0, "rank", "RANK", "Only samples of this rank"}, \
	[CHOICE_HOST] = {0, "host", "NAME", "Only samples taken on this host"}, \
	[CHOICE_LABEL] = {0, "label", "KEY=VALUE", "Only samples with this label"}, \
	[CHOICE_WHERE] = {0, "where", "KEY=VALUE", "Only samples with this value, such as cpu=1, mode=user or mapping=heap"}, \
	[CHOICE_TIME] = {0, "time", "FROM-TO", "Only samples in this range, such as 1.5-2, 200ms- or -3s"}, \
	[CHOICE_SUM] = {0, "sum", "KEY", "Weigh samples by an attached number, such as another counter of their group"}, \
	[CHOICE_EVENT] = {'e', "event", "NAME", "The event to use (default: the first recorded)"}, \
	[CHOICE_SYMFS] = SYMFS_OPTION
/* clang-format on */

struct choice {
	struct tt_profile *profile;
	struct tt_selection *selection;
};

/* `symfs` is the index of that option. Prints why when it returns NULL. */
struct tt_profile *open_profile(const struct arguments *arguments, size_t symfs, const char *path);
/* Prints why when it returns false. The choice must be closed either way. */
bool choice_open(struct choice *choice, const struct arguments *arguments, const char *path);
/* The same for two files, which are read side by side. */
bool choice_open_pair(struct choice choices[2], const struct arguments *arguments,
		      const char *const paths[2]);
void choice_close(struct choice *choice);
