/* unbalanced SLOW_RANK: an MPI job in which one rank computes four times as long as the others. */
#include <mpi.h>

#include "burn.h"

static FRAME void compute(int milliseconds)
{
	BURN(milliseconds)
}

static FRAME void prepare(void)
{
	BURN(60)
}

/* MPI_Barrier spins, for as long as the machine's load decides. */
static FRAME void wait_for_all(void)
{
	MPI_Request request;
	MPI_Ibarrier(MPI_COMM_WORLD, &request);
	for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
		nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
}

int main(int argc, char **argv)
{
	int rank;
	MUST(argc == 2 && MPI_Init(&argc, &argv) == MPI_SUCCESS);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	prepare();
	for (int step = 0; step < 4; step++) {
		compute(rank == NUMBER(argv[1]) ? 100 : 25);
		wait_for_all();
	}
	return MPI_Finalize();
}
