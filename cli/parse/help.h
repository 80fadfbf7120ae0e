/* Help, derived from the commands' own tables. */
#pragma once

#include <stdio.h>

#include "command.h"

/* Every command has it, besides those in its table. */
extern const struct command_option help_option;

/* `commands` ends with NULL. */
void help_print_overview(FILE *stream, const struct command *const *commands);
void help_print_command(FILE *stream, const struct command *command);
