#include "export/firefox_tables.h"

#include "analysis/paths.h"

enum category {
	OTHER, /* The viewer needs a grey one. */
	USER,
	KERNEL,
	JIT,
	WAITING,
};

/* A frame's key pairs one of the profile's frames with a depth of inlining, or TT_NONE with an
 * extra label. A waiting stack ends in a twin of its leaf, which gives the sample its colour. */
#define WAITING_BIT (UINT32_C(1) << 31)

void tt_firefox_print_categories(struct tt_printer *out)
{
	static const char *const categories[][2] = {
		[OTHER] = {"Other", "grey"},	 [USER] = {"User", "yellow"},
		[KERNEL] = {"Kernel", "orange"}, [JIT] = {"JIT", "green"},
		[WAITING] = {"Waiting", "blue"},
	};
	for (size_t i = 0; i < TT_COUNT(categories); i++) {
		tt_print(out, i ? ",{\"name\":" : "[{\"name\":");
		tt_print_json(out, categories[i][0]);
		tt_print(out, ",\"color\":");
		tt_print_json(out, categories[i][1]);
		tt_print(out, ",\"subcategories\":[\"Other\"]}");
	}
	tt_print_char(out, ']');
}

static uint32_t number(struct tt_firefox_tables *tables, struct tt_numbering *numbering,
		       uint64_t key)
{
	uint32_t fresh = (uint32_t)numbering->keys.count;
	uint32_t found = tt_map_intern(&numbering->index, key, fresh);
	if (found == TT_NONE || (found == fresh && !tt_vector_push(&numbering->keys, key)))
		tables->out->out_of_memory = true;
	return found;
}

uint32_t tt_firefox_string(struct tt_firefox_tables *tables, const char *text)
{
	return number(tables, &tables->strings, (uintptr_t)text);
}

static uint32_t add_row(struct tt_firefox_tables *tables, uint32_t prefix, uint64_t frame_key)
{
	struct tt_firefox_stack row = {prefix, number(tables, &tables->frames, frame_key)};
	if (!tt_vector_push(&tables->stacks, row))
		tables->out->out_of_memory = true;
	return (uint32_t)tables->stacks.count - 1;
}

/* Each stack's slot starts as whether there are samples under it, and ends as its row. */
static void add_stacks(struct tt_firefox_tables *tables, const uint64_t *weights)
{
	const struct tt_profile *profile = tables->profile;
	const struct tt_stack *stacks = profile->stacks.items;
	uint32_t *slots = tables->row_of_stack;
	slots[TT_ROOT_WHOLE] = TT_NONE;
	if (slots[TT_ROOT_CUT])
		slots[TT_ROOT_CUT] = add_row(tables, TT_NONE, tt_pair(TT_NONE, TT_LABEL_CUT));
	for (size_t i = TT_ROOT_COUNT; i < profile->stacks.count; i++) {
		if (!slots[i])
			continue;
		slots[i] = slots[stacks[i].parent];
		uint32_t depths = profile->frames.items[stacks[i].frame].location_count;
		for (uint32_t depth = 0; depth < depths; depth++)
			slots[i] = add_row(tables, slots[i], tt_pair(stacks[i].frame, depth));
	}
	for (size_t i = 0; i < TT_ROOT_COUNT; i++)
		if (weights[i])
			slots[i] = add_row(tables, slots[i], tt_pair(TT_NONE, TT_LABEL_NO_STACK));
}

/* The format gives a function one file, which its frames' lines refer to. */
static void choose_files(struct tt_firefox_tables *tables)
{
	const struct tt_profile *profile = tables->profile;
	for (size_t i = 0; i < profile->functions.count; i++)
		tables->files[i] = profile->functions.items[i].file;
	tt_vector_each(location, &profile->locations)
		if (!tables->files[location->function])
			tables->files[location->function] = location->file;
}

bool tt_firefox_tables_start(struct tt_firefox_tables *tables, const struct tt_selection *selection,
			     struct tt_printer *out)
{
	const struct tt_profile *profile = selection->profile;
	*tables = (struct tt_firefox_tables){
		.profile = profile,
		.out = out,
		.row_of_stack = tt_stacks_in_use(profile, selection->weights),
		.files = calloc(profile->functions.count + TT_EXTRA_LABELS, sizeof(tt_string)),
	};
	if (!tables->row_of_stack || !tables->files)
		return false;
	choose_files(tables);
	add_stacks(tables, selection->weights);
	return !out->out_of_memory;
}

uint32_t tt_firefox_stack(struct tt_firefox_tables *tables, uint32_t stack, bool waiting)
{
	uint32_t row = tables->row_of_stack[stack];
	if (!waiting || tables->out->out_of_memory)
		return row;
	uint32_t fresh = (uint32_t)tables->stacks.count;
	uint32_t twin = tt_map_intern(&tables->waiting_rows, row, fresh);
	struct tt_firefox_stack running = tables->stacks.items[row];
	if (twin == fresh)
		add_row(tables, running.prefix,
			tables->frames.keys.items[running.frame] | WAITING_BIT);
	tables->out->out_of_memory |= twin == TT_NONE;
	return twin;
}

