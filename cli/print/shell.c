#include "print/shell.h"

#include <stdlib.h>
#include <string.h>
#include <ticktally/text.h>

#include "print/failure.h"

void print_shell_word(FILE *stream, const char *word)
{
	bool safe = !word[tt_text_safe_length(word)];
	if (safe && *word && !strpbrk(word, " '\"\\$`|&;<>()*?[]{}#~!^")) {
		fputs(word, stream);
		return;
	}
	fputs(safe ? "'" : "$'", stream);
	for (const unsigned char *byte = (const unsigned char *)word; *byte; byte++)
		if (safe && *byte == '\'')
			fputs("'\\''", stream);
		else if (!safe && (*byte < ' ' || *byte > '~' || strchr("'\\", *byte)))
			fprintf(stream, "\\x%02x", *byte);
		else
			fputc(*byte, stream);
	fputc('\'', stream);
}

char *shell_command_of(const struct tt_profile_info *info)
{
	char *line = NULL;
	size_t size;
	FILE *stream = info->command_count ? for_output(open_memstream(&line, &size)) : NULL;
	if (!stream)
		return NULL;
	for (size_t i = 0; i < info->command_count; i++) {
		fputs(i ? " " : "", stream);
		print_shell_word(stream, info->command[i]);
	}
	if (fclose(stream) == 0)
		return line;
	free(line);
	return NULL;
}
