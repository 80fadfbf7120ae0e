/* Modules are named on a few threads, each into memory of its own. The calling thread then enters
 * the results in module order, so that the profile does not depend on timing. */
#include "symbol/naming.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "base/shortage.h"
#include "kernel/thread.h"
#include "object/kallsyms.h"
#include "symbol/module.h"

#define MOST_THREADS 4
#define THREAD_STACK (8 * TT_MIB)
#define PROGRESS_INTERVAL_NS 100000000L

struct job {
	struct tt_module_names names;
	struct work *work;
	struct tt_elf *held;
	/* Modules that share a held image are chained, and one thread takes the whole chain. */
	struct job *next;
	size_t done;
};

struct work {
	struct tt_profile *profile;
	const struct tt_naming *naming;
	struct job *jobs; /* By module. */
	size_t job_count;
	struct tt_hit *hits;
	size_t hit_count;
	TT_VECTOR(struct job *) queue;
	atomic_size_t taken, done;
	pthread_t caller;
	struct tt_map files; /* From the address of a path to its string in the profile. */
	struct tt_map warned;
	struct tt_map kernel_modules; /* From a name's string to its module. */
	struct tt_debuginfod *servers;
};

static void free_work(struct work *work)
{
	for (size_t i = 0; work->jobs && i < work->job_count; i++) {
		tt_arena_free(&work->jobs[i].names.arena);
		tt_error_free(work->jobs[i].names.trouble);
	}
	free(work->jobs);
	free(work->hits);
	tt_vector_free(&work->queue);
	tt_map_free(&work->files);
	tt_map_free(&work->warned);
	tt_map_free(&work->kernel_modules);
	tt_debuginfod_free(work->servers);
}

static void report_progress(void *context)
{
	struct work *work = context;
	if (!work->naming->progress || !pthread_equal(pthread_self(), work->caller))
		return;
	uint64_t done = atomic_load(&work->done), total = work->hit_count;
	const char *task = tt_debuginfod_busy(work->servers, &done, &total)
				   ? "Fetching a file from debuginfod"
				   : "Naming functions";
	work->naming->progress(work->naming->progress_context, task, done, total);
}

static void advance(void *context, size_t hits)
{
	struct job *job = context;
	job->done += hits;
	atomic_fetch_add(&job->work->done, hits);
	report_progress(job->work);
}

static bool gather_hits(struct work *work)
{
	const struct tt_profile *profile = work->profile;
	work->job_count = profile->modules.count;
	work->jobs = calloc(work->job_count, sizeof(*work->jobs));
	work->hits = calloc(profile->frames.count + 1, sizeof(*work->hits));
	if (!work->jobs || !work->hits)
		return false;
	for (size_t i = 0; i < profile->frames.count; i++) {
		const struct tt_frame *frame = &profile->frames.items[i];
		work->jobs[frame->module].names.hits.count += !frame->location_count;
	}
	for (size_t i = 0; i < work->job_count; i++) {
		struct tt_hits *hits = &work->jobs[i].names.hits;
		hits->items = work->hits + work->hit_count;
		work->hit_count += hits->count;
		hits->count = 0;
	}
	for (uint32_t i = 0; i < profile->frames.count; i++) {
		const struct tt_frame *frame = &profile->frames.items[i];
		struct tt_hits *hits = &work->jobs[frame->module].names.hits;
		if (!frame->location_count)
			hits->items[hits->count++] = (struct tt_hit){frame->address, i};
	}
	return true;
}

static int by_most_hits(const void *a, const void *b)
{
	return TT_ORDER((*(struct job *const *)b)->names.hits.count,
			(*(struct job *const *)a)->names.hits.count);
}