void tt_firefox_print_columns(struct tt_printer *out, size_t length,
			      const struct tt_firefox_column *columns, void *context)
{
	tt_print(out, "\"length\":");
	tt_print_number(out, length);
	for (const struct tt_firefox_column *column = columns; column->name; column++) {
		tt_print_char(out, ',');
		tt_print_json(out, column->name);
		tt_print(out, ":[");
		for (size_t row = 0; row < length; row++) {
			if (row)
				tt_print_char(out, ',');
			if (column->print)
				column->print(context, row);
			else
				tt_print(out, column->constant);
		}
		tt_print_char(out, ']');
	}
}

static void print_or_null(struct tt_firefox_tables *tables, bool known, uint32_t value)
{
	if (known)
		tt_print_number(tables->out, value);
	else
		tt_print(tables->out, "null");
}

static void print_string(struct tt_firefox_tables *tables, const char *text)
{
	tt_print_number(tables->out, tt_firefox_string(tables, text));
}

static void print_row(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	tt_print_number(tables->out, row);
}

static void print_stack_prefix(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	uint32_t prefix = tables->stacks.items[row].prefix;
	print_or_null(tables, prefix != TT_NONE, prefix);
}

static void print_stack_frame(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	tt_print_number(tables->out, tables->stacks.items[row].frame);
}

struct frame {
	uint32_t label, line, depth;
	uint32_t real_function; /* The one that it is inlined into, or its own. */
	enum category category;
};

static struct frame frame_at(const struct tt_firefox_tables *tables, size_t row)
{
	const struct tt_profile *profile = tables->profile;
	uint64_t key = tables->frames.keys.items[row];
	uint32_t depth = (uint32_t)key & ~WAITING_BIT;
	bool waiting = key & WAITING_BIT;
	if (key >> 32 == TT_NONE)
		return (struct frame){.label = (uint32_t)profile->functions.count + depth,
				      .category = waiting ? WAITING : OTHER};
	const struct tt_frame *frame = &profile->frames.items[key >> 32];
	const struct tt_location *outermost =
		&profile->locations.items[frame->first_location + frame->location_count - 1];
	const struct tt_location *location = outermost - depth;
	enum tt_module_kind kind = profile->modules.items[frame->module].kind;
	enum category category = kind == TT_MODULE_JIT ? JIT : USER;
	if (kind == TT_MODULE_KERNEL)
		category = KERNEL;
	return (struct frame){
		.label = location->function,
		.line = location->file == tables->files[location->function] ? location->line : 0,
		.depth = depth,
		.real_function = outermost->function,
		.category = waiting ? WAITING : category,
	};
}

static void print_frame_function(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	tt_print_number(tables->out, number(tables, &tables->labels, frame_at(tables, row).label));
}

/* Each function has the native symbol of its own number. */
static void print_frame_symbol(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	struct frame frame = frame_at(tables, row);
	print_or_null(tables, frame.depth,
		      frame.depth ? number(tables, &tables->labels, frame.real_function) : 0);
}

static void print_frame_depth(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	tt_print_number(tables->out, frame_at(tables, row).depth);
}

static void print_frame_category(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	tt_print_number(tables->out, frame_at(tables, row).category);
}

static void print_frame_line(void *context, size_t row)
{
	uint32_t line = frame_at(context, row).line;
	print_or_null(context, line, line);
}

/* For an extra label, one of zeros. */
static struct tt_function function_at(const struct tt_firefox_tables *tables, size_t row)
{
	uint64_t label = tables->labels.keys.items[row];
	return label < tables->profile->functions.count ? tables->profile->functions.items[label]
							: (struct tt_function){0};
}

static void print_function_name(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	const char *name = tt_label_name(tables->profile, (uint32_t)tables->labels.keys.items[row]);
	print_string(tables, *name ? name : "[unnamed]");
}

static void print_function_module(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	tt_print_number(tables->out,
			number(tables, &tables->modules, function_at(tables, row).module));
}

static void print_function_resource(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	if (tables->labels.keys.items[row] < tables->profile->functions.count)
		print_function_module(tables, row);
	else
		tt_print(tables->out, "-1");
}

static void print_function_source(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	tt_string file = tables->files[tables->labels.keys.items[row]];
	print_or_null(tables, file, file ? number(tables, &tables->sources, file) : 0);
}

static void print_function_line(void *context, size_t row)
{
	uint32_t line = function_at(context, row).line;
	print_or_null(context, line, line);
}

