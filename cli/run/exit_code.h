/* Exiting as a measured command did, the way a shell reports it. */
#pragma once

#include <ticktally/error.h>

int exit_code_of_status(int wait_status);
/* Prints and frees the error. 126 or 127 if the command could not start, else COMMAND_FAILED. */
int fail_to_launch(struct tt_error *error);
