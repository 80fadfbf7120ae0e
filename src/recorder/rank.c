/* Names for files that keep ranks, hosts and processes apart. */
#include <stdio.h>
#include <sys/utsname.h>
#include <ticktally/ranks.h>
#include <unistd.h>

#include "profile/profile.h"

int tt_launcher_rank(void)
{
	return tt_own_rank();
}

struct tt_error *tt_output_name(const char *pattern, char **out)
{
	int rank = tt_launcher_rank();
	if (!pattern)
		pattern = rank < 0 ? TT_DEFAULT_PROFILE : TT_DEFAULT_RANK_PROFILE;
	TT_AUTO_VECTOR(char) name = {0};
	for (const char *at = pattern; *at; at++) {
		int code = *at == '%' && at[1] && strchr("hpr%", at[1]) ? *++at : 0;
		if (code == 'r' && rank < 0)
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT,
					  "%s has %%r, but no launcher gave this process a rank",
					  pattern),
				"put mpirun or srun before ticktally, or use %%p; %%%% is a plain %%");
		struct utsname system;
		char part[sizeof(system.nodename)] = {*at};
		if (code == 'h' && uname(&system) == 0)
			memcpy(part, system.nodename, sizeof(part));
		else if (code == 'p' || code == 'r')
			(void)snprintf(part, sizeof(part), "%d", code == 'p' ? getpid() : rank);
		TT_TRY_ALLOC(tt_vector_append(&name, part, strlen(part)));
	}
	TT_TRY_ALLOC(tt_vector_push(&name, '\0'));
	*out = TT_TAKE(name.items);
	return NULL;
}
