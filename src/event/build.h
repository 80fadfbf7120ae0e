/* What the sources of event names share. */
#pragma once

#include <ticktally/events.h>

#include "event/event.h"

#define TT_SPACES " \t\r\n"

/* An event that a source knows. The texts last only for the visit. */
struct tt_known_event {
	enum tt_event_kind kind;
	const char *name, *aliases, *description;
};

struct tt_event_visitor {
	struct tt_error *(*visit)(void *context, const struct tt_known_event *event);
	void *context;
};

/* Replaces its name. */
struct tt_error *tt_event_name(struct tt_event *event, const char *format, ...) TT_PRINTF(2);
/* `cpus` is copied, and may be NULL. */
struct tt_error *tt_event_add_part(struct tt_event *event, const struct perf_event_attr *attr,
				   const tt_cpu_list *cpus, bool shared);
/* Completes `event` and moves it to the end of `events`. */
struct tt_error *tt_events_take(tt_events *events, struct tt_event *event);
void tt_event_free(struct tt_event *event);

#define TT_AUTO_EVENT TT_CLEANUP(tt_event_free) struct tt_event

/* These three work alike in every locale. The first two change `text`, and return the result. */
char *tt_lowered(char *text);
char *tt_trimmed(char *text);
/* The whole of `text` as a decimal number, or a hexadecimal one after 0x. */
bool tt_parse_number(const char *text, uint64_t *number);

static inline bool tt_has_wildcard(const char *text)
{
	return strpbrk(text, "*?[");
}
