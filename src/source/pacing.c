#include "source/pacing.h"

struct tt_error *tt_pacing_open(const struct tt_request *request, struct tt_sink next,
				struct tt_stage *stage)
{
	(void)request, (void)next, (void)stage;
	return NULL;
}
