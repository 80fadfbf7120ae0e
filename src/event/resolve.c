#include "event/resolve.h"

#include "event/generic.h"

struct tt_error *tt_event_resolve(char *name, tt_events *events, struct tt_modifiers *modifiers)
{
	char *rest = name;
	struct tt_generic generic;
	if (!tt_generic_find(strsep(&rest, ":"), &generic))
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "there is no event '%s'", name),
					 "`ticktally list` shows the events");
	bool clock = generic.quantity == TT_QUANTITY_TASK_CLOCK ||
		     generic.quantity == TT_QUANTITY_CPU_CLOCK;
	TT_TRY_ALLOC(tt_vector_push(events, (struct tt_event){.scale = 1}));
	struct tt_event *event = &events->items[events->count - 1];
	event->quantity = generic.quantity;
	TT_TRY_ALLOC((event->name = strdup(generic.name)) &&
		     (event->unit = strdup(clock ? "ns" : "")));
	struct tt_event_part part = {.attr = {.type = generic.type, .config = generic.config}};
	if (generic.type != TT_TYPE_NONE)
		TT_TRY_ALLOC(tt_vector_push(&event->parts, part));
	return tt_modifiers_add(modifiers, rest ? rest : "");
}
