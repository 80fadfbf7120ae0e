#include "parse/habits.h"

#include <string.h>

#include "command.h"
#include "print/failure.h"

static const char ALWAYS_STACKS[] = "leave it out: stacks are always recorded";
static const char FILE_OPERAND[] = "give the file's name alone, with no option before it";

static const struct {
	const char *command; /* "" where the word is itself a command; NULL for any. */
	const char *word, *advice;
} habits[] = {
	{"", "script", "`ticktally export --format script` writes that text"},
	{"", "flamegraph", "`ticktally export -o profile.html` writes a flame graph"},
	{"", "archive", "a recording holds its own names, so copy the file"},
	{"record", "-g", ALWAYS_STACKS},
	{"record", "--call-graph", ALWAYS_STACKS},
	{"top", "-g", ALWAYS_STACKS},
	{"report", "-g", "--tree and --callers show the stacks"},
	{"report", "--call-graph", "--tree and --callers show the stacks"},
	{"report", "--children", "use --sort total"},
	{"report", "--no-children", "leave it out: rows go by their self weight"},
	{"report", "--tui", "`ticktally top` browses a recording"},
	{"report", "-i", FILE_OPERAND},
	{"annotate", "-i", FILE_OPERAND},
	{NULL, "--stdio", "leave it out: only `ticktally top` takes over the screen"},
};

bool advise_on_habit(const char *command, const char *word)
{
	size_t length = strcspn(word, "=");
	for (size_t i = 0; i < COUNT(habits); i++) {
		if (habits[i].command && strcmp(habits[i].command, command ?: "") != 0)
			continue;
		if (strlen(habits[i].word) == length && !strncmp(habits[i].word, word, length)) {
			advise("%s", habits[i].advice);
			return true;
		}
	}
	return false;
}
