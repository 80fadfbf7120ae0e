/* Help, derived from the commands' own tables. */
#pragma once

#include <stdio.h>

#include "command.h"

/* `commands` ends with NULL. */
void help_print_overview(FILE *stream, const struct command *const *commands);
void help_print_command(FILE *stream, const struct command *command);
