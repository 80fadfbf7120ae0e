/* The list of commands. */
#pragma once

#include "command.h"

/* Ends with NULL. */
extern const struct command *const commands[];

/* Both give NULL for an unknown name, and the second then prints why. */
const struct command *command_named(const char *name);
const struct command *find_command(const char *name);