static void print_module_name(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	print_string(tables,
		     tt_module_name(tables->profile, (uint32_t)tables->modules.keys.items[row]));
}

static void print_source_name(void *context, size_t row)
{
	struct tt_firefox_tables *tables = context;
	print_string(tables,
		     tt_profile_text(tables->profile, (tt_string)tables->sources.keys.items[row]));
}

static const struct tt_firefox_column stack_columns[] = {
	{"prefix", print_stack_prefix},
	{"frame", print_stack_frame},
	{0},
};

/* The viewer's addresses are relative to the image, and a profile has only offsets in the file. */
static const struct tt_firefox_column frame_columns[] = {
	{"func", print_frame_function},	    {"nativeSymbol", print_frame_symbol},
	{"inlineDepth", print_frame_depth}, {"category", print_frame_category},
	{"subcategory", .constant = "0"},   {"line", print_frame_line},
	{"column", .constant = "null"},	    {"address", .constant = "-1"},
	{"innerWindowID", .constant = "0"}, {0},
};

static const struct tt_firefox_column function_columns[] = {
	{"name", print_function_name},		{"resource", print_function_resource},
	{"source", print_function_source},	{"lineNumber", print_function_line},
	{"columnNumber", .constant = "null"},	{"isJS", .constant = "false"},
	{"relevantForJS", .constant = "false"}, {0},
};

static const struct tt_firefox_column symbol_columns[] = {
	{"name", print_function_name},
	{"libIndex", print_function_module},
	{"address", .constant = "0"},
	{"functionSize", .constant = "null"},
	{0},
};

static const struct tt_firefox_column resource_columns[] = {
	{"name", print_module_name},
	{"lib", print_row},
	{"host", .constant = "null"},
	{"type", .constant = "1"}, /* A library. */
	{0},
};

static const struct tt_firefox_column source_columns[] = {
	{"filename", print_source_name},
	{"uuid", .constant = "null"},
	{0},
};

static void print_library(struct tt_firefox_tables *tables, uint32_t module)
{
	const struct tt_profile *profile = tables->profile;
	const char *name = tt_module_name(profile, module);
	const char *path = tt_profile_text(profile, profile->modules.items[module].path);
	const char *const members[][2] = {{"{\"name\":", name},
					  {",\"debugName\":", name},
					  {",\"path\":", path},
					  {",\"debugPath\":", path}};
	for (size_t i = 0; i < TT_COUNT(members); i++) {
		tt_print(tables->out, members[i][0]);
		tt_print_json(tables->out, members[i][1]);
	}
	tt_print(tables->out, ",\"arch\":\"\",\"breakpadId\":\"\",\"codeId\":null}");
}

static void print_shared(struct tt_firefox_tables *tables, const char *name, size_t length,
			 const struct tt_firefox_column *columns)
{
	tt_print_json(tables->out, name);
	tt_print(tables->out, ":{");
	tt_firefox_print_columns(tables->out, length, columns, tables);
	tt_print(tables->out, "},\n");
}

/* Printing a table numbers the rows that it refers to, so those tables come after it. */
void tt_firefox_print_tables(struct tt_firefox_tables *tables)
{
	struct tt_printer *out = tables->out;
	tt_print(out, "\"shared\":{");
	print_shared(tables, "stackTable", tables->stacks.count, stack_columns);
	print_shared(tables, "frameTable", tables->frames.keys.count, frame_columns);
	print_shared(tables, "funcTable", tables->labels.keys.count, function_columns);
	print_shared(tables, "nativeSymbols", tables->labels.keys.count, symbol_columns);
	print_shared(tables, "resourceTable", tables->modules.keys.count, resource_columns);
	print_shared(tables, "sources", tables->sources.keys.count, source_columns);
	tt_print(out, "\"stringArray\":[");
	for (size_t i = 0; i < tables->strings.keys.count; i++) {
		tt_print(out, i ? "," : "");
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): strings are numbered by address. */
		tt_print_json(out, (const char *)(uintptr_t)tables->strings.keys.items[i]);
	}
	tt_print(out, "]},\n\"libs\":[");
	for (size_t i = 0; i < tables->modules.keys.count; i++) {
		tt_print(out, i ? "," : "");
		print_library(tables, (uint32_t)tables->modules.keys.items[i]);
	}
	tt_print_char(out, ']');
}

void tt_firefox_tables_free(struct tt_firefox_tables *tables)
{
	struct tt_numbering *numberings[] = {&tables->frames, &tables->labels, &tables->modules,
					     &tables->sources, &tables->strings};
	for (size_t i = 0; i < TT_COUNT(numberings); i++) {
		tt_map_free(&numberings[i]->index);
		tt_vector_free(&numberings[i]->keys);
	}
	tt_vector_free(&tables->stacks);
	tt_map_free(&tables->waiting_rows);
	free(tables->row_of_stack);
	free(tables->files);
}
