#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "commands/annotate/annotate.h"
#include "print/formatted.h"
#include "print/notes.h"
#include "print/quantity.h"

enum {
	HOTTEST_LINES = 3,
	CONTEXT = 3,	       /* Rows that are kept on either side of a warm one. */
	SHORTEST_OMISSION = 6, /* Rows. */
	WARM_ONE_IN = 200,     /* A row with less of the function's weight is cold. */
	WEIGHTS_WIDTH = 2 * SHARE_WIDTH + 2,
	INSTRUCTION_WIDTH = 44,
	LONGEST_WHOLE_NAME = 48,
};

struct listing {
	struct view view; /* Its weight is the function's. */
	const struct tt_annotation *annotation;
	enum tt_listing_kind kind;
	uint64_t least; /* The weight of a warm row. */
	bool omitted;
};

static const struct tt_listing_line *row_at(const struct listing *listing, size_t index)
{
	return tt_annotation_line(listing->annotation, listing->kind, index);
}

static const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

static bool same_text(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

/* Whether this is a sign of "operator<<" or its like, or of an arrow. */
static bool is_in_operator(const char *name, const char *at)
{
	const char *start = at;
	while (start > name && strchr("<=>-", start[-1]))
		start--;
	size_t length = strlen("operator");
	return strchr("<>", *at) &&
	       (at[-1] == '-' || ((size_t)(start - name) >= length &&
				  strncmp(start - length, "operator", length) == 0));
}

struct brief_name {
	char text[256];
};

/* A long C++ or Rust name loses what is within its brackets: "std::vector<>::push_back()". */
static struct brief_name abbreviate(const char *name)
{
	struct brief_name brief = {""};
	bool is_long = strlen(name) > LONGEST_WHOLE_NAME;
	size_t length = 0, depth = 0;
	for (const char *at = name; *at && length + 1 < sizeof(brief.text); at++) {
		bool bracket = is_long && at != name && !is_in_operator(name, at);
		depth -= bracket && depth && strchr(">)", *at);
		if (!depth)
			brief.text[length++] = *at;
		depth += bracket && strchr("<(", *at);
	}
	return brief;
}

/* Goes on from `*column` as far as the terminal is wide. */
__attribute__((format(printf, 4, 5))) static void put(const struct listing *listing, size_t *column,
						      enum style style, const char *format, ...)
{
	const struct terminal *terminal = &listing->view.terminal;
	char *text = FORMATTED_ARGUMENTS(format);
	if (text && *column + strlen("...") < terminal->width) {
		set_style(terminal, style);
		*column += print_fitted(terminal, text, terminal->width - *column);
		set_style(terminal, STYLE_PLAIN);
	}
	free(text);
}

/* Returns the row's style. The mark shows a hot row where there is no colour. */
static enum style print_weights(const struct listing *listing, const struct tt_listing_line *row)
{
	bool hot = row->total && row->total >= listing->view.coverage->weight / 10;
	if (row->total) {
		view_print_share(&listing->view, row->self);
		view_print_share(&listing->view, row->total);
	} else {
		print_spaces(stdout, (size_t)2 * SHARE_WIDTH);
	}
	print_styled(&listing->view.terminal, STYLE_HOT, hot ? " >" : "  ");
	return hot ? STYLE_BOLD : STYLE_PLAIN;
}

static void print_source_row(const struct listing *listing, const struct tt_listing_line *row)
{
	size_t column = WEIGHTS_WIDTH;
	enum style style = print_weights(listing, row);
	if (row->line)
		put(listing, &column, STYLE_DIM, "%6u", row->line);
	if (!row->line || *row->text)
		put(listing, &column, style, "  %s", row->line ? row->text : "[no line]");
	putchar('\n');
}

static bool same_place(const struct tt_listing_line *a, const struct tt_listing_line *b)
{
	return a->line == b->line && a->inlined_line == b->inlined_line &&
	       same_text(a->file, b->file) && same_text(a->inlined, b->inlined);
}

/* A place is given where it changes, and wherever there is weight. */
static void print_instruction(const struct listing *listing, const struct tt_listing_line *row,
			      const struct tt_listing_line *previous)
{
	size_t column = WEIGHTS_WIDTH;
	enum style style = print_weights(listing, row);
	put(listing, &column, STYLE_DIM, " %6" PRIx64, row->address);
	size_t place_column = column + INSTRUCTION_WIDTH;
	if (*row->text)
		put(listing, &column, style, "  %s", row->text);
	if (row->target)
		put(listing, &column, STYLE_ACCENT, " <%s>", abbreviate(row->target).text);
	if (row->file && (row->total || !previous || !same_place(row, previous))) {
		size_t length = strlen(file_name(row->file)) + strlen("  :1234");
		size_t room = listing->view.terminal.width > length
				      ? listing->view.terminal.width - length
				      : 0;
		place_column = place_column < room ? place_column : room;
		put(listing, &column, STYLE_DIM, "%*s  %s:%u",
		    (int)(column < place_column ? place_column - column : 0), "",
		    file_name(row->file), row->line);
		if (row->inlined)
			put(listing, &column, STYLE_DIM, " > %s %s:%u",
			    abbreviate(row->inlined).text, file_name(row->inlined_file ?: "?"),
			    row->inlined_line);
	}
	putchar('\n');
}

static void print_row(const struct listing *listing, const struct tt_listing_line *row,
		      const struct tt_listing_line *previous)
{
	if (listing->kind == TT_LISTING_SOURCE)
		print_source_row(listing, row);
	else
		print_instruction(listing, row, previous);
}

/* A row belongs under its file or its symbol. */
static const char *group_of(const struct listing *listing, const struct tt_listing_line *row)
{
	return listing->kind == TT_LISTING_SOURCE ? row->file : row->symbol;
}

static void print_heading(const struct listing *listing, const char *kind, const char *name)
{
	size_t column = 0;
	putchar('\n');
	put(listing, &column, STYLE_BOLD, "%*s%*s   %s%s", SHARE_WIDTH, "Self", SHARE_WIDTH,
	    "Total", kind, name ?: "");
	putchar('\n');
}

static void print_omission(struct listing *listing, size_t first, size_t end)
{
	struct tt_listing_line sum = {0};
	size_t column = WEIGHTS_WIDTH;
	for (size_t i = first; i < end; i++)
		sum.self += row_at(listing, i)->self;
	print_weights(listing, &(struct tt_listing_line){0});
	put(listing, &column, STYLE_DIM, "   ...  %s cold %s", format_count(end - first).text,
	    listing->kind == TT_LISTING_SOURCE ? "lines" : "instructions");
	if (sum.self)
		put(listing, &column, STYLE_DIM, ", %s self",
		    format_share(sum.self, listing->view.coverage->weight).text);
	putchar('\n');
	listing->omitted = true;
}

static void print_group(struct listing *listing, size_t first, size_t end)
{
	const struct tt_listing_line *previous = NULL;
	for (size_t i = first, warm = first, context_end = first; i < end; i++) {
		for (warm = warm > i ? warm : i;
		     warm < end && row_at(listing, warm)->total < listing->least;)
			warm++;
		size_t resume = warm == end ? end : warm - (warm < CONTEXT ? warm : CONTEXT);
		if (i >= context_end && resume >= i + SHORTEST_OMISSION) {
			print_omission(listing, i, resume);
			previous = NULL;
			i = resume - 1;
			continue;
		}
		const struct tt_listing_line *row = row_at(listing, i);
		if (previous && previous->size &&
		    previous->address + previous->size != row->address)
			printf("%*s\n", WEIGHTS_WIDTH + 6, "...");
		if (i == warm)
			context_end = i + 1 + CONTEXT;
		print_row(listing, row, previous);
		previous = row;
	}
}

static uint64_t heaviest(const struct listing *listing)
{
	uint64_t most = 0;
	for (size_t i = 0; row_at(listing, i); i++)
		most = row_at(listing, i)->total > most ? row_at(listing, i)->total : most;
	return most;
}

static void print_listing(struct listing *listing, enum tt_listing_kind kind, bool all)
{
	listing->kind = kind;
	/* Where the weight is spread thinly, the heaviest rows are warm all the same. */
	uint64_t share = listing->view.coverage->weight / WARM_ONE_IN, half = heaviest(listing) / 2;
	listing->least = all ? 0 : (share < half ? share : half) ?: 1;
	for (size_t first = 0, end = 0; row_at(listing, first); first = end) {
		const char *group = group_of(listing, row_at(listing, first));
		while (row_at(listing, end) &&
		       same_text(group_of(listing, row_at(listing, end)), group))
			end++;
		print_heading(listing, kind == TT_LISTING_SOURCE ? "" : "Instructions in ", group);
		print_group(listing, first, end);
	}
}

static void print_hottest(struct listing *listing)
{
	const struct tt_listing_line *hottest[HOTTEST_LINES + 1] = {0}, *row;
	listing->kind = TT_LISTING_SOURCE;
	for (size_t i = 0; (row = row_at(listing, i)); i++) {
		if (!row->total || !row->line)
			continue;
		size_t at = HOTTEST_LINES;
		for (; at && (!hottest[at - 1] || hottest[at - 1]->total < row->total); at--)
			hottest[at] = hottest[at - 1];
		hottest[at] = row;
	}
	if (hottest[0])
		print_heading(listing, "Hottest lines", NULL);
	for (size_t i = 0; i < HOTTEST_LINES && (row = hottest[i]); i++) {
		size_t column = WEIGHTS_WIDTH;
		enum style style = print_weights(listing, row);
		put(listing, &column, STYLE_DIM, " %s:%u", file_name(row->file), row->line);
		if (*row->text)
			put(listing, &column, style, "  %s", row->text + strspn(row->text, " "));
		putchar('\n');
	}
}

void annotation_print(const struct tt_annotation *annotation, const struct tt_coverage *coverage,
		      struct annotation_style style)
{
	const struct tt_row *function = tt_annotation_function(annotation);
	struct view view = {terminal_of(stdout), coverage};
	set_style(&view.terminal, STYLE_BOLD);
	view_print_line(&view, "%s in %s", function->name, function->module);
	set_style(&view.terminal, STYLE_PLAIN);
	if (*coverage->filters)
		view_print_line(&view, "Only %s.", coverage->filters);
	view_print_line(&view, "Total %s (%s of the %s), self %s. Shares are of that total.",
			format_weight(function->total, coverage->unit).text,
			format_share(function->total, coverage->weight).text, coverage->event,
			format_weight(function->self, coverage->unit).text);
	set_style(&view.terminal, STYLE_WARM);
	for (size_t i = 0; tt_annotation_note(annotation, i); i++)
		view_print_line(&view, "%s", tt_annotation_note(annotation, i));
	set_style(&view.terminal, STYLE_PLAIN);

	struct tt_coverage of_function = {.weight = function->total};
	struct listing listing = {{view.terminal, &of_function}, annotation};
	const struct tt_listing_line *first = tt_annotation_line(annotation, TT_LISTING_SOURCE, 0);
	if (style.source && first && first->file) {
		print_hottest(&listing);
		print_listing(&listing, TT_LISTING_SOURCE, style.all);
	}
	if (style.instructions)
		print_listing(&listing, TT_LISTING_INSTRUCTIONS, style.all);
	if (listing.omitted) {
		putchar('\n');
		view_print_remark(&view, "--all shows the cold stretches too.");
	}
	notes_print(&view.terminal, coverage, NOTES_SERIOUS);
}
