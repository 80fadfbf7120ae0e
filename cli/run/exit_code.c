#include "run/exit_code.h"

#include <sys/wait.h>

#include "command.h"
#include "print/failure.h"

int exit_code_of_status(int wait_status)
{
	return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

int fail_to_launch(struct tt_error *error)
{
	enum tt_error_kind kind = tt_error_kind(error);
	fail_with(error);
	if (kind == TT_ERR_NO_COMMAND)
		return 127;
	return kind == TT_ERR_CANNOT_RUN ? 126 : COMMAND_FAILED;
}
