/* The syntax of a list: commas, groups and their modifiers. */
#include "event/event.h"

#include <strings.h>

#include "base/shortage.h"
#include "event/resolve.h"

struct parser {
	struct tt_event_system *system;
	const char *text, *at;
	tt_events *events;
	uint32_t last_group;
};

static struct tt_error *bad_list(const struct parser *parser, const char *fault)
{
	return tt_error_remedied(
		tt_errorf(TT_ERR_ARGUMENT, "the event list '%.200s' %s", parser->text, fault),
		"write it like task-clock,{cycles,instructions}:u,cpu/event=0x3c/");
}

static void skip(struct parser *parser, const char *characters)
{
	parser->at += strspn(parser->at, characters);
}

/* Commas between a pair of slashes separate terms. A breakpoint's length has a slash too. */
static size_t name_length(const char *name)
{
	bool breakpoint = !strncasecmp(name, "mem:", 4);
	bool in_terms = false;
	size_t length = 0;
	for (; name[length] && (in_terms || !strchr(",{}\n", name[length])); length++) {
		if (name[length] != '/')
			continue;
		if (!breakpoint || name[length + 1] < '0' || name[length + 1] > '9')
			in_terms = !in_terms;
		breakpoint = false;
	}
	return length;
}

static struct tt_error *take_name(struct parser *parser, char name[TT_EVENT_NAME_LIMIT + 1])
{
	const char *start = parser->at;
	size_t length = name_length(start);
	parser->at += length;
	while (length && strchr(TT_SPACES, start[length - 1]))
		length--;
	if (length > TT_EVENT_NAME_LIMIT)
		return tt_error_remedied(tt_errorf(TT_ERR_LIMIT,
						   "the event '%.40s...' is longer than %d bytes",
						   start, TT_EVENT_NAME_LIMIT),
					 "separate events with commas");
	memcpy(name, start, length);
	name[length] = '\0';
	return NULL;
}

static struct tt_error *show_modifiers(struct tt_event *event, const char *letters)
{
	char shown[sizeof(struct tt_modifiers)] = "";
	/* S says how a group is sampled, and not what an event counts. */
	for (size_t length = 0; *letters; letters++)
		if (*letters != 'S')
			shown[length++] = *letters;
	if (!*shown || event->renamed)
		return NULL;
	bool after_terms = event->name[strlen(event->name) - 1] == '/';
	return tt_event_name(event, "%s%s%s", event->name, after_terms ? "" : ":", shown);
}

/* `leader` is the index of the group's first event. */
static struct tt_error *parse_event(struct parser *parser, uint32_t group, size_t leader,
				    const struct tt_modifiers *of_group)
{
	char name[TT_EVENT_NAME_LIMIT + 1];
	TT_TRY(take_name(parser, name));
	if (*parser->at == '{')
		return bad_list(parser, "has a misplaced '{'");
	tt_events *events = parser->events;
	size_t first = events->count;
	struct tt_modifiers modifiers = {0};
	TT_TRY(tt_event_resolve(parser->system, name, events, &modifiers));
	TT_TRY(tt_modifiers_add(&modifiers, of_group->letters));
	if (events->count > TT_EVENT_COUNT_LIMIT)
		return tt_error_remedied(tt_errorf(TT_ERR_LIMIT, "the list has more than %d events",
						   TT_EVENT_COUNT_LIMIT),
					 "count them in several runs");
	for (size_t i = first; i < events->count; i++) {
		events->items[i].group = group;
		tt_modifiers_apply(&modifiers, !group || i == leader, &events->items[i]);
		TT_TRY(show_modifiers(&events->items[i], modifiers.letters));
	}
	return NULL;
}

/* Its modifiers come last but bear on each member, so it is read twice. */
static struct tt_error *parse_group(struct parser *parser)
{
	const char *members = ++parser->at;
	while (*parser->at != '}') {
		if (*parser->at == '{')
			return bad_list(parser, "has a group inside a group");
		if (!*parser->at)
			return bad_list(parser, "lacks a '}'");
		parser->at += name_length(parser->at);
		skip(parser, "," TT_SPACES);
	}
	const char *brace = parser->at++;
	char letters[TT_EVENT_NAME_LIMIT + 1];
	TT_TRY(take_name(parser, letters));
	if (*parser->at == '{' || (*letters && letters[strspn(letters, TT_SPACES)] != ':'))
		return bad_list(parser, "lacks a comma after a group");
	struct tt_modifiers modifiers = {0};
	TT_TRY(tt_modifiers_add(&modifiers, letters));

	const char *end = parser->at;
	size_t leader = parser->events->count;
	uint32_t group = ++parser->last_group;
	parser->at = members;
	for (skip(parser, "," TT_SPACES); parser->at < brace; skip(parser, "," TT_SPACES))
		TT_TRY(parse_event(parser, group, leader, &modifiers));
	parser->at = end;
	return leader == parser->events->count ? bad_list(parser, "has an empty group") : NULL;
}

static struct tt_error *parse_list(struct parser *parser)
{
	size_t before = parser->events->count;
	for (skip(parser, "," TT_SPACES); *parser->at; skip(parser, "," TT_SPACES)) {
		if (*parser->at == '}')
			return bad_list(parser, "has a '}' without a '{'");
		TT_TRY(*parser->at == '{' ? parse_group(parser)
					  : parse_event(parser, 0, 0, &(struct tt_modifiers){0}));
	}
	return before == parser->events->count ? bad_list(parser, "is empty") : NULL;
}

static void truncate_events(tt_events *events, size_t count)
{
	while (events->count > count)
		tt_event_free(&events->items[--events->count]);
}

struct tt_error *tt_events_parse_on(struct tt_event_system *system, const char *text,
				    tt_events *events)
{
	struct parser parser = {.system = system, .text = text ? text : "", .events = events};
	parser.at = parser.text;
	if (strnlen(parser.text, TT_EVENT_LIST_LIMIT + 1) > TT_EVENT_LIST_LIMIT)
		return tt_error_remedied(tt_errorf(TT_ERR_LIMIT,
						   "the event list is longer than %d bytes",
						   TT_EVENT_LIST_LIMIT),
					 "count its events in several runs");
	tt_vector_each(event, events)
		parser.last_group = TT_MAX(parser.last_group, event->group);
	size_t before = events->count;
	struct tt_shortage_mark mark = tt_shortage_mark();
	struct tt_error *error = tt_unless_short(mark, parse_list(&parser), "look up the events");
	if (error)
		truncate_events(events, before);
	return error;
}

struct tt_error *tt_events_parse(const char *text, tt_events *events)
{
	TT_AUTO_SYSTEM system = tt_event_system_native();
	return tt_events_parse_on(&system, text, events);
}

void tt_events_free(tt_events *events)
{
	truncate_events(events, 0);
	tt_vector_free(events);
}
