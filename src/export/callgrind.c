/* Valgrind's Callgrind format, for KCachegrind and callgrind_annotate. */
#include <ticktally/ticktally.h>

#include "export/callgrind_graph.h"
#include "export/formats.h"
#include "export/printer.h"

#define UNKNOWN "???"

/* What has been done with one of the profile's strings. */
enum {
	DEFINED_AS_FILE = 1,
	DEFINED_AS_OBJECT = 2,
	NAMES_A_FUNCTION = 4,
	NAMES_SEVERAL = 8,
};

struct node {
	tt_string object, file;
	uint32_t line;
	bool used, defined;
};

struct writer {
	const struct tt_profile *profile;
	struct tt_printer printer;
	struct tt_call_graph graph;
	struct node *nodes;
	uint8_t *strings;
	struct tt_arena text;
};

static void free_writer(struct writer *writer)
{
	tt_printer_free(&writer->printer);
	tt_call_graph_free(&writer->graph);
	free(writer->nodes);
	free(writer->strings);
	tt_arena_free(&writer->text);
}

/* Readers skip the spaces before a name, and take an empty one for a reference. */
static void print_name(struct writer *writer, const char *name)
{
	if (*name == ' ') {
		tt_print(&writer->printer, "\\x20");
		name++;
	} else if (!*name) {
		name = "[unnamed]";
	}
	const char *spelt = tt_spell(&writer->text, name);
	writer->printer.out_of_memory |= !spelt;
	tt_print(&writer->printer, spelt ?: "");
}

static void print_cost(struct tt_printer *printer, struct tt_cost cost)
{
	tt_print_char(printer, ' ');
	tt_print_number(printer, cost.weight);
	tt_print_char(printer, ' ');
	tt_print_number(printer, cost.samples);
	tt_print_char(printer, '\n');
}

/* It may have only letters and digits, and starts with a letter: "cpu-clock" is CpuClockNs. */
static void print_event_word(struct tt_printer *printer, const struct tt_coverage *coverage)
{
	bool started = false, in_word = false;
	for (const char *at = coverage->event; *at; at++) {
		bool lower = *at >= 'a' && *at <= 'z';
		bool kept = lower || (*at >= 'A' && *at <= 'Z') ||
			    (started && *at >= '0' && *at <= '9');
		if (kept)
			tt_print_char(printer, (char)(lower && !in_word ? *at - 'a' + 'A' : *at));
		in_word = kept;
		started |= kept;
	}
	tt_print(printer, strcmp(coverage->unit, "ns") == 0 ? "Ns" : started ? "" : "Events");
}

static void print_note(struct writer *writer, const char *heading, const char *text)
{
	tt_print(&writer->printer, heading);
	print_name(writer, text);
	tt_print_char(&writer->printer, '\n');
}

static void print_header(struct writer *writer, const struct tt_coverage *coverage)
{
	const struct tt_origin *origin = &writer->profile->origin;
	struct tt_printer *printer = &writer->printer;
	print_note(writer, "# callgrind format\nversion: 1\ncreator: ticktally ", tt_version());
	for (size_t i = 0; i < origin->command.count; i++) {
		tt_print(printer, i ? " " : "cmd: ");
		if (origin->command.items[i])
			print_name(writer,
				   tt_profile_text(writer->profile, origin->command.items[i]));
		tt_print(printer, i + 1 < origin->command.count ? "" : "\n");
	}
	print_note(writer, "desc: Event: ", coverage->event);
	if (*coverage->filters)
		print_note(writer, "desc: Filters: ", coverage->filters);
	if (coverage->lost) {
		tt_print(printer, "desc: Lost records: ");
		tt_print_number(printer, coverage->lost);
		tt_print_char(printer, '\n');
	}
	for (size_t i = 0; i < coverage->warning_count; i++)
		print_note(writer, "desc: Warning: ", coverage->warnings[i]);
	tt_print(printer, "positions: line\nevents: ");
	print_event_word(printer, coverage);
	tt_print(printer, " Samples\nsummary:");
	print_cost(printer, (struct tt_cost){coverage->weight, coverage->samples});
}

/* A function lives in the file where it is declared, unless none of its lines is there. */
static void place_functions(struct writer *writer)
{
	const struct tt_profile *profile = writer->profile;
	tt_vector_each(call, &writer->graph.calls) {
		if (call->site.function >= profile->functions.count)
			continue;
		const struct tt_function *function = &profile->functions.items[call->site.function];
		struct node *node = &writer->nodes[call->site.function];
		uint8_t *name = &writer->strings[function->name];
		if (!node->used)
			*name |= *name & NAMES_A_FUNCTION ? NAMES_SEVERAL : NAMES_A_FUNCTION;
		node->used = true;
		node->object = profile->modules.items[function->module].path;
		bool declared_here = function->file && call->site.file == function->file;
		if (!node->file || declared_here) {
			node->file = call->site.file;
			node->line = declared_here ? function->line : call->site.line;
		}
	}
}

