#include "symbol/dwarf/lines.h"

#include <dwarf.h>

/* A directory or a file. Its name is looked up only if a hit needs it. */
struct entry {
	struct tt_value name;
	uint64_t directory;
	const char *path;
};

struct entries {
	struct entry *items;
	size_t count;
};

struct tt_line_table {
	struct tt_encoding encoding;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	const uint8_t *operand_counts;
	struct entries directories, files;
	struct tt_cursor program;
};

struct row {
	uint64_t address, file, line;
};

struct run {
	struct tt_unit *unit;
	struct tt_hits hits;
	size_t missing;
	struct row row, last;
	bool in_sequence;
	/* The first hit that this sequence has not passed, and its address. */
	struct tt_hit *next;
	uint64_t next_address;
};

static bool allocate_entries(struct tt_unit *unit, struct entries *entries, size_t count)
{
	entries->items = tt_names_alloc(unit->dwarf->names, count * sizeof(*entries->items));
	entries->count = entries->items ? count : 0;
	return entries->items;
}

static bool read_old_entry(struct tt_cursor *header, bool is_file, struct entry *entry)
{
	entry->name = (struct tt_value){.text = tt_cursor_string(header), .form = DW_FORM_string};
	if (!*entry->name.text)
		return false;
	if (is_file) {
		entry->directory = tt_cursor_uleb(header);
		tt_cursor_uleb(header); /* Its time. */
		tt_cursor_uleb(header); /* Its size. */
	}
	return true;
}

/* Before DWARF 5, numbers start at 1 and an empty name ends the list. */
static void read_old_entries(struct tt_unit *unit, struct tt_cursor *header, bool are_files,
			     struct entries *entries)
{
	size_t count = 1;
	struct tt_cursor again = *header;
	for (struct entry ignored; read_old_entry(header, are_files, &ignored);)
		count++;
	allocate_entries(unit, entries, count);
	for (size_t i = 1; i < entries->count; i++)
		read_old_entry(&again, are_files, &entries->items[i]);
}

static void read_entries(struct tt_unit *unit, const struct tt_encoding *encoding,
			 struct tt_cursor *header, struct entries *entries)
{
	struct {
		uint64_t content, form;
	} columns[UINT8_MAX];
	uint8_t column_count = tt_cursor_u8(header);
	for (size_t i = 0; i < column_count; i++) {
		columns[i].content = tt_cursor_uleb(header);
		columns[i].form = tt_cursor_uleb(header);
	}
	uint64_t count = tt_cursor_uleb(header);
	if (count > tt_cursor_left(header))
		tt_cursor_fail(header);
	else
		allocate_entries(unit, entries, count);
	tt_vector_each(entry, entries)
		for (size_t i = 0; i < column_count; i++) {
			struct tt_value value = tt_read_value(header, encoding, columns[i].form);
			if (columns[i].content == DW_LNCT_path)
				entry->name = value;
			else if (columns[i].content == DW_LNCT_directory_index)
				entry->directory = value.number;
		}
}

static bool read_table(struct tt_unit *unit, struct tt_line_table *table)
{
	struct tt_encoding *encoding = &table->encoding;
	struct tt_cursor body = tt_dwarf_record(unit->dwarf, TT_DEBUG_LINE,
						tt_die_number(&unit->root, TT_AT_STMT_LIST),
						&encoding->offset_size);
	encoding->version = tt_cursor_u16(&body);
	encoding->address_size = unit->encoding.address_size;
	if (encoding->version >= 5)
		tt_cursor_u16(&body); /* The sizes of an address and of a segment selector. */
	struct tt_cursor header =
		tt_cursor_slice(&body, tt_cursor_sized(&body, encoding->offset_size));
	table->instruction_size = tt_cursor_u8(&header);
	if (encoding->version >= 4)
		tt_cursor_u8(&header); /* Operations in an instruction. */
	tt_cursor_u8(&header);	       /* default_is_stmt */
	table->line_base = (int8_t)tt_cursor_u8(&header);
	table->line_range = tt_cursor_u8(&header);
	table->opcode_base = tt_cursor_u8(&header);
	table->operand_counts = tt_cursor_bytes(&header, (uint64_t)table->opcode_base - 1);
	if (encoding->version >= 5) {
		read_entries(unit, encoding, &header, &table->directories);
		read_entries(unit, encoding, &header, &table->files);
	} else {
		read_old_entries(unit, &header, false, &table->directories);
		read_old_entries(unit, &header, true, &table->files);
	}
	table->program = body;
	return !header.failed && table->line_range && encoding->version >= 2 &&
	       encoding->version <= 5;
}

/* Empty if the unit has none or it is damaged; NULL only when memory runs out. */
static struct tt_line_table *table_of(struct tt_unit *unit)
{
	if (unit->lines)
		return unit->lines;
	unit->lines = tt_names_alloc(unit->dwarf->names, sizeof(*unit->lines));
	if (unit->lines && tt_die_has(&unit->root, TT_AT_STMT_LIST) &&
	    !read_table(unit, unit->lines)) {
		*unit->lines = (struct tt_line_table){0};
		unit->dwarf->elf->damaged = true;
	}
	return unit->lines;
}

