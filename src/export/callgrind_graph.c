#include "export/callgrind_graph.h"

/* A stack. Links are 0 where there is none, as no root is a child. */
struct branch {
	uint64_t samples; /* Of those that end here. */
	uint32_t first_child, next_sibling;
};

struct builder {
	struct tt_call_graph *graph;
	const struct tt_selection *selection;
	const struct tt_profile *profile;
	struct branch *branches;
	uint32_t *nodes;   /* For each function. */
	uint32_t *running; /* For each node: how often it is on the stack being visited. */
	struct tt_map index;
};

static void free_builder(struct builder *builder)
{
	free(builder->branches);
	free(builder->nodes);
	free(builder->running);
	tt_map_free(&builder->index);
}

static void add_cost(struct tt_cost *sum, struct tt_cost cost)
{
	sum->weight += cost.weight;
	sum->samples += cost.samples;
}

/* A site is a location, or, counted on from the last of those, a node that has no source. */
static uint32_t site_of_node(const struct builder *builder, uint32_t node)
{
	return (uint32_t)builder->profile->locations.count + node;
}

static uint32_t extra_node(const struct builder *builder, uint32_t label)
{
	return (uint32_t)builder->profile->functions.count + label;
}

static struct tt_location place_of(const struct builder *builder, uint32_t site)
{
	if (site >= site_of_node(builder, 0))
		return (struct tt_location){site - site_of_node(builder, 0)};
	struct tt_location at = builder->profile->locations.items[site];
	return (struct tt_location){builder->nodes[at.function], at.file, at.file ? at.line : 0};
}

static inline bool add_call(struct builder *builder, uint32_t site, uint32_t callee,
			    struct tt_cost cost)
{
	struct tt_call_graph *graph = builder->graph;
	uint32_t at =
		tt_map_intern(&builder->index, tt_pair(site, callee), (uint32_t)graph->calls.count);
	if (at == TT_NONE ||
	    (at == graph->calls.count &&
	     !tt_vector_push(&graph->calls, (struct tt_call){place_of(builder, site), callee})))
		return false;
	graph->calls.items[at].passes += cost.samples;
	if (callee == TT_NONE || !builder->running[callee])
		add_cost(&graph->calls.items[at].cost, cost);
	return true;
}

static const struct tt_frame *frame_of(const struct builder *builder, uint32_t stack)
{
	return &builder->profile->frames.items[builder->profile->stacks.items[stack].frame];
}

/* Place 0 is the innermost of a frame's inlined calls. */
static uint32_t node_in(const struct builder *builder, const struct tt_frame *frame, uint32_t place)
{
	return builder
		->nodes[builder->profile->locations.items[frame->first_location + place].function];
}

static uint32_t *find_outermost_nodes(const struct builder *builder)
{
	const struct tt_profile *profile = builder->profile;
	uint32_t *outermost = tt_stack_array(profile->stacks.count, sizeof(*outermost));
	if (!outermost)
		return NULL;
	outermost[TT_ROOT_WHOLE] = extra_node(builder, TT_LABEL_NO_STACK);
	outermost[TT_ROOT_CUT] = extra_node(builder, TT_LABEL_CUT);
	for (uint32_t i = TT_ROOT_COUNT; i < profile->stacks.count; i++) {
		uint32_t parent = profile->stacks.items[i].parent;
		const struct tt_frame *frame = frame_of(builder, i);
		outermost[i] = parent == TT_ROOT_WHOLE
				       ? node_in(builder, frame, frame->location_count - 1)
				       : outermost[parent];
	}
	return outermost;
}

/* Counts each stack's samples, and has each thread call its outermost functions. */
static bool add_threads(struct builder *builder)
{
	const struct tt_selection *selection = builder->selection;
	TT_AUTO_FREE uint32_t *outermost = find_outermost_nodes(builder);
	if (!outermost)
		return false;
	uint32_t first_site = site_of_node(builder, builder->graph->first_thread);
	struct tt_sample_decoder decoder = tt_sample_decoder_start(builder->profile);
	const struct tt_sample_entry *sample = &decoder.sample;
	for (uint64_t done = 0; tt_selection_next(selection, &decoder); done++) {
		tt_selection_progress(selection, "Merging samples", done,
				      selection->coverage.samples);
		builder->branches[sample->stack].samples++;
		if (!add_call(builder, first_site + sample->thread, outermost[sample->stack],
			      (struct tt_cost){sample->weight, 1}))
			return false;
	}
	return true;
}

/* So far, all calls are those of threads. */
static bool add_processes(struct builder *builder)
{
	const struct tt_call_graph *graph = builder->graph;
	for (size_t i = graph->calls.count; i--;) {
		struct tt_call call = graph->calls.items[i];
		uint32_t thread = call.site.function - graph->first_thread;
		uint32_t process =
			graph->first_process + builder->profile->threads.items[thread].process;
		if (!add_call(builder, site_of_node(builder, process), call.site.function,
			      call.cost))
			return false;
	}
	return true;
}