static bool queue_jobs(struct work *work)
{
	TT_CLEANUP(tt_map_free) struct tt_map holders = {0};
	for (uint32_t i = 0; i < work->job_count; i++) {
		struct job *job = &work->jobs[i];
		if (!job->names.hits.count)
			continue;
		job->work = work;
		job->names.advance = advance;
		job->names.context = job;
		job->names.servers = work->servers;
		job->names.kallsyms = work->naming->kallsyms ?: TT_KALLSYMS_PATH;
		job->names.elsewhere = work->naming->elsewhere;
		job->names.recurs = work->naming->recurs;
		job->names.kernel = work->naming->kernel;
		job->held = i < work->naming->image_count ? work->naming->images[i] : NULL;
		uint32_t first = job->held ? tt_map_intern(&holders, (uintptr_t)job->held, i) : i;
		if (first == TT_NONE || (first == i && !tt_vector_push(&work->queue, job)))
			return false;
		if (first != i) {
			job->next = work->jobs[first].next;
			work->jobs[first].next = job;
		}
	}
	tt_vector_sort(&work->queue, by_most_hits);
	return true;
}

static void *run_jobs(void *context)
{
	struct work *work = context;
	for (size_t i; (i = atomic_fetch_add(&work->taken, 1)) < work->queue.count;)
		for (struct job *job = work->queue.items[i]; job; job = job->next) {
			struct tt_shortage_mark mark = tt_shortage_mark();
			tt_name_module(&job->names, work->profile,
				       &work->profile->modules.items[job - work->jobs], job->held);
			/* A debug file that could not be had is otherwise taken for absent, or
			 * damaged. */
			if (tt_shortage_since(mark))
				tt_names_trouble(&job->names, "may lack names or lines",
						 tt_unless_short(mark, TT_TAKE(job->names.trouble),
								 "read it or its debug file"));
			advance(job, job->names.hits.count - job->done);
		}
	return NULL;
}

/* Fewer threads than wanted, or none, only make the work slower. */
static size_t start_threads(struct work *work, pthread_t *threads)
{
	cpu_set_t cpus;
	size_t wanted = TT_MIN(work->queue.count, MOST_THREADS), count = 0;
	if (sched_getaffinity(0, sizeof(cpus), &cpus) == 0)
		wanted = TT_MIN(wanted, (size_t)CPU_COUNT(&cpus));
	pthread_attr_t attributes;
	if (wanted < 2 || pthread_attr_init(&attributes) != 0)
		return 0;
	pthread_attr_setstacksize(&attributes, THREAD_STACK);
	while (count + 1 < wanted &&
	       tt_thread_start(&threads[count], &attributes, run_jobs, work) == 0)
		count++;
	pthread_attr_destroy(&attributes);
	return count;
}

static void await_thread(struct work *work, pthread_t thread)
{
	for (;; report_progress(work)) {
		struct timespec until;
		clock_gettime(CLOCK_REALTIME, &until);
		until.tv_nsec += PROGRESS_INTERVAL_NS;
		until.tv_sec += until.tv_nsec / (long)TT_SECOND;
		until.tv_nsec %= (long)TT_SECOND;
		if (pthread_timedjoin_np(thread, NULL, &until) == 0)
			return;
	}
}

static tt_string enter_file(struct work *work, const char *path)
{
	if (!path)
		return 0;
	tt_string file = tt_map_get(&work->files, (uintptr_t)path);
	if (file != TT_NONE)
		return file;
	file = tt_profile_string(work->profile, path);
	return file == TT_NONE ? file : tt_map_intern(&work->files, (uintptr_t)path, file);
}

/* Frames stay the kernel's; it is their functions that belong to its modules. */
static uint32_t enter_kernel_module(struct work *work, uint32_t kernel, const char *name)
{
	struct tt_profile *profile = work->profile;
	struct tt_module module = profile->modules.items[kernel];
	module.path = tt_profile_string(profile, name);
	if (module.path == TT_NONE)
		return TT_NONE;
	uint32_t next = (uint32_t)profile->modules.count;
	uint32_t index = tt_map_intern(&work->kernel_modules, module.path, next);
	return index != next || tt_vector_push(&profile->modules, module) ? index : TT_NONE;
}

