#include "source/tracer/tracer.h"

#include "base/clock.h"
#include "base/shortage.h"
#include "kernel/schedule.h"
#include "kernel/thread.h"
#include "source/tracer/orphans.h"
#include "source/tracer/sampler.h"

/* Bounds on the time from one round of the threads to the next. */
#define SHORTEST_ROUND (TT_SECOND / TT_TRACER_HIGHEST_RATE)
#define LONGEST_ROUND (10 * TT_MILLISECOND)
/* The longest kernel tick, by which a running thread's CPU time can lag. */
#define CLOCK_LAG (10 * TT_MILLISECOND)
#define IDLE_AFTER (50 * TT_MILLISECOND)
/* Without SIGCHLD, how soon a thread that was asked to stop is looked at again. */
#define FIRST_PAUSE (20 * TT_MICROSECOND)
#define VISIT_INTERVAL (50 * TT_MILLISECOND)
/* At the end, how long a transfer is still followed, and how long threads get to stop. */
#define TRANSFER_GRACE (200 * TT_MILLISECOND)
#define STOP_GRACE TT_SECOND
#define LARGEST_STACK (8 * TT_MIB)
enum {
	IDLE_THREADS_A_ROUND = 32,
	MOST_OPEN_FILES = 3072,
	FEW_HELD = 8, /* Up to here, all are checked for a stop whenever one more is asked. */
};

struct tracer {
	struct tt_source source;
	struct tt_queue queue;
	struct tt_sampler sampler;
	struct tt_orphans orphans;
	uint64_t round_time;
	uint64_t rounds;
	bool stands_in;
	bool hears_stops; /* SIGCHLD is ours to take. */
	bool started, running;
	pthread_t thread;
	atomic_bool told_to_stop, failed;
	struct tt_error *failure;
	int shortage; /* The thread's last, for the recorder to warn of. */
};

static bool is_due(const struct tracer *tracer, const struct tt_traced_thread *thread, uint64_t now)
{
	const struct tt_task_state *state = &thread->state;
	uint64_t period = tracer->sampler.period;
	/* One that has not run since its last stop would never get to. */
	if (state->letter != 'R' ||
	    (state->turns == thread->turns_at_stop && state->cpu_time == thread->time_at_stop))
		return false;
	if (period <= tracer->round_time)
		return true;
	/* The first sample falls anywhere in the period, so that short threads get their share. */
	uint64_t needed = thread->sampled ? period : tt_hash_u64((uint64_t)thread->tid) % period;
	return state->cpu_time + CLOCK_LAG / 2 >= thread->charged + needed &&
	       now + tracer->round_time / 2 >= thread->charged_at + needed;
}

static struct tt_error *look_at(struct tracer *tracer, struct tt_traced_thread *thread,
				uint64_t now)
{
	struct tt_tracees *tracees = &tracer->sampler.tracees;
	const struct tt_task_state before = thread->state;
	thread->gone = !tt_tracees_read_times(tracees, thread);
	bool ran = thread->state.turns != before.turns || thread->state.cpu_time != before.cpu_time;
	if (thread->gone || (!ran && before.letter == 'S'))
		return NULL;
	thread->active_at = now;
	thread->gone = !tt_tracees_read_state(tracees, thread);
	if (thread->gone)
		return NULL;
	/* Straight after the look at its state, so that it has little time to fall asleep. */
	if (is_due(tracer, thread, now))
		TT_TRY(tt_sampler_ask(&tracer->sampler, thread));
	TT_TRY(tt_tracees_discover(tracees, thread));
	/* So that a daemon is known to outlive the command, even if it never ran. */
	if (!thread->process->program && thread->state.letter == 'S')
		TT_TRY(tt_tracees_announce(tracees, thread));
	return NULL;
}

static struct tt_error *look_from(struct tracer *tracer, size_t first, uint64_t now)
{
	struct tt_tracees *tracees = &tracer->sampler.tracees;
	size_t idle_stride = tracees->threads.count / IDLE_THREADS_A_ROUND + 1;
	for (size_t i = first; i < tracees->threads.count; i++) {
		struct tt_traced_thread *thread = tracees->threads.items[i];
		bool idle = thread->active_at + IDLE_AFTER < now;
		if (thread->hold != TT_FREE || (idle && (i + tracer->rounds) % idle_stride))
			continue;
		TT_TRY(look_at(tracer, thread, now));
		if (thread->hold != TT_FREE && tracer->sampler.held.count <= FEW_HELD)
			TT_TRY(tt_sampler_collect(&tracer->sampler));
	}
	return NULL;
}

