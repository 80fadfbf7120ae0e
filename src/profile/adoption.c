#include "profile/adoption.h"

#include "object/authors.h"

/* Past this many processes and threads they are forgotten, which bounds the memory. */
enum {
	REMEMBERED_TASKS = 1 << 17
};

void tt_adopter_free(struct tt_adopter *adopter)
{
	tt_map_free(&adopter->modules);
	tt_map_free(&adopter->frames);
	tt_map_free(&adopter->keys);
	tt_map_free(&adopter->tasks);
}

bool tt_adoption_start(struct tt_adoption *adoption, struct tt_adopter *adopter,
		       const struct tt_profile *from)
{
	const struct tt_profile *to = adopter->profile;
	*adoption = (struct tt_adoption){
		.adopter = adopter,
		.from = from,
		.earlier_processes = to->dropped_processes + (uint32_t)to->processes.count,
		.earlier_threads = to->dropped_threads + (uint32_t)to->threads.count};
	if (adopter->tasks.count > REMEMBERED_TASKS)
		tt_map_free(&adopter->tasks);
	const struct {
		uint32_t **indexes;
		size_t count;
	} tables[] = {{&adoption->strings, from->strings.count},
		      {&adoption->modules, from->modules.count},
		      {&adoption->functions, from->functions.count},
		      {&adoption->frames, from->frames.count},
		      {&adoption->stacks, from->stacks.count},
		      {&adoption->processes, from->processes.count},
		      {&adoption->threads, from->threads.count},
		      {&adoption->keys, from->keys.count}};
	size_t total = 0;
	for (size_t i = 0; i < TT_COUNT(tables); i++)
		total += tables[i].count;
	uint32_t *next = calloc(total, sizeof(*next));
	if (!next)
		return false;
	for (size_t i = 0; i < TT_COUNT(tables); next += tables[i++].count)
		*tables[i].indexes = next;
	for (uint32_t root = 0; root < TT_ROOT_COUNT; root++)
		adoption->stacks[root] = root + 1;
	adoption->modules[0] = 1;
	return true;
}

void tt_adoption_free(struct tt_adoption *adoption)
{
	free(adoption->strings);
	tt_vector_free(&adoption->ancestors);
}

/* TT_NONE wraps round to "not taken". */
static uint32_t remember(uint32_t *slot, uint32_t index)
{
	*slot = index + 1;
	return index;
}

tt_string tt_adopt_string(struct tt_adoption *adoption, tt_string string)
{
	uint32_t *slot = &adoption->strings[string];
	return *slot ? *slot - 1
		     : remember(slot, tt_profile_string(adoption->adopter->profile,
							tt_profile_text(adoption->from, string)));
}

static bool adopt_in_place(struct tt_adoption *adoption, tt_string *string)
{
	return (*string = tt_adopt_string(adoption, *string)) != TT_NONE;
}

/* Other code lies elsewhere in each boot or process, so only its names can match. */
static bool has_lasting_addresses(const struct tt_module *module)
{
	return module->kind == TT_MODULE_FILE || module->kind == TT_MODULE_VDSO;
}

static uint32_t adopt_module(struct tt_adoption *adoption, uint32_t index)
{
	if (adoption->modules[index])
		return adoption->modules[index] - 1;
	struct tt_profile *to = adoption->adopter->profile;
	const struct tt_module *theirs = &adoption->from->modules.items[index];
	struct tt_module module = {.kind = theirs->kind, .path = theirs->path, .listed = true};
	if (!adopt_in_place(adoption, &module.path))
		return TT_NONE;
	if (has_lasting_addresses(theirs)) {
		module.build_id = theirs->build_id;
		module.file_size = theirs->file_size;
		module.modified = theirs->modified;
	}
	const uint64_t identity[] = {tt_pair(module.kind, module.path),
				     tt_hash_bytes(module.build_id.bytes, module.build_id.length),
				     module.build_id.length ? 0 : module.file_size};
	uint32_t fresh = (uint32_t)to->modules.count;
	uint32_t ours = tt_map_intern(&adoption->adopter->modules,
				      tt_hash_bytes(identity, sizeof(identity)), fresh);
	if (ours == fresh && !tt_vector_push(&to->modules, module))
		return TT_NONE;
	if (ours != TT_NONE)
		to->modules.items[ours].owner =
			tt_authors_join(to->modules.items[ours].owner, theirs->owner);
	return remember(&adoption->modules[index], ours);
}

static uint32_t adopt_function(struct tt_adoption *adoption, uint32_t index)
{
	if (adoption->functions[index])
		return adoption->functions[index] - 1;
	struct tt_function function = adoption->from->functions.items[index];
	function.module = adopt_module(adoption, function.module);
	if (function.module == TT_NONE || !adopt_in_place(adoption, &function.name) ||
	    !adopt_in_place(adoption, &function.system_name) ||
	    !adopt_in_place(adoption, &function.file))
		return TT_NONE;
	return remember(&adoption->functions[index],
			tt_profile_function(adoption->adopter->profile, &function));
}

