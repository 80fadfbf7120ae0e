#include "base/vector.h"

#include <errno.h>

#include "base/pages.h"
#include "base/shortage.h"

bool tt_vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	size_t grown = TT_MAX(needed, *capacity * 2 + 8);
	void *old;
	memcpy(&old, items, sizeof(old));
	void *moved = reallocarray(old, grown, item_size);
	if (!moved) {
		tt_shortage_note(ENOMEM);
		return false;
	}
	tt_prefer_huge_pages(moved, grown * item_size);
	memcpy(items, &moved, sizeof(moved));
	*capacity = grown;
	return true;
}
