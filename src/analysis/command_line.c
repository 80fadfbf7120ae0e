#include "analysis/command_line.h"

#include <string.h>

#define BLANKS " \t"
#define WHITE_SPACE BLANKS "\r\n"

enum reading {
	PLAIN,
	NEEDS_SHELL,
	OPEN_QUOTE,
};

/* Keywords, and built-in commands that are not also programs. */
static bool is_shell_word(const char *word)
{
	static const char *const words[] = {
		"!",	   ".",	       ":",	"{",	 "alias", "break",  "case",
		"cd",	   "command",  "eval",	"exec",	 "exit",  "export", "for",
		"getopts", "hash",     "if",	"jobs",	 "read",  "set",    "shift",
		"source",  "readonly", "time",	"times", "trap",  "type",   "ulimit",
		"umask",   "unalias",  "unset", "until", "wait",  "while",
	};
	for (size_t i = 0; i < TT_COUNT(words); i++)
		if (strcmp(word, words[i]) == 0)
			return true;
	return false;
}

static bool starts_with_assignment(const char *text)
{
	size_t name = strcspn(text, "=/'\"\\" BLANKS);
	return name && text[name] == '=';
}

/* Copies one word without its quotes, and moves both pointers past it. */
static enum reading read_word(const char **text, char **out)
{
	if (strchr("~#", **text))
		return NEEDS_SHELL;
	char quote = 0;
	for (; **text && (quote || !strchr(BLANKS, **text)); ++*text) {
		char next = (*text)[1];
		if (quote ? **text == quote : strchr("'\"", **text) != NULL) {
			quote = (char)(quote ? 0 : **text);
			continue;
		}
		if (quote != '\'') {
			if (strchr(quote ? "$`" : "$`|&;<>()*?[\n", **text) ||
			    (**text == '\\' && next == '\n'))
				return NEEDS_SHELL;
			if (**text == '\\' && next && (!quote || strchr("$`\"\\", next)))
				++*text;
		}
		*(*out)++ = **text;
	}
	*(*out)++ = '\0';
	return quote ? OPEN_QUOTE : PLAIN;
}

static char *trimmed(struct tt_arena *arena, const char *text)
{
	text += strspn(text, WHITE_SPACE);
	size_t length = strlen(text);
	while (length && strchr(WHITE_SPACE, text[length - 1]))
		length--;
	/* A backslash may have made the first of those spaces part of a word. */
	if (length && text[length - 1] == '\\' && text[length] == ' ')
		length++;
	return tt_arena_text(arena, text, length);
}

struct tt_error *tt_command_line_parse(struct tt_arena *arena, const char *text,
				       struct tt_command_line *line)
{
	*line = (struct tt_command_line){.text = trimmed(arena, text)};
	TT_TRY_ALLOC(line->text);
	size_t length = strlen(line->text);
	if (!length)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "a command is empty"),
					 "check the variable that it came from, or use `true`");
	char *out = tt_arena_alloc(arena, length + 1);
	char **words = tt_arena_alloc(arena, (length / 2 + 2) * sizeof(*words));
	TT_TRY_ALLOC(out && words);
	size_t count = 0;
	enum reading reading = starts_with_assignment(line->text) ? NEEDS_SHELL : PLAIN;
	for (const char *at = line->text; reading == PLAIN && *at; at += strspn(at, BLANKS)) {
		words[count++] = out;
		reading = read_word(&at, &out);
	}
	words[count] = NULL;
	if (reading == OPEN_QUOTE)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "a quote is not closed in `%s`", line->text),
			"close it, or put a backslash before it");
	if (reading == PLAIN && count && !is_shell_word(words[0]))
		line->words = words;
	return NULL;
}

struct tt_error *tt_command_line_use_shell(struct tt_arena *arena, struct tt_command_line *line)
{
	char *words[] = {(char *)"/bin/sh", (char *)"-c", (char *)"--", line->text, NULL};
	TT_TRY_ALLOC(line->words = tt_arena_alloc(arena, sizeof(words)));
	memcpy(line->words, words, sizeof(words));
	return NULL;
}
