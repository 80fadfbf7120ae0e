/* The collector: a book that is shared with other programs. */
#include "self/region_book.h"

struct tt_collector {
	struct tt_book book;
};

TT_DEFINE_CLEANUP(struct tt_collector, tt_collector_close)

struct tt_error *tt_collector_open(const char *events, struct tt_collector **out)
{
	TT_CLEANUP(tt_collector_closep)
	struct tt_collector *collector = calloc(1, sizeof(*collector));
	TT_TRY_ALLOC(collector);
	TT_TRY(tt_book_create(&collector->book, events, true));
	*out = TT_TAKE(collector);
	return NULL;
}

const char *tt_collector_setting(const struct tt_collector *collector)
{
	return collector->book.shared.setting;
}

struct tt_error *tt_collector_fetch(const struct tt_collector *collector, uint64_t flags,
				    struct tt_regions **out)
{
	return tt_book_read(&collector->book, flags, out);
}

void tt_collector_close(struct tt_collector *collector)
{
	if (collector)
		tt_book_close(&collector->book);
	free(collector);
}
