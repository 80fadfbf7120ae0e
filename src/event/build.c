#include "event/build.h"

#include <errno.h>

#include "base/strings.h"
#include "event/generic.h"

struct tt_error *tt_event_name(struct tt_event *event, const char *format, ...)
{
	char *name = TT_FORMAT_ARGUMENTS(format);
	TT_TRY_ALLOC(name);
	free(event->name);
	event->name = name;
	return NULL;
}

struct tt_error *tt_event_add_part(struct tt_event *event, const struct perf_event_attr *attr,
				   const tt_cpu_list *cpus, bool shared)
{
	TT_TRY_ALLOC(tt_vector_push(&event->parts,
				    (struct tt_event_part){.attr = *attr, .shared = shared}));
	tt_cpu_list *own = &event->parts.items[event->parts.count - 1].cpus;
	TT_TRY_ALLOC(!cpus || tt_vector_append(own, cpus->items, cpus->count));
	return NULL;
}

struct tt_error *tt_events_take(tt_events *events, struct tt_event *event)
{
	if (event->parts.count)
		event->quantity = tt_generic_quantity(&event->parts.items[0].attr);
	bool clock = event->quantity == TT_QUANTITY_TASK_CLOCK ||
		     event->quantity == TT_QUANTITY_CPU_CLOCK;
	if (!event->unit)
		TT_TRY_ALLOC(event->unit = strdup(clock ? "ns" : ""));
	if (event->scale == 0)
		event->scale = 1;
	TT_TRY_ALLOC(tt_vector_push(events, *event));
	*event = (struct tt_event){0};
	return NULL;
}

void tt_event_free(struct tt_event *event)
{
	tt_vector_each(part, &event->parts)
		tt_vector_free(&part->cpus);
	tt_vector_free(&event->parts);
	free(event->name);
	free(event->unit);
}

char *tt_lowered(char *text)
{
	for (char *at = text; *at; at++)
		if (*at >= 'A' && *at <= 'Z')
			*at = (char)(*at - 'A' + 'a');
	return text;
}

char *tt_trimmed(char *text)
{
	text += strspn(text, TT_SPACES);
	for (size_t length = strlen(text); length && strchr(TT_SPACES, text[length - 1]);)
		text[--length] = '\0';
	return text;
}

bool tt_parse_number(const char *text, uint64_t *number)
{
	if (*text < '0' || *text > '9')
		return false;
	char *end;
	errno = 0;
	*number = strtoull(text, &end, text[1] == 'x' || text[1] == 'X' ? 16 : 10);
	return !errno && !*end;
}
