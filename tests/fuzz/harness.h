/* What the fuzz targets share. A target takes any bytes, and aborts on a wrong result. */
#pragma once

#include "base/cursor.h"
#include "profile/profile.h"

typedef void fuzz_target(struct tt_cursor input);

fuzz_target fuzz_elf, fuzz_events, fuzz_expression, fuzz_jitdump, fuzz_labels, fuzz_perf_data,
	fuzz_perf_map, fuzz_tally;

/* Confines what the library writes to `scratch`, an empty folder. Exits on an unknown name.
 * If `thorough`, each input goes through every view of a profile, and not through one of each. */
fuzz_target *fuzz_start(const char *name, const char *scratch, bool thorough);
const char *fuzz_scratch(void);
/* Writes the input to a file in the scratch folder, always the same, and returns its path. */
const char *fuzz_file(struct tt_cursor input);

/* Whether to take the way `index` of `count` with this input. */
bool fuzz_takes(struct tt_cursor input, size_t index, size_t count);

__attribute__((noreturn)) void fuzz_fail(const char *what, const char *file, int line);
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))

/* Takes over `error`, which may refuse the input but must say why. */
bool fuzz_succeeds(struct tt_error *error);
/* Shows the sanitizers all of a text. */
void fuzz_read_text(const char *text);
/* Counts an input that its parser did not refuse. */
void fuzz_accept(void);
size_t fuzz_accepted(void);

/* Every frame has a function, and every function a name. */
void fuzz_check_names(const struct tt_profile *profile);
/* Takes a named profile through what the commands do with one. */
void fuzz_exercise(const struct tt_profile *profile, struct tt_cursor input);