static uint32_t enter_routine(struct work *work, uint32_t module, struct tt_routine *routine)
{
	if (routine->function)
		return routine->function - 1;
	if (routine->kernel_module)
		module = enter_kernel_module(work, module, routine->kernel_module);
	if (module == TT_NONE)
		return TT_NONE;
	struct tt_function function = {.module = module, .line = routine->line};
	function.name = tt_profile_string(work->profile, routine->name);
	if (routine->system_name)
		function.system_name = tt_profile_string(work->profile, routine->system_name);
	function.file = enter_file(work, routine->file);
	if (function.name == TT_NONE || function.system_name == TT_NONE || function.file == TT_NONE)
		return TT_NONE;
	routine->function = tt_profile_function(work->profile, &function) + 1;
	return routine->function - 1;
}

static bool enter_hit(struct work *work, const struct tt_hit *hit)
{
	struct tt_profile *profile = work->profile;
	struct tt_frame *frame = &profile->frames.items[hit->frame];
	size_t first = profile->locations.count;
	const char *file = hit->file;
	uint32_t line = hit->line;
	for (const struct tt_call *call = hit->call; call; call = call->caller) {
		struct tt_location location = {.line = line};
		location.function = enter_routine(work, frame->module, call->routine);
		location.file = enter_file(work, file);
		if (location.function == TT_NONE || location.file == TT_NONE ||
		    !tt_vector_push(&profile->locations, location))
			return false;
		file = call->file;
		line = call->line;
	}
	frame->first_location = (uint32_t)first;
	frame->location_count = (uint32_t)(profile->locations.count - first);
	return true;
}

static bool enter_warning(struct work *work, const struct tt_module *module,
			  struct tt_module_names *names)
{
	struct tt_profile *profile = work->profile;
	const char *path = tt_profile_text(profile, module->path);
	const char *slash = strrchr(path, '/'), *remedy = tt_error_remedy(names->trouble);
	const char *text =
		tt_names_format(names, "%s %s: %s%s%s", slash ? slash + 1 : path, names->loss,
				tt_error_cause(names->trouble), *remedy ? "; " : "", remedy);
	tt_string warning = text ? tt_profile_string(profile, text) : TT_NONE;
	if (warning == TT_NONE)
		return false;
	return tt_map_get(&work->warned, warning) != TT_NONE ||
	       (tt_map_put(&work->warned, warning, 0) &&
		tt_vector_push(&profile->warnings, warning));
}

struct tt_error *tt_name_frames(struct tt_profile *profile, const struct tt_naming *naming)
{
	static const struct tt_naming defaults;
	TT_CLEANUP(free_work) struct work work = {profile, naming ? naming : &defaults};
	work.caller = pthread_self();
	work.servers = tt_debuginfod_new(report_progress, &work);
	TT_TRY_ALLOC(gather_hits(&work) && queue_jobs(&work));

	pthread_t threads[MOST_THREADS];
	size_t thread_count = start_threads(&work, threads);
	run_jobs(&work);
	for (size_t i = 0; i < thread_count; i++)
		await_thread(&work, threads[i]);
	report_progress(&work);

	for (size_t i = 0; i < work.job_count; i++) {
		struct tt_module_names *names = &work.jobs[i].names;
		TT_TRY_ALLOC(!names->out_of_memory);
		tt_vector_each(hit, &names->hits)
			TT_TRY_ALLOC(enter_hit(&work, hit));
		if (names->trouble)
			TT_TRY_ALLOC(enter_warning(&work, &profile->modules.items[i], names));
	}
	const struct tt_error *trouble = tt_debuginfod_trouble(work.servers);
	if (trouble)
		TT_TRY_ALLOC(tt_profile_warn(profile, "debuginfod may have more names: %s; %s",
					     tt_error_cause(trouble), tt_error_remedy(trouble)));
	profile->named = true;
	return NULL;
}
