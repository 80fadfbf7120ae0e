/* libticktally: labels, such as the type of a request, that go on a thread's samples. */
#ifndef TICKTALLY_LABELS_H
#define TICKTALLY_LABELS_H

#include <ticktally/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Longer keys are refused. In bytes. */
#define TT_LABEL_KEY_MAX 63
/* Longer values are cut between two characters. In bytes. */
#define TT_LABEL_VALUE_MAX 255
/* A thread that has this many labels is refused another. */
#define TT_LABELS_PER_THREAD 8

/* Puts `value` on the calling thread's samples from now on; NULL clears the label. Both texts are
 * copied. After a thread's first call it makes no system call. It may be called from a signal
 * handler. The recording says how many calls were refused. */
TT_API void tt_label_set(const char *key, const char *value);

/* For recorders: sends this process's labels and regions to the buffer at `path`, in place of the
 * one that the environment names. NULL ends that. What the calling thread has set goes at once,
 * and what another has, with its next call. */
TT_API void tt_labels_send_to(const char *path);

#ifdef __cplusplus
}
#endif
#endif
