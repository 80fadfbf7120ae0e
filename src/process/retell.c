#include "base/clock.h"
#include "process/tasks.h"

static struct tt_error *retell_code(const struct tt_tasks *tasks, const struct tt_process *process,
				    struct tt_record record, const struct tt_sink *sink)
{
	record.kind = TT_RECORD_MAPPING;
	tt_vector_each(mapping, &process->space.mappings) {
		const struct tt_binary *binary = &tasks->binaries.all.items[mapping->binary];
		record.mapping = (struct tt_raw_mapping){
			.start = mapping->start,
			.length = mapping->end - mapping->start,
			.offset = mapping->start - mapping->bias,
			.path = binary->kind == TT_BINARY_ANONYMOUS ? "//anon" : binary->path,
			.build_id = binary->build_id,
			.inode = binary->inode};
		TT_TRY(sink->take(sink->context, &record));
	}
	const struct tt_jit *jit =
		process->owns_anonymous && process->anonymous_binary != TT_NONE
			? tasks->binaries.all.items[process->anonymous_binary].jit
			: NULL;
	if (!jit || !jit->dump_path)
		return NULL;
	record.mapping = (struct tt_raw_mapping){.path = jit->dump_path, .inode = jit->dump_inode};
	return sink->take(sink->context, &record);
}

struct tt_error *tt_tasks_retell(struct tt_tasks *tasks, const struct tt_sink *sink)
{
	TT_CLEANUP(tt_map_free) struct tt_map told = {0};
	uint64_t now = tt_now();
	tt_vector_each(each, &tasks->threads) {
		const struct tt_thread *thread = *each;
		const struct tt_process *process = thread->process;
		if (thread->ended_at)
			continue;
		/* Other threads find their process through its main one, even if that has ended. */
		struct tt_record record = {.kind = TT_RECORD_NAME,
					   .pid = process->pid,
					   .tid = process->pid,
					   .time = now,
					   .name = process->name};
		bool is_new = tt_map_get(&told, process->pid) == TT_NONE;
		TT_TRY_ALLOC(tt_map_put(&told, process->pid, 0));
		if (is_new)
			TT_TRY(sink->take(sink->context, &record));
		record.tid = thread->tid;
		record.name = thread->name;
		TT_TRY(sink->take(sink->context, &record));
		if (is_new)
			TT_TRY(retell_code(tasks, process, record, sink));
	}
	return NULL;
}
