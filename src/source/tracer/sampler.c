#include "source/tracer/sampler.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/shortage.h"
#include "kernel/directory.h"
#include "kernel/files.h"

/* For a stack whose top is unknown, such as a coroutine's. */
#define BLIND_COPY (64 * TT_KIB)
/* A thread that takes longer to stop is checked for still being ours. */
#define SLOW_STOP (2 * TT_MILLISECOND)
/* How long a thread is expected to go on starting children, or waiting as it did. */
#define HABIT_TIME (100 * TT_MILLISECOND)
enum {
	WAIT_CHECK_SHARE = 20, /* Looking for waits takes at most one part in this many. */
	SYSTEM_CALL_STOP = SIGTRAP | 0x80,
	ARGUMENT_ROOM = 256, /* Above the first frame of the main thread. */
	MOST_PASSED_OVER = 50,
};

static size_t stack_in_use(const struct tt_sampler *sampler, const struct tt_traced_thread *thread,
			   const struct tt_registers *registers)
{
	uint64_t size = thread->state.stack_start + ARGUMENT_ROOM - registers->sp;
	/* C libraries put a thread's own data just above its stack. */
	if (size > sampler->stack_limit && thread->tid != thread->process->pid)
		size = registers->thread_pointer - registers->sp;
	return size <= sampler->stack_limit ? size : TT_MIN(BLIND_COPY, sampler->stack_limit);
}

/* The CPU time since the thread's last sample. */
static uint64_t debt_of(const struct tt_traced_thread *thread)
{
	return thread->state.cpu_time - TT_MIN(thread->charged, thread->state.cpu_time);
}

static struct tt_error *deliver(struct tt_sampler *sampler, struct tt_traced_thread *thread,
				struct tt_raw_sample sample, uint64_t time)
{
	/* A first sample weighs a whole period. On average that makes up for the time after a
	 * thread's last, and for the threads that end unseen. An exec by another thread than the
	 * leader gives the leader that thread's clock, hence the bound on later ones. */
	sample.period = thread->sampled ? TT_MIN(debt_of(thread), time - thread->charged_at)
					: TT_MAX(debt_of(thread), sampler->period);
	sample.cpu = thread->state.cpu;
	thread->charged = thread->state.cpu_time;
	thread->charged_at = time;
	thread->sampled = true;
	if (!sample.period)
		return NULL;
	return tt_queue_put(sampler->tracees.queue,
			    &(struct tt_record){.kind = TT_RECORD_SAMPLE,
						.pid = (uint32_t)thread->process->pid,
						.tid = (uint32_t)thread->tid,
						.event = sampler->event,
						.time = time,
						.sample = sample});
}

/* A thread that cannot be stopped, as in a setuid program or a debugger, has its time counted but
 * gets no stacks. */
static struct tt_error *count_refusal(struct tt_sampler *sampler, struct tt_traced_thread *thread)
{
	if (++thread->refusals < 3 || debt_of(thread) < sampler->period)
		return NULL;
	TT_TRY(tt_tracees_announce(&sampler->tracees, thread));
	return deliver(sampler, thread, (struct tt_raw_sample){0}, tt_now());
}

static bool has_fragile_wait(const struct tt_traced_thread *thread)
{
	TT_AUTO_NAMES names = {0};
	tt_error_free(tt_directory_list(&names, "/proc/%d/task", thread->process->pid));
	tt_vector_each(name, &names) {
		char call[16];
		if (strtol(*name, NULL, 10) != thread->tid &&
		    tt_file_text(call, sizeof(call), "/proc/%d/task/%s/syscall", thread->tid,
				 *name) &&
		    tt_call_is_fragile(strtol(call, NULL, 10)))
			return true;
	}
	return false;
}

/* The kernel drops a SIGCHLD that has no handler, unless the parent is traced. Then it wakes
 * another thread for it, whose call we cannot mend. */
static bool stop_could_wake_others(const struct tt_traced_thread *thread)
{
	struct tt_traced_process *process = thread->process;
	uint64_t now = tt_now();
	if (thread->state.thread_count < 2 || now - thread->had_child_at > HABIT_TIME ||
	    thread->state.caught_signals >> (SIGCHLD - 1) & 1)
		return false;
	if (now >= process->waits_known_until) {
		uint64_t start = tt_clock_read(CLOCK_THREAD_CPUTIME_ID);
		bool fragile = has_fragile_wait(thread);
		uint64_t cost = tt_clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
		process->has_fragile_wait = fragile;
		process->waits_known_until =
			now + TT_MAX(fragile ? HABIT_TIME : 0, WAIT_CHECK_SHARE * cost);
	}
	return process->has_fragile_wait;
}

