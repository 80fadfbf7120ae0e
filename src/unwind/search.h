/* Finding a caller by trying the return addresses that lie on the stack. Each try walks on, and may
 * search again; the walker's `attempts_left` bounds that. */
#pragma once

#include "unwind/walker.h"

enum tt_call_demand {
	TT_CALLS_THIS_FUNCTION,
	TT_CALLS_ANYTHING
};

/* Looks for a return address that can be the last step's, and that leads on. */
enum tt_walk_end tt_search_caller(struct tt_walker *walker, enum tt_call_demand demand);
/* For a last step whose row needs the frame pointer. The kernel does not show a blocked thread's,
 * and no callee has saved it. */
enum tt_walk_end tt_search_frame(struct tt_walker *walker, const struct tt_unwind_row *row);
