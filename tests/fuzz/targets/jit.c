/* What a JIT compiler writes, as the names of a profile whose samples fall in its code. */
#include "symbol/jit.h"

#include <fcntl.h>

#include "fuzz/harness.h"
#include "process/loads.h"
#include "profile/samples.h"
#include "symbol/naming.h"

enum {
	MODULE = 1,
	/* The seeds put their code here. */
	FIRST_ADDRESS = 0x1000,
	STRIDE = 0x18,
	ADDRESSES = 32,
};

static void add_samples(struct tt_listing *listing)
{
	struct tt_profile *profile = listing->profile;
	struct tt_sample_encoder encoder = {0};
	struct tt_sample_entry sample = {.weight = 1};
	for (uint64_t i = 0; i < ADDRESSES; i++) {
		uint64_t address = i + 1 < ADDRESSES ? FIRST_ADDRESS + STRIDE * i : UINT64_MAX;
		sample.time = i * TT_MILLISECOND;
		sample.stack = tt_profile_stack(profile, i % 4 ? sample.stack : TT_ROOT_WHOLE,
						tt_profile_frame(profile, MODULE, address));
		REQUIRE(tt_vector_push(&listing->hits, address) &&
			tt_sample_encode(&encoder, &sample, NULL, 0));
	}
	REQUIRE(tt_sample_encoder_store(&encoder, profile));
	tt_vector_free(&encoder.entries);
}

static struct tt_listing start_listing(void)
{
	struct tt_profile *profile = tt_profile_new();
	REQUIRE(profile);
	struct tt_module module = {TT_MODULE_JIT, tt_profile_string(profile, "[jit]"),
				   .owner = geteuid()};
	struct tt_event_entry event = {tt_profile_string(profile, "event")};
	REQUIRE(tt_vector_push(&profile->modules, module) &&
		tt_vector_push(&profile->events, event) &&
		tt_vector_push(&profile->processes, (struct tt_process_entry){0}) &&
		tt_vector_push(&profile->threads, (struct tt_thread_entry){0}));
	struct tt_listing listing = {profile, MODULE};
	add_samples(&listing);
	return listing;
}

static void finish_listing(struct tt_listing *listing, struct tt_error *trouble,
			   struct tt_cursor input)
{
	struct tt_profile *profile = listing->profile;
	if (profile->jit_loads.count)
		fuzz_accept();
	profile->modules.items[MODULE].listed = true;
	REQUIRE(tt_listing_warn(profile, trouble));
	REQUIRE(!tt_name_frames(profile, NULL) && !tt_jit_resolve(profile));
	fuzz_check_names(profile);
	if (fuzz_takes(input, 0, 13))
		fuzz_exercise(profile, input);
	tt_profile_close(profile);
	tt_vector_free(&listing->hits);
}

/* A map is read in two ways: it is listed beside a dump, and swept when frames are named. */
void fuzz_perf_map(struct tt_cursor input)
{
	struct tt_listing listing = start_listing();
	const char *path = fuzz_file(input);
	listing.profile->modules.items[MODULE].map_path = tt_profile_string(listing.profile, path);
	finish_listing(&listing, tt_list_perf_map(&listing, path), input);
}

void fuzz_jitdump(struct tt_cursor input)
{
	struct tt_listing listing = start_listing();
	REQUIRE(tt_module_set_dump(listing.profile, MODULE, "jit-1.dump", 1));
	/* As if long ago, or a dump that counts ticks would wait to measure them. */
	struct tt_module *module = &listing.profile->modules.items[MODULE];
	module->ticks = module->ticks_read_at = 0;
	TT_AUTO_CLOSE int fd = open(fuzz_file(input), O_RDONLY | O_CLOEXEC);
	REQUIRE(fd >= 0);
	finish_listing(&listing, tt_list_dump(&listing, fd), input);
}
