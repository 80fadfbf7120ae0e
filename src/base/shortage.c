#include "base/shortage.h"

/* Another model would allocate at its first use. */
static __thread struct {
	unsigned count;
	int last;
} shortages __attribute__((tls_model("initial-exec")));

static bool is_shortage(int number)
{
	return number == ENOMEM || number == EMFILE || number == ENFILE;
}

void tt_shortage_add(int number)
{
	if (!number)
		return;
	shortages.count++;
	shortages.last = number;
}

bool tt_shortage_note(int number)
{
	if (!is_shortage(number))
		return false;
	tt_shortage_add(number);
	return true;
}

struct tt_shortage_mark tt_shortage_mark(void)
{
	return (struct tt_shortage_mark){shortages.count};
}

int tt_shortage_since(struct tt_shortage_mark mark)
{
	return shortages.count == mark.count ? 0 : shortages.last;
}

struct tt_error *tt_unless_short(struct tt_shortage_mark mark, struct tt_error *outcome,
				 const char *task)
{
	int number = tt_shortage_since(mark);
	if (!number || is_shortage(tt_error_number(outcome)))
		return outcome;
	tt_error_free(outcome);
	return tt_error_system(number, "cannot %s", task);
}
