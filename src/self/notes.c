#include "self/notes.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "self/listener.h"
#include "self/note_state.h"
#include "self/regions.h"

enum {
	DEFERRED_MAX = 32
};

/* A change that a signal handler made while its thread was inside another. */
struct deferred {
	struct tt_note_change change;
	char key[TT_LABEL_KEY_MAX];
	char value[TT_NOTE_REGION_MAX];
};

/* Mapped, because a signal handler cannot allocate and a loaded library gets little room for
 * thread-local variables. Most threads touch only the first page. */
struct thread_notes {
	struct tt_note_writer writer;
	bool foreign;
	bool forked; /* The writer is still the parent's. */
	bool busy;
	size_t deferred_count;
	struct tt_note_state state;
	struct deferred deferred[DEFERRED_MAX];
};

static __thread struct thread_notes *own __attribute__((tls_model("initial-exec")));
static pthread_key_t exit_key;
static bool has_exit_key;

static const struct tt_note_change no_region = {.key = ""};

void tt_notes_count_loss(enum tt_note_loss loss)
{
	struct tt_note_buffer *buffer = tt_listener();
	if (buffer)
		tt_note_count_loss(buffer, loss);
}

static void turn_to(struct thread_notes *notes, struct tt_note_buffer *buffer)
{
	if (!notes->forked)
		tt_note_withdraw(&notes->writer, tt_now());
	notes->forked = false;
	if (buffer != notes->writer.buffer)
		tt_note_state_apply(&notes->state, &no_region);
	notes->writer = (struct tt_note_writer){.buffer = buffer};
	if (!buffer)
		return;
	notes->writer.tid = (uint32_t)gettid();
	uint64_t namespaces = tt_note_namespaces();
	notes->foreign = namespaces && buffer->namespaces && namespaces != buffer->namespaces;
}

static void apply(struct thread_notes *notes, const struct tt_note_change *change)
{
	struct tt_note_buffer *buffer = tt_listener();
	if (TT_UNLIKELY(buffer != notes->writer.buffer || notes->forked))
		turn_to(notes, buffer);
	if (change && !tt_note_state_apply(&notes->state, change))
		tt_notes_count_loss(TT_NOTE_REFUSED);
	if (!buffer || (!notes->state.size && !notes->writer.sheet))
		return;
	if (TT_UNLIKELY(notes->foreign))
		tt_note_count_loss(buffer, TT_NOTE_FOREIGN);
	else
		tt_note_write(&notes->writer, tt_now(), notes->state.text, notes->state.size);
}

static void defer(struct thread_notes *notes, const struct tt_note_change *change)
{
	size_t index = __atomic_fetch_add(&notes->deferred_count, 1, __ATOMIC_RELAXED);
	if (index >= DEFERRED_MAX) {
		tt_notes_count_loss(TT_NOTE_DROPPED);
		return;
	}
	struct deferred *slot = &notes->deferred[index];
	slot->change = change ? *change : (struct tt_note_change){0};
	if (slot->change.key)
		slot->change.key = memcpy(slot->key, slot->change.key, slot->change.key_length);
	if (slot->change.value)
		slot->change.value =
			memcpy(slot->value, slot->change.value, slot->change.value_length);
}

