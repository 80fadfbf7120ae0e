/* pprof's profile.proto, gzipped. Only what the selected samples use is written. */
#include <inttypes.h>

#include "analysis/attached.h"
#include "analysis/paths.h"
#include "export/formats.h"
#include "export/pprof_rows.h"
#include "export/protobuf.h"

/* The numbers of the fields. */
/* clang-format off */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_COMMENT, PROFILE_DEFAULT_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_FILE = 5, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINED };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_LINE };

/* The string table begins with these. Those from THREAD to RANK are the keys of labels. */
enum word { EMPTY, THREAD, TID, PROCESS, PID, MODE, STACK, HOST, RANK, USER, KERNEL, INFERRED, UNNAMED };
/* clang-format on */
static const char *const words[] = {"",	      "thread",	  "tid",      "process", "pid",
				    "mode",   "stack",	  "host",     "rank",	 "user",
				    "kernel", "inferred", "[unnamed]"};

/* Mappings have no time, so each file gets addresses of its own: its ID, then the offset. */
#define OFFSET_BITS 36

struct extent {
	uint64_t start, limit;
	bool used;
};

struct writer {
	const struct tt_selection *selection;
	const struct tt_profile *profile;
	struct tt_printer printer;
	const struct tt_profile_info *info;
	struct tt_pprof_rows rows;
	struct tt_message message, part;
	struct tt_arena text;

	uint32_t string_count;
	uint32_t *strings;	 /* For each of the profile's; 0 until it is written. */
	uint32_t *key_names;	 /* Likewise. */
	struct tt_map functions; /* By function and file: a line has no file of its own. */
	uint32_t *locations;	 /* For each frame, then each extra label. */
	TT_VECTOR(uint32_t) located_frames; /* By ID, less one. */
	struct extent *extents;		    /* For each module. */
	struct tt_message labels;	    /* Of every set, one after the other. */
	size_t *label_starts;
};

static void free_writer(struct writer *writer)
{
	tt_printer_free(&writer->printer);
	tt_pprof_rows_free(&writer->rows);
	tt_message_free(&writer->message);
	tt_message_free(&writer->part);
	tt_message_free(&writer->labels);
	tt_arena_free(&writer->text);
	tt_map_free(&writer->functions);
	tt_vector_free(&writer->located_frames);
	free(writer->strings);
	free(writer->key_names);
	free(writer->locations);
	free(writer->extents);
	free(writer->label_starts);
}

/* Strings must be UTF-8, and pprof prints them on a terminal as they are. */
static uint32_t add_joined(struct writer *writer, const char *prefix, const char *text)
{
	const char *spelt = tt_spell(&writer->text, text);
	if (!spelt) {
		writer->printer.out_of_memory = true;
		return 0;
	}
	tt_print_field_head(&writer->printer, PROFILE_STRING, TT_WIRE_BYTES,
			    strlen(prefix) + strlen(spelt));
	tt_print(&writer->printer, prefix);
	tt_print(&writer->printer, spelt);
	return writer->string_count++;
}

static uint32_t add_text(struct writer *writer, const char *text)
{
	return add_joined(writer, "", text);
}

static uint32_t string_or(struct writer *writer, tt_string string, enum word fallback)
{
	if (string && !writer->strings[string])
		writer->strings[string] =
			add_text(writer, tt_profile_text(writer->profile, string));
	return writer->strings[string] ?: fallback;
}

static void write_number(struct writer *writer, unsigned field, uint64_t number)
{
	tt_print_field_head(&writer->printer, field, TT_WIRE_VARINT, number);
}

static void write_type(struct writer *writer, unsigned field, uint32_t name, const char *unit)
{
	tt_message_number(&writer->message, TYPE_NAME, name);
	tt_message_number(&writer->message, TYPE_UNIT, add_text(writer, unit));
	tt_print_message(&writer->printer, field, &writer->message);
}

static void write_types(struct writer *writer)
{
	const struct tt_coverage *coverage = &writer->selection->coverage;
	const char *unit = strcmp(coverage->unit, "ns") == 0 ? "nanoseconds" : "count";
	/* The clocks have the names that Go's own profiles give them, which services look for. */
	uint32_t name = add_text(writer, coverage->cpu_clock	? "cpu"
					 : coverage->wall_clock ? "wall"
								: coverage->event);
	write_type(writer, PROFILE_SAMPLE_TYPE, add_text(writer, "samples"), "count");
	write_type(writer, PROFILE_SAMPLE_TYPE, name, unit);
	write_number(writer, PROFILE_DEFAULT_TYPE, name);
	write_type(writer, PROFILE_PERIOD_TYPE, name, unit);
	write_number(writer, PROFILE_PERIOD, writer->selection->sum ? 0 : coverage->period);
	write_number(writer, PROFILE_TIME, writer->profile->origin.wall_start);
	write_number(writer, PROFILE_DURATION, coverage->duration);
}

