#include "count/backend.h"

struct tt_error *tt_error_copy(const struct tt_error *error)
{
	return tt_error_remedied(tt_errorf(tt_error_kind(error), "%s", tt_error_cause(error)), "%s",
				 tt_error_remedy(error));
}

void tt_source_fail(struct tt_source *source, unsigned quantities, struct tt_error *error)
{
	tt_vector_each(slot, &source->slots)
		if (quantities >> (*slot)->quantity & 1 && !(*slot)->failure)
			(*slot)->info.failure = (*slot)->failure = tt_error_copy(error);
	tt_error_free(error);
}
