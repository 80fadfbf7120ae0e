/* A tool of the build, which turns the commands' tables into section 1 of the manual.
 * Its last argument names the prose of ticktally(1). */
#include <ctype.h>
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <ticktally/ticktally.h>

#include "commands.h"
#include "parse/help.h"

/* What roff would take for markup is escaped, and `text` becomes bold. */
static void print_escaped(const char *text, size_t length)
{
	bool bold = false;
	if (*text == '.')
		fputs("\\&", stdout);
	for (const char *end = text + length; text < end; text++) {
		if (*text == '`') {
			bold = !bold;
			fputs(bold ? "\\fB" : "\\fR", stdout);
		} else if (strchr("-\\'~^", *text)) {
			printf("\\%s", *text == '-'    ? "-"
				       : *text == '\\' ? "e"
				       : *text == '~'  ? "(ti"
				       : *text == '^'  ? "(ha"
						       : "(aq");
		} else {
			putchar(*text);
		}
	}
}

static void print_piece(const char *before, const char *text, const char *after)
{
	fputs(before, stdout);
	print_escaped(text, strlen(text));
	fputs(after, stdout);
}

static void print_lines(const char *text, const char *between)
{
	while (*text) {
		size_t length = strcspn(text, "\n");
		print_escaped(text, length);
		putchar('\n');
		text += length + strspn(text + length, "\n");
		if (*text)
			fputs(between, stdout);
	}
}

/* Standard output goes to the page from here on. */
static void begin_page(const char *folder, const char *date, const char *name, const char *summary)
{
	char path[PATH_MAX];
	snprintf(path, sizeof(path), "%s/%s.1", folder, name);
	if (!freopen(path, "w", stdout))
		err(1, "cannot write %s", path);
	fputs(".TH ", stdout);
	for (const char *letter = name; *letter; letter++)
		putchar(toupper((unsigned char)*letter));
	printf(" 1 %s \"ticktally %s\" \"ticktally manual\"\n.nr HY 0\n.nh\n.ad l\n", date,
	       tt_version());
	printf(".SH NAME\n%s \\- %c", name, tolower((unsigned char)*summary));
	print_piece("", summary + 1, "\n");
}

static void end_page(void)
{
	if (fflush(stdout) != 0 || ferror(stdout))
		err(1, "cannot write a page");
}

static void print_option(const struct command_option *option)
{
	puts(".TP");
	if (option->letter)
		printf("\\fB\\-%c\\fR, ", option->letter);
	print_piece("\\fB\\-\\-", option->name, "\\fR");
	if (option->argument)
		print_piece(option->argument_optional ? " [\\fI" : " \\fI", option->argument,
			    option->argument_optional ? "\\fR]" : "\\fR");
	print_piece("\n", option->help, ".\n");
}

static void print_command(const struct command *command)
{
	printf(".SH SYNOPSIS\n\\fBticktally %s\\fR [OPTIONS]", command->name);
	print_piece(*command->operands ? " " : "", command->operands, "\n.SH DESCRIPTION\n");
	print_piece("", command->summary, ".\n");
	if (command->description) {
		puts(".PP");
		print_lines(command->description, ".PP\n");
	}
	puts(".SH OPTIONS");
	for (size_t i = 0; i < command->option_count; i++)
		print_option(&command->options[i]);
	print_option(&help_option);
	if (command->examples) {
		puts(".SH EXAMPLES\n.EX");
		print_lines(command->examples, "");
		puts(".EE");
	}
	puts(".SH SEE ALSO\n.BR ticktally (1)");
}

static void print_overview(void)
{
	puts(".SH SYNOPSIS\n\\fBticktally\\fR \\fICOMMAND\\fR [OPTIONS]\n.br\n"
	     ".B ticktally \\-\\-version");
	for (char line[1024]; fgets(line, sizeof(line), stdin);) {
		if (strcmp(line, "@COMMANDS@\n") != 0) {
			fputs(line, stdout);
			continue;
		}
		for (const struct command *const *command = commands; *command; command++) {
			printf(".TP\n.BR ticktally\\-%s (1)\n", (*command)->name);
			print_piece("", (*command)->summary, ".\n");
		}
	}
}

int main(int argc, char **argv)
{
	if (argc != 4 || !freopen(argv[3], "r", stdin))
		errx(2, "usage: %s FOLDER DATE OVERVIEW", argv[0]);
	begin_page(argv[1], argv[2], "ticktally", "Count and sample what a Linux program does");
	print_overview();
	end_page();
	for (const struct command *const *command = commands; *command; command++) {
		char name[64];
		snprintf(name, sizeof(name), "ticktally-%s", (*command)->name);
		begin_page(argv[1], argv[2], name, (*command)->summary);
		print_command(*command);
		end_page();
	}
	return 0;
}
