/* The running kernel's symbols. */
#pragma once

#include "base/build_id.h"

/* The 16 bytes that identify this boot, and so the kernel's addresses. Empty if unreadable. */
struct tt_build_id tt_boot_id(void);
