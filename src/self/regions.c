/* Who listens to regions, and what a begin and an end tell them. */
#include <errno.h>
#include <pthread.h>

#include "count/caller.h"
#include "self/listener.h"
#include "self/notes.h"
#include "self/region_meter.h"
#include "self/region_stack.h"
#include "self/regions.h"

enum listener {
	COLLECTOR,
	PROGRAM,
	LISTENERS,
};

/* What a thread has while anybody listens. */
struct thread {
	uint64_t generation;
	size_t too_deep; /* Open calls beyond the stack. */
	struct tt_meter meters[LISTENERS];
	struct tt_region_stack stack;
};

#define each_meter(meter, thread)                                                             \
	for (struct tt_meter *meter = (thread)->meters; meter < (thread)->meters + LISTENERS; \
	     meter++)                                                                         \
		if (meter->book)

/* Small, because this model takes its room from a reserve if the library is loaded late. */
static __thread struct {
	struct thread *thread;
	size_t unseen; /* Open calls that began while nobody listened. */
	bool busy;     /* Regions in what we call, such as malloc, are passed over. */
	/* The outermost open calls' arguments, which may have been freed since. */
	const char *outermost[8];
} here __attribute__((tls_model("initial-exec")));

static struct {
	bool any_book;	     /* Also until the environment has been looked at. */
	uint64_t generation; /* Changes with `books`. */
	struct tt_book *books[LISTENERS];
	struct tt_book *fetchable; /* The program's, which outlasts its stop. */
	struct tt_book collectors;
	pthread_mutex_t lock;
	pthread_key_t exit_key;
	bool has_key;
} process = {.any_book = true, .generation = 1, .lock = PTHREAD_MUTEX_INITIALIZER};

static inline bool anybody_listens(void)
{
	return TT_LOAD(process.any_book) || tt_notes_wanted();
}

/* These two need the lock. */
static void set_book(enum listener listener, struct tt_book *book)
{
	process.books[listener] = book;
	TT_STORE(process.generation, process.generation + 1);
	TT_STORE(process.any_book, process.books[COLLECTOR] || process.books[PROGRAM]);
}

static void drop_book(struct tt_book *book)
{
	if (!book || book == &process.collectors || --book->users)
		return;
	tt_book_close(book);
	free(book);
}

static void lock(void)
{
	here.busy = true;
	pthread_mutex_lock(&process.lock);
}

static void unlock(void)
{
	pthread_mutex_unlock(&process.lock);
	here.busy = false;
}

static void switch_meter(struct tt_meter *meter, struct tt_book *book)
{
	if (meter->book == book)
		return;
	struct tt_book *old = meter->book;
	tt_meter_close(meter);
	drop_book(old);
	if (!book)
		return;
	book->users++;
	tt_meter_open(meter, book);
}

static void leave_thread(void *unused)
{
	(void)unused;
	if (!here.thread || here.busy)
		return;
	lock();
	struct thread *thread = TT_TAKE(here.thread);
	each_meter(meter, thread) {
		while (meter->calls.count && meter->book == process.books[meter - thread->meters])
			tt_meter_abandon(meter);
		tt_meter_retire(meter);
		switch_meter(meter, NULL);
	}
	here.unseen += thread->stack.frames.count + thread->too_deep;
	tt_vector_free(&thread->stack.frames);
	tt_region_names_free(&thread->stack.names);
	free(thread);
	unlock();
}

/* After the program's own destructors, which may end regions. */
__attribute__((destructor(101))) static void leave_process(void)
{
	leave_thread(NULL);
	/* The library may be about to be unloaded. */
	if (__atomic_exchange_n(&process.has_key, false, __ATOMIC_RELAXED))
		pthread_key_delete(process.exit_key);
}

/* The open calls are the parent's to measure. The child keeps their names, and may end them. */
static void enter_child(void)
{
	if (here.thread)
		each_meter(meter, here.thread)
			switch_meter(meter, NULL);
	if (process.fetchable)
		process.fetchable->users = 1; /* The other threads are gone. */
	drop_book(TT_TAKE(process.fetchable));
	set_book(PROGRAM, NULL);
	unlock();
}

