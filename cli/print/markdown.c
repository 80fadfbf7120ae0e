#include "print/markdown.h"

#include <stdlib.h>
#include <string.h>

#include "print/failure.h"
#include "print/terminal.h"

void print_markdown(FILE *stream, const char *text)
{
	while (*text) {
		size_t plain = strcspn(text, "\\`*_[]<>|&~$");
		char *piece = for_output(strndup(text, plain));
		print_text(stream, piece ?: "");
		free(piece);
		text += plain;
		if (*text)
			fprintf(stream, "\\%c", *text++);
	}
}
