#include "self/region_book.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/map.h"
#include "count/set.h"

#define VARIABLE "TICKTALLY_REGIONS"
#define MAGIC UINT64_C(0x31736e6f69676572) /* Changes with the layout. */

/* Until so many accounts are in use, ended threads keep theirs. */
enum {
	PLENTY = TT_REGION_ACCOUNTS_MAX / 8
};

static size_t account_size(const struct tt_book *book)
{
	size_t size = sizeof(struct tt_account) + 2 * tt_book_figures(book) * sizeof(uint64_t);
	return (size + TT_CACHE_LINE - 1) & ~(TT_CACHE_LINE - 1);
}

static size_t book_size(const struct tt_book *book)
{
	return sizeof(*book->header) + TT_REGION_ACCOUNTS_MAX * account_size(book);
}

static struct tt_account *account_at(const struct tt_book *book, size_t index)
{
	return (struct tt_account *)((char *)(book->header + 1) + index * account_size(book));
}

static struct tt_error *open_tolerantly(const char *events, struct tt_counters **out)
{
	struct tt_counters_opts opts = {sizeof(opts), .flags = TT_COUNTERS_TOLERANT};
	return tt_counters_open(events, &opts, out);
}

static struct tt_error *map_book(struct tt_book *book, bool shared)
{
	if (shared) {
		TT_TRY(tt_shared_create(&book->shared, VARIABLE, book_size(book)));
		book->header = book->shared.memory;
		return NULL;
	}
	void *memory = mmap(NULL, book_size(book), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (memory == MAP_FAILED)
		return tt_error_system(errno, "cannot make room for regions");
	book->header = memory;
	return NULL;
}

struct tt_error *tt_book_create(struct tt_book *book, const char *events, bool shared)
{
	size_t length = events ? strlen(events) : 0;
	if (length && events[strspn(events, " \t\r\n")]) {
		TT_TRY(open_tolerantly(events, &book->description));
		book->event_count = tt_counters_size(book->description);
	}
	if (book->event_count > TT_REGION_EVENTS_MAX || length >= TT_BOOK_EVENTS_SIZE)
		return tt_error_remedied(
			tt_errorf(TT_ERR_LIMIT, "regions take at most %d events, named in %d bytes",
				  TT_REGION_EVENTS_MAX, TT_BOOK_EVENTS_SIZE - 1),
			"count fewer events");
	TT_TRY(map_book(book, shared));
	struct tt_book_header *header = book->header;
	header->magic = MAGIC;
	header->event_count = book->event_count;
	if (length)
		memcpy(header->events, events, length + 1);
	for (size_t i = 0; i < book->event_count; i++)
		header->user_only |= (uint64_t)book->description->slots.items[i].user_only << i;
	return NULL;
}

bool tt_book_attach(struct tt_book *book)
{
	size_t size;
	struct tt_book_header *header = tt_shared_attach(secure_getenv(VARIABLE), &size);
	if (!header)
		return false;
	if (size >= sizeof(*header) && header->magic == MAGIC) {
		book->event_count = (size_t)TT_LOAD(header->event_count);
		if (book->event_count <= TT_REGION_EVENTS_MAX && size == book_size(book)) {
			book->header = header;
			return true;
		}
	}
	munmap(header, size);
	return false;
}

void tt_book_close(struct tt_book *book)
{
	tt_counters_close(book->description);
	if (book->shared.memory)
		tt_shared_close(&book->shared);
	else if (book->header)
		munmap(book->header, book_size(book));
}

struct tt_counters *tt_book_open_counters(const struct tt_book *book, uint64_t *missing)
{
	*missing = UINT64_MAX;
	if (!book->event_count)
		return NULL;
	TT_AUTO_FREE char *events = strndup(book->header->events, TT_BOOK_EVENTS_SIZE - 1);
	TT_CLEANUP(tt_counters_closep) struct tt_counters *counters = NULL;
	TT_CLEANUP(tt_error_freep)
	struct tt_error *error = open_tolerantly(events, &counters) ?: tt_counters_enable(counters);
	if (error || tt_counters_size(counters) != book->event_count)
		return NULL;
	*missing = 0;
	/* With other privileges than the book's maker, a name would stand for another count. */
	for (size_t i = 0; i < book->event_count; i++) {
		const struct tt_slot *slot = &counters->slots.items[i];
		if (slot->failure || slot->user_only != (book->header->user_only >> i & 1))
			*missing |= UINT64_C(1) << i;
	}
	return TT_TAKE(counters);
}

struct tt_account *tt_book_account(const struct tt_book *book, size_t index)
{
	bool used = index < TT_REGION_ACCOUNTS_MAX && index < TT_LOAD(book->header->accounts_taken);
	return used ? account_at(book, index) : NULL;
}

static struct tt_book_bucket *bucket_of(const struct tt_book *book, const char *name)
{
	uint64_t hash = tt_hash_bytes(name, strnlen(name, TT_REGION_NAME_MAX));
	return &book->header->buckets[hash % TT_BOOK_BUCKETS];
}

void tt_book_add_figures(const struct tt_book *book, uint64_t *sum, const uint64_t *more)
{
	sum[TT_FIGURE_MISSING] |= TT_LOAD(more[TT_FIGURE_MISSING]);
	for (size_t i = TT_FIGURE_CALLS; i < tt_book_figures(book); i++)
		if (__builtin_add_overflow(sum[i], TT_LOAD(more[i]), &sum[i]))
			sum[i] = UINT64_MAX;
}

static struct tt_account *take_over(const struct tt_book *book, const char *name)
{
	struct tt_book_bucket *bucket = bucket_of(book, name);
	size_t link = __atomic_load_n(&bucket->first, __ATOMIC_ACQUIRE);
	for (size_t steps = 0; steps < TT_REGION_ACCOUNTS_MAX && TT_LOAD(bucket->released);
	     steps++) {
		struct tt_account *account = tt_book_account(book, link - 1);
		if (!account)
			break;
		uint32_t state = TT_ACCOUNT_RELEASED;
		if (strncmp(account->name, name, sizeof(account->name)) == 0 &&
		    __atomic_compare_exchange_n(&account->state, &state, TT_ACCOUNT_OWNED, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
			size_t words = tt_book_figures(book);
			__atomic_sub_fetch(&bucket->released, 1, __ATOMIC_RELAXED);
			tt_book_add_figures(book, account->figures + words, account->figures);
			memset(account->figures, 0, words * sizeof(uint64_t));
			return account;
		}
		link = account->next;
	}
	return NULL;
}

static struct tt_account *take_new(const struct tt_book *book, const char *name)
{
	uint64_t index = __atomic_fetch_add(&book->header->accounts_taken, 1, __ATOMIC_RELAXED);
	if (index >= TT_REGION_ACCOUNTS_MAX)
		return NULL;
	struct tt_account *account = account_at(book, index);
	/* Written now, so that no region is charged for a fault on its pages. */
	memset(account, 0, account_size(book));
	memcpy(account->name, name, strlen(name) + 1);
	__atomic_store_n(&account->state, TT_ACCOUNT_OWNED, __ATOMIC_RELEASE);
	struct tt_book_bucket *bucket = bucket_of(book, name);
	account->next = TT_LOAD(bucket->first);
	while (!__atomic_compare_exchange_n(&bucket->first, &account->next, (uint32_t)index + 1,
					    true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
	return account;
}

struct tt_account *tt_book_claim(const struct tt_book *book, const char *name)
{
	struct tt_account *account = tt_book_account(book, PLENTY) ? take_over(book, name) : NULL;
	account = account ?: take_new(book, name);
	if (account) {
		account->process = getpid();
		account->thread = gettid();
	}
	return account;
}

void tt_book_release(const struct tt_book *book, struct tt_account *account)
{
	__atomic_add_fetch(&bucket_of(book, account->name)->released, 1, __ATOMIC_RELAXED);
	__atomic_store_n(&account->state, TT_ACCOUNT_RELEASED, __ATOMIC_RELEASE);
}

void tt_book_omit(const struct tt_book *book, enum tt_omission why)
{
	__atomic_add_fetch(&book->header->omitted[why], 1, __ATOMIC_RELAXED);
}