/* A handler has returned by the time this runs, so every slot that is counted is filled. */
static void catch_up(struct thread_notes *notes)
{
	size_t done = 0;
	size_t count = 0;
	while (!__atomic_compare_exchange_n(&notes->deferred_count, &count, 0, false,
					    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
		for (; done < TT_MIN(count, DEFERRED_MAX); done++) {
			const struct tt_note_change *change = &notes->deferred[done].change;
			apply(notes, change->key ? change : NULL);
		}
		/* Any label may be the one whose change was lost. */
		if (count > DEFERRED_MAX) {
			notes->state.size = notes->state.label_count = 0;
			apply(notes, NULL);
		}
	}
}

static void set_busy(struct thread_notes *notes, bool busy)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	__atomic_store_n(&notes->busy, busy, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static bool has_deferred(const struct thread_notes *notes)
{
	return TT_UNLIKELY(__atomic_load_n(&notes->deferred_count, __ATOMIC_RELAXED));
}

/* Makes a change, or none for NULL, and sends the result. */
static void update(struct thread_notes *notes, const struct tt_note_change *change)
{
	if (TT_UNLIKELY(__atomic_load_n(&notes->busy, __ATOMIC_RELAXED))) {
		defer(notes, change);
		return;
	}
	set_busy(notes, true);
	/* This may be a handler that came just before the loop below, and must keep the order. */
	if (has_deferred(notes))
		catch_up(notes);
	apply(notes, change);
	set_busy(notes, false);
	while (has_deferred(notes)) {
		set_busy(notes, true);
		catch_up(notes);
		set_busy(notes, false);
	}
}

static struct thread_notes *start_thread(void)
{
	struct thread_notes *none = NULL;
	struct thread_notes *notes = mmap(NULL, sizeof(*notes), PROT_READ | PROT_WRITE,
					  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (notes == MAP_FAILED)
		return NULL;
	if (!__atomic_compare_exchange_n(&own, &none, notes, false, __ATOMIC_ACQ_REL,
					 __ATOMIC_ACQUIRE)) {
		munmap(notes, sizeof(*notes)); /* A signal handler was quicker. */
		return none;
	}
	if (has_exit_key)
		pthread_setspecific(exit_key, notes);
	return notes;
}

static void end_thread(void *argument)
{
	struct thread_notes *notes = argument;
	__atomic_store_n(&own, NULL, __ATOMIC_SEQ_CST);
	tt_note_withdraw(&notes->writer, tt_now());
	munmap(notes, sizeof(*notes));
}

static void enter_child(void)
{
	if (!own)
		return;
	int saved = errno;
	own->forked = true;
	update(own, NULL);
	errno = saved;
}

/* At load time, since neither call is safe in a signal handler. */
__attribute__((constructor(101))) static void watch_threads(void)
{
	has_exit_key = pthread_key_create(&exit_key, end_thread) == 0;
	pthread_atfork(NULL, NULL, enter_child);
}

__attribute__((destructor(101))) static void stop_watching_threads(void)
{
	if (has_exit_key)
		pthread_key_delete(exit_key);
	has_exit_key = false;
}

static void note(const struct tt_note_change *change)
{
	struct thread_notes *notes = TT_LIKELY(own) ? own : start_thread();
	if (notes)
		update(notes, change);
	else
		tt_notes_count_loss(TT_NOTE_DROPPED);
}

static size_t kept_length(const char *value, size_t available, size_t limit)
{
	return value ? tt_note_cut(value, strnlen(value, TT_MIN(available, limit + 1)), limit) : 0;
}

void tt_label_set(const char *key, const char *value)
{
	int saved = errno;
	size_t key_length = key ? strnlen(key, TT_LABEL_KEY_MAX + 1) : 0;
	if (key_length && key_length <= TT_LABEL_KEY_MAX)
		note(&(struct tt_note_change){key, value, key_length,
					      kept_length(value, SIZE_MAX, TT_LABEL_VALUE_MAX)});
	else
		tt_notes_count_loss(TT_NOTE_REFUSED);
	errno = saved;
}

void tt_notes_set_region(const char *path, size_t length)
{
	int saved = errno;
	if (tt_listener())
		note(length ? &(struct tt_note_change){"", path, 0,
						       kept_length(path, length,
								   TT_NOTE_REGION_MAX)}
			    : &no_region);
	errno = saved;
}

void tt_labels_send_to(const char *path)
{
	int saved = errno;
	tt_listener_choose(path);
	if (own)
		update(own, NULL);
	tt_regions_tell_recorder();
	errno = saved;
}
