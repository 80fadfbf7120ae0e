/* libticktally: how every call reports a failure. */
#ifndef TICKTALLY_ERROR_H
#define TICKTALLY_ERROR_H

#define TT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* A call that can fail returns one of these, or NULL on success. The caller frees it. */
struct tt_error;

enum tt_error_kind {
	TT_ERR_SYSTEM = 1,  /* A system call failed for a reason not listed below. */
	TT_ERR_NO_MEMORY,   /* An allocation failed. */
	TT_ERR_ARGUMENT,    /* The caller asked for something that makes no sense. */
	TT_ERR_REFUSED,	    /* The kernel's policy or a resource limit forbids it. */
	TT_ERR_UNSUPPORTED, /* This machine, kernel or version cannot do it. */
	TT_ERR_MALFORMED,   /* A file is not what it claims to be. */
	TT_ERR_LIMIT,	    /* The input passes one of ticktally's stated limits. */
	TT_ERR_NO_COMMAND,  /* The command to measure was not found. */
	TT_ERR_CANNOT_RUN,  /* The command to measure exists but cannot be executed. */
};

/* The kind of failure, for a program to act on. */
TT_API enum tt_error_kind tt_error_kind(const struct tt_error *error);
/* What went wrong, as one line without a final full stop. */
TT_API const char *tt_error_cause(const struct tt_error *error);
/* What to do about it; empty when there is no advice. */
TT_API const char *tt_error_remedy(const struct tt_error *error);
/* Frees the error and its texts. Accepts NULL. */
TT_API void tt_error_free(struct tt_error *error);

#ifdef __cplusplus
}
#endif
#endif