static struct tt_error *make_round(struct tracer *tracer, uint64_t now)
{
	struct tt_tracees *tracees = &tracer->sampler.tracees;
	tracer->rounds++;
	TT_TRY(tt_orphans_attend(&tracer->orphans, tracees));
	TT_TRY(look_from(tracer, 0, now));
	TT_TRY(tt_tracees_bury(tracees));
	size_t known = tracees->threads.count;
	TT_TRY(tt_tracees_discover_heirs(tracees));
	return look_from(tracer, known, now);
}

static sigset_t child_signal(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	return set;
}

/* Until `deadline`, or until a held thread may have stopped. */
static void pause_until(const struct tracer *tracer, uint64_t deadline)
{
	uint64_t now = tt_now();
	uint64_t pause = deadline - TT_MIN(deadline, now);
	bool listen = tracer->hears_stops && tracer->sampler.held.count;
	if (!listen) {
		tt_vector_each(thread, &tracer->sampler.held)
			pause = TT_MIN(pause, FIRST_PAUSE + (now - (*thread)->held_at) / 4);
	}
	struct timespec timeout = tt_timespec(pause);
	sigset_t set = child_signal();
	if (listen)
		sigtimedwait(&set, NULL, &timeout);
	else
		nanosleep(&timeout, NULL);
}

static struct tt_error *sample_until_told(struct tracer *tracer)
{
	uint64_t next_round = 0;
	while (!tracer->told_to_stop) {
		uint64_t now = tt_now();
		if (now >= next_round) {
			TT_TRY(make_round(tracer, now));
			/* Uneven steps keep out of step with a program's own rhythm. */
			uint64_t step = tracer->round_time * 3 / 4 +
					tt_hash_u64(now) % (tracer->round_time / 2);
			next_round = TT_MAX(next_round + step, now + step / 2);
		}
		TT_TRY(tt_sampler_collect(&tracer->sampler));
		pause_until(tracer, next_round);
	}
	return NULL;
}

static void release_all(struct tracer *tracer)
{
	for (uint64_t start = tt_now();; pause_until(tracer, tt_now() + TT_MILLISECOND)) {
		tt_error_free(tt_sampler_collect(&tracer->sampler));
		uint64_t grace = 0;
		tt_vector_each(thread, &tracer->sampler.held) {
			bool is_blocked =
				(*thread)->hold == TT_IN_TRANSFER && (*thread)->transfer.inside;
			grace = TT_MAX(grace, is_blocked ? TRANSFER_GRACE : STOP_GRACE);
		}
		if (tt_now() - start >= grace)
			return;
	}
}

/* When this thread ends, the kernel detaches whatever it still holds, and a transfer goes on by
 * itself. */
static void *run(void *context)
{
	struct tracer *tracer = context;
	struct tt_shortage_mark mark = tt_shortage_mark();
	tt_schedule_promptly();
	tracer->failure = sample_until_told(tracer);
	tracer->failed = tracer->failure != NULL;
	release_all(tracer);
	/* One more look, for those that have ended and those that outlive the command. */
	struct tt_tracees *tracees = &tracer->sampler.tracees;
	tt_error_free(tt_orphans_attend(&tracer->orphans, tracees));
	tt_vector_each(thread, &tracees->threads) {
		(*thread)->gone = !tt_tracees_read_state(tracees, *thread);
		if (!(*thread)->gone && !(*thread)->process->program)
			tt_error_free(tt_tracees_announce(tracees, *thread));
	}
	tt_error_free(tt_tracees_bury(tracees));
	tracer->shortage = tt_shortage_since(mark);
	return NULL;
}

static struct tt_error *start(struct tracer *tracer)
{
	tracer->started = true;
	if (tracer->stands_in)
		TT_TRY(tt_orphans_adopt(&tracer->orphans));
	/* Each stop raises SIGCHLD, which we may take if this program has no use for it. */
	struct sigaction action;
	sigset_t set = child_signal();
	sigset_t before;
	if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_DFL &&
	    tt_task_status(getpid(), "Threads", 10) == 1 &&
	    pthread_sigmask(SIG_BLOCK, &set, &before) == 0)
		tracer->hears_stops = !sigismember(&before, SIGCHLD);
	int failure = tt_thread_start(&tracer->thread, NULL, run, tracer);
	tracer->running = !failure;
	return failure ? tt_error_system(failure, "cannot start the sampling thread") : NULL;
}

static void halt(struct tracer *tracer)
{
	tracer->told_to_stop = true;
	while (tracer->running) {
		struct timespec deadline =
			tt_timespec(tt_clock_read(CLOCK_REALTIME) + VISIT_INTERVAL);
		tracer->running = pthread_timedjoin_np(tracer->thread, NULL, &deadline) != 0;
		tt_sampler_unblock(&tracer->sampler);
	}
	sigset_t set = child_signal();
	if (tracer->hears_stops)
		pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	tracer->hears_stops = false;
	tt_orphans_close(&tracer->orphans);
}

