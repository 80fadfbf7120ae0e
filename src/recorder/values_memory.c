#include "recorder/values_memory.h"

/* The kernel keeps at least this much free below the stack. */
#define STACK_ROOM (128 * TT_MIB)
/* It starts the heap at a random place, at most this far above the program. */
#define HEAP_DISTANCE (1025 * TT_MIB)

struct tt_memory {
	uint32_t pid;
	struct tt_space space; /* A mapping's `binary` is its name. */
	uint64_t stack_start;
	/* From an exec until the heap appears. */
	bool awaits_heap;
	struct tt_mapping program;
};

void tt_memories_free(struct tt_memories *memories)
{
	tt_vector_each(memory, &memories->processes)
		tt_vector_free(&memory->space.mappings);
	tt_vector_free(&memories->processes);
	tt_map_free(&memories->by_pid);
	tt_map_free(&memories->texts.strings);
	tt_profile_close(TT_TAKE(memories->names));
}

static struct tt_memory *find(const struct tt_memories *memories, uint32_t pid)
{
	uint32_t index = tt_map_get(&memories->by_pid, pid);
	return index == TT_NONE ? NULL : &memories->processes.items[index];
}

void tt_memories_forget(struct tt_memories *memories, uint32_t pid)
{
	struct tt_memory *memory = find(memories, pid);
	if (!memory)
		return;
	tt_vector_free(&memory->space.mappings);
	*memory = memories->processes.items[--memories->processes.count];
	tt_map_probe(&memories->by_pid, memory->pid)->value =
		(uint32_t)(memory - memories->processes.items);
	tt_map_remove(&memories->by_pid, pid);
}

static struct tt_memory *start_afresh(struct tt_memories *memories, uint32_t pid)
{
	tt_memories_forget(memories, pid);
	uint32_t index = (uint32_t)memories->processes.count;
	if (!tt_vector_reserve(&memories->processes, (size_t)index + 1) ||
	    !tt_map_put(&memories->by_pid, pid, index))
		return NULL;
	memories->processes.items[memories->processes.count++] = (struct tt_memory){.pid = pid};
	return &memories->processes.items[index];
}

static bool inherit(struct tt_memories *memories, const struct tt_record *fork)
{
	struct tt_memory *child = start_afresh(memories, fork->pid);
	const struct tt_memory *parent = find(memories, fork->parent.pid);
	if (!child || !parent)
		return child;
	struct tt_space space = {0};
	tt_vector_each(mapping, &parent->space.mappings)
		if (!tt_vector_push(&space.mappings, *mapping)) {
			tt_vector_free(&space.mappings);
			return false;
		}
	*child = *parent;
	child->pid = fork->pid;
	child->space = space;
	return true;
}

/* The kernel calls the heap anonymous until it grows for the second time. */
static const char *name_anonymous(struct tt_memory *memory, const struct tt_mapping *mapping)
{
	struct tt_mapping *program = &memory->program;
	if (!memory->awaits_heap || !program->end || mapping->start < program->start ||
	    mapping->start > program->end + HEAP_DISTANCE)
		return "[anonymous]";
	if (mapping->start > program->end)
		return "[heap]";
	program->end = TT_MAX(program->end, mapping->end); /* Its zeroed variables. */
	return "[anonymous]";
}

static struct tt_error *map(struct tt_memories *memories, const struct tt_record *record)
{
	struct tt_memory *memory =
		find(memories, record->pid) ?: start_afresh(memories, record->pid);
	TT_TRY_ALLOC(memory && (memories->names || (memories->names = tt_profile_new())));
	struct tt_mapping mapping = {.start = record->mapping.start,
				     .end = record->mapping.start + record->mapping.length};
	const char *name = record->mapping.path;
	if (!*name || strcmp(name, "//anon") == 0)
		name = name_anonymous(memory, &mapping);
	TT_TRY(tt_texts_intern(&memories->texts, memories->names, name, &mapping.binary));
	if (strcmp(name, "[heap]") == 0)
		memory->awaits_heap = false;
	else if (strcmp(name, "[stack]") == 0)
		memory->stack_start = mapping.start;
	else if (*name == '/' && !memory->program.end)
		memory->program = mapping;
	else if (mapping.binary == memory->program.binary)
		memory->program.end = TT_MAX(memory->program.end, mapping.end);
	TT_TRY_ALLOC(tt_space_map(&memory->space, mapping));
	return NULL;
}

struct tt_error *tt_memories_apply(struct tt_memories *memories, const struct tt_record *record)
{
	if (record->kind == TT_RECORD_MAPPING)
		return map(memories, record);
	if (record->kind == TT_RECORD_FORK && record->pid != record->parent.pid)
		TT_TRY_ALLOC(inherit(memories, record));
	if (record->kind == TT_RECORD_EXEC) {
		struct tt_memory *memory = start_afresh(memories, record->pid);
		TT_TRY_ALLOC(memory);
		memory->awaits_heap = true;
	}
	return NULL;
}

const char *tt_memories_name(const struct tt_memories *memories, uint32_t pid, uint64_t address)
{
	if (address >> 63)
		return "[kernel]";
	const struct tt_memory *memory = find(memories, pid);
	const struct tt_mapping *mapping = memory ? tt_space_find(&memory->space, address) : NULL;
	if (mapping && mapping->binary != TT_NONE)
		return tt_profile_text(memories->names, mapping->binary);
	/* The fault that makes the stack grow is told before the growth is. */
	bool below_stack = memory && !mapping && memory->stack_start - address <= STACK_ROOM &&
			   address < memory->stack_start;
	return below_stack ? "[stack]" : "[unknown]";
}
