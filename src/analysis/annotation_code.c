/* Lists the instructions of the symbols that hold the function's samples. Where it is inlined,
 * debug information tells which of those are its own. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/annotation.h"
#include "process/search.h"
#include "symbol/demangle.h"
#include "symbol/disassembler.h"
#include "symbol/image.h"
#include "symbol/module.h"

/* How far past its last sample code is read when its symbol has no size. */
#define SIZELESS_REACH 256

struct step {
	uint64_t target;
	struct tt_listing_line line;
	const struct tt_site *site;
	const struct tt_hit *hit;
	bool own; /* Its symbol is known to be the function's. */
};

/* The work on one module. */
struct reader {
	struct tt_annotator *annotator;
	struct tt_site *sites;
	size_t site_count;
	uint32_t module;
	struct tt_elsewhere elsewhere;
	struct tt_hold hold;
	struct tt_image image;
	struct tt_disassembler disassembler;
	struct tt_module_names names;
	TT_VECTOR(struct step) steps;
	struct tt_map step_at; /* From an instruction's address. */
	struct tt_map copies;  /* From the address of a passing text to its place in `kept`. */
	TT_VECTOR(const char *) kept;
	struct tt_map
		routines; /* The addresses of those that the samples show to be the function. */
};

static void free_reader(struct reader *reader)
{
	tt_disassembler_close(&reader->disassembler);
	tt_image_close(&reader->image);
	tt_hold_close(&reader->hold);
	tt_arena_free(&reader->names.arena);
	tt_error_free(reader->names.trouble);
	tt_debuginfod_free(reader->names.servers);
	tt_vector_free(&reader->steps);
	tt_vector_free(&reader->kept);
	tt_map_free(&reader->step_at);
	tt_map_free(&reader->copies);
	tt_map_free(&reader->routines);
}

static const struct tt_frame *frame_of(const struct tt_annotator *annotator,
				       const struct tt_site *site)
{
	return &annotator->profile->frames.items[site->frame];
}

static const char *copy_text(struct reader *reader, const char *text)
{
	const char *copy = tt_arena_text(&reader->annotator->result->text, text, strlen(text));
	return tt_names_check(&reader->names, copy) ? copy : "";
}

/* One lasting copy of a text that many instructions share, which may be NULL. */
static const char *keep(struct reader *reader, const char *text)
{
	if (!text)
		return NULL;
	uint32_t next = (uint32_t)reader->kept.count;
	uint32_t index = tt_map_intern(&reader->copies, (uintptr_t)text, next);
	bool kept = index < next ||
		    (index == next && tt_vector_push(&reader->kept, copy_text(reader, text)));
	return tt_names_check(&reader->names, kept) ? reader->kept.items[index] : "";
}

static void note_build_time(struct tt_annotator *annotator, uint64_t time)
{
	if (time && (!annotator->built_by || time < annotator->built_by))
		annotator->built_by = time;
}

static struct tt_error *find_binary(struct reader *reader)
{
	const struct tt_profile *profile = reader->annotator->profile;
	const struct tt_module *module = &profile->modules.items[reader->module];
	struct tt_sought sought = {tt_profile_text(profile, module->path), module->build_id,
				   .author = module->owner};
	char path[PATH_MAX];
	note_build_time(reader->annotator, module->modified);
	if (!module->build_id.length ||
	    tt_search_binary(&reader->elsewhere, &sought, reader->names.servers, &reader->hold) !=
		    TT_FOUND)
		TT_TRY(tt_module_open_binary(module,
					     tt_search_file(&reader->elsewhere, sought.path, path),
					     &reader->hold.elf));
	note_build_time(reader->annotator, reader->hold.elf->modified);
	return NULL;
}

static bool start_hits(struct reader *reader, size_t most)
{
	reader->names.hits = (struct tt_hits){
		tt_names_alloc(&reader->names, (most + 1) * sizeof(struct tt_hit))};
	return reader->names.hits.items;
}

static void add_hit(struct reader *reader, uint64_t address, size_t index)
{
	reader->names.hits.items[reader->names.hits.count++] =
		(struct tt_hit){address, (uint32_t)index};
}

static struct tt_hits find_symbols(struct reader *reader)
{
	tt_hits_sort(reader->names.hits);
	if (reader->names.hits.count)
		tt_image_find_symbols(&reader->image, &reader->names);
	return reader->names.hits;
}

