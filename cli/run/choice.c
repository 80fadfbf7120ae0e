#include "run/choice.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "parse/values.h"
#include "print/failure.h"
#include "print/progress.h"

static bool is_blank(const char *text)
{
	return is_keyword(text, "");
}

/* In "100-200ms", both ends are in milliseconds. */
static bool parse_range(const char *text, uint64_t *from, uint64_t *to)
{
	const char *dots = strstr(text, "..");
	const char *separator = dots ? dots : strchr(text, '-');
	char start[64];
	if (!separator || (size_t)(separator - text) >= sizeof(start) / 2)
		return false;
	const char *end = separator + (dots ? 2 : 1);
	const char *const number = " \t0123456789.,_";
	int length = (int)(separator - text);
	bool has_unit = text + strspn(text, number) < separator;
	snprintf(start, sizeof(start), "%.*s", length, text);
	bool open_start = is_blank(start);
	snprintf(start, sizeof(start), "%.*s%s", length, text,
		 has_unit ? "" : end + strspn(end, number));
	return (open_start || parse_duration(start, from)) &&
	       (is_blank(end) ? !open_start : parse_duration(end, to) && *to > *from);
}

static bool read_range(const struct arguments *arguments, struct tt_selection_opts *opts)
{
	const char *text = option_text(arguments, CHOICE_TIME, NULL);
	if (!text || parse_range(text, &opts->from, &opts->to))
		return true;
	fail("--time cannot be '%s'", text);
	advise("give FROM-TO since the start, the earlier first, such as 1.5-2, 200ms- or -3s");
	return false;
}

/* `key` is to be freed. */
static bool read_pair(const struct given_option *given, char **key, struct tt_condition *condition)
{
	bool label = given->option == CHOICE_LABEL;
	const char *prefix = label ? "label:" : "";
	const char *text = given->value;
	const char *equals = strchr(text, '=');
	if (!equals) {
		fail("--%s cannot be '%s'", label ? "label" : "where", text);
		advise("give KEY=VALUE; `ticktally report --by %sKEY` lists the values", prefix);
		return false;
	}
	if (asprintf(key, "%s%.*s", prefix, (int)(equals - text), text) < 0) {
		*key = NULL;
		fail_no_memory();
		return false;
	}
	*condition = (struct tt_condition){*key, equals[1] ? equals + 1 : "[empty]"};
	return true;
}

struct tt_profile *open_profile(const struct arguments *arguments, size_t symfs, const char *path)
{
	struct tt_profile_opts opts = {.size = sizeof(opts),
				       .progress = progress_show,
				       .symfs = option_text(arguments, symfs, NULL)};
	struct stat status;
	if (opts.symfs && (stat(opts.symfs, &status) != 0 || !S_ISDIR(status.st_mode))) {
		fail("--symfs needs a folder, which '%s' is not", opts.symfs);
		advise("give the one that stands for the other machine's root");
		return NULL;
	}
	struct tt_profile *profile = NULL;
	struct tt_error *error = tt_profile_open(path, &opts, &profile);
	if (error)
		fail_with(error);
	return profile;
}

/* Reads the file, unless the choice has its profile already. */
static bool choose(struct choice *choice, const struct arguments *arguments, const char *path)
{
	struct tt_selection_opts opts = {
		.size = sizeof(opts),
		.event = option_text(arguments, CHOICE_EVENT, NULL),
		.progress = progress_show,
		.sum = option_text(arguments, CHOICE_SUM, NULL),
	};
	if (!read_range(arguments, &opts))
		return false;
	struct tt_condition *conditions = calloc(arguments->given_count + 1, sizeof(*conditions));
	char **keys = calloc(arguments->given_count + 1, sizeof(*keys));
	bool valid = conditions && keys;
	if (!valid)
		fail_no_memory();
	opts.conditions = conditions;
	for (size_t i = 0; valid && i < arguments->given_count; i++) {
		const struct given_option *given = &arguments->given[i];
		if (given->option < CHOICE_LABEL)
			conditions[opts.condition_count++] = (struct tt_condition){
				arguments->command->options[given->option].name, given->value};
		else if (given->option <= CHOICE_WHERE)
			valid = read_pair(given, &keys[i], &conditions[opts.condition_count++]);
	}
	if (valid && !choice->profile)
		choice->profile = open_profile(arguments, CHOICE_SYMFS, path);
	struct tt_error *error =
		valid && choice->profile
			? tt_selection_open(choice->profile, &opts, &choice->selection)
			: NULL;
	for (size_t i = 0; keys && i < arguments->given_count; i++)
		free(keys[i]);
	free(keys);
	free(conditions);
	if (error)
		fail_with(error);
	return choice->selection;
}

bool choice_open(struct choice *choice, const struct arguments *arguments, const char *path)
{
	*choice = (struct choice){0};
	return choose(choice, arguments, path);
}

struct reading {
	const char *path;
	struct tt_profile_opts opts;
	struct tt_profile *profile;
	struct tt_error *error;
};

static void *read_quietly(void *context)
{
	struct reading *reading = context;
	reading->error = tt_profile_open(reading->path, &reading->opts, &reading->profile);
	return NULL;
}

bool choice_open_pair(struct choice choices[2], const struct arguments *arguments,
		      const char *const paths[2])
{
	struct reading second = {
		paths[1],
		{.size = sizeof(second.opts), .symfs = option_text(arguments, CHOICE_SYMFS, NULL)}};
	/* A pipe might never end, and so hold up the news that the first file failed. */
	struct stat status;
	pthread_t thread;
	bool started = stat(second.path, &status) == 0 && S_ISREG(status.st_mode) &&
		       pthread_create(&thread, NULL, read_quietly, &second) == 0;
	bool opened = choice_open(&choices[0], arguments, paths[0]);
	if (started)
		pthread_join(thread, NULL);
	choices[1] = (struct choice){second.profile};
	if (opened && second.error) {
		fail_with(second.error);
		return false;
	}
	tt_error_free(second.error);
	return opened && choose(&choices[1], arguments, paths[1]);
}

void choice_close(struct choice *choice)
{
	tt_selection_close(choice->selection);
	tt_profile_close(choice->profile);
}
