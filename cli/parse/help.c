#include "parse/help.h"

#include <stdlib.h>
#include <string.h>

#include "print/failure.h"
#include "print/terminal.h"

enum {
	WIDEST_HELP = 100,
	COMMAND_COLUMN = 12,
	OPTION_COLUMN = 28,
	NARROW_COLUMN = 8,
};

const struct command_option help_option = {'h', "help", NULL, "Show this help"};

static struct terminal page_of(FILE *stream)
{
	struct terminal page = terminal_of(stream);
	if (page.width > WIDEST_HELP)
		page.width = WIDEST_HELP;
	return page;
}

static void print_heading(const struct terminal *page, const char *heading)
{
	fputc('\n', page->stream);
	print_styled(page, STYLE_BOLD, heading);
	fputc('\n', page->stream);
}

static void print_entry(const struct terminal *page, const char *term, size_t column,
			const char *meaning)
{
	if (2 * column > page->width)
		column = NARROW_COLUMN;
	print_spaces(page->stream, 2);
	print_styled(page, STYLE_ACCENT, term);
	size_t used = 2 + strlen(term);
	if (used + 2 > column) {
		fputc('\n', page->stream);
		used = 0;
	}
	print_spaces(page->stream, column - used);
	print_wrapped(page, meaning, column);
}

static void print_option(const struct terminal *page, const struct command_option *option)
{
	char letter[] = {'-', option->letter, ',', '\0'};
	const char *before = option->argument_optional ? " [" : " ";
	char term[96];
	snprintf(term, sizeof(term), "%3s --%s%s%s%s", option->letter ? letter : "", option->name,
		 option->argument ? before : "", option->argument ?: "",
		 option->argument_optional ? "]" : "");
	print_entry(page, term, OPTION_COLUMN, option->help);
}

static void print_lines(const struct terminal *page, const char *text, size_t indent)
{
	char *copy = for_output(strdup(text));
	for (char *rest = copy; rest && *rest;) {
		print_spaces(page->stream, indent);
		print_wrapped(page, strsep(&rest, "\n"), indent);
	}
	free(copy);
}

void help_print_overview(FILE *stream, const struct command *const *commands)
{
	struct terminal page = page_of(stream);
	print_wrapped(&page, "ticktally counts and samples what a Linux program does.", 0);
	print_heading(&page, "Usage:");
	print_lines(&page, "ticktally COMMAND [OPTIONS]\nticktally --version", 2);
	print_heading(&page, "Commands:");
	for (; *commands; commands++)
		print_entry(&page, (*commands)->name, COMMAND_COLUMN, (*commands)->summary);
	print_heading(&page, "To begin:");
	print_lines(&page, "ticktally record -- ./program\nticktally report", 2);
}

void help_print_command(FILE *stream, const struct command *command)
{
	struct terminal page = page_of(stream);
	print_wrapped(&page, command->summary, 0);
	print_heading(&page, "Usage:");
	char usage[160];
	snprintf(usage, sizeof(usage), "ticktally %s [OPTIONS] %s", command->name,
		 command->operands ?: "");
	print_lines(&page, usage, 2);
	if (command->description) {
		fputc('\n', stream);
		print_lines(&page, command->description, 0);
	}
	print_heading(&page, "Options:");
	for (size_t i = 0; i < command->option_count; i++)
		print_option(&page, &command->options[i]);
	print_option(&page, &help_option);
	if (command->examples) {
		print_heading(&page, "Examples:");
		print_lines(&page, command->examples, 2);
	}
}
