/* The selected samples as a graph: each line's own cost, and the cost of the calls made from it. */
#pragma once

#include "analysis/paths.h"

struct tt_cost {
	uint64_t weight, samples;
};

/* Nodes are numbered as the labels of paths are, and then come the threads and the processes. */
struct tt_call {
	struct tt_location site; /* Its `function` is a node. */
	uint32_t callee;	 /* TT_NONE for the site's own cost. */
	uint64_t passes;	 /* How often the call is in a sample. */
	/* A call to a function that is already running costs nothing, so that the calls to a
	 * function add up to its total. */
	struct tt_cost cost;
};

struct tt_call_graph {
	TT_VECTOR(struct tt_call) calls; /* In order of node, file, line and callee. */
	uint32_t first_thread, first_process, node_count;
};

/* Starts from a zeroed graph, which must be freed either way. False when memory runs out. */
TT_MUST_CHECK bool tt_call_graph_build(struct tt_call_graph *graph,
				       const struct tt_selection *selection);
void tt_call_graph_free(struct tt_call_graph *graph);
