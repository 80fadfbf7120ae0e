/* Who had a say in a name or a file, and what that user may do. Root acts on another user's say
 * only where that user could have acted alone: see docs/privileges.md. */
#pragma once

#include <sys/stat.h>

#include "base/util.h"

/* A user ID. Root's adds nothing to another's, so 0 also stands for the caller. */
typedef uint32_t tt_author;
#define TT_CALLER ((tt_author)0)
/* Several users, or one who is not known. */
#define TT_ANYONE ((tt_author)UINT32_MAX)

static inline tt_author tt_authors_join(tt_author a, tt_author b)
{
	return !a || a == b ? b : !b ? a : TT_ANYONE;
}

/* Who can change a file's contents or a directory's entries. */
tt_author tt_author_of(const struct stat *status);
/* The effective user of a thread, or `fallback` if it has gone. */
tt_author tt_author_of_thread(uint32_t tid, tt_author fallback);
/* Whether we are root and `author` is someone else. */
bool tt_author_is_distrusted(tt_author author);
/* Whether a file's mode and access list give `wanted`, a set of R_OK, W_OK and X_OK. */
bool tt_author_may(tt_author author, int handle, const struct stat *status, unsigned wanted);

/* For messages: "user 1000", or "other users". */
struct tt_author_text {
	char text[24];
};
struct tt_author_text tt_author_spell(tt_author author);