/* Its locations go to the end of the table, and are taken back if it is known already. */
static uint32_t adopt_frame(struct tt_adoption *adoption, uint32_t index)
{
	if (adoption->frames[index])
		return adoption->frames[index] - 1;
	struct tt_profile *to = adoption->adopter->profile;
	struct tt_frame frame = adoption->from->frames.items[index];
	size_t first = to->locations.count;
	for (uint32_t i = 0; i < frame.location_count; i++) {
		struct tt_location location =
			adoption->from->locations.items[frame.first_location + i];
		location.function = adopt_function(adoption, location.function);
		if (location.function == TT_NONE || !adopt_in_place(adoption, &location.file) ||
		    !tt_vector_push(&to->locations, location))
			return TT_NONE;
	}
	frame.first_location = (uint32_t)first;
	frame.module = adopt_module(adoption, frame.module);
	if (frame.module == TT_NONE)
		return TT_NONE;
	const uint64_t identity[] = {
		frame.module,
		has_lasting_addresses(&to->modules.items[frame.module]) ? frame.address : 0,
		tt_hash_bytes(to->locations.items + first,
			      frame.location_count * sizeof(struct tt_location))};
	uint32_t fresh = (uint32_t)to->frames.count;
	uint32_t ours = tt_map_intern(&adoption->adopter->frames,
				      tt_hash_bytes(identity, sizeof(identity)), fresh);
	if (ours != fresh)
		to->locations.count = first;
	else if (!tt_vector_push(&to->frames, frame))
		return TT_NONE;
	return remember(&adoption->frames[index], ours);
}

uint32_t tt_adopt_stack(struct tt_adoption *adoption, uint32_t stack)
{
	const struct tt_stack *nodes = adoption->from->stacks.items;
	adoption->ancestors.count = 0;
	for (; !adoption->stacks[stack]; stack = nodes[stack].parent)
		if (!tt_vector_push(&adoption->ancestors, stack))
			return TT_NONE;
	uint32_t ours = adoption->stacks[stack] - 1;
	for (size_t i = adoption->ancestors.count; i-- && ours != TT_NONE;) {
		stack = adoption->ancestors.items[i];
		uint32_t frame = adopt_frame(adoption, nodes[stack].frame);
		ours = frame == TT_NONE ? TT_NONE
					: tt_profile_stack(adoption->adopter->profile, ours, frame);
		remember(&adoption->stacks[stack], ours);
	}
	return ours;
}

/* A task goes on from one window of a recording to the next. Two that are alike within one input
 * stay apart, as its recorder knew better. */
static uint32_t place_task(struct tt_adoption *adoption, const void *identity, size_t size,
			   uint32_t earlier, uint32_t fresh)
{
	uint32_t known =
		tt_map_intern(&adoption->adopter->tasks, tt_hash_bytes(identity, size), fresh);
	return known == TT_NONE || known < earlier ? known : fresh;
}

uint32_t tt_adopt_process(struct tt_adoption *adoption, uint32_t index)
{
	if (adoption->processes[index])
		return adoption->processes[index] - 1;
	struct tt_profile *to = adoption->adopter->profile;
	struct tt_process_entry process = adoption->from->processes.items[index];
	process.host = tt_process_host(adoption->from, index);
	process.rank = tt_process_rank(adoption->from, index);
	if (!adopt_in_place(adoption, &process.name) || !adopt_in_place(adoption, &process.host))
		return TT_NONE;
	const uint32_t identity[] = {process.host, process.rank, process.pid, process.name};
	uint32_t fresh = to->dropped_processes + (uint32_t)to->processes.count;
	uint32_t ours = place_task(adoption, identity, sizeof(identity),
				   adoption->earlier_processes, fresh);
	if (ours == fresh && !tt_vector_push(&to->processes, process))
		return TT_NONE;
	return remember(&adoption->processes[index], ours);
}

uint32_t tt_adopt_thread(struct tt_adoption *adoption, uint32_t thread)
{
	if (adoption->threads[thread])
		return adoption->threads[thread] - 1;
	struct tt_profile *to = adoption->adopter->profile;
	struct tt_thread_entry entry = adoption->from->threads.items[thread];
	entry.process = tt_adopt_process(adoption, entry.process);
	if (entry.process == TT_NONE || !adopt_in_place(adoption, &entry.name))
		return TT_NONE;
	/* The first word is no host, so this is never a process's identity. */
	const uint32_t identity[] = {TT_NONE, entry.process, entry.tid, entry.name};
	uint32_t fresh = to->dropped_threads + (uint32_t)to->threads.count;
	uint32_t ours =
		place_task(adoption, identity, sizeof(identity), adoption->earlier_threads, fresh);
	if (ours == fresh && !tt_vector_push(&to->threads, entry))
		return TT_NONE;
	return remember(&adoption->threads[thread], ours);
}

uint32_t tt_adopt_key(struct tt_adoption *adoption, uint32_t key)
{
	if (adoption->keys[key])
		return adoption->keys[key] - 1;
	struct tt_profile *to = adoption->adopter->profile;
	struct tt_key entry = adoption->from->keys.items[key];
	if (!adopt_in_place(adoption, &entry.name))
		return TT_NONE;
	uint32_t fresh = (uint32_t)to->keys.count;
	uint32_t ours =
		tt_map_intern(&adoption->adopter->keys, tt_pair(entry.name, entry.type), fresh);
	if (ours == fresh && !tt_vector_push(&to->keys, entry))
		return TT_NONE;
	return remember(&adoption->keys[key], ours);
}