static struct tt_error *stop(struct tt_source *source, const struct tt_sink *sink)
{
	struct tracer *tracer = (struct tracer *)source;
	halt(tracer);
	tt_shortage_add(tracer->shortage);
	TT_TRY(TT_TAKE(tracer->failure));
	return tt_queue_drain(&tracer->queue, sink);
}

static struct tt_error *drain(struct tt_source *source, const struct tt_sink *sink)
{
	struct tracer *tracer = (struct tracer *)source;
	if (!tracer->started)
		TT_TRY(start(tracer));
	return tracer->failed ? stop(source, sink) : tt_queue_drain(&tracer->queue, sink);
}

static struct tt_error *visit(struct tt_source *source, struct tt_moment *moment)
{
	tt_sampler_unblock(&((struct tracer *)source)->sampler);
	moment->wake_at = TT_MIN(moment->wake_at, moment->now + VISIT_INTERVAL);
	return NULL;
}

static void close_source(struct tt_source *source)
{
	struct tracer *tracer = (struct tracer *)source;
	if (!tracer)
		return;
	halt(tracer);
	tt_error_free(tracer->failure);
	tt_sampler_free(&tracer->sampler);
	tt_queue_close(&tracer->queue);
	tt_vector_free(&source->fds);
	free(tracer);
}
TT_DEFINE_CLEANUP(struct tt_source, close_source)

static const struct tt_source_ops ops = {
	.drain = drain, .visit = visit, .stop = stop, .close = close_source};

bool tt_tracer_serves(const struct tt_request *request)
{
	if (request->events.count != 1 || request->target == TT_TARGET_SYSTEM)
		return false;
	const struct perf_event_attr *attr = &request->events.items[0].attr;
	return attr->type == PERF_TYPE_SOFTWARE && !attr->exclude_user &&
	       (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
		attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

/* Threads of a running process start with a clean slate. */
static struct tt_error *add_running(struct tt_tracees *tracees, pid_t pid)
{
	size_t first = tracees->threads.count;
	TT_TRY(tt_tracees_add(tracees, pid));
	for (size_t i = first; i < tracees->threads.count; i++) {
		struct tt_traced_thread *thread = tracees->threads.items[i];
		if (tt_tracees_read_times(tracees, thread) &&
		    tt_tracees_read_state(tracees, thread))
			TT_TRY(tt_tracees_discover(tracees, thread));
		thread->charged = thread->state.cpu_time;
	}
	return NULL;
}

static void plan(struct tracer *tracer, struct tt_request *request)
{
	struct tt_sampled_event *event = &request->events.items[0];
	uint64_t period = event->attr.freq ? TT_SECOND / TT_MAX(event->attr.sample_freq, 1)
					   : event->attr.sample_period;
	event->attr.exclude_kernel = 1;
	tracer->sampler.period = TT_MAX(period, SHORTEST_ROUND);
	tracer->round_time = TT_MIN(tracer->sampler.period, LONGEST_ROUND);
	tracer->sampler.event = event->index;
	tracer->sampler.register_mask = request->register_mask;
	tracer->sampler.stack_limit = request->stack_copy ? request->stack_copy : LARGEST_STACK;
	tracer->sampler.tracees.queue = &tracer->queue;
	struct rlimit files = {0};
	getrlimit(RLIMIT_NOFILE, &files);
	tracer->sampler.tracees.spare_files = TT_MIN(files.rlim_cur / 4, MOST_OPEN_FILES);
	tracer->source.stack_copy = (uint32_t)tracer->sampler.stack_limit;
	tracer->source.cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
}

struct tt_error *tt_tracer_open(struct tt_request *request, struct tt_child *child,
				struct tt_source **out)
{
	if (request->off_cpu)
		return tt_error_remedied(
			tt_errorf(TT_ERR_REFUSED, "waiting time cannot be recorded without it"),
			"record CPU time alone");
	tt_vector_each(pid, &request->pids)
		TT_TRY(tt_tracer_check(*pid));
	struct tracer *tracer = calloc(1, sizeof(*tracer));
	TT_TRY_ALLOC(tracer);
	TT_CLEANUP(close_sourcep) struct tt_source *source = &tracer->source;
	source->ops = &ops;
	tracer->orphans.list = -1;
	tracer->stands_in = child && child->signal_fd >= 0;
	TT_TRY(tt_queue_open(&tracer->queue));
	TT_TRY_ALLOC(tt_vector_push(&source->fds,
				    (struct pollfd){.fd = tracer->queue.bell, .events = POLLIN}));
	source->doorbell_count = 1;
	plan(tracer, request);
	tt_vector_each(pid, &request->pids)
		TT_TRY(add_running(&tracer->sampler.tracees, *pid));
	*out = TT_TAKE(source);
	return NULL;
}