static void prepare_process(void)
{
	(void)tt_listener();  /* Until it has been looked for, a recorder seems to listen. */
	tt_caller_identify(); /* So that counter sets learn of a fork before we close them. */
	pthread_atfork(lock, unlock, enter_child);
	lock();
	process.has_key = pthread_key_create(&process.exit_key, leave_thread) == 0;
	set_book(COLLECTOR, tt_book_attach(&process.collectors) ? &process.collectors : NULL);
	unlock();
}

static void prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	here.busy = true;
	pthread_once(&once, prepare_process);
	here.busy = false;
}

static inline void remember(size_t depth, const char *text)
{
	if (depth < TT_COUNT(here.outermost))
		here.outermost[depth] = text;
}

/* Names the unseen calls, from the innermost out, as far as their texts cannot have changed. */
static void recall_unseen(struct tt_region_stack *stack)
{
	size_t end = here.unseen;
	if (end > TT_COUNT(here.outermost) || !tt_vector_reserve(&stack->frames, end))
		return;
	while (here.unseen && tt_region_name_is_constant(here.outermost[here.unseen - 1]) &&
	       tt_region_number(stack, here.outermost[here.unseen - 1]) != TT_NONE)
		here.unseen--;
	for (size_t i = here.unseen; i < end; i++)
		stack->frames.items[stack->frames.count++].name =
			tt_region_number(stack, here.outermost[i]);
}

__attribute__((cold, noinline)) static struct thread *catch_up(void)
{
	prepare();
	if (!anybody_listens()) {
		leave_thread(NULL);
		return NULL;
	}
	lock();
	if (!here.thread && (here.thread = calloc(1, sizeof(*here.thread))))
		recall_unseen(&here.thread->stack);
	struct thread *thread = here.thread;
	if (thread) {
		if (TT_LOAD(process.has_key))
			pthread_setspecific(process.exit_key, thread);
		for (size_t i = 0; i < LISTENERS; i++)
			switch_meter(&thread->meters[i], process.books[i]);
		thread->generation = process.generation;
	}
	unlock();
	return thread;
}

/* The lock keeps a fetch from seeing an account halfway between two owners. */
__attribute__((cold, noinline)) static void claim(struct thread *thread, struct tt_meter *meter,
						  uint32_t name)
{
	pthread_mutex_lock(&process.lock);
	tt_meter_claim(meter, name, tt_region_text(&thread->stack, name));
	pthread_mutex_unlock(&process.lock);
}

static inline void ensure_accounts(struct thread *thread, uint32_t name)
{
	each_meter(meter, thread)
		if (TT_UNLIKELY(!tt_meter_has_account(meter, name)))
			claim(thread, meter, name);
}

__attribute__((cold)) static void omit(struct thread *thread, enum tt_omission why)
{
	tt_notes_count_loss(TT_NOTE_OMITTED);
	each_meter(meter, thread)
		tt_book_omit(meter->book, why);
}

/* For a call in a thread that could get no memory for its own state. */
__attribute__((cold)) static void omit_without_thread(void)
{
	tt_notes_count_loss(TT_NOTE_OMITTED);
	pthread_mutex_lock(&process.lock);
	for (size_t i = 0; i < LISTENERS; i++)
		if (process.books[i])
			tt_book_omit(process.books[i], TT_OMITTED_NO_ROOM);
	pthread_mutex_unlock(&process.lock);
}

static inline void tell_recorder(struct tt_region_stack *stack)
{
	if (tt_notes_wanted())
		tt_notes_set_region(stack->path, tt_region_spell_path(stack));
}

static inline bool make_room(struct thread *thread)
{
	size_t depth = thread->stack.frames.count + 1;
	if (thread->too_deep || depth > TT_REGION_DEPTH_MAX)
		return false;
	each_meter(meter, thread)
		if (!tt_meter_reserve(meter, depth))
			return false;
	return tt_vector_reserve(&thread->stack.frames, depth);
}

static inline void begin_call(struct thread *thread, uint32_t name, const char *text)
{
	struct tt_region_stack *stack = &thread->stack;
	if (TT_UNLIKELY(!make_room(thread))) {
		thread->too_deep++;
		bool too_deep = stack->frames.count + thread->too_deep > TT_REGION_DEPTH_MAX;
		omit(thread, too_deep ? TT_OMITTED_TOO_DEEP : TT_OMITTED_NO_ROOM);
		return;
	}
	ensure_accounts(thread, name);
	remember(here.unseen + stack->frames.count, text);
	stack->frames.items[stack->frames.count++].name = name;
	tell_recorder(stack);
	each_meter(meter, thread)
		tt_meter_begin(meter, name);
}

