#include "kernel/ranks.h"

#include <string.h>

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

int tt_own_rank(void)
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

size_t tt_ranks_on_host(void)
{
	/* Slurm lists every host, as in "4(x2),3", and fills the first ones most. */
	static const char *const variables[] = {"OMPI_COMM_WORLD_LOCAL_SIZE",
						"MV2_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
						"SLURM_STEP_TASKS_PER_NODE"};
	for (size_t i = 0; tt_own_rank() >= 0 && i < TT_COUNT(variables); i++) {
		size_t count = strtoul(getenv(variables[i]) ?: "", NULL, 10);
		if (count)
			return count;
	}
	return 1;
}