static void link_sampled_branches(struct builder *builder)
{
	struct branch *branches = builder->branches;
	for (uint32_t i = (uint32_t)builder->profile->stacks.count; i-- > TT_ROOT_COUNT;) {
		if (!branches[i].samples && !branches[i].first_child)
			continue;
		struct branch *parent = &branches[builder->profile->stacks.items[i].parent];
		branches[i].next_sibling = parent->first_child;
		parent->first_child = i;
	}
}

static struct tt_cost own_cost(const struct builder *builder, uint32_t stack)
{
	return (struct tt_cost){builder->selection->weights[stack],
				builder->branches[stack].samples};
}

/* A frame on the stack being visited, with the cost of what has been visited under it. */
struct level {
	const struct tt_frame *frame; /* NULL for a root. */
	struct tt_cost total;
	uint32_t site; /* TT_NONE where the caller is a thread. */
	uint32_t next_child;
};

static bool enter(struct builder *builder, uint32_t stack, struct level *level)
{
	const struct tt_frame *frame = frame_of(builder, stack);
	*level = (struct level){frame, own_cost(builder, stack), frame->first_location,
				builder->branches[stack].first_child};
	for (uint32_t place = 0; place < frame->location_count; place++)
		builder->running[node_in(builder, frame, place)]++;
	return !level->total.samples || add_call(builder, level->site, TT_NONE, level->total);
}

static bool leave(struct builder *builder, const struct level *level, struct level *caller)
{
	uint32_t count = level->frame->location_count;
	for (uint32_t place = 0; place < count; place++) {
		uint32_t node = node_in(builder, level->frame, place);
		uint32_t site = place + 1 < count ? level->site + place + 1 : caller->site;
		builder->running[node]--;
		if (site != TT_NONE && !add_call(builder, site, node, level->total))
			return false;
	}
	add_cost(&caller->total, level->total);
	return true;
}

/* Visits each stack under a root once, depth first. */
static bool add_tree(struct builder *builder, uint32_t root, uint32_t site)
{
	TT_AUTO_VECTOR(struct level) levels = {0};
	struct level level = {.site = site, .next_child = builder->branches[root].first_child};
	while (level.next_child || levels.count) {
		uint32_t child = level.next_child;
		if (child) {
			level.next_child = builder->branches[child].next_sibling;
			if (!tt_vector_push(&levels, level) || !enter(builder, child, &level))
				return false;
		} else {
			if (!leave(builder, &level, &levels.items[levels.count - 1]))
				return false;
			level = levels.items[--levels.count];
		}
	}
	return true;
}

static bool add_root(struct builder *builder, uint32_t root, uint32_t site)
{
	struct tt_cost frameless = own_cost(builder, root);
	uint32_t node = extra_node(builder, TT_LABEL_NO_STACK);
	if (frameless.samples &&
	    !(add_call(builder, site_of_node(builder, node), TT_NONE, frameless) &&
	      (site == TT_NONE || add_call(builder, site, node, frameless))))
		return false;
	return add_tree(builder, root, site);
}

static int compare_calls(const void *left, const void *right)
{
	const struct tt_call *a = left;
	const struct tt_call *b = right;
	return TT_ORDER(tt_pair(a->site.function, a->site.file),
			tt_pair(b->site.function, b->site.file))
		       ?: TT_ORDER(tt_pair(a->site.line, a->callee),
				   tt_pair(b->site.line, b->callee));
}

/* Many addresses share a line. */
static void merge_lines(struct tt_call_graph *graph)
{
	tt_vector_sort(&graph->calls, compare_calls);
	struct tt_call *calls = graph->calls.items;
	size_t kept = 0;
	for (size_t i = 0; i < graph->calls.count; i++) {
		if (!kept || compare_calls(&calls[kept - 1], &calls[i])) {
			calls[kept++] = calls[i];
			continue;
		}
		calls[kept - 1].passes += calls[i].passes;
		add_cost(&calls[kept - 1].cost, calls[i].cost);
	}
	graph->calls.count = kept;
}

bool tt_call_graph_build(struct tt_call_graph *graph, const struct tt_selection *selection)
{
	const struct tt_profile *profile = selection->profile;
	TT_CLEANUP(free_builder) struct builder builder = {graph, selection, profile};
	graph->first_thread = extra_node(&builder, TT_EXTRA_LABELS);
	graph->first_process = graph->first_thread + (uint32_t)profile->threads.count;
	graph->node_count = graph->first_process + (uint32_t)profile->processes.count;
	builder.branches = tt_stack_array(profile->stacks.count, sizeof(*builder.branches));
	/* The format knows a function by its name and its object's path. */
	builder.nodes = tt_first_builds(profile, 0);
	builder.running = calloc(graph->node_count, sizeof(*builder.running));
	if (!builder.branches || !builder.nodes || !builder.running || !add_threads(&builder) ||
	    !add_processes(&builder))
		return false;
	link_sampled_branches(&builder);
	uint32_t cut = site_of_node(&builder, extra_node(&builder, TT_LABEL_CUT));
	if (!add_root(&builder, TT_ROOT_WHOLE, TT_NONE) || !add_root(&builder, TT_ROOT_CUT, cut))
		return false;
	tt_map_free(&builder.index);
	merge_lines(graph);
	return true;
}

void tt_call_graph_free(struct tt_call_graph *graph)
{
	tt_vector_free(&graph->calls);
}
