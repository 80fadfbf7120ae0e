/* Words as a shell would need them typed. */
#pragma once

#include <stdio.h>
#include <ticktally/profile.h>

/* The result is safe to show, whatever bytes the word holds. */
void print_shell_word(FILE *stream, const char *word);
/* The recorded command, to be freed; NULL if there is none, or no memory. */
char *shell_command_of(const struct tt_profile_info *info);