static void write_comment(struct writer *writer, const char *heading, const char *text)
{
	write_number(writer, PROFILE_COMMENT, add_joined(writer, heading, text));
}

static void write_comments(struct writer *writer)
{
	const struct tt_profile *profile = writer->profile;
	const struct tt_coverage *coverage = &writer->selection->coverage;
	if (*coverage->filters)
		write_comment(writer, "Filters: ", coverage->filters);
	if (coverage->lost)
		write_comment(writer, "Lost records: ",
			      tt_row_text(&writer->text, "%" PRIu64, coverage->lost) ?: "some");
	for (size_t i = 0; i < coverage->warning_count; i++)
		write_comment(writer, "Warning: ", coverage->warnings[i]);
	for (size_t i = 0; i < profile->keys.count; i++)
		if (writer->rows.left_out[i])
			write_comment(writer, "Not among the tags: ",
				      tt_profile_text(profile, profile->keys.items[i].name));
}

/* Host and rank are labels only where they tell processes apart. */
static bool is_used(const struct writer *writer, enum word key)
{
	return key == HOST ? writer->info->host_count > 1
			   : key != RANK || writer->info->rank_count > 1;
}

static bool is_common_key(const struct writer *writer, const char *name)
{
	for (enum word word = THREAD; word <= RANK; word++)
		if (strcmp(name, words[word]) == 0)
			return is_used(writer, word);
	return false;
}

/* A label goes by the name that its program gave it, unless something else has that name. */
static bool name_keys(struct writer *writer)
{
	const struct tt_profile *profile = writer->profile;
	TT_CLEANUP(tt_map_free) struct tt_map taken = {0};
	if (!(writer->info = tt_profile_info(profile)))
		return false;
	tt_vector_each(key, &profile->keys) {
		const char *name = tt_profile_text(profile, key->name);
		if (!tt_map_put(&taken, tt_hash_bytes(name, strlen(name)), 0))
			return false;
	}
	for (size_t i = 0; i < profile->keys.count; i++) {
		const char *name = tt_profile_text(profile, profile->keys.items[i].name);
		const char *label = tt_label_of_key(name);
		if (label && *label && !is_common_key(writer, label) &&
		    tt_map_get(&taken, tt_hash_bytes(label, strlen(label))) == TT_NONE)
			name = label;
		writer->key_names[i] = add_joined(
			writer, is_common_key(writer, name) ? TT_FIELD_PREFIX : "", name);
	}
	return true;
}

static void add_label(struct writer *writer, uint32_t key, unsigned field, uint64_t value)
{
	tt_message_number(&writer->part, LABEL_KEY, key);
	tt_message_number(&writer->part, field, value);
	/* pprof drops a 0 that has no unit. For the other numbers it takes the key as the unit. */
	if (field == LABEL_NUMBER && !value)
		tt_message_number(&writer->part, LABEL_UNIT, key);
	tt_message_nest(&writer->labels, SAMPLE_LABEL, &writer->part);
}

static void add_attached_label(struct writer *writer, struct tt_attachment attached)
{
	uint32_t key = writer->key_names[attached.key];
	if (writer->profile->keys.items[attached.key].type == TT_VALUE_TEXT)
		add_label(writer, key, LABEL_TEXT,
			  string_or(writer, (tt_string)attached.value, EMPTY));
	else
		add_label(writer, key, LABEL_NUMBER, attached.value);
}

static void add_common_labels(struct writer *writer, const struct tt_pprof_set *set)
{
	const struct tt_thread_entry *thread = &writer->profile->threads.items[set->thread];
	const struct tt_process_entry *process = &writer->profile->processes.items[thread->process];
	add_label(writer, THREAD, LABEL_TEXT, string_or(writer, thread->name, UNNAMED));
	add_label(writer, TID, LABEL_NUMBER, thread->tid);
	add_label(writer, PROCESS, LABEL_TEXT, string_or(writer, process->name, UNNAMED));
	add_label(writer, PID, LABEL_NUMBER, process->pid);
	if (process->host && is_used(writer, HOST))
		add_label(writer, HOST, LABEL_TEXT, string_or(writer, process->host, UNNAMED));
	if (process->rank && is_used(writer, RANK))
		add_label(writer, RANK, LABEL_NUMBER, process->rank - 1);
	add_label(writer, MODE, LABEL_TEXT, set->kernel ? KERNEL : USER);
	if (set->inferred)
		add_label(writer, STACK, LABEL_TEXT, INFERRED);
}