static const char *symbol_name(struct reader *reader, const struct tt_symbol *symbol)
{
	const char *name = symbol->name;
	if (!name)
		name = tt_names_format(&reader->names, "%s+0x%" PRIx64,
				       tt_module_name(reader->annotator->profile, reader->module),
				       symbol->start);
	else if (tt_is_mangled(name))
		name = tt_readable_name(&reader->names.arena, name);
	return tt_names_check(&reader->names, name) ? name : "";
}

static bool has_step(const struct reader *reader, uint64_t address)
{
	return tt_map_get(&reader->step_at, address) != TT_NONE;
}

static struct tt_error *read_symbol(struct reader *reader, const struct tt_symbol *symbol,
				    uint64_t end, bool own)
{
	const char *name = copy_text(reader, symbol_name(reader, symbol));
	struct tt_instruction instruction;
	for (uint64_t at = symbol->start; at < end && !has_step(reader, at) &&
					  tt_disassemble(&reader->disassembler, at, &instruction);
	     at += instruction.size) {
		struct step step = {instruction.target,
				    {copy_text(reader, instruction.text), .address = at,
				     .size = instruction.size, .symbol = name},
				    .own = own};
		TT_TRY_ALLOC(tt_map_put(&reader->step_at, at, (uint32_t)reader->steps.count) &&
			     tt_vector_push(&reader->steps, step));
	}
	return NULL;
}

/* A caller's address is the last byte of its call. */
static struct step *step_holding(const struct reader *reader, uint64_t address)
{
	for (uint64_t back = 0; back < 16; back++) {
		uint32_t index = tt_map_get(&reader->step_at, address - back);
		if (index != TT_NONE)
			return back < reader->steps.items[index].line.size
				       ? &reader->steps.items[index]
				       : NULL;
	}
	return NULL;
}

/* Sites are taken from the last, which shows how far a symbol without a size goes at least. */
static struct tt_error *read_sampled_symbols(struct reader *reader, struct tt_hits sampled)
{
	const struct tt_annotator *annotator = reader->annotator;
	for (const struct tt_hit *hit = sampled.items + sampled.count; hit-- > sampled.items;) {
		const struct tt_frame *frame = frame_of(annotator, &reader->sites[hit->frame]);
		const struct tt_location *outermost =
			&annotator->profile->locations
				 .items[frame->first_location + frame->location_count - 1];
		const struct tt_symbol *symbol = &hit->symbol;
		bool sizeless = !symbol->end || (symbol->name && symbol->name == hit->nearest.name);
		uint64_t reach = hit->address + (symbol->name ? SIZELESS_REACH : 1);
		uint64_t end = sizeless ? TT_MIN(symbol->end ?: reach, reach) : symbol->end;
		/* Without a start, nothing says where the instructions begin. */
		if ((symbol->name || symbol->end) && !has_step(reader, symbol->start))
			TT_TRY(read_symbol(reader, symbol, end,
					   !sizeless && annotator->chosen[outermost->function]));
	}
	return NULL;
}

/* A clone, or the main part that a clone jumps back into. */
static bool is_part_of_function(struct reader *reader, const struct tt_hit *target)
{
	const struct tt_symbol *symbol = &target->symbol;
	bool sized = symbol->name && symbol->name != target->nearest.name;
	const char *name = sized && (tt_is_clone(symbol->name) || target->address != symbol->start)
				   ? tt_readable_name(&reader->names.arena, symbol->name)
				   : NULL;
	return name && strcmp(name, reader->annotator->result->function.name) == 0;
}

/* Names the targets of the steps from `first` on, and reads the cold parts that they lead to. */
static struct tt_error *follow_targets(struct reader *reader, size_t first)
{
	TT_TRY_ALLOC(start_hits(reader, reader->steps.count - first));
	for (size_t i = first; i < reader->steps.count; i++)
		if (reader->steps.items[i].target)
			add_hit(reader, reader->steps.items[i].target, i);
	struct tt_hits targets = find_symbols(reader);
	const char *name = NULL;
	tt_vector_each(hit, &targets) {
		const struct tt_symbol *symbol = &hit->symbol;
		if (!symbol->name && !symbol->end)
			continue;
		if (!name || symbol->start != hit[-1].symbol.start) {
			name = symbol_name(reader, symbol);
			if (is_part_of_function(reader, hit))
				TT_TRY(read_symbol(reader, symbol, symbol->end, true));
		}
		uint64_t offset = hit->address - symbol->start;
		const char *text =
			offset ? tt_names_format(&reader->names, "%s+0x%" PRIx64, name, offset)
			       : name;
		if (!offset || symbol->name)
			reader->steps.items[hit->frame].line.target = keep(reader, text);
	}
	return NULL;
}

