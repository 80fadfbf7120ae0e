#include <limits.h>
#include <string.h>

#include "print/quantity.h"
#include "views/views.h"

enum {
	GUIDE_WIDTH = 3,
	DEEPEST_GUIDE = 40,
	/* Of a long chain of calls that merely pass their weight on, only the ends are shown. */
	CHAIN_HEAD = 5,
	CHAIN_TAIL = 4,
	SHORTEST_GAP = 4,
	LEAST_NAME_WIDTH = 16,
};

struct strokes {
	const char *through, *branch, *last_branch, *callee, *caller, *gap;
};

static const struct strokes unicode_strokes = {"│  ", "├─ ", "└─ ", "↳ ", "← ", "⋮ "};
static const struct strokes ascii_strokes = {"|  ", "|- ", "`- ", "> ", "< ", ": "};

/* Only a fork indents; a chain of only children goes straight down. */
struct fork {
	uint32_t end;	/* Of the subtree of the branch being printed. */
	bool continues; /* Another branch follows. */
};

struct painter {
	const struct view *view;
	const struct tt_tree *tree;
	const struct strokes *strokes;
	struct tree_style style;
	size_t indent; /* Columns before the guides. */
	size_t deepest;
	struct fork forks[DEEPEST_GUIDE];
	size_t fork_count;
};

static bool is_only_child(const struct tt_tree *tree, size_t index)
{
	const struct tt_tree_node *node = tt_tree_node(tree, index);
	return node && node->depth && node->parent + 1 == index &&
	       node->end == tt_tree_node(tree, node->parent)->end;
}

/* How many nodes from `index` on are only children with one child and next to no self weight. */
static size_t chain_length(const struct painter *painter, size_t index)
{
	size_t end = index;
	for (; is_only_child(painter->tree, end) && is_only_child(painter->tree, end + 1); end++) {
		const struct tt_tree_node *node = tt_tree_node(painter->tree, end);
		bool notable_cycle = node->cycle && !painter->style.callers;
		if (notable_cycle || node->self > painter->view->coverage->weight / 200)
			break;
	}
	return end - index;
}

/* Returns the columns used. */
static size_t print_guides(const struct painter *painter, const char *stroke)
{
	const struct terminal *terminal = &painter->view->terminal;
	print_spaces(terminal->stream, COLUMN_GAP);
	set_style(terminal, STYLE_DIM);
	for (size_t i = 0; i < painter->fork_count; i++)
		fputs(painter->forks[i].continues ? painter->strokes->through : "   ",
		      terminal->stream);
	fputs(stroke, terminal->stream);
	set_style(terminal, STYLE_PLAIN);
	return painter->indent + COLUMN_GAP + painter->fork_count * GUIDE_WIDTH +
	       text_width(stroke);
}

/* Prints `remark` after a name if there is room to spare. */
static void print_remark(const struct terminal *terminal, enum style style, const char *remark,
			 size_t *room)
{
	size_t width = text_width(remark);
	if (!width || COLUMN_GAP + width > *room)
		return;
	print_spaces(terminal->stream, COLUMN_GAP);
	print_styled(terminal, style, remark);
	*room -= COLUMN_GAP + width;
}

static bool is_offset(const struct tt_tree_node *node)
{
	size_t length = strlen(node->module);
	return strncmp(node->name, node->module, length) == 0 && node->name[length] == '+';
}

static void print_name(const struct painter *painter, const struct tt_tree_node *node, size_t used)
{
	const struct terminal *terminal = &painter->view->terminal;
	size_t room = terminal->width > used ? terminal->width - used : 0;
	char recursion[48] = "";
	if (node->cycle > 1)
		snprintf(recursion, sizeof(recursion), "(recursive, cycle of %u)", node->cycle);
	else if (node->cycle)
		snprintf(recursion, sizeof(recursion), "(recursive)");
	size_t reserved = node->cycle ? COLUMN_GAP + strlen(recursion) : 0;
	set_style(terminal, node->depth ? STYLE_PLAIN : STYLE_BOLD);
	room -= print_fitted(terminal, node->name,
			     room >= reserved + LEAST_NAME_WIDTH ? room - reserved : room);
	set_style(terminal, STYLE_PLAIN);
	print_remark(terminal, STYLE_ACCENT, recursion, &room);
	/* The module is named where it changes, unless the name is module+0xOFFSET. */
	const char *outer = node->depth ? tt_tree_node(painter->tree, node->parent)->module : NULL;
	char module[NAME_MAX + sizeof("[]")];
	if (node->module && (!outer || strcmp(outer, node->module) != 0) && !is_offset(node)) {
		snprintf(module, sizeof(module), *node->module == '[' ? "%s" : "[%s]",
			 node->module);
		print_remark(terminal, STYLE_DIM, module, &room);
	}
	fputc('\n', terminal->stream);
}

