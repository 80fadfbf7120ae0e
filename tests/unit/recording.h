/* A made-up recording for the tests of the .tally file. Sample N is taken at N * SAMPLE_STEP. */
#pragma once

#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

#include "profile/chunk.h"
#include "profile/file.h"

#define SAMPLE_STEP (100 * TT_MICROSECOND)

struct recording {
	struct tt_profile *profile; /* Its tables; the samples are below. */
	TT_VECTOR(struct tt_sample_entry) samples;
	tt_bytes file;
};

#define PUSH(vector, ...) assert_true(tt_vector_push(vector, __VA_ARGS__))

static inline tt_string numbered(struct tt_profile *profile, const char *stem, uint64_t number)
{
	char text[64];
	snprintf(text, sizeof(text), "%s%llu", stem, (unsigned long long)number);
	return tt_profile_string(profile, text);
}

static inline void add_tasks(struct tt_profile *profile)
{
	uint32_t n = (uint32_t)profile->processes.count;
	PUSH(&profile->modules, (struct tt_module){.kind = TT_MODULE_FILE,
						   .path = numbered(profile, "/nowhere/lib", n),
						   .build_id = {20, {(uint8_t)n, 0xab}}});
	PUSH(&profile->processes, (struct tt_process_entry){100 + n, numbered(profile, "p", n)});
	for (uint32_t i = 2 * n; i < 2 * n + 2; i++)
		PUSH(&profile->threads,
		     (struct tt_thread_entry){n, 200 + i, numbered(profile, "t", i)});
}

static inline struct tt_sample_entry random_sample(struct tt_profile *profile, uint64_t *seed)
{
	struct tt_sample_entry sample = {.weight = 1000 + next_random(seed) % 8 / 7};
	sample.thread = (uint32_t)(next_random(seed) % profile->threads.count);
	sample.event = next_random(seed) % 8 == 0;
	sample.cpu = (uint32_t)(next_random(seed) % 4) - 1;
	sample.kernel = next_random(seed) % 8 == 0;
	if (next_random(seed) % 4 == 0)
		sample.quality = (uint8_t)(next_random(seed) % TT_STACK_DAMAGED);
	sample.own_frames = sample.quality == TT_STACK_INFERRED;
	sample.stack = sample.quality > TT_STACK_INFERRED ? TT_ROOT_CUT : TT_ROOT_WHOLE;
	for (uint64_t depth = 0, end = 1 + next_random(seed) % 5; depth < end; depth++) {
		uint32_t module = (uint32_t)(depth ? profile->modules.count - 1 : 1);
		uint64_t address = 0x1000 + 64 * depth + next_random(seed) % (1 + depth * depth);
		sample.stack = tt_profile_stack(profile, sample.stack,
						tt_profile_frame(profile, module, address));
	}
	return sample;
}

/* Every third frame has an inlined call. */
static inline void name_by_address(struct tt_profile *profile)
{
	tt_vector_each(frame, &profile->frames) {
		frame->first_location = (uint32_t)profile->locations.count;
		frame->location_count = 1 + (frame->address % 3 == 0);
		for (uint32_t i = 0; i < frame->location_count; i++) {
			struct tt_function function = {.module = frame->module, .line = 7};
			function.name = numbered(profile, i ? "outer" : "f", frame->address / 64);
			function.file = numbered(profile, "source", frame->module);
			PUSH(&profile->locations,
			     (struct tt_location){tt_profile_function(profile, &function),
						  function.file, (uint32_t)frame->address});
		}
	}
	profile->named = true;
}

static inline struct tt_profile *profile_with_origin(void)
{
	struct tt_profile *profile = tt_profile_new();
	PUSH(&profile->origin.command, tt_profile_string(profile, "program"));
	profile->origin.host = tt_profile_string(profile, "host");
	profile->origin.wall_start = UINT64_MAX - 1;
	PUSH(&profile->events,
	     (struct tt_event_entry){tt_profile_string(profile, "cpu-clock"),
				     tt_profile_string(profile, "ns"), 1000, 999000, true});
	PUSH(&profile->events, (struct tt_event_entry){tt_profile_string(profile, "faults")});
	PUSH(&profile->keys, (struct tt_key){tt_profile_string(profile, "n"), TT_VALUE_UNSIGNED});
	PUSH(&profile->keys, (struct tt_key){tt_profile_string(profile, "s"), TT_VALUE_TEXT});
	return profile;
}

