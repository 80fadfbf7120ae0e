/* What a launcher such as mpirun or srun tells the processes that it starts. */
#pragma once

#include "base/util.h"

#define TT_RANK_LIMIT (UINT32_C(1) << 24)

/* Below TT_RANK_LIMIT; -1 for none. */
int tt_own_rank(void);
/* How many ranks of its job this host runs; 1 when that is not known. */
size_t tt_ranks_on_host(void);