/* Each link of a chain is encoded once, for all the samples that have it. */
static void encode_labels(struct writer *writer)
{
	for (size_t i = 0; i < writer->rows.sets.count; i++) {
		const struct tt_pprof_set *set = &writer->rows.sets.items[i];
		if (set->rest == TT_NONE)
			add_common_labels(writer, set);
		else
			add_attached_label(writer, set->attached);
		writer->label_starts[i + 1] = writer->labels.bytes.count;
	}
	writer->printer.out_of_memory |= writer->labels.out_of_memory;
}

static inline void add_location(struct writer *writer, size_t frame)
{
	uint32_t *id = &writer->locations[frame];
	if (TT_UNLIKELY(!*id)) {
		writer->part.out_of_memory |=
			!tt_vector_push(&writer->located_frames, (uint32_t)frame);
		*id = (uint32_t)writer->located_frames.count;
	}
	tt_message_varint(&writer->part, *id);
}

static void add_stack(struct writer *writer, uint32_t stack)
{
	const struct tt_profile *profile = writer->profile;
	if (stack < TT_ROOT_COUNT)
		add_location(writer, profile->frames.count + TT_LABEL_NO_STACK);
	for (; stack >= TT_ROOT_COUNT; stack = profile->stacks.items[stack].parent)
		add_location(writer, profile->stacks.items[stack].frame);
	if (stack == TT_ROOT_CUT)
		add_location(writer, profile->frames.count + TT_LABEL_CUT);
	tt_message_nest(&writer->message, SAMPLE_LOCATIONS, &writer->part);
}

static void write_samples_of(struct writer *writer, uint32_t stack)
{
	const struct tt_pprof_rows *rows = &writer->rows;
	const size_t *starts = writer->label_starts;
	add_stack(writer, stack);
	size_t stack_size = writer->message.bytes.count;
	for (uint32_t at = rows->first_rows[stack]; at; at = rows->rows.items[at].next) {
		const struct tt_pprof_row *row = &rows->rows.items[at];
		writer->message.bytes.count = stack_size;
		tt_message_varint(&writer->part, row->samples);
		tt_message_varint(&writer->part, row->weight);
		tt_message_nest(&writer->message, SAMPLE_VALUES, &writer->part);
		for (uint32_t set = row->set; set != TT_NONE; set = rows->sets.items[set].rest)
			tt_message_append(&writer->message,
					  writer->labels.bytes.items + starts[set],
					  starts[set + 1] - starts[set]);
		tt_print_message(&writer->printer, PROFILE_SAMPLE, &writer->message);
	}
}

static void write_samples(struct writer *writer)
{
	size_t count = writer->profile->stacks.count;
	for (uint32_t stack = 0; stack < count && !writer->printer.out_of_memory; stack++) {
		tt_selection_progress(writer->selection, "Writing stacks", stack, count);
		if (writer->rows.first_rows[stack])
			write_samples_of(writer, stack);
	}
}

static uint32_t function_id(struct writer *writer, uint32_t label, tt_string file)
{
	const struct tt_profile *profile = writer->profile;
	uint32_t fresh = (uint32_t)writer->functions.count + 1;
	uint32_t id = tt_map_intern(&writer->functions, tt_pair(label, file), fresh);
	writer->printer.out_of_memory |= id == TT_NONE;
	if (id != fresh)
		return id;
	struct tt_message *message = &writer->part;
	tt_message_number(message, FUNCTION_ID, id);
	if (label < profile->functions.count) {
		const struct tt_function *function = &profile->functions.items[label];
		tt_message_number(message, FUNCTION_NAME,
				  string_or(writer, function->name, UNNAMED));
		/* Were it the same as the name, pprof would cut brackets out of that. */
		tt_message_number(message, FUNCTION_SYSTEM_NAME,
				  string_or(writer, function->system_name, EMPTY));
		tt_message_number(message, FUNCTION_FILE, string_or(writer, file, EMPTY));
		tt_message_number(message, FUNCTION_LINE,
				  file == function->file ? function->line : 0);
	} else {
		tt_message_number(message, FUNCTION_NAME,
				  add_text(writer, tt_label_name(profile, label)));
	}
	tt_print_message(&writer->printer, PROFILE_FUNCTION, message);
	return id;
}

static void add_line(struct writer *writer, struct tt_location location)
{
	uint32_t function = function_id(writer, location.function, location.file);
	tt_message_number(&writer->part, LINE_FUNCTION, function);
	tt_message_number(&writer->part, LINE_NUMBER, location.line);
	tt_message_nest(&writer->message, LOCATION_LINE, &writer->part);
}

