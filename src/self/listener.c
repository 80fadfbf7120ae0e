#include "self/listener.h"

#include <sys/mman.h>

#include "kernel/shared.h"
#include "self/notes.h"

bool tt_notes_listener_possible = true;

static struct tt_note_buffer *inherited;
static struct tt_note_buffer *chosen;
static bool looked;

static struct tt_note_buffer *attach(const char *path)
{
	size_t size = 0;
	struct tt_note_buffer *buffer = tt_shared_attach(path, &size);
	if (!buffer || (size == sizeof(*buffer) && buffer->magic == TT_NOTE_MAGIC))
		return buffer;
	munmap(buffer, size);
	return NULL;
}

static struct tt_note_buffer *current(void)
{
	struct tt_note_buffer *buffer = __atomic_load_n(&chosen, __ATOMIC_SEQ_CST);
	return buffer ? buffer : __atomic_load_n(&inherited, __ATOMIC_SEQ_CST);
}

/* Repeats if another thread changed the answer meanwhile. */
static void announce(void)
{
	bool listening;
	do {
		listening = current();
		__atomic_store_n(&tt_notes_listener_possible, listening, __ATOMIC_SEQ_CST);
	} while (listening != (current() != NULL));
}

/* Takes no lock, since a signal handler may get here too: all look, and the first one wins. */
static void look_in_environment(void)
{
	struct tt_note_buffer *none = NULL;
	struct tt_note_buffer *buffer = attach(secure_getenv(TT_NOTE_VARIABLE));
	if (buffer && !__atomic_compare_exchange_n(&inherited, &none, buffer, false,
						   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		munmap(buffer, sizeof(*buffer));
	announce();
	__atomic_store_n(&looked, true, __ATOMIC_RELEASE);
}

struct tt_note_buffer *tt_listener(void)
{
	if (TT_UNLIKELY(!__atomic_load_n(&looked, __ATOMIC_ACQUIRE)))
		look_in_environment();
	return current();
}

void tt_listener_choose(const char *path)
{
	(void)tt_listener();
	struct tt_note_buffer *old = __atomic_exchange_n(&chosen, attach(path), __ATOMIC_SEQ_CST);
	announce();
	/* Another thread may be writing there, so the memory is freed but the addresses stay. */
	if (old)
		(void)mmap(old, sizeof(*old), PROT_READ | PROT_WRITE,
			   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}
