/* libFuzzer's way in. FUZZ_TARGET names the target, and FUZZ_SCRATCH its folder. */
#include "fuzz/harness.h"
#include "fuzz/mutate_tally.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

static fuzz_target *target;

/* libFuzzer looks for its optional functions among the exported ones. */
TT_API int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	const char *name = getenv("FUZZ_TARGET"), *scratch = getenv("FUZZ_SCRATCH");
	REQUIRE(name && scratch);
	target = fuzz_start(name, scratch, false);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	target(tt_cursor_over(bytes, size));
	return 0;
}

TT_API size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
	size_t mutated = target == fuzz_tally ? mutate_tally(bytes, size, room, seed) : 0;
	return mutated ?: LLVMFuzzerMutate(bytes, size, room);
}