static bool is_image(const struct tt_module *module)
{
	return module->kind == TT_MODULE_FILE || module->kind == TT_MODULE_VDSO;
}

static void add_frame(struct writer *writer, const struct tt_frame *frame)
{
	const struct tt_profile *profile = writer->profile;
	uint64_t mapping = (uint64_t)frame->module + 1;
	bool image = is_image(&profile->modules.items[frame->module]);
	uint64_t base = image ? mapping << OFFSET_BITS : 0, address = base + frame->address;
	struct extent *extent = &writer->extents[frame->module];
	if (!extent->used)
		*extent = (struct extent){image ? base : address, .used = true};
	extent->start = TT_MIN(extent->start, address);
	extent->limit = TT_MAX(extent->limit, address + (address < UINT64_MAX));
	tt_message_number(&writer->message, LOCATION_MAPPING, mapping);
	tt_message_number(&writer->message, LOCATION_ADDRESS, address);
	for (uint32_t i = 0; i < frame->location_count; i++)
		add_line(writer, profile->locations.items[frame->first_location + i]);
}

static void write_locations(struct writer *writer)
{
	const struct tt_profile *profile = writer->profile;
	for (size_t i = 0; i < writer->located_frames.count; i++) {
		uint32_t frame = writer->located_frames.items[i];
		tt_message_number(&writer->message, LOCATION_ID, i + 1);
		if (frame < profile->frames.count)
			add_frame(writer, &profile->frames.items[frame]);
		else
			add_line(writer,
				 (struct tt_location){(uint32_t)(profile->functions.count + frame -
								 profile->frames.count)});
		tt_print_message(&writer->printer, PROFILE_LOCATION, &writer->message);
	}
}

static void write_mapping(struct writer *writer, uint32_t index)
{
	const struct tt_module *module = &writer->profile->modules.items[index];
	struct tt_message *message = &writer->message;
	tt_message_number(message, MAPPING_ID, (uint64_t)index + 1);
	tt_message_number(message, MAPPING_START, writer->extents[index].start);
	tt_message_number(message, MAPPING_LIMIT, writer->extents[index].limit);
	tt_message_number(message, MAPPING_FILE, string_or(writer, module->path, UNNAMED));
	if (is_image(module) && module->build_id.length)
		tt_message_number(message, MAPPING_BUILD_ID,
				  add_text(writer, tt_build_id_spell(&module->build_id).text));
	/* Or pprof would look for the binary, and name the addresses again. */
	for (unsigned flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINED; flag++)
		tt_message_number(message, flag, true);
	tt_print_message(&writer->printer, PROFILE_MAPPING, message);
}

static bool is_program(const struct tt_profile *profile, uint32_t module)
{
	return profile->modules.items[module].kind == TT_MODULE_FILE &&
	       !strstr(tt_module_name(profile, module), ".so");
}

/* pprof names the profile after the first mapping. */
static void write_mappings(struct writer *writer, bool programs)
{
	for (uint32_t i = 0; i < writer->profile->modules.count; i++)
		if (writer->extents[i].used && is_program(writer->profile, i) == programs)
			write_mapping(writer, i);
}

static bool make_tables(struct writer *writer)
{
	const struct tt_profile *profile = writer->profile;
	writer->strings = calloc(profile->strings.count, sizeof(*writer->strings));
	writer->key_names = calloc(profile->keys.count + 1, sizeof(*writer->key_names));
	writer->locations =
		calloc(profile->frames.count + TT_EXTRA_LABELS, sizeof(*writer->locations));
	writer->extents = calloc(profile->modules.count, sizeof(*writer->extents));
	writer->label_starts = calloc(writer->rows.sets.count + 1, sizeof(*writer->label_starts));
	return writer->strings && writer->key_names && writer->locations && writer->extents &&
	       writer->label_starts;
}

struct tt_error *tt_export_pprof(const struct tt_selection *selection,
				 const struct tt_export_opts *opts, FILE *stream)
{
	(void)opts;
	TT_CLEANUP(free_writer)
	struct writer writer = {selection, selection->profile, {.stream = stream, .gzip = true}};
	TT_TRY_ALLOC(tt_pprof_rows_gather(&writer.rows, selection) && make_tables(&writer));
	for (size_t i = 0; i < TT_COUNT(words); i++)
		add_text(&writer, words[i]);
	write_types(&writer);
	write_comments(&writer);
	TT_TRY_ALLOC(name_keys(&writer));
	encode_labels(&writer);
	write_samples(&writer);
	tt_pprof_rows_free(&writer.rows);
	write_locations(&writer);
	write_mappings(&writer, true);
	write_mappings(&writer, false);
	return tt_printer_finish(&writer.printer);
}
