/* A sample counts once for a line's total, however often recursion passes that line. */
#include "analysis/annotation.h"

/* A stack that ends in a site. Node 0 stands above them all. */
struct node {
	uint32_t stack, site;
	uint32_t parent, first_child, next_sibling;
};

struct weigher {
	struct tt_annotator *annotator;
	struct tt_map files; /* From a hash of the path to the first line in it. */
	struct tt_map lines; /* From that and a line's number to the line. */
	struct tt_map line_of_location;
	TT_VECTOR(struct node) nodes;
	/* How often the path to the current node passes each. */
	uint32_t *in_line, *in_instruction, in_function;
};

static void free_weigher(struct weigher *weigher)
{
	tt_map_free(&weigher->files);
	tt_map_free(&weigher->lines);
	tt_map_free(&weigher->line_of_location);
	tt_vector_free(&weigher->nodes);
	free(weigher->in_line);
	free(weigher->in_instruction);
}

/* TT_NONE when memory runs out. Lines of one file share the address of its path. */
static uint32_t enter_line(struct weigher *weigher, const char *file, uint32_t number)
{
	__auto_type source = &weigher->annotator->result->source;
	uint32_t next = (uint32_t)source->count;
	struct tt_listing_line line = {"", .file = file, .line = file ? number : 0};
	uint32_t first =
		tt_map_intern(&weigher->files, file ? tt_hash_bytes(file, strlen(file)) : 0, next);
	if (first == TT_NONE)
		return TT_NONE;
	if (first != next)
		line.file = source->items[first].file;
	uint32_t index = tt_map_intern(&weigher->lines, tt_pair(first, line.line), next);
	return index != next || tt_vector_push(source, line) ? index : TT_NONE;
}

static uint32_t end_of_locations(const struct tt_profile *profile, const struct tt_site *site)
{
	const struct tt_frame *frame = &profile->frames.items[site->frame];
	return frame->first_location + frame->location_count;
}

static struct tt_error *list_lines(struct weigher *weigher)
{
	struct tt_annotator *annotator = weigher->annotator;
	const struct tt_profile *profile = annotator->profile;
	tt_vector_each(site, &annotator->sites)
		for (uint32_t at = site->location; at < end_of_locations(profile, site); at++) {
			const struct tt_location *location = &profile->locations.items[at];
			if (!annotator->chosen[location->function])
				continue;
			uint32_t line =
				enter_line(weigher, tt_annotate_text(annotator, location->file),
					   location->line);
			TT_TRY_ALLOC(line != TT_NONE &&
				     tt_map_put(&weigher->line_of_location, at, line));
		}
	tt_vector_each(instruction, &annotator->result->instructions)
		if (instruction->file && instruction->line)
			TT_TRY_ALLOC(enter_line(weigher, instruction->file, instruction->line) !=
				     TT_NONE);
	const struct tt_row *function = &annotator->result->function;
	if (function->file && function->line)
		TT_TRY_ALLOC(enter_line(weigher, function->file, function->line) != TT_NONE);
	return NULL;
}

static struct tt_error *build_tree(struct weigher *weigher)
{
	const struct tt_annotator *annotator = weigher->annotator;
	const struct tt_profile *profile = annotator->profile;
	TT_AUTO_FREE uint32_t *site_after = calloc(profile->frames.count + 1, sizeof(*site_after));
	TT_AUTO_FREE uint32_t *nearest = tt_stack_array(profile->stacks.count, sizeof(*nearest));
	TT_TRY_ALLOC(site_after && nearest && tt_vector_push(&weigher->nodes, (struct node){0}));
	for (uint32_t i = 0; i < annotator->sites.count; i++)
		site_after[annotator->sites.items[i].frame] = i + 1;
	for (uint32_t i = TT_ROOT_COUNT; i < profile->stacks.count; i++) {
		const struct tt_stack *stack = &profile->stacks.items[i];
		uint32_t parent = nearest[i] = nearest[stack->parent];
		if (!site_after[stack->frame] || !annotator->totals[i])
			continue;
		struct node node = {i, site_after[stack->frame] - 1, parent,
				    .next_sibling = weigher->nodes.items[parent].first_child};
		nearest[i] = weigher->nodes.items[parent].first_child =
			(uint32_t)weigher->nodes.count;
		TT_TRY_ALLOC(tt_vector_push(&weigher->nodes, node));
	}
	return NULL;
}

/* Whether this enters what the path was not yet in. */
static bool pass(uint32_t *passes, bool entering)
{
	*passes = entering ? *passes + 1 : *passes - 1;
	return entering && *passes == 1;
}

static void visit(struct weigher *weigher, const struct node *node, bool entering)
{
	const struct tt_annotator *annotator = weigher->annotator;
	struct tt_annotation *result = annotator->result;
	const struct tt_site *site = &annotator->sites.items[node->site];
	uint64_t total = annotator->totals[node->stack];
	uint64_t self = entering ? annotator->selection->weights[node->stack] : 0;
	result->function.self += self;
	result->function.total += pass(&weigher->in_function, entering) ? total : 0;
	if (site->instruction != TT_NONE) {
		struct tt_listing_line *line = &result->instructions.items[site->instruction];
		line->self += self;
		line->total +=
			pass(&weigher->in_instruction[site->instruction], entering) ? total : 0;
	}
	for (uint32_t at = site->location; at < end_of_locations(annotator->profile, site); at++) {
		uint32_t index = tt_map_get(&weigher->line_of_location, at);
		if (index == TT_NONE)
			continue;
		result->source.items[index].self += at == site->location ? self : 0;
		result->source.items[index].total +=
			pass(&weigher->in_line[index], entering) ? total : 0;
	}
}

static void walk_tree(struct weigher *weigher)
{
	struct node *nodes = weigher->nodes.items;
	for (uint32_t at = 0; nodes && (at || nodes[0].first_child);) {
		uint32_t child = nodes[at].first_child;
		visit(weigher, &nodes[child ?: at], child);
		if (child)
			nodes[at].first_child = nodes[child].next_sibling;
		at = child ?: nodes[at].parent;
	}
}

/* Lines that are not known come last. */
static int by_place(const void *first, const void *second)
{
	const struct tt_listing_line *a = first, *b = second;
	if (a->file == b->file)
		return TT_ORDER(a->line - 1, b->line - 1);
	return a->file && b->file ? strcmp(a->file, b->file) : TT_ORDER(!a->file, !b->file);
}

struct tt_error *tt_annotate_weights(struct tt_annotator *annotator)
{
	struct tt_annotation *result = annotator->result;
	TT_CLEANUP(free_weigher) struct weigher weigher = {annotator};
	TT_TRY(list_lines(&weigher));
	TT_TRY(build_tree(&weigher));
	weigher.in_line = calloc(result->source.count + 1, sizeof(uint32_t));
	weigher.in_instruction = calloc(result->instructions.count + 1, sizeof(uint32_t));
	TT_TRY_ALLOC(weigher.in_line && weigher.in_instruction);
	walk_tree(&weigher);
	tt_vector_sort(&result->source, by_place);
	return NULL;
}
