/* libticktally-profile: what works on this machine for this user, and how to get the rest. */
#ifndef TICKTALLY_DOCTOR_H
#define TICKTALLY_DOCTOR_H

#include <stddef.h>
#include <stdint.h>

#include <ticktally/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What the checks found. */
struct tt_diagnosis;

enum tt_verdict {
	TT_VERDICT_OK,
	TT_VERDICT_LIMITED,
	TT_VERDICT_MISSING,
};

struct tt_finding {
	const char *id; /* A fixed word for scripts, such as "tracepoints". */
	const char *title;
	const char *detail;
	const char *remedy; /* Empty when there is nothing to do. */
	uint32_t verdict;   /* enum tt_verdict */
};

/* Runs every check. It changes no setting. */
TT_API struct tt_error *tt_diagnosis_open(struct tt_diagnosis **out);
/* Counts from 0, and gives NULL after the last. The diagnosis owns the findings. */
TT_API const struct tt_finding *tt_diagnosis_finding(const struct tt_diagnosis *diagnosis,
						     size_t index);
/* Releases it. Accepts NULL. */
TT_API void tt_diagnosis_close(struct tt_diagnosis *diagnosis);

#ifdef __cplusplus
}
#endif
#endif
