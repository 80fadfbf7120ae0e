#include "event/resolve.h"

#include <stdio.h>
#include <strings.h>

#include "event/breakpoint.h"
#include "event/generic.h"
#include "event/known.h"
#include "event/pmu.h"
#include "event/tracepoint.h"
#include "event/vendor.h"

/* HEAD[:REST], as typed and in pieces. Each source sets `modifiers` to what it leaves over. */
struct spelling {
	char *whole;
	char copy[TT_EVENT_NAME_LIMIT + 1];
	char *head, *rest;
	const char *modifiers;
};

static struct tt_error *take_generic(struct tt_event_system *system,
				     const struct tt_generic *generic, tt_events *events)
{
	TT_AUTO_EVENT event = {.quantity = generic->quantity};
	TT_TRY(tt_event_name(&event, "%s", generic->name));
	struct perf_event_attr attr = {.type = generic->type, .config = generic->config};
	if (generic->type != TT_TYPE_NONE)
		TT_TRY(tt_pmu_spread(system, attr, &event));
	return tt_events_take(events, &event);
}

static struct tt_error *try_tracepoints(struct tt_event_system *system, struct spelling *name,
					tt_events *events)
{
	if (!*name->rest)
		return NULL;
	size_t length = strcspn(name->rest, ":");
	TT_AUTO_FREE char *tracepoint = strndup(name->rest, length);
	TT_TRY_ALLOC(tracepoint);
	name->modifiers = name->rest + length;
	return tt_tracepoints_find(system, name->head, tracepoint, events);
}

static struct tt_error *try_alias(struct tt_event_system *system, struct spelling *name,
				  tt_events *events)
{
	TT_AUTO_EVENT event = {0};
	name->modifiers = name->rest;
	TT_TRY(tt_pmu_alias(system, name->head, &event));
	return event.name ? tt_events_take(events, &event) : NULL;
}

static struct tt_error *try_vendor(struct tt_event_system *system, struct spelling *name,
				   tt_events *events)
{
	/* Letters such as e and I stay, for they may be unit masks or libpfm4's own modifiers. */
	char *last = strrchr(name->whole, ':');
	name->modifiers = "";
	if (last && last[1] && !last[1 + strspn(last + 1, "ukhpUKPGHD")]) {
		*last = '\0';
		name->modifiers = last + 1;
	}
	TT_AUTO_EVENT event = {0};
	TT_TRY(tt_vendor_event(system, name->whole, &event));
	return event.name ? tt_events_take(events, &event) : NULL;
}

static struct tt_error *explain_unknown(struct tt_event_system *system, const struct spelling *name)
{
	TT_CLEANUP(tt_error_freep)
	struct tt_error *not_modifiers = tt_modifiers_add(&(struct tt_modifiers){0}, name->rest);
	if (!not_modifiers)
		return tt_known_lacks(system, name->head);
	if (*name->rest != ':' && !strchr(name->head, '.')) {
		TT_CLEANUP(tt_error_freep)
		struct tt_error *hidden = tt_tracepoints_obstacle(system);
		if (hidden)
			return tt_error_remedied(tt_errorf(tt_error_kind(hidden),
							   "cannot look up '%s': %s", name->whole,
							   tt_error_cause(hidden)),
						 "%s", tt_error_remedy(hidden));
	}
	return tt_known_lacks(system, name->whole);
}

/* The sources are asked from the cheapest to the dearest. */
static struct tt_error *resolve_plain(struct tt_event_system *system, char *text, tt_events *events,
				      struct tt_modifiers *modifiers)
{
	struct spelling name = {.whole = text};
	(void)snprintf(name.copy, sizeof(name.copy), "%s", text);
	char *colon = strchrnul(name.copy, ':');
	name.modifiers = name.rest = colon + (*colon == ':');
	*colon = '\0';
	name.head = tt_trimmed(name.copy);

	size_t before = events->count;
	struct tt_generic generic;
	if (tt_generic_find(name.head, &generic))
		TT_TRY(take_generic(system, &generic, events));
	if (events->count == before)
		TT_TRY(try_tracepoints(system, &name, events));
	if (events->count == before)
		TT_TRY(try_alias(system, &name, events));
	if (events->count == before)
		TT_TRY(try_vendor(system, &name, events));
	if (events->count == before)
		return explain_unknown(system, &name);
	return tt_modifiers_add(modifiers, name.modifiers);
}

/* Reads TERMS/MODIFIERS. */
static struct tt_error *split_tail(char *tail, struct tt_terms *terms,
				   struct tt_modifiers *modifiers)
{
	char *slash = strchr(tail, '/');
	if (!slash)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "the terms '%s' lack their closing '/'", tail),
			"write them like cpu/event=0x3c,umask=0/");
	*slash = '\0';
	TT_TRY(tt_modifiers_add(modifiers, slash + 1));
	return tt_terms_split(tail, terms);
}

/* For terms after an event's name, as in cycles/period=1000/. */
static struct tt_error *amend(struct tt_event_system *system, struct tt_terms *terms,
			      struct tt_event *event)
{
	struct perf_event_attr unused;
	if (!event->parts.count)
		TT_TRY(tt_terms_apply(system, NULL, terms, &unused, event));
	tt_vector_each(part, &event->parts)
		TT_TRY(tt_terms_apply(system, NULL, terms, &part->attr, event));
	TT_AUTO_FREE char *head = TT_TAKE(event->name);
	return tt_terms_name(terms, head, event);
}

static struct tt_error *resolve_breakpoint(struct tt_event_system *system, char *name,
					   tt_events *events, struct tt_modifiers *modifiers)
{
	TT_AUTO_EVENT event = {0};
	TT_TRY(tt_breakpoint_parse(&name, &event));
	if (*name == '/') {
		struct tt_terms terms;
		TT_TRY(split_tail(name + 1, &terms, modifiers));
		TT_TRY(amend(system, &terms, &event));
	} else {
		TT_TRY(tt_modifiers_add(modifiers, name));
	}
	return tt_events_take(events, &event);
}

static struct tt_error *resolve_with_terms(struct tt_event_system *system, char *name,
					   tt_events *events, struct tt_modifiers *modifiers)
{
	char *head = tt_trimmed(strsep(&name, "/"));
	struct tt_terms terms;
	TT_TRY(split_tail(name, &terms, modifiers));
	if (!strpbrk(head, ":.") && !tt_generic_find(head, &(struct tt_generic){0})) {
		TT_AUTO_EVENT event = {0};
		TT_TRY(tt_pmu_event(system, tt_lowered(head), &terms, &event));
		return tt_events_take(events, &event);
	}
	size_t first = events->count;
	TT_TRY(resolve_plain(system, head, events, modifiers));
	for (size_t i = first; i < events->count; i++)
		TT_TRY(amend(system, &terms, &events->items[i]));
	return NULL;
}

struct tt_error *tt_event_resolve(struct tt_event_system *system, char *name, tt_events *events,
				  struct tt_modifiers *modifiers)
{
	if (!strncasecmp(name, "mem:", 4))
		return resolve_breakpoint(system, name, events, modifiers);
	if (strchr(name, '/'))
		return resolve_with_terms(system, name, events, modifiers);
	return resolve_plain(system, name, events, modifiers);
}
