/* libticktally: the libraries with which a program measures itself and reads profiles.
 *
 * libticktally needs only libc. It has counters, overflow callbacks, regions and labels, all of
 * which this header includes. libticktally-profile records, reads, analyses and exports profiles;
 * include the header of each part that you use. In CMake, the two are ticktally::ticktally and
 * ticktally::ticktally-profile. Every header is valid C11 and C++11.
 *
 * A call that can fail returns a struct tt_error, with a cause and a remedy, or NULL on success.
 * The libraries never print.
 *
 *     static void check(struct tt_error *error)
 *     {
 *         if (!error)
 *             return;
 *         fprintf(stderr, "%s\n", tt_error_cause(error));
 *         tt_error_free(error);
 *         exit(1);
 *     }
 *
 * A structure of options starts with its own size, so that later versions can add to it. Set
 * `size`, and leave zero whatever should have its default. */
#ifndef TICKTALLY_TICKTALLY_H
#define TICKTALLY_TICKTALLY_H

#include <ticktally/counters.h>
#include <ticktally/error.h>
#include <ticktally/events.h>
#include <ticktally/labels.h>
#include <ticktally/overflow.h>
#include <ticktally/regions.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library's version, as "MAJOR.MINOR.PATCH". */
TT_API const char *tt_version(void);

#ifdef __cplusplus
}
#endif
#endif
