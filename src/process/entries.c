#include "process/entries.h"

struct tt_error *tt_thread_enter(struct tt_profile *profile, struct tt_thread *thread)
{
	struct tt_process *process = thread->process;
	if (process->entry == TT_NONE) {
		struct tt_process_entry entry = {.pid = process->pid,
						 .name = tt_profile_string(profile, process->name)};
		TT_TRY_ALLOC(entry.name != TT_NONE && tt_vector_push(&profile->processes, entry));
		process->entry =
			profile->dropped_processes + (uint32_t)profile->processes.count - 1;
	}
	struct tt_thread_entry entry = {.process = process->entry,
					.tid = thread->tid,
					.name = tt_profile_string(profile, thread->name)};
	TT_TRY_ALLOC(entry.name != TT_NONE && tt_vector_push(&profile->threads, entry));
	thread->entry = profile->dropped_threads + (uint32_t)profile->threads.count - 1;
	return NULL;
}

struct tt_error *tt_thread_update_entry(struct tt_profile *profile, struct tt_thread *thread)
{
	const struct tt_process *process = thread->process;
	if (process->entry == TT_NONE)
		return NULL;
	tt_string name = tt_profile_string(profile, thread->name);
	TT_TRY_ALLOC(name != TT_NONE);
	if (thread->tid == process->pid && process->entry >= profile->dropped_processes)
		profile->processes.items[process->entry - profile->dropped_processes].name = name;
	/* One that has left memory cannot change, so its next sample starts another. */
	if (thread->entry < profile->dropped_threads)
		thread->entry = TT_NONE;
	if (thread->entry != TT_NONE)
		profile->threads.items[thread->entry - profile->dropped_threads].name = name;
	return NULL;
}