struct tt_error *tt_sampler_ask(struct tt_sampler *sampler, struct tt_traced_thread *thread)
{
	if (stop_could_wake_others(thread))
		return count_refusal(sampler, thread);
	TT_TRY_ALLOC(tt_vector_reserve(&sampler->held, sampler->held.count + 1));
	sampler->attaching_to = thread->process->pid;
	bool attached = ptrace(PTRACE_SEIZE, thread->tid, NULL, (long)PTRACE_O_TRACESYSGOOD) == 0;
	sampler->attaching_to = 0;
	if (!attached)
		return errno == ESRCH ? NULL : count_refusal(sampler, thread);
	ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	thread->hold = TT_ASKED_TO_STOP;
	thread->held_at = tt_now();
	thread->refusals = 0;
	sampler->held.items[sampler->held.count++] = thread;
	return NULL;
}

/* A thread that has been woken and waits for a CPU looks like one that runs, but the place where
 * it slept is not where it spent its time. */
static bool is_waking(struct tt_traced_thread *thread, const struct tt_system_call *call,
		      uint64_t turns_when_asked)
{
	if (tt_call_was_interrupted(call))
		return true;
	if (thread->state.turns == turns_when_asked)
		return false;
	uint64_t without_sleep = thread->sleeps;
	thread->sleeps = tt_task_status(thread->tid, "voluntary_ctxt_switches", 10);
	return thread->sleeps > without_sleep;
}

/* What is copied while a thread stands still. */
struct snapshot {
	struct tt_registers registers;
	struct tt_system_call call;
	bool in_call, wanted;
	size_t stack_size;
	uint64_t time;
};

static struct tt_error *copy_thread(struct tt_sampler *sampler, struct tt_traced_thread *thread,
				    struct snapshot *snapshot)
{
	struct tt_tracees *tracees = &sampler->tracees;
	uint64_t turns = thread->state.turns;
	if (!tt_tracees_read_times(tracees, thread))
		return NULL;
	thread->turns_at_stop = thread->state.turns;
	thread->time_at_stop = thread->state.cpu_time;
	if (thread->sampled && debt_of(thread) < sampler->period / 4)
		return NULL;
	if (snapshot->in_call && is_waking(thread, &snapshot->call, turns) &&
	    thread->passed_over++ < MOST_PASSED_OVER)
		return NULL;
	thread->passed_over = 0;
	if (!tt_tracees_read_state(tracees, thread))
		return NULL;
	TT_TRY(tt_tracees_announce(tracees, thread));
	if (!tt_tracees_knows_code(thread->process, snapshot->registers.pc))
		TT_TRY(tt_tracees_read_code(tracees, thread));
	size_t size = stack_in_use(sampler, thread, &snapshot->registers);
	TT_TRY_ALLOC(tt_vector_reserve(&sampler->stack, size));
	snapshot->stack_size =
		tt_tracee_read(thread->tid, snapshot->registers.sp, sampler->stack.items, size);
	snapshot->wanted = snapshot->stack_size > 0;
	snapshot->time = tt_now();
	return NULL;
}

static struct tt_error *deliver_snapshot(struct tt_sampler *sampler,
					 struct tt_traced_thread *thread,
					 const struct snapshot *snapshot)
{
	if (tt_tracees_code_is_due(thread, snapshot->time))
		TT_TRY(tt_tracees_read_code(&sampler->tracees, thread));
	uint64_t values[TT_SAMPLED_REGISTERS];
	size_t count = tt_registers_select(&snapshot->registers, sampler->register_mask, values);
	struct tt_raw_sample sample = {
		.ip = snapshot->registers.pc,
		.word_size = snapshot->registers.word_size,
		.register_mask = sampler->register_mask,
		.registers = tt_cursor_over(values, count * sizeof(*values)),
		.stack = tt_cursor_over(sampler->stack.items, snapshot->stack_size),
	};
	return deliver(sampler, thread, sample, snapshot->time);
}

/* A signal without a handler does not end a transfer; it was only queued since we trace. */
static bool transfer_survives(pid_t tid, const siginfo_t *stop, int signal)
{
	if (signal)
		return !(tt_task_status(tid, "SigCgt", 16) >> (signal - 1) & 1);
	return stop->si_signo == SIGTRAP;
}

