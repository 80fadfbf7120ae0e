#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands/annotate/annotate.h"
#include "print/failure.h"
#include "print/notes.h"
#include "print/progress.h"
#include "print/quantity.h"
#include "print/shell.h"
#include "run/choice.h"

enum {
	OPTION_SOURCE = CHOICE_OPTION_COUNT,
	OPTION_INSTRUCTIONS,
	OPTION_ALL,
	OPTION_SOURCE_MAP,
	OPTION_JSON,
};

enum {
	MOST_CHOICES = 25
};

/* clang-format off */
static const struct command_option options[] = {
	CHOICE_OPTIONS,
	[OPTION_SOURCE] = {0, "source", NULL, "Show only the source lines"},
	[OPTION_INSTRUCTIONS] = {0, "instructions", NULL, "Show only the instructions"},
	[OPTION_ALL] = {'a', "all", NULL, "Do not leave out long cold stretches"},
	[OPTION_SOURCE_MAP] = {0, "source-map", "OLD=NEW", "Look in NEW for source that was compiled in OLD; may be repeated"},
	[OPTION_JSON] = {0, "json", NULL, "Write JSON, with nothing left out"},
};
/* clang-format on */

/* The functions that an ambiguous name may mean, as lines to print after the error. */
struct choices {
	FILE *stream;
	char *text;
	size_t size, count;
	uint64_t weight;
};

static void offer(void *context, const char *pattern, const struct tt_row *function)
{
	struct choices *choices = context;
	if (choices->count++ >= MOST_CHOICES)
		return;
	fprintf(choices->stream, "  %*s  ", SHARE_WIDTH,
		format_share(function->total, choices->weight).text);
	print_shell_word(choices->stream, pattern);
	fputc('\n', choices->stream);
}

static void print_choices(const struct choices *choices, struct tt_error *error)
{
	fail("%s", tt_error_cause(error));
	tt_error_free(error);
	advise("give one of these, listed by total weight:");
	fputs(choices->text, stderr);
	if (choices->count > MOST_CHOICES)
		fprintf(stderr, "  and %zu more\n", choices->count - MOST_CHOICES);
}

/* Prints why when it returns NULL. */
static struct tt_annotation *open_annotation(const struct arguments *arguments,
					     const struct tt_selection *selection)
{
	const char **maps = option_values(arguments, OPTION_SOURCE_MAP);
	struct choices choices = {.weight = tt_selection_coverage(selection)->weight};
	choices.stream = maps ? open_memstream(&choices.text, &choices.size) : NULL;
	if (!choices.stream) {
		free(maps);
		fail_no_memory();
		return NULL;
	}

	struct tt_annotation_opts opts = {
		.size = sizeof(opts),
		.function = arguments->operands[0],
		.source_maps = maps,
		.symfs = option_text(arguments, CHOICE_SYMFS, NULL),
		.offer = offer,
		.offer_context = &choices,
	};
	struct tt_annotation *annotation = NULL;
	struct tt_error *error = tt_annotation_open(selection, &opts, &annotation);
	if (fclose(choices.stream) == 0 && choices.count)
		print_choices(&choices, error);
	else if (error)
		fail_with(error);
	free(choices.text);
	free(maps);
	return annotation;
}

