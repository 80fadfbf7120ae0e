#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/shortage.h"
#include "base/strings.h"

struct tt_error {
	enum tt_error_kind kind;
	/* Not told by its address: each of the two libraries has its own `no_memory`. */
	bool is_static;
	int number; /* The errno, or 0. */
	char *cause;
	char *remedy;
};

static struct tt_error no_memory = {
	.kind = TT_ERR_NO_MEMORY,
	.is_static = true,
	.number = ENOMEM,
	.cause = (char[]){"out of memory"},
	.remedy = (char[]){"free some memory, or raise the limit shown by `ulimit -v`"},
};

struct tt_error *tt_error_no_memory(void)
{
	tt_shortage_note(ENOMEM);
	return &no_memory;
}

struct tt_error *tt_errorf(enum tt_error_kind kind, const char *format, ...)
{
	TT_AUTO_FREE char *cause = TT_FORMAT_ARGUMENTS(format);
	struct tt_error *error = cause ? malloc(sizeof(*error)) : NULL;
	if (!error)
		return tt_error_no_memory();
	*error = (struct tt_error){.kind = kind, .cause = TT_TAKE(cause)};
	return error;
}

static const char *usual_remedy(int number)
{
	switch (number) {
	case ENOSPC:
	case EDQUOT:
		return "free some space, or write to another file system";
	case ENOMEM:
		return no_memory.remedy;
	case EFBIG:
		return "raise the file size limit with `ulimit -f unlimited`";
	case EMFILE:
		return "raise the limit on open files with `ulimit -n $(ulimit -Hn)`";
	case ENOENT:
	case ENOTDIR:
	case EISDIR:
		return "check the path";
	case EACCES:
	case EROFS:
		return "check the permissions, or choose another path";
	default:
		return NULL;
	}
}

struct tt_error *tt_error_system(int number, const char *format, ...)
{
	TT_AUTO_FREE char *text = TT_FORMAT_ARGUMENTS(format);
	if (!text)
		return tt_error_no_memory();
	tt_shortage_note(number);
	char buffer[128];
	struct tt_error *error =
		tt_errorf(number == ENOMEM ? TT_ERR_NO_MEMORY : TT_ERR_SYSTEM, "%s: %s", text,
			  strerror_r(number, buffer, sizeof(buffer)));
	tt_error_numbered(number, error);
	const char *remedy = usual_remedy(number);
	return remedy ? tt_error_remedied(error, "%s", remedy) : error;
}

struct tt_error *tt_error_copy(const struct tt_error *error)
{
	struct tt_error *copy = tt_errorf(error->kind, "%s", error->cause);
	return tt_error_remedied(tt_error_numbered(error->number, copy), "%s",
				 tt_error_remedy(error));
}

struct tt_error *tt_error_numbered(int number, struct tt_error *error)
{
	if (!error->is_static)
		error->number = number;
	return error;
}

int tt_error_number(const struct tt_error *error)
{
	return error ? error->number : 0;
}

struct tt_error *tt_error_remedied(struct tt_error *error, const char *format, ...)
{
	if (error->is_static)
		return error;
	char *remedy = TT_FORMAT_ARGUMENTS(format);
	free(error->remedy);
	error->remedy = remedy;
	return error;
}

enum tt_error_kind tt_error_kind(const struct tt_error *error)
{
	return error->kind;
}

const char *tt_error_cause(const struct tt_error *error)
{
	return error->cause;
}

const char *tt_error_remedy(const struct tt_error *error)
{
	return error->remedy ? error->remedy : "";
}

void tt_error_free(struct tt_error *error)
{
	if (!error || error->is_static)
		return;
	free(error->cause);
	free(error->remedy);
	free(error);
}

struct tt_error *tt_opts_copy(void *ours, size_t our_size, const void *theirs)
{
	memset(ours, 0, our_size);
	if (!theirs)
		return NULL;
	size_t their_size = *(const size_t *)theirs;
	if (their_size < sizeof(size_t) || their_size > 4096)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
						   "the options give their size as %zu",
						   their_size),
					 "set their `size` field to sizeof the structure");
	for (size_t i = our_size; i < their_size; i++)
		if (((const char *)theirs)[i])
			return tt_error_remedied(
				tt_errorf(TT_ERR_UNSUPPORTED,
					  "the options set a field that ticktally %s lacks",
					  TT_VERSION),
				"upgrade the library, or leave that field zero");
	memcpy(ours, theirs, TT_MIN(our_size, their_size));
	return NULL;
}
