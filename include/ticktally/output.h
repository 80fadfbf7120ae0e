/* libticktally-profile: output files that root may safely put in another user's directory. */
#ifndef TICKTALLY_OUTPUT_H
#define TICKTALLY_OUTPUT_H

#include <stdio.h>
#include <ticktally/error.h>

#ifdef __cplusplus
extern "C" {
#endif

enum tt_output_mode {
	TT_OUTPUT_REPLACE,
	TT_OUTPUT_APPEND,
	TT_OUTPUT_PRIVATE /* Replaces, with a file that only the caller can read. */
};

/* As fopen for writing. For root, it fails with TT_ERR_REFUSED rather than write through another
 * user's symbolic or hard link, or into another user's named pipe. Close it with fclose(). */
TT_API struct tt_error *tt_output_stream(const char *path, enum tt_output_mode mode, FILE **out);

/* As rename, with the same care for the directories on the way. On failure, errno says why. */
TT_API struct tt_error *tt_output_rename(const char *from, const char *to);

/* Removes a regular file with that care, and leaves anything else where it is. */
TT_API void tt_output_remove(const char *path);

#ifdef __cplusplus
}
#endif
#endif
