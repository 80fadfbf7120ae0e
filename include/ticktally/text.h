/* libticktally: showing text that came from a measured program, which may hold any bytes. */
#ifndef TICKTALLY_TEXT_H
#define TICKTALLY_TEXT_H

#include <stddef.h>
#include <stdint.h>

#include <ticktally/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reads one character and returns its length in bytes; 0 at the end or on invalid UTF-8. */
TT_API size_t tt_text_decode(const char *text, uint32_t *code_point);

/* How many leading bytes are safe to show: valid UTF-8 without control characters, line
 * separators or marks that reorder text. */
TT_API size_t tt_text_safe_length(const char *text);

/* Copies `text` with each unsafe byte spelt \xNN. Like snprintf, it returns the length that the
 * whole result needs; a result that does not fit ends between characters. */
TT_API size_t tt_text_escape(char *buffer, size_t size, const char *text);

/* How many slips of the keyboard lie between two words, whatever their letter case. SIZE_MAX when
 * `typed` is unlikely to mean `candidate`. */
TT_API size_t tt_text_distance(const char *typed, const char *candidate);

#ifdef __cplusplus
}
#endif
#endif