static void write_listing(struct json *json, const struct tt_annotation *annotation,
			  enum tt_listing_kind kind)
{
	json_begin_array(json, kind == TT_LISTING_SOURCE ? "lines" : "instructions");
	const struct tt_listing_line *line;
	for (size_t i = 0; (line = tt_annotation_line(annotation, kind, i)); i++) {
		json_begin_object(json, NULL);
		json_string(json, "text", line->text);
		json_unsigned(json, "self", line->self);
		json_unsigned(json, "total", line->total);
		json_string(json, "file", line->file);
		json_unsigned(json, "line", line->line);
		if (kind == TT_LISTING_INSTRUCTIONS) {
			json_unsigned(json, "address", line->address);
			json_unsigned(json, "size", line->size);
			json_string(json, "symbol", line->symbol);
			json_string(json, "target", line->target);
			json_string(json, "inlined", line->inlined);
			json_string(json, "inlined_file", line->inlined_file);
			json_unsigned(json, "inlined_line", line->inlined_line);
		}
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_json(const struct tt_annotation *annotation, const struct tt_coverage *coverage,
		       struct annotation_style style)
{
	const struct tt_row *function = tt_annotation_function(annotation);
	struct json json = {.stream = stdout};
	json_begin_object(&json, NULL);
	json_string(&json, "function", function->name);
	json_string(&json, "module", function->module_path);
	json_unsigned(&json, "self", function->self);
	json_unsigned(&json, "total", function->total);
	json_unsigned(&json, "weight", coverage->weight);
	json_string(&json, "event", coverage->event);
	json_string(&json, "unit", coverage->unit);
	json_string(&json, "filters", *coverage->filters ? coverage->filters : NULL);
	notes_write_json(&json, coverage);
	json_begin_array(&json, "listing_notes");
	for (size_t i = 0; tt_annotation_note(annotation, i); i++)
		json_string(&json, NULL, tt_annotation_note(annotation, i));
	json_end_array(&json);
	if (style.source)
		write_listing(&json, annotation, TT_LISTING_SOURCE);
	if (style.instructions)
		write_listing(&json, annotation, TT_LISTING_INSTRUCTIONS);
	json_end_object(&json);
}

static int annotate(const struct arguments *arguments, const struct tt_selection *selection)
{
	struct tt_annotation *annotation = open_annotation(arguments, selection);
	if (!annotation)
		return COMMAND_FAILED;
	bool source = option_given(arguments, OPTION_SOURCE);
	bool instructions = option_given(arguments, OPTION_INSTRUCTIONS);
	struct annotation_style style = {source || !instructions, instructions || !source,
					 option_given(arguments, OPTION_ALL)};
	progress_clear();
	if (option_given(arguments, OPTION_JSON))
		write_json(annotation, tt_selection_coverage(selection), style);
	else
		annotation_print(annotation, tt_selection_coverage(selection), style);
	tt_annotation_close(annotation);
	return 0;
}

static bool names_a_recording(const char *operand)
{
	const char *suffix = strrchr(operand, '.');
	return suffix && (strcmp(suffix, ".tally") == 0 || strcmp(suffix, ".data") == 0) &&
	       access(operand, F_OK) == 0;
}

static int run(const struct arguments *arguments)
{
	if (!arguments->operand_count) {
		fail("annotate needs the name of a function");
		return advise("`ticktally report` lists them; a part of a name is enough");
	}
	if (names_a_recording(arguments->operands[0])) {
		fail("annotate needs the name of a function before the file");
		return advise("try `ticktally annotate FUNCTION %s`", arguments->operands[0]);
	}
	struct arguments rest = {.operands = arguments->operands + 1,
				 .operand_count = arguments->operand_count - 1};
	struct choice choice;
	int code = choice_open(&choice, arguments, profile_operand(&rest))
			   ? annotate(arguments, choice.selection)
			   : COMMAND_FAILED;
	choice_close(&choice);
	return code;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show a function's weight by source line and by instruction",
	.operands = "FUNCTION [FILE]",
	.description =
		"Reads " TT_DEFAULT_PROFILE " unless FILE is given. FUNCTION may be a part of a "
		"name or a glob, and NAME@MODULE tells apart functions of one name.\n\n"
		"Shares are of the function's total. A line's self weight includes the code that "
		"is inlined there; its total includes what it calls.",
	.examples = "ticktally annotate parse_header\n"
		    "ticktally annotate memcpy perf.data --instructions\n"
		    "ticktally annotate parse --source-map /build/app=$HOME/app",
	.options = options,
	.option_count = COUNT(options),
	.max_operands = 2,
	.failure_code = EXIT_ERROR,
	.run = run,
};
