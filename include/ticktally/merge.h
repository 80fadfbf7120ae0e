/* libticktally-profile: making one recording of many. */
#ifndef TICKTALLY_MERGE_H
#define TICKTALLY_MERGE_H

#include <ticktally/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It writes samples as they come, and keeps only the distinct stacks and their names. */
struct tt_merger;

/* Starts a recording. Nothing at `output` is replaced before tt_merger_finish; an earlier file is
 * kept as FILE.old. */
TT_API struct tt_error *tt_merger_open(const char *output, struct tt_merger **out);
/* Adds all of a profile's samples. The profile may be closed afterwards. */
TT_API struct tt_error *tt_merger_add(struct tt_merger *merger, const struct tt_profile *profile);
/* Completes the file, and puts it in its place. */
TT_API struct tt_error *tt_merger_finish(struct tt_merger *merger);
/* Releases it. Accepts NULL. */
TT_API void tt_merger_close(struct tt_merger *merger);

#ifdef __cplusplus
}
#endif
#endif