/* An end of an outer region still ends it, as if the ends of those within had been forgotten. */
__attribute__((cold, noinline)) static void mend_stack(struct thread *thread, uint32_t name,
						       size_t depth)
{
	tt_notes_count_loss(TT_NOTE_UNBALANCED);
	ensure_accounts(thread, name);
	each_meter(meter, thread)
		tt_meter_unbalanced(meter, name);
	for (; depth && thread->stack.frames.count > depth; tt_region_pop(&thread->stack))
		each_meter(meter, thread)
			tt_meter_abandon(meter);
}

static inline void end_call(struct thread *thread, uint32_t name)
{
	struct tt_region_stack *stack = &thread->stack;
	if (TT_UNLIKELY(thread->too_deep)) {
		thread->too_deep--;
		return;
	}
	if (TT_UNLIKELY(!stack->frames.count && here.unseen)) {
		here.unseen--;
		return;
	}
	size_t depth = tt_region_depth(stack, name);
	if (TT_UNLIKELY(!depth || depth < stack->frames.count))
		mend_stack(thread, name, depth);
	if (!depth)
		return;
	each_meter(meter, thread)
		tt_meter_end(meter);
	tt_region_pop(stack);
	tell_recorder(stack);
}

static inline void pass_unseen(const char *text, bool begins)
{
	if (begins)
		remember(here.unseen++, text);
	else if (here.unseen)
		here.unseen--;
}

__attribute__((noinline)) static void pass_heard(const char *text, bool begins)
{
	if (here.busy)
		return;
	int saved_errno = errno;
	struct thread *thread = here.thread;
	if (TT_UNLIKELY(!thread || thread->generation != TT_LOAD(process.generation) ||
			!anybody_listens()))
		thread = catch_up();
	here.busy = true;
	if (TT_UNLIKELY(!thread) && begins && anybody_listens())
		omit_without_thread();
	uint32_t name = thread ? tt_region_number(&thread->stack, text) : TT_NONE;
	if (TT_LIKELY(name != TT_NONE) && begins)
		begin_call(thread, name, text);
	else if (TT_LIKELY(name != TT_NONE))
		end_call(thread, name);
	else if (!thread)
		pass_unseen(text, begins);
	else if (begins)
		omit(thread,
		     tt_region_name_length(text) ? TT_OMITTED_NO_ROOM : TT_OMITTED_BAD_NAME);
	here.busy = false;
	errno = saved_errno;
}

static inline void pass(const char *name, bool begins)
{
	if (TT_UNLIKELY(here.thread || anybody_listens()))
		pass_heard(name, begins);
	else
		pass_unseen(name, begins);
}

void tt_region_begin(const char *name)
{
	pass(name, true);
}

void tt_region_end(const char *name)
{
	pass(name, false);
}

void tt_regions_tell_recorder(void)
{
	if (here.busy || (!here.thread && !here.unseen))
		return;
	struct thread *thread = catch_up();
	if (thread)
		tell_recorder(&thread->stack);
}

struct tt_error *tt_regions_start(const char *events)
{
	prepare();
	struct tt_book *book = calloc(1, sizeof(*book));
	TT_TRY_ALLOC(book);
	book->users = 1;
	struct tt_error *error = tt_book_create(book, events, false);
	lock();
	drop_book(error ? book : process.fetchable);
	if (!error)
		set_book(PROGRAM, process.fetchable = book);
	unlock();
	return error;
}

void tt_regions_stop(void)
{
	prepare();
	lock();
	set_book(PROGRAM, NULL);
	unlock();
	if (here.thread)
		catch_up();
}

struct tt_error *tt_regions_fetch(uint64_t flags, struct tt_regions **out)
{
	prepare();
	lock();
	struct tt_error *error =
		process.fetchable
			? tt_book_read(process.fetchable, flags, out)
			: tt_error_remedied(
				  tt_errorf(TT_ERR_ARGUMENT,
					    "this process has not measured regions"),
				  "call tt_regions_start first, and again in the child of a fork");
	unlock();
	return error;
}
