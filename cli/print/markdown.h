/* Writing Markdown. */
#pragma once

#include <stdio.h>

/* Any bytes, so that Markdown shows them as text, in a table too. */
void print_markdown(FILE *stream, const char *text);
