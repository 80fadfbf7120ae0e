/* The names in processors' manuals, through libpfm4. Each of these calls loads it. */
#pragma once

#include "event/system.h"

#define TT_VENDOR_INSTALL "`sudo apt install libpfm4` or `sudo dnf install libpfm`"

/* Why there are no such names here, or NULL. */
struct tt_error *tt_vendor_obstacle(void);
/* Leaves `event` nameless if the name is unknown or the library is missing. */
struct tt_error *tt_vendor_event(struct tt_event_system *system, const char *name,
				 struct tt_event *event);
struct tt_error *tt_vendor_visit(const struct tt_event_visitor *visitor);
