/* What a launcher says of the calling process, and the names of files that follow from it. */
#include <stdio.h>
#include <sys/utsname.h>
#include <ticktally/ranks.h>
#include <unistd.h>

#include "profile/profile.h"

/* Slurm numbers its own steps, such as the shell of salloc, from here on. */
#define SLURM_SPECIAL_STEPS 0xfffffff0

/* -1 unless the variable holds a number below `limit`. */
static int64_t number_in(const char *variable, uint64_t limit)
{
	const char *text = getenv(variable) ?: "";
	char *end;
	uint64_t number = strtoull(text, &end, 10);
	return end > text && !end[strspn(end, " \t\r\n")] && number < limit ? (int64_t)number : -1;
}

int tt_launcher_rank(void)
{
	/* Innermost first: under Slurm, mpirun's ranks inherit the variables of its daemons. */
	static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK",
						"PMI_RANK", "PMI_ID", "PMIX_RANK"};
	for (size_t i = 0; i < TT_COUNT(variables); i++) {
		int64_t rank = number_in(variables[i], TT_RANK_LIMIT);
		if (rank >= 0)
			return (int)rank;
	}
	/* A batch script and an interactive shell have a SLURM_PROCID too, but are no ranks. */
	bool is_task =
		number_in("SLURM_STEP_ID", SLURM_SPECIAL_STEPS) >= 0 && !getenv("SLURM_PTY_PORT");
	return is_task ? (int)number_in("SLURM_PROCID", TT_RANK_LIMIT) : -1;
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
