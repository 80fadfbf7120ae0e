#include "completion/offers.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <ticktally/analysis.h>
#include <ticktally/events.h>
#include <ticktally/text.h>
#include <unistd.h>

#include "print/terminal.h"

enum {
	/* A larger recording would keep the keyboard waiting. */
	LARGEST_RECORDING = 32 << 20,
	WIDEST_DESCRIPTION = 100,
};

struct typed last_in_list(struct typed typed)
{
	const char *comma = strrchr(typed.part, ',');
	return (struct typed){typed.word, comma ? comma + 1 : typed.part};
}

void offer(const struct typed *typed, const char *candidate, const char *description)
{
	if (!*candidate || strncmp(candidate, typed->part, strlen(typed->part)) != 0 ||
	    candidate[tt_text_safe_length(candidate)] ||
	    typed->word[tt_text_safe_length(typed->word)])
		return;
	printf("%.*s%s\t", (int)(typed->part - typed->word), typed->word, candidate);
	print_clipped(stdout, description, WIDEST_DESCRIPTION);
	putchar('\n');
}

void offer_keywords(const struct typed *typed, const char *(*keyword)(size_t index))
{
	for (size_t i = 0; keyword(i); i++) {
		/* Capitals stand for what the user must supply, as in "label:KEY". */
		char word[64];
		int length = (int)strcspn(keyword(i), "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
		snprintf(word, sizeof(word), "%.*s", length, keyword(i));
		offer(typed, word, "");
	}
}

static void offer_matching_events(const struct typed *typed, const char *search)
{
	struct tt_catalogue_opts opts = {.size = sizeof(opts), .search = search};
	struct tt_catalogue *catalogue = NULL;
	tt_error_free(tt_catalogue_open(&opts, &catalogue));
	const struct tt_catalogue_entry *entry;
	for (size_t i = 0; catalogue && (entry = tt_catalogue_entry(catalogue, i)); i++)
		offer(typed, entry->kind == TT_EVENT_BREAKPOINT ? "mem:" : entry->name,
		      entry->description);
	tt_catalogue_close(catalogue);
}

void offer_events(struct typed typed)
{
	typed.part += *typed.part == '{';
	char pattern[256];
	snprintf(pattern, sizeof(pattern), "%s*", typed.part);
	if (*typed.part) {
		offer_matching_events(&typed, pattern);
		return;
	}
	/* Thousands of tracepoints and vendor's events would bury the usual ones. */
	for (enum tt_event_kind kind = 0; kind <= TT_EVENT_PMU; kind++)
		offer_matching_events(&typed, tt_event_kind_name(kind));
}

static void offer_task(const struct typed *typed, const char *folder)
{
	struct stat status;
	if (stat(folder, &status) != 0 || (geteuid() && status.st_uid != geteuid()))
		return;
	char path[96];
	snprintf(path, sizeof(path), "%s/comm", folder);
	FILE *file = fopen(path, "re");
	if (!file)
		return;
	char name[64] = "";
	if (fgets(name, sizeof(name), file))
		name[strcspn(name, "\n")] = '\0';
	fclose(file);
	offer(typed, basename(folder), name);
}

void offer_tasks(struct typed typed, bool threads)
{
	glob_t found;
	if (glob(threads ? "/proc/[1-9]*/task/*" : "/proc/[1-9]*", GLOB_NOSORT, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
		offer_task(&typed, found.gl_pathv[i]);
	globfree(&found);
}

static void offer_rows(const struct typed *typed, const struct tt_profile *profile, const char *key)
{
	struct tt_selection *selection = NULL;
	struct tt_table *table = NULL;
	struct tt_table_opts opts = {.size = sizeof(opts), .key = key};
	tt_error_free(tt_selection_open(profile, NULL, &selection)
			      ?: tt_table_open(selection, &opts, &table));
	for (size_t i = 0; table && i < tt_table_count(table); i++)
		offer(typed, tt_table_row(table, i)->name, "");
	tt_table_close(table);
	tt_selection_close(selection);
}

void offer_recorded(const struct typed *typed, const char *path, const char *key)
{
	/* perf's files are left alone, because naming them takes long. */
	struct stat status;
	if (!strstr(path, ".tally") || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > LARGEST_RECORDING)
		return;
	unsetenv("DEBUGINFOD_URLS");
	struct tt_profile *profile = NULL;
	tt_error_free(tt_profile_open(path, NULL, &profile));
	if (!profile)
		return;
	const struct tt_profile_info *info = tt_profile_info(profile);
	if (strcmp(key, "event") == 0)
		for (size_t i = 0; i < info->event_count; i++)
			offer(typed, info->events[i].name, "");
	else
		offer_rows(typed, profile, key);
	tt_profile_close(profile);
}
