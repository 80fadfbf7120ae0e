#include "completion/completion.h"

#include <stdio.h>
#include <string.h>
#include <ticktally/events.h>

#include "commands.h"
#include "completion/offers.h"
#include "parse/arguments.h"
#include "parse/help.h"

#define ANY_FILE "*"
#define RECORDINGS "*.tally *.tally.old *.data *.data.old"

/* What the words before the last one amount to. */
struct line {
	const struct command *command;
	const struct command_option *awaited; /* The last word is its value. */
	const char *last_operand;
	size_t operand_count;
	bool options_ended;
};

static bool is(const char *text, const char *other)
{
	return strcmp(text, other) == 0;
}

/* The option in `word` that takes a value, if any. `attached` is NULL unless that is in it too. */
static const struct command_option *valued_option(const struct command *command, const char *word,
						  const char **attached)
{
	if (word[1] == '-') {
		const struct command_option *option = option_named(command, word + 2);
		const char *equals = strchr(word, '=');
		*attached = equals ? equals + 1 : NULL;
		return option && option->argument ? option : NULL;
	}
	for (const char *letter = word + 1; *letter; letter++) {
		const struct command_option *option = option_lettered(command, *letter);
		if (!option)
			break;
		*attached = letter[1] ? letter + 1 + (letter[1] == '=') : NULL;
		if (option->argument)
			return option;
	}
	return NULL;
}

static bool is_value(const struct line *line, const char *word)
{
	return line->awaited && !(line->awaited->argument_optional && word[0] == '-');
}

static void take_word(struct line *line, const char *word)
{
	bool value = is_value(line, word);
	line->awaited = NULL;
	if (value)
		return;
	if (line->options_ended || !looks_like_option(word)) {
		line->last_operand = word;
		line->operand_count++;
	} else if (is(word, "--")) {
		line->options_ended = true;
	} else {
		const char *attached = NULL;
		const struct command_option *option = valued_option(line->command, word, &attached);
		line->awaited = attached ? NULL : option;
	}
}

static void offer_files(const struct typed *typed, const char *globs)
{
	printf("files %d %s\n", (int)(typed->part - typed->word), globs);
}

static void offer_commands(const struct typed *typed)
{
	for (const struct command *const *command = commands; *command; command++)
		offer(typed, (*command)->name, (*command)->summary);
}

static void offer_option(const struct typed *typed, const struct command_option *option)
{
	char word[64];
	snprintf(word, sizeof(word), "--%s", option->name);
	offer(typed, word, option->help);
	if (option->letter && strlen(typed->word) == 2)
		offer(typed, (char[]){'-', option->letter, '\0'}, option->help);
}

static void offer_options(const struct typed *typed, const struct command *command)
{
	puts("words");
	for (size_t i = 0; i < command->option_count; i++)
		offer_option(typed, &command->options[i]);
	offer_option(typed, &help_option);
}

static const char *recording_of(const struct line *line)
{
	bool is_function = strstr(line->command->operands, "FUNCTION") && line->operand_count == 1;
	return line->last_operand && !is_function ? line->last_operand : TT_DEFAULT_PROFILE;
}

static void offer_value(struct typed typed, const struct line *line,
			const struct command_option *option)
{
	const char *kind = option->argument;
	if (is(kind, "FILE") || is(kind, "OUT") || is(kind, "FOLDER")) {
		offer_files(&typed, is(kind, "FOLDER") ? "" : ANY_FILE);
		return;
	}
	puts("words");
	if (option->keyword)
		offer_keywords(&typed, option->keyword);
	else if (is(kind, "EVENTS"))
		offer_events(last_in_list(typed));
	else if (is(kind, "PIDS") || is(kind, "TIDS"))
		offer_tasks(last_in_list(typed), is(kind, "TIDS"));
	else if (is(kind, "FUNCTION"))
		offer_recorded(&typed, recording_of(line), "function");
	else if (strstr(kind, "NAME") || is(kind, "RANK"))
		offer_recorded(&typed, recording_of(line), option->name);
}

static const char *event_kind(size_t index)
{
	return tt_event_kind_name((enum tt_event_kind)index);
}

/* The usage line says what the operands are. `position` is that of the word, from 1. */
static void offer_operand(const struct typed *typed, const struct line *line, size_t position)
{
	const struct command *command = line->command;
	const char *usage = command->operands;
	if (command->runs_program || strstr(usage, "'COMMAND")) {
		printf("program %zu\n", position);
	} else if (line->operand_count >= command->max_operands) {
		offer_options(typed, command);
	} else if (is(usage, "[COMMAND]")) {
		puts("words");
		offer_commands(typed);
	} else if (is(usage, "[SEARCH]")) {
		puts("words");
		offer_keywords(typed, event_kind);
		offer_events(*typed);
	} else if (strstr(usage, "FUNCTION") && !line->operand_count) {
		puts("words");
		offer_recorded(typed, recording_of(line), "function");
	} else {
		offer_files(typed, RECORDINGS);
	}
}

static void complete_command(const struct command *command, char **words)
{
	struct line line = {.command = command};
	size_t at = 1;
	for (; words[at + 1]; at++) {
		take_word(&line, words[at]);
		if (command->runs_program && line.operand_count) {
			printf("program %zu\n", at + 1);
			return;
		}
	}
	struct typed typed = {words[at], words[at]};
	if (is_value(&line, typed.word)) {
		offer_value(typed, &line, line.awaited);
		return;
	}
	if (line.options_ended || typed.word[0] != '-') {
		offer_operand(&typed, &line, at + 1);
		return;
	}
	const char *attached = NULL;
	const struct command_option *option = valued_option(command, typed.word, &attached);
	if (option && attached)
		offer_value((struct typed){typed.word, attached}, &line, option);
	else
		offer_options(&typed, command);
}

void completion_print(char **words)
{
	const struct command *command = words[0] && words[1] ? command_named(words[0]) : NULL;
	if (command) {
		complete_command(command, words);
		return;
	}
	puts("words");
	if (!words[0] || words[1])
		return;
	struct typed typed = {words[0], words[0]};
	offer_commands(&typed);
	if (typed.word[0] == '-') {
		offer_option(&typed, &help_option);
		offer(&typed, "--version", "Show the version");
	}
}