/* Either may be NULL. */
static const char *join(struct tt_module_names *names, const char *directory, const char *name)
{
	while (name && name[0] == '.' && name[1] == '/')
		name += 2;
	if (!name || strcmp(name, ".") == 0)
		return directory;
	if (!directory || name[0] == '/')
		return tt_names_copy(names, name);
	return tt_names_format(names, "%s%s%s", directory, strcmp(directory, "/") == 0 ? "" : "/",
			       name);
}

static const char *directory_path(struct tt_unit *unit, struct entries directories, uint64_t number)
{
	if (number >= directories.count)
		return NULL;
	struct entry *entry = &directories.items[number];
	if (entry->path)
		return entry->path;
	const char *name = tt_unit_string(unit, &entry->name);
	/* Directory 0 is where the compiler ran. */
	if (!number && !name)
		name = tt_die_string(unit, &unit->root, TT_AT_COMP_DIR);
	struct entry *first = &directories.items[0];
	entry->path = join(unit->dwarf->names, number ? first->path : NULL, name);
	return entry->path;
}

const char *tt_unit_file(struct tt_unit *unit, uint64_t number)
{
	unit = unit->skeleton;
	struct tt_line_table *table = table_of(unit);
	if (!table || number >= table->files.count)
		return NULL;
	struct entry *file = &table->files.items[number];
	const char *name = file->path ? NULL : tt_unit_string(unit, &file->name);
	if (name) {
		directory_path(unit, table->directories, 0); /* The others are relative to it. */
		file->path = join(unit->dwarf->names,
				  directory_path(unit, table->directories, file->directory), name);
	}
	return file->path;
}

static void aim_at(struct run *run, struct tt_hit *hit)
{
	run->next = hit;
	run->next_address = hit < run->hits.items + run->hits.count ? hit->address : UINT64_MAX;
}

/* A new row ends the range of the last one. */
static inline void emit_row(struct run *run)
{
	uint64_t address = run->row.address;
	if (TT_UNLIKELY(!run->in_sequence)) {
		run->in_sequence = true;
		aim_at(run, tt_dwarf_is_code(run->unit->dwarf, address, address + 2)
				    ? tt_hits_from(run->hits, address)
				    : run->hits.items + run->hits.count);
	}
	for (; run->next_address < address; aim_at(run, run->next + 1)) {
		if (run->next->file)
			continue;
		run->next->file = tt_unit_file(run->unit, run->last.file);
		run->next->line = run->next->file ? (uint32_t)run->last.line : 0;
		run->missing -= run->next->file != NULL;
	}
	run->last = run->row;
}

static void run_extended(struct run *run, struct tt_cursor *program)
{
	struct tt_cursor operation = tt_cursor_slice(program, tt_cursor_uleb(program));
	uint8_t opcode = tt_cursor_u8(&operation);
	if (opcode == DW_LNE_set_address) {
		run->row.address = tt_cursor_sized(&operation, tt_cursor_left(&operation));
	} else if (opcode == DW_LNE_end_sequence) {
		emit_row(run);
		run->row = (struct row){.file = 1, .line = 1};
		run->in_sequence = false;
	}
}

static void run_standard(struct run *run, const struct tt_line_table *table,
			 struct tt_cursor *program, uint8_t opcode)
{
	switch (opcode) {
	case 0:
		run_extended(run, program);
		break;
	case DW_LNS_copy:
		emit_row(run);
		break;
	case DW_LNS_advance_pc:
		run->row.address += tt_cursor_uleb(program) * table->instruction_size;
		break;
	case DW_LNS_advance_line:
		run->row.line += (uint64_t)tt_cursor_sleb(program);
		break;
	case DW_LNS_set_file:
		run->row.file = tt_cursor_uleb(program);
		break;
	case DW_LNS_const_add_pc:
		run->row.address +=
			(uint64_t)((UINT8_MAX - table->opcode_base) / table->line_range) *
			table->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		run->row.address += tt_cursor_u16(program);
		break;
	default:
		for (size_t i = 0; i < table->operand_counts[opcode - 1]; i++)
			tt_cursor_uleb(program);
	}
}

void tt_find_lines(struct tt_unit *unit, struct tt_hits hits)
{
	const struct tt_line_table *table = table_of(unit);
	if (!table)
		return;
	struct run run = {unit, hits, hits.count, {.file = 1, .line = 1}};
	struct tt_cursor program = table->program;
	while (run.missing && tt_cursor_left(&program)) {
		uint8_t opcode = *program.at++;
		if (opcode < table->opcode_base) {
			run_standard(&run, table, &program, opcode);
			continue;
		}
		int step = opcode - table->opcode_base;
		run.row.address += (uint64_t)(step / table->line_range) * table->instruction_size;
		run.row.line += (uint64_t)(int64_t)(table->line_base + step % table->line_range);
		emit_row(&run);
	}
	tt_dwarf_check(unit->dwarf, &program);
}
