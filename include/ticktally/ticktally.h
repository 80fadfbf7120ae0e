/* libticktally: what a program links to measure itself. It needs only libc. */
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