static void print_reference(struct tt_printer *printer, const char *key, uint32_t index)
{
	tt_print(printer, key);
	tt_print(printer, "=(");
	tt_print_number(printer, (uint64_t)index + 1);
	tt_print_char(printer, ')');
}

static void print_path(struct writer *writer, const char *key, tt_string path, uint8_t defined)
{
	print_reference(&writer->printer, key, path);
	if (writer->strings[path] & defined)
		tt_print_char(&writer->printer, '\n');
	else
		print_note(writer, " ", path ? tt_profile_text(writer->profile, path) : UNKNOWN);
	writer->strings[path] |= defined;
}

static void print_task(struct writer *writer, const char *kind, uint32_t id, tt_string name,
		       uint32_t process)
{
	tt_print(&writer->printer, kind);
	tt_print_number(&writer->printer, id);
	tt_print(&writer->printer, "] ");
	print_name(writer, tt_profile_text(writer->profile, name));
	struct tt_place_suffix place = tt_place_suffix(writer->profile, process);
	if (*place.text) {
		tt_print_char(&writer->printer, ' ');
		print_name(writer, place.text + 1);
	}
}

static void print_node_name(struct writer *writer, uint32_t node)
{
	const struct tt_profile *profile = writer->profile;
	const struct tt_call_graph *graph = &writer->graph;
	if (node >= graph->first_process) {
		struct tt_process_entry process =
			profile->processes.items[node - graph->first_process];
		print_task(writer, "[process ", process.pid, process.name,
			   node - graph->first_process);
		return;
	}
	if (node >= graph->first_thread) {
		struct tt_thread_entry thread = profile->threads.items[node - graph->first_thread];
		print_task(writer, "[thread ", thread.tid, thread.name, thread.process);
		return;
	}
	print_name(writer, tt_label_name(profile, node));
	/* callgrind_annotate ignores objects, and would add up namesakes that call each other. */
	if (node < profile->functions.count &&
	    writer->strings[profile->functions.items[node].name] & NAMES_SEVERAL) {
		tt_print(&writer->printer, " in ");
		print_name(writer, tt_profile_text(profile, writer->nodes[node].object));
	}
}

static void print_node(struct writer *writer, uint32_t index, bool called)
{
	struct node *node = &writer->nodes[index];
	print_path(writer, called ? "cob" : "\nob", node->object, DEFINED_AS_OBJECT);
	print_path(writer, called ? "cfi" : "fl", node->file, DEFINED_AS_FILE);
	print_reference(&writer->printer, called ? "cfn" : "fn", index);
	if (!node->defined) {
		tt_print_char(&writer->printer, ' ');
		print_node_name(writer, index);
	}
	node->defined = true;
	tt_print_char(&writer->printer, '\n');
}

static void print_call(struct writer *writer, const struct tt_call *call)
{
	struct tt_printer *printer = &writer->printer;
	if (call->callee != TT_NONE) {
		print_node(writer, call->callee, true);
		tt_print(printer, "calls=");
		tt_print_number(printer, call->passes);
		tt_print_char(printer, ' ');
		tt_print_number(printer, writer->nodes[call->callee].line);
		tt_print_char(printer, '\n');
	}
	tt_print_number(printer, call->site.line);
	print_cost(printer, call->cost);
}

static void print_calls(struct writer *writer)
{
	uint32_t node = TT_NONE;
	tt_string file = 0;
	tt_vector_each(call, &writer->graph.calls) {
		tt_string home = writer->nodes[call->site.function].file;
		if (call->site.function != node) {
			if (tt_printer_failed(&writer->printer))
				return;
			node = call->site.function;
			file = home;
			print_node(writer, node, false);
		}
		tt_string wanted = call->site.file ?: home;
		if (wanted != file)
			print_path(writer, wanted == home ? "fe" : "fi", wanted, DEFINED_AS_FILE);
		file = wanted;
		print_call(writer, call);
	}
}

struct tt_error *tt_export_callgrind(const struct tt_selection *selection,
				     const struct tt_export_opts *opts, FILE *stream)
{
	TT_CLEANUP(free_writer)
	struct writer writer = {selection->profile, {.stream = stream, .gzip = opts->gzip}};
	TT_TRY_ALLOC(tt_call_graph_build(&writer.graph, selection));
	TT_TRY_ALLOC(writer.nodes = calloc(writer.graph.node_count, sizeof(*writer.nodes)));
	TT_TRY_ALLOC(writer.strings = calloc(selection->profile->strings.count, 1));
	place_functions(&writer);
	print_header(&writer, &selection->coverage);
	print_calls(&writer);
	return tt_printer_finish(&writer.printer);
}
