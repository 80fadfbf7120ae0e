/* Measures an x86-64 function's frame from its instructions. */
#pragma once

#include "unwind/machine.h"

struct tt_frame_size tt_x86_frame_size(struct tt_cursor function);