static void print_node(struct painter *painter, size_t index)
{
	const struct tt_tree_node *node = tt_tree_node(painter->tree, index);
	const struct strokes *strokes = painter->strokes;
	while (painter->fork_count && painter->forks[painter->fork_count - 1].end <= index)
		painter->fork_count--;
	view_print_share(painter->view, node->total);
	if (!painter->style.callers)
		view_print_share(painter->view, node->self);
	bool forks = node->depth && !is_only_child(painter->tree, index);
	bool continues = forks && node->end < tt_tree_node(painter->tree, node->parent)->end;
	const char *stroke = painter->style.callers ? strokes->caller : strokes->callee;
	if (forks)
		stroke = continues ? strokes->branch : strokes->last_branch;
	/* Where there is no room to indent further, the depth is spelt out. */
	char depth[16];
	bool crowded = painter->fork_count == painter->deepest;
	snprintf(depth, sizeof(depth), "[%u] ", node->depth);
	print_name(painter, node,
		   print_guides(painter, !node->depth ? ""
					 : crowded    ? depth
						      : stroke));
	if (forks && !crowded)
		painter->forks[painter->fork_count++] = (struct fork){node->end, continues};
}

static void print_gap(const struct painter *painter, size_t count)
{
	const struct terminal *terminal = &painter->view->terminal;
	char text[64];
	snprintf(text, sizeof(text), "%s more frames", format_count(count).text);
	print_spaces(terminal->stream, painter->indent);
	size_t used = print_guides(painter, painter->strokes->gap);
	set_style(terminal, STYLE_DIM);
	print_fitted(terminal, text, terminal->width > used ? terminal->width - used : 0);
	set_style(terminal, STYLE_PLAIN);
	fputc('\n', terminal->stream);
}

static void print_titles(const struct painter *painter)
{
	const struct terminal *terminal = &painter->view->terminal;
	set_style(terminal, STYLE_BOLD);
	fprintf(terminal->stream, "%*s", SHARE_WIDTH, painter->style.callers ? "Share" : "Total");
	if (!painter->style.callers)
		fprintf(terminal->stream, "%*s", SHARE_WIDTH, "Self");
	print_spaces(terminal->stream, COLUMN_GAP);
	print_fitted(terminal, painter->style.callers ? "Function, then its callers" : "Function",
		     terminal->width - painter->indent - COLUMN_GAP);
	set_style(terminal, STYLE_PLAIN);
	fputc('\n', terminal->stream);
}

size_t tree_print(const struct view *view, const struct tt_tree *tree, struct tree_style style)
{
	struct painter painter = {
		.view = view,
		.tree = tree,
		.strokes = view->terminal.unicode ? &unicode_strokes : &ascii_strokes,
		.style = style,
		.indent = style.callers ? SHARE_WIDTH : 2 * SHARE_WIDTH,
	};
	size_t levels =
		(view->terminal.width - painter.indent - LEAST_NAME_WIDTH) * 2 / 3 / GUIDE_WIDTH;
	painter.deepest = levels < DEEPEST_GUIDE ? levels : DEEPEST_GUIDE;
	print_titles(&painter);
	/* Among callers, the far end is the same start-up code every time. */
	size_t tail = style.callers ? 0 : CHAIN_TAIL;
	size_t index = 0;
	size_t chain_start = 0;
	size_t chain_end = 0;
	for (size_t rows = 0; index < tt_tree_count(tree) && rows < view->limit; rows++) {
		if (index >= chain_end && !style.expand) {
			chain_start = index;
			chain_end = index + chain_length(&painter, index);
		}
		if (index == chain_start + CHAIN_HEAD && index + SHORTEST_GAP + tail <= chain_end) {
			print_gap(&painter, chain_end - tail - index);
			index = chain_end - tail;
			continue;
		}
		if (index && !tt_tree_node(tree, index)->depth)
			fputc('\n', view->terminal.stream);
		print_node(&painter, index++);
	}
	return tt_tree_count(tree) - index;
}

/* A flat list, since most JSON readers give up on nesting as deep as real stacks. */
void tree_write_json(struct json *json, const struct tt_tree *tree, bool callers, size_t limit)
{
	json_begin_array(json, callers ? "callers" : "tree");
	for (size_t i = 0; i < tt_tree_count(tree) && i < limit; i++) {
		const struct tt_tree_node *node = tt_tree_node(tree, i);
		json_begin_object(json, NULL);
		json_string(json, "name", node->name);
		json_string(json, "module", node->module);
		if (!callers)
			json_unsigned(json, "self", node->self);
		json_unsigned(json, "total", node->total);
		json_unsigned(json, "depth", node->depth);
		if (node->depth)
			json_unsigned(json, "parent", node->parent);
		else
			json_null(json, "parent");
		json_end_object(json);
	}
	json_end_array(json);
}
