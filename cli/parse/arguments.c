#include "parse/arguments.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "parse/habits.h"
#include "parse/suggest.h"
#include "print/failure.h"

bool looks_like_option(const char *word)
{
	return word[0] == '-' && word[1];
}

const struct command_option *option_named(const struct command *command, const char *name)
{
	size_t length = strcspn(name, "=");
	for (size_t i = 0; i < command->option_count; i++) {
		const char *known = command->options[i].name;
		if (strlen(known) == length && strncasecmp(known, name, length) == 0)
			return &command->options[i];
	}
	return NULL;
}

const struct command_option *option_lettered(const struct command *command, char letter)
{
	for (size_t i = 0; i < command->option_count; i++)
		if (command->options[i].letter == letter)
			return &command->options[i];
	return NULL;
}

static bool point_to_help(const struct command *command)
{
	advise("`ticktally %s --help` shows the usage", command->name);
	return false;
}

static bool unknown_option(const struct command *command, const char *word)
{
	const char *dashless = word + strspn(word, "-");
	char name[64];
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(dashless, "="), dashless);
	struct suggestion nearest = {.typed = name};
	for (size_t i = 0; i < command->option_count; i++)
		suggestion_consider(&nearest, command->options[i].name);
	suggestion_consider(&nearest, "help");
	fail("%s has no option '%s'", command->name, word);
	if (advise_on_habit(command->name, word))
		return false;
	if (!nearest.best)
		return point_to_help(command);
	advise("did you mean --%s?", nearest.best);
	return false;
}

/* Records one use. Without an `attached` value, it may take the word at `*rest`. */
static bool take_option(struct arguments *arguments, const struct command_option *option,
			const char *attached, char ***rest)
{
	struct given_option given = {.option = (size_t)(option - arguments->command->options),
				     .value = attached};
	if (attached && !option->argument) {
		fail("--%s takes no value", option->name);
		return point_to_help(arguments->command);
	}
	if (option->argument && !attached) {
		if (**rest && !(option->argument_optional && looks_like_option(**rest))) {
			given.value = *(*rest)++;
			given.detached = true;
		} else if (!option->argument_optional) {
			fail("--%s needs a value, %s", option->name, option->argument);
			return point_to_help(arguments->command);
		}
	}
	arguments->given[arguments->given_count++] = given;
	return true;
}

static bool parse_long(struct arguments *arguments, const char *word, char ***rest)
{
	const struct command *command = arguments->command;
	const char *name = word + 2;
	const char *equals = strchr(name, '=');
	const struct command_option *option = option_named(command, name);
	if (option)
		return take_option(arguments, option, equals ? equals + 1 : NULL, rest);
	arguments->help = strcasecmp(name, "help") == 0;
	return arguments->help || unknown_option(command, word);
}

static bool parse_letters(struct arguments *arguments, const char *word, char ***rest)
{
	const struct command *command = arguments->command;
	/* `-tree` is a slip for `--tree`, not `-t ree`. */
	for (size_t i = 0; i < command->option_count; i++)
		if (strcmp(word + 1, command->options[i].name) == 0)
			return unknown_option(command, word);
	for (const char *letter = word + 1; *letter; letter++) {
		const struct command_option *option = option_lettered(command, *letter);
		if (!option) {
			arguments->help = *letter == 'h';
			return arguments->help || unknown_option(command, word);
		}
		if (option->argument) {
			const char *attached = letter + 1 + (letter[1] == '=');
			return take_option(arguments, option, letter[1] ? attached : NULL, rest);
		}
		if (!take_option(arguments, option, NULL, rest))
			return false;
	}
	return true;
}

static bool make_room(struct arguments *arguments, char **words)
{
	size_t word_count = 0;
	size_t most_options = 0;
	for (; words[word_count]; word_count++)
		if (looks_like_option(words[word_count]))
			most_options += strlen(words[word_count]);
	arguments->given = calloc(most_options + 1, sizeof(*arguments->given));
	arguments->operands = calloc(word_count + 1, sizeof(*arguments->operands));
	if (arguments->given && arguments->operands)
		return true;
	fail_no_memory();
	return false;
}

bool arguments_parse(struct arguments *arguments, const struct command *command, char **words)
{
	*arguments = (struct arguments){.command = command};
	if (!make_room(arguments, words))
		return false;
	for (bool options_ended = false; *words && !arguments->help;) {
		char *word = *words++;
		if (options_ended || !looks_like_option(word)) {
			arguments->operands[arguments->operand_count++] = word;
			options_ended |= command->runs_program;
		} else if (strcmp(word, "--") == 0) {
			options_ended = true;
		} else if (!(word[1] == '-' ? parse_long : parse_letters)(arguments, word,
									  &words)) {
			return false;
		}
	}
	if (arguments->help || command->runs_program ||
	    arguments->operand_count <= command->max_operands)
		return true;
	fail("%s did not expect '%s'", command->name, arguments->operands[command->max_operands]);
	return point_to_help(command);
}

void arguments_free(struct arguments *arguments)
{
	free(arguments->given);
	free(arguments->operands);
}

const struct given_option *option_given(const struct arguments *arguments, size_t option)
{
	for (size_t i = arguments->given_count; i--;)
		if (arguments->given[i].option == option)
			return &arguments->given[i];
	return NULL;
}

const char **option_values(const struct arguments *arguments, size_t option)
{
	const char **values = calloc(arguments->given_count + 1, sizeof(*values));
	for (size_t i = 0, count = 0; values && i < arguments->given_count; i++)
		if (arguments->given[i].option == option)
			values[count++] = arguments->given[i].value;
	return values;
}

const char *option_text(const struct arguments *arguments, size_t option, const char *fallback)
{
	const struct given_option *given = option_given(arguments, option);
	return given && given->value ? given->value : fallback;
}

const char *profile_operand(const struct arguments *arguments)
{
	if (arguments->operand_count)
		return arguments->operands[0];
	bool only_perf = access(TT_DEFAULT_PROFILE, F_OK) != 0 && access("perf.data", F_OK) == 0;
	return only_perf ? "perf.data" : TT_DEFAULT_PROFILE;
}