static void ignore_progress(void *context, size_t hits)
{
	(void)context, (void)hits;
}

static struct tt_error *find_calls(struct reader *reader)
{
	TT_TRY_ALLOC(start_hits(reader, reader->steps.count));
	for (size_t i = 0; i < reader->steps.count; i++)
		add_hit(reader, reader->steps.items[i].line.address, i);
	if (find_symbols(reader).count)
		tt_image_find_calls(&reader->image, &reader->names,
				    tt_module_name(reader->annotator->profile, reader->module));
	TT_TRY_ALLOC(!reader->names.out_of_memory);
	tt_vector_each(hit, &reader->names.hits)
		reader->steps.items[hit->frame].hit = hit;
	return NULL;
}

/* A routine's name depends on which of its aliases are met, so it may differ from the recorded. */
static struct tt_error *note_routine(struct reader *reader, const struct step *step)
{
	const struct tt_frame *frame = frame_of(reader->annotator, step->site);
	const struct tt_routine *routine = NULL;
	uint32_t depth = 0;
	for (const struct tt_call *call = step->hit->call; call; call = call->caller, depth++)
		if (frame->first_location + depth == step->site->location)
			routine = call->routine;
	if (routine && depth == frame->location_count)
		TT_TRY_ALLOC(tt_map_put(&reader->routines, (uintptr_t)routine, 0));
	return NULL;
}

static void place_as_recorded(const struct tt_annotator *annotator, const struct tt_site *site,
			      struct tt_listing_line *line)
{
	const struct tt_profile *profile = annotator->profile;
	const struct tt_location *own = &profile->locations.items[site->location];
	const struct tt_location *inner =
		&profile->locations.items[frame_of(annotator, site)->first_location];
	line->file = tt_annotate_text(annotator, own->file);
	line->line = own->line;
	if (inner == own)
		return;
	line->inlined = tt_profile_text(profile, profile->functions.items[inner->function].name);
	line->inlined_file = tt_annotate_text(annotator, inner->file);
	line->inlined_line = inner->line;
}

/* False if the instruction is not the function's. */
static bool place(struct reader *reader, struct step *step)
{
	const struct tt_hit *hit = step->hit;
	const char *file = hit->file;
	uint32_t line = hit->line;
	for (const struct tt_call *call = hit->call; call; call = call->caller) {
		if ((step->own && !call->caller) ||
		    tt_map_get(&reader->routines, (uintptr_t)call->routine) != TT_NONE ||
		    strcmp(call->routine->name, reader->annotator->result->function.name) == 0) {
			step->line.file = keep(reader, file);
			step->line.line = line;
			if (call != hit->call) {
				step->line.inlined = keep(reader, hit->call->routine->name);
				step->line.inlined_file = keep(reader, hit->file);
				step->line.inlined_line = hit->line;
			}
			return true;
		}
		file = call->file;
		line = call->line;
	}
	return false;
}

static int by_address(const void *a, const void *b)
{
	return TT_ORDER(((const struct step *)a)->line.address,
			((const struct step *)b)->line.address);
}

