/* ticktally list: the events that open here. */
#include <ticktally/events.h>

#include "parse/arguments.h"
#include "print/failure.h"
#include "print/json.h"
#include "print/quantity.h"
#include "print/terminal.h"

#define NAME_WIDTH 28
/* Without a search, a kind with more events than this is summed up in a line. */
#define LONGEST_SECTION 60

enum {
	OPTION_ALL,
	OPTION_JSON,
};

static const struct command_option options[] = {
	[OPTION_ALL] = {'a', "all", NULL, "Show every event, with the reason if it does not open"},
	[OPTION_JSON] = {0, "json", NULL, "Print the events as JSON"},
};

static void print_remark(const char *label, const char *text)
{
	printf(" [%s", label);
	print_text(stdout, text);
	putchar(']');
}

static void print_entry(const struct tt_catalogue_entry *entry)
{
	size_t width = text_width(entry->name);
	print_spaces(stdout, 2);
	print_text(stdout, entry->name);
	if (*entry->description) {
		print_spaces(stdout, width + 2 < NAME_WIDTH ? NAME_WIDTH - width : 2);
		print_text(stdout, entry->description);
	}
	if (*entry->aliases)
		print_remark("or ", entry->aliases);
	if (entry->user_only)
		print_remark("user mode only", "");
	if (entry->system_wide)
		print_remark("needs -a", "");
	if (entry->failure)
		print_remark("does not open: ", tt_error_cause(entry->failure));
	putchar('\n');
}

static void print_note(const struct terminal *terminal, const char *text)
{
	print_spaces(stdout, 2);
	print_wrapped(terminal, text, 2);
}

/* Prints the kind whose entries start at `first`, and returns where they end. */
static size_t print_section(const struct tt_catalogue *catalogue, enum tt_event_kind kind,
			    size_t first, bool brief, bool with_gaps)
{
	struct terminal terminal = terminal_of(stdout);
	const struct tt_error *gap = with_gaps ? tt_catalogue_gap(catalogue, kind) : NULL;
	const struct tt_catalogue_entry *entry;
	size_t end = first;
	while ((entry = tt_catalogue_entry(catalogue, end)) && entry->kind == kind)
		end++;
	if (end == first && !gap)
		return end;
	print_styled(&terminal, STYLE_BOLD, tt_event_kind_name(kind));
	puts(end == first ? ": none open" : ":");
	if (brief && end - first > LONGEST_SECTION)
		printf("  %s events; `ticktally list %s` shows them\n",
		       format_count(end - first).text, tt_event_kind_name(kind));
	else
		for (size_t i = first; i < end; i++)
			print_entry(tt_catalogue_entry(catalogue, i));
	if (end > first && !tt_catalogue_entry(catalogue, end - 1)->probed)
		print_note(&terminal, "(judged by your rights, as each is slow to try)");
	if (gap)
		print_note(&terminal, tt_error_cause(gap));
	if (gap && *tt_error_remedy(gap))
		print_note(&terminal, tt_error_remedy(gap));
	return end;
}

static void print_catalogue(const struct tt_catalogue *catalogue,
			    const struct tt_catalogue_opts *opts)
{
	bool found = tt_catalogue_entry(catalogue, 0);
	if (!found)
		puts(opts->flags ? "No event matches."
				 : "No event that opens here matches; --all shows the others too.");
	size_t next = 0;
	for (enum tt_event_kind kind = 0; tt_event_kind_name(kind); kind++)
		next = print_section(catalogue, kind, next, !opts->search && !opts->flags,
				     !opts->search || !found);
}

static void json_failure(struct json *json, const struct tt_error *failure)
{
	json_string(json, "cause", failure ? tt_error_cause(failure) : NULL);
	json_string(json, "remedy", failure ? tt_error_remedy(failure) : NULL);
}

static void print_json(const struct tt_catalogue *catalogue)
{
	struct json json = {.stream = stdout};
	json_begin_object(&json, NULL);
	json_begin_array(&json, "events");
	const struct tt_catalogue_entry *entry;
	for (size_t i = 0; (entry = tt_catalogue_entry(catalogue, i)); i++) {
		json_begin_object(&json, NULL);
		json_string(&json, "name", entry->name);
		json_string(&json, "alias", *entry->aliases ? entry->aliases : NULL);
		json_string(&json, "kind", tt_event_kind_name(entry->kind));
		json_string(&json, "description", entry->description);
		json_bool(&json, "opens", !entry->failure);
		json_bool(&json, "probed", entry->probed);
		json_bool(&json, "user_only", entry->user_only);
		json_bool(&json, "system_wide", entry->system_wide);
		json_failure(&json, entry->failure);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_begin_array(&json, "unavailable");
	for (enum tt_event_kind kind = 0; tt_event_kind_name(kind); kind++) {
		if (!tt_catalogue_gap(catalogue, kind))
			continue;
		json_begin_object(&json, NULL);
		json_string(&json, "kind", tt_event_kind_name(kind));
		json_failure(&json, tt_catalogue_gap(catalogue, kind));
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}

static int run_list(const struct arguments *arguments)
{
	struct tt_catalogue_opts opts = {
		.size = sizeof(opts),
		.search = arguments->operands[0],
		.flags = option_given(arguments, OPTION_ALL) ? TT_CATALOGUE_ALL : 0,
	};
	struct tt_catalogue *catalogue;
	struct tt_error *error = tt_catalogue_open(&opts, &catalogue);
	if (error)
		return fail_with(error);
	if (option_given(arguments, OPTION_JSON))
		print_json(catalogue);
	else
		print_catalogue(catalogue, &opts);
	tt_catalogue_close(catalogue);
	return 0;
}

const struct command list_command = {
	.name = "list",
	.summary = "Show the events that can be counted here",
	.operands = "[SEARCH]",
	.description =
		"Tries the known events as this user, and shows those that open.\n"
		"SEARCH is text to find in names and descriptions, a pattern with wildcards, or a kind: software, hardware, cache, pmu, breakpoint, tracepoint or vendor.",
	.examples =
		"ticktally list faults\nticktally list 'sched:*'\nticktally list --all hardware",
	.options = options,
	.option_count = COUNT(options),
	.max_operands = 1,
	.failure_code = EXIT_ERROR,
	.run = run_list,
};
