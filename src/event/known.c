#include "event/known.h"

#include "event/breakpoint.h"
#include "event/generic.h"
#include "event/libpfm.h"
#include "event/nearest.h"
#include "event/pmu.h"
#include "event/tracepoint.h"
#include "event/vendor.h"

static enum tt_event_kind kind_of(const struct tt_generic *generic)
{
	if (generic->type == PERF_TYPE_HW_CACHE)
		return TT_EVENT_CACHE;
	return generic->type == PERF_TYPE_HARDWARE ? TT_EVENT_HARDWARE : TT_EVENT_SOFTWARE;
}

static struct tt_error *visit_generic(enum tt_event_kind kind,
				      const struct tt_event_visitor *visitor)
{
	struct tt_generic generic;
	for (size_t i = 0; tt_generic_at(i, &generic); i++) {
		struct tt_known_event event = {kind, generic.name, generic.aliases,
					       generic.description};
		if (kind_of(&generic) == kind)
			TT_TRY(visitor->visit(visitor->context, &event));
	}
	return NULL;
}

struct tt_error *tt_known_visit(struct tt_event_system *system, enum tt_event_kind kind,
				const struct tt_event_visitor *visitor)
{
	static const struct tt_known_event breakpoint = {
		TT_EVENT_BREAKPOINT, TT_BREAKPOINT_FORM, "",
		"Reads, writes or executions at an address"};
	switch (kind) {
	case TT_EVENT_PMU:
		return tt_pmu_visit(system, visitor);
	case TT_EVENT_BREAKPOINT:
		return visitor->visit(visitor->context, &breakpoint);
	case TT_EVENT_TRACEPOINT:
		return tt_tracepoints_visit(system, visitor);
	case TT_EVENT_VENDOR:
		return tt_vendor_visit(visitor);
	default:
		return visit_generic(kind, visitor);
	}
}

static struct tt_error *consider(void *nearest, const struct tt_known_event *event)
{
	const char *slash = event->kind == TT_EVENT_PMU ? strchr(event->name, '/') : NULL;
	const char *name = slash ? slash + 1 : event->name;
	tt_nearest_consider(nearest, name, strcspn(name, "/"));
	if (*event->aliases)
		tt_nearest_consider(nearest, event->aliases, strcspn(event->aliases, " "));
	return NULL;
}

struct tt_error *tt_known_lacks(struct tt_event_system *system, const char *name)
{
	struct tt_nearest nearest = {.typed = name};
	struct tt_event_visitor visitor = {consider, &nearest};
	for (enum tt_event_kind kind = 0; kind <= TT_EVENT_VENDOR; kind++)
		if (kind != TT_EVENT_BREAKPOINT &&
		    (kind != TT_EVENT_TRACEPOINT || strchr(name, ':')))
			tt_error_free(tt_known_visit(system, kind, &visitor));
	struct tt_error *error = tt_errorf(TT_ERR_ARGUMENT, "there is no event '%s'", name);
	return tt_nearest_advise(
		&nearest,
		tt_error_remedied(
			error, "`ticktally list` shows the events%s",
			tt_pfm_load()
				? ""
				: "; a name from the processor's manual needs " TT_VENDOR_INSTALL));
}