static struct tt_error *handle_stop(struct tt_sampler *sampler, struct tt_traced_thread *thread,
				    const siginfo_t *stop)
{
	pid_t tid = thread->tid;
	bool at_call = stop->si_signo == SIGTRAP && stop->si_code == SYSTEM_CALL_STOP;
	bool at_event = stop->si_code == (stop->si_signo | PTRACE_EVENT_STOP << 8);
	int signal = at_call || at_event ? 0 : stop->si_signo;
	struct snapshot snapshot = {0};
	struct tt_error *error = NULL;
	bool follow = false;
	thread->sleeps++;
	if (thread->hold == TT_IN_TRANSFER) {
		follow = !at_call || tt_transfer_step(tid, &thread->transfer);
		if (!follow) {
			snapshot.registers = thread->transfer.registers;
			error = copy_thread(sampler, thread, &snapshot);
		}
	} else if (tt_registers_read(tid, &snapshot.registers)) {
		snapshot.in_call = tt_registers_call(tid, &snapshot.registers, &snapshot.call);
		follow = snapshot.in_call &&
			 tt_mend(tid, &snapshot.registers, &snapshot.call, &thread->transfer);
		error = copy_thread(sampler, thread, &snapshot);
	}
	if (follow && !thread->transfer.inside && !transfer_survives(tid, stop, signal)) {
		tt_transfer_end(tid, &thread->transfer);
		follow = false;
	}
	/* This fails only if the thread has been killed, and then it has to be reaped. */
	bool resumed =
		ptrace(follow ? PTRACE_SYSCALL : PTRACE_DETACH, tid, NULL, (long)signal) == 0;
	thread->hold = follow ? TT_IN_TRANSFER : resumed ? TT_FREE : TT_ASKED_TO_STOP;
	thread->held_at = tt_now();
	return error || !snapshot.wanted ? error : deliver_snapshot(sampler, thread, &snapshot);
}

/* Only looks: taking a stop's status would lose its signal, were we killed. */
static bool has_ended(pid_t tid)
{
	siginfo_t info = {0};
	return waitid(P_PID, (id_t)tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
	       info.si_pid && info.si_code != CLD_TRAPPED;
}

/* In doubt it is: a thread that was asked to stop, and then forgotten, would never go on. */
static bool is_ours(pid_t tid)
{
	struct tt_shortage_mark mark = tt_shortage_mark();
	return tt_task_status(tid, "TracerPid", 10) == (uint64_t)gettid() ||
	       tt_shortage_since(mark);
}

/* For a thread that has not stopped. Returns the one that is held in its place, if any. */
static struct tt_traced_thread *check_on(struct tt_sampler *sampler,
					 struct tt_traced_thread *thread)
{
	pid_t pid = thread->process->pid;
	if (has_ended(thread->tid)) {
		/* That hands it to its parent. The status of our own child is not ours to take. */
		if (thread->tid != pid ||
		    ((pid_t)tt_task_status(pid, "PPid", 10) ?: thread->state.parent) != getpid())
			waitpid(thread->tid, NULL, WNOHANG | __WALL);
		thread->gone = true;
		thread->hold = TT_FREE;
		return NULL;
	}
	if (tt_now() - thread->held_at < SLOW_STOP || is_ours(thread->tid))
		return thread;
	/* In an exec, a thread takes over the leader's ID. */
	thread->hold = TT_FREE;
	struct tt_traced_thread *leader = tt_tracees_find(&sampler->tracees, pid);
	if (!leader || !is_ours(pid))
		return NULL;
	/* The request to stop may have gone to its old ID, even if the old leader was held too. */
	ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
	if (leader->hold != TT_FREE)
		return NULL;
	leader->hold = TT_ASKED_TO_STOP;
	leader->held_at = tt_now();
	return leader;
}

struct tt_error *tt_sampler_collect(struct tt_sampler *sampler)
{
	for (size_t i = sampler->held.count; i--;) {
		struct tt_traced_thread **thread = &sampler->held.items[i];
		struct tt_error *error = NULL;
		siginfo_t stop;
		if (ptrace(PTRACE_GETSIGINFO, (*thread)->tid, NULL, &stop) == 0)
			error = handle_stop(sampler, *thread, &stop);
		else
			*thread = check_on(sampler, *thread);
		if (!*thread || (*thread)->hold == TT_FREE)
			*thread = sampler->held.items[--sampler->held.count];
		TT_TRY(error);
	}
	return NULL;
}

void tt_sampler_unblock(struct tt_sampler *sampler)
{
	pid_t pid = sampler->attaching_to;
	TT_AUTO_NAMES names = {0};
	if (pid)
		tt_error_free(tt_directory_list(&names, "/proc/%d/task", pid));
	tt_vector_each(name, &names) {
		pid_t tid = (pid_t)strtol(*name, NULL, 10);
		if (tid != pid && has_ended(tid))
			waitpid(tid, NULL, WNOHANG | __WALL);
	}
}

void tt_sampler_free(struct tt_sampler *sampler)
{
	tt_tracees_free(&sampler->tracees);
	tt_vector_free(&sampler->held);
	tt_vector_free(&sampler->stack);
}