/* Sampled instructions keep their recorded lines, since debug information may have gone since. */
static struct tt_error *list_steps(struct reader *reader, struct tt_hits sampled)
{
	struct tt_annotator *annotator = reader->annotator;
	__auto_type listed = &annotator->result->instructions;
	tt_vector_each(hit, &sampled) {
		struct step *step = step_holding(reader, hit->address);
		if (step && !step->site) {
			step->site = &reader->sites[hit->frame];
			TT_TRY(note_routine(reader, step));
		}
	}
	tt_vector_sort(&reader->steps, by_address);
	const struct tt_hit *next = sampled.items, *end = next + sampled.count;
	size_t placed = 0;
	tt_vector_each(step, &reader->steps) {
		if (step->site)
			place_as_recorded(annotator, step->site, &step->line);
		else if (!place(reader, step))
			continue;
		for (; next < end && next->address < step->line.address + step->line.size; next++)
			if (next->address >= step->line.address) {
				reader->sites[next->frame].instruction = (uint32_t)listed->count;
				placed++;
			}
		TT_TRY_ALLOC(tt_vector_push(listed, step->line));
	}
	TT_TRY_ALLOC(!reader->names.out_of_memory);
	return placed == reader->site_count
		       ? NULL
		       : tt_errorf(TT_ERR_UNSUPPORTED,
				   "no symbol or unwind table says where this code begins");
}

static struct tt_error *read_module(struct reader *reader)
{
	TT_TRY(find_binary(reader));
	struct tt_elf *binary = reader->hold.elf;
	TT_TRY(tt_disassembler_open(&reader->disassembler, binary));
	tt_image_open(&reader->image, &reader->names, binary);
	TT_TRY_ALLOC(start_hits(reader, reader->site_count));
	for (size_t i = 0; i < reader->site_count; i++) {
		uint64_t address;
		if (tt_elf_address_of(binary,
				      frame_of(reader->annotator, &reader->sites[i])->address,
				      &address))
			add_hit(reader, address, i);
	}
	struct tt_hits sampled = find_symbols(reader);
	TT_TRY(read_sampled_symbols(reader, sampled));
	for (size_t done = 0, count; done < (count = reader->steps.count); done = count)
		TT_TRY(follow_targets(reader, done));
	TT_TRY(find_calls(reader));
	return list_steps(reader, sampled);
}

/* Of code that is in no file, the sampled addresses are all that is known. */
static struct tt_error *list_addresses(struct reader *reader)
{
	struct tt_annotation *result = reader->annotator->result;
	for (struct tt_site *site = reader->sites; site < reader->sites + reader->site_count;
	     site++) {
		struct tt_listing_line line = {
			"", .address = frame_of(reader->annotator, site)->address,
			.symbol = result->function.name};
		place_as_recorded(reader->annotator, site, &line);
		site->instruction = (uint32_t)result->instructions.count;
		TT_TRY_ALLOC(tt_vector_push(&result->instructions, line));
	}
	return tt_annotate_note(
		reader->annotator,
		"Instructions have only addresses: the recording does not keep the code of %s.",
		tt_module_name(reader->annotator->profile, reader->module));
}

static void show_fetching(void *context)
{
	const struct reader *reader = context;
	const struct tt_selection *selection = reader->annotator->selection;
	uint64_t done = 0, total = 0;
	if (selection->progress && tt_debuginfod_busy(reader->names.servers, &done, &total))
		selection->progress(selection->progress_context, "Fetching a file from debuginfod",
				    done, total);
}

struct tt_error *tt_annotate_code(struct tt_annotator *annotator)
{
	const struct tt_origin *origin = &annotator->profile->origin;
	struct tt_site *end = annotator->sites.items + annotator->sites.count;
	for (struct tt_site *site = annotator->sites.items; site < end;) {
		TT_CLEANUP(free_reader)
		struct reader reader = {
			annotator,
			site,
			.module = frame_of(annotator, site)->module,
			.elsewhere = {tt_profile_text(annotator->profile, origin->architecture),
				      tt_profile_text(annotator->profile, origin->kernel_release),
				      annotator->opts.symfs ?: "", ""},
			.hold = {.lease = -1},
			.names = {.advance = ignore_progress},
		};
		reader.names.elsewhere = origin->imported ? &reader.elsewhere : NULL;
		reader.names.servers = tt_debuginfod_new(show_fetching, &reader);
		for (; site < end && frame_of(annotator, site)->module == reader.module; site++)
			reader.site_count++;
		enum tt_module_kind kind = annotator->profile->modules.items[reader.module].kind;
		if (kind == TT_MODULE_FILE || kind == TT_MODULE_VDSO)
			TT_TRY(tt_annotate_note_loss(annotator, "Instructions are left out",
						     read_module(&reader)));
		else
			TT_TRY(list_addresses(&reader));
	}
	return NULL;
}