/* A writer into memory, whose bytes `contents_of(*fd)` gives. */
static inline struct tt_writer *memory_writer(int *fd)
{
	*fd = memfd_create("recording", 0);
	char path[32];
	snprintf(path, sizeof(path), "/dev/fd/%d", *fd);
	struct tt_writer *writer = NULL;
	assert_ok(tt_writer_open(path, &writer));
	return writer;
}

/* Closes `fd`. */
static inline tt_bytes contents_of(int fd)
{
	tt_bytes bytes = {0};
	size_t size = (size_t)lseek(fd, 0, SEEK_END);
	assert_true(tt_vector_extend(&bytes, size + 1));
	assert_int_equal(pread(fd, bytes.items, size, 0), size);
	bytes.count = size;
	close(fd);
	return bytes;
}

/* Every fifth sample carries its own number and the host's name. */
static inline struct recording record(size_t appends, size_t samples_each)
{
	struct recording recording = {profile_with_origin()};
	struct tt_profile *profile = recording.profile;
	int fd;
	struct tt_writer *writer = memory_writer(&fd);
	struct tt_sample_encoder encoder = {0};
	uint64_t seed = 1;
	for (size_t append = 0; append < appends; append++) {
		add_tasks(profile);
		for (size_t i = 0; i < samples_each; i++) {
			size_t n = recording.samples.count;
			struct tt_sample_entry sample = random_sample(profile, &seed);
			sample.time = profile->outcome.duration = n * SAMPLE_STEP;
			struct tt_attachment values[] = {{0, n}, {1, profile->origin.host}};
			assert_true(tt_sample_encode(&encoder, &sample, values, n % 5 ? 0 : 2));
			PUSH(&recording.samples, sample);
		}
		assert_true(tt_sample_encoder_store(&encoder, profile));
		assert_ok(tt_writer_append(writer, profile));
	}
	name_by_address(profile);
	profile->outcome.ended = true;
	profile->outcome.wait_status = 3 << 8;
	assert_ok(tt_writer_finish(writer, profile));
	tt_writer_close(writer);
	tt_vector_free(&encoder.entries);
	recording.file = contents_of(fd);
	return recording;
}

static inline void recording_free(struct recording *recording)
{
	tt_profile_close(recording->profile);
	free(recording->samples.items);
	free(recording->file.items);
}

/* From an exact copy, so that a sanitiser sees any read past the end. */
static inline struct tt_error *try_reading(const uint8_t *bytes, size_t size,
					   struct tt_profile **out)
{
	TT_AUTO_FREE uint8_t *copy = size ? memcpy(malloc(size), bytes, size) : NULL;
	return tt_profile_read("test.tally", tt_cursor_over(copy, size), NULL, out);
}

static inline struct tt_profile *read_bytes(const uint8_t *bytes, size_t size)
{
	struct tt_profile *profile = NULL;
	assert_ok(try_reading(bytes, size, &profile));
	return profile;
}

/* Frees the error. */
static inline void assert_error(struct tt_error *error, enum tt_error_kind kind, const char *words)
{
	assert_non_null(error);
	if (!strstr(tt_error_cause(error), words))
		fail_msg("'%s' lacks '%s'", tt_error_cause(error), words);
	assert_int_equal(tt_error_kind(error), kind);
	assert_true(*tt_error_remedy(error));
	tt_error_free(error);
}

static inline void add_chunk(tt_bytes *file, uint32_t kind, const void *contents, size_t size)
{
	ZSTD_CCtx *compressor = ZSTD_createCCtx();
	struct tt_payload payload = {{(uint8_t *)contents, size}};
	assert_true(tt_chunk_pack(compressor, kind, &payload, file));
	ZSTD_freeCCtx(compressor);
}

static inline tt_bytes empty_file(void)
{
	tt_bytes file = {0};
	assert_true(tt_vector_extend(&file, TT_FILE_HEADER_SIZE));
	tt_file_header(file.items);
	return file;
}
