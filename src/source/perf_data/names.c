/* Events' names, as perf spells them. */
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <stdio.h>

#include "event/generic.h"
#include "source/perf_data/facts.h"

static bool find_generic(const struct perf_event_attr *attr, struct tt_generic *generic)
{
	/* The upper half can choose a PMU of a hybrid processor. */
	uint64_t config = attr->config & UINT32_MAX;
	for (size_t i = 0; attr->type < PERF_TYPE_MAX && tt_generic_at(i, generic); i++)
		if (generic->type == attr->type && generic->config == config)
			return true;
	return false;
}

static void spell_event(const struct perf_event_attr *attr, char *text, size_t size)
{
	struct tt_generic generic;
	uint64_t config = attr->config;
	if (find_generic(attr, &generic))
		(void)snprintf(text, size, "%s", generic.name);
	else if (attr->type == PERF_TYPE_RAW)
		(void)snprintf(text, size, "raw 0x%" PRIx64, config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		(void)snprintf(text, size, "mem:0x%" PRIx64 ":%s%s%s", (uint64_t)attr->bp_addr,
			       attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
			       attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
			       attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	else /* perf would give all of these one name. */
		(void)snprintf(text, size, "type %u config 0x%" PRIx64, attr->type, config);
}

static void append_modifiers(const struct perf_event_attr *attr, char *end)
{
	bool by_mode = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	/* Other modifiers turn round what is taken for granted about guests. */
	bool by_machine =
		attr->exclude_host || attr->exclude_guest == (by_mode || attr->precise_ip);
	const struct {
		char letter;
		bool shown;
	} modifiers[] = {{'k', by_mode && !attr->exclude_kernel},
			 {'u', by_mode && !attr->exclude_user},
			 {'h', by_mode && !attr->exclude_hv},
			 {'p', attr->precise_ip > 0},
			 {'p', attr->precise_ip > 1},
			 {'p', attr->precise_ip > 2},
			 {'H', by_machine && !attr->exclude_host},
			 {'G', by_machine && !attr->exclude_guest}};
	char *at = end + 1;
	for (size_t i = 0; i < TT_COUNT(modifiers); i++)
		if (modifiers[i].shown)
			*at++ = modifiers[i].letter;
	*at = '\0';
	*end = end[1] ? ':' : '\0';
}

const char *tt_perf_event_name(const struct tt_perf_facts *facts,
			       const struct tt_perf_events *events, uint32_t index,
			       struct tt_perf_spelling *room)
{
	const struct tt_perf_event *event = &events->all.items[index];
	uint32_t given = tt_map_get(&facts->names_by_id, event->first_id);
	if (given == TT_NONE)
		given = tt_map_get(&facts->names_by_place, index);
	if (given != TT_NONE)
		return facts->names.items[given];
	const struct tt_perf_tracepoint *tracepoint = tt_perf_tracepoint(facts, &event->attr);
	if (tracepoint)
		return tracepoint->name;
	spell_event(&event->attr, room->text, sizeof(room->text) - sizeof(":kuhpppHG"));
	append_modifiers(&event->attr, strchr(room->text, '\0'));
	return room->text;
}
