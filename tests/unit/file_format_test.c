#include "recording.h"

#include "profile/columns.h"
#include "profile/varint.h"

#define assert_same_table(a, b, table)                                             \
	do {                                                                       \
		assert_int_equal((a)->table.count, (b)->table.count);              \
		assert_memory_equal((a)->table.items, (b)->table.items,            \
				    (a)->table.count * sizeof(*(a)->table.items)); \
	} while (0)

static void assert_same_sample(const struct tt_sample_entry *a, const struct tt_sample_entry *b)
{
	assert_true(a->time == b->time && a->weight == b->weight && a->stack == b->stack);
	assert_true(a->thread == b->thread && a->event == b->event && a->cpu == b->cpu);
	assert_true(a->own_frames == b->own_frames && a->quality == b->quality);
	assert_true(a->kernel == b->kernel);
}

/* Finishes a profile into memory, closes it, and returns the file. */
static tt_bytes file_of(struct tt_profile *profile)
{
	int fd;
	struct tt_writer *writer = memory_writer(&fd);
	assert_ok(tt_writer_finish(writer, profile));
	tt_writer_close(writer);
	tt_profile_close(profile);
	return contents_of(fd);
}

static void assert_refused(tt_bytes file, enum tt_error_kind kind, const char *words)
{
	struct tt_profile *profile;
	assert_error(try_reading(file.items, file.count, &profile), kind, words);
	free(file.items);
}

TEST(everything_comes_back)
{
	TT_CLEANUP(recording_free) struct recording recording = record(3, 20000);
	const struct tt_profile *written = recording.profile;
	struct tt_profile *read = read_bytes(recording.file.items, recording.file.count);
	assert_true(read->finished && read->named);
	assert_int_equal(read->warnings.count, 0);
	assert_true(read->blocks.count > 3);
	assert_int_equal(read->strings.count, written->strings.count);
	for (tt_string i = 0; i < read->strings.count; i++)
		assert_string_equal(tt_profile_text(read, i), tt_profile_text(written, i));
	assert_same_table(read, written, stacks);
	assert_same_table(read, written, threads);
	assert_same_table(read, written, processes);
	assert_same_table(read, written, functions);
	assert_same_table(read, written, locations);
	assert_same_table(read, written, keys);
	assert_same_table(read, written, origin.command);
	assert_int_equal(read->frames.count, written->frames.count);
	for (size_t i = 0; i < read->frames.count; i++)
		assert_memory_equal(&read->frames.items[i], &written->frames.items[i],
				    offsetof(struct tt_frame, location_count) + sizeof(uint32_t));
	assert_true(tt_build_id_equal(&read->modules.items[2].build_id,
				      &written->modules.items[2].build_id));
	assert_int_equal(read->origin.wall_start, UINT64_MAX - 1);
	assert_true(read->outcome.ended && read->outcome.wait_status == 3 << 8);
	assert_true(read->events.items[0].user_only && !read->events.items[1].user_only);

	struct tt_sample_decoder decoder = tt_sample_decoder_start(read);
	tt_vector_each(sample, &recording.samples) {
		assert_true(tt_sample_decode(&decoder));
		assert_same_sample(&decoder.sample, sample);
	}
	assert_false(tt_sample_decode(&decoder));
	tt_profile_close(read);
}

TEST(extreme_samples_in_any_order_come_back)
{
	struct tt_profile *profile = tt_profile_new();
	struct tt_sample_encoder encoder = {0};
	static struct tt_sample_entry samples[5000];
	uint64_t seed = 2;
	for (size_t i = 0; i < TT_COUNT(samples); i++) {
		uint64_t bits = (next_random(&seed) << 32 ^ next_random(&seed)) >> i % 64;
		uint32_t index = i % 7 ? (uint32_t)bits : UINT32_MAX - 1;
		samples[i] = (struct tt_sample_entry){bits - bits % TT_MICROSECOND,
						      ~bits,
						      index,
						      index,
						      index,
						      index,
						      index,
						      (uint8_t)i,
						      i & 1};
		assert_true(tt_sample_encode(&encoder, &samples[i], NULL, 0));
	}
	assert_true(tt_sample_encoder_store(&encoder, profile));
	struct tt_sample_decoder decoder = tt_sample_decoder_start(profile);
	for (size_t i = 0; i < TT_COUNT(samples); i++) {
		assert_true(tt_sample_decode(&decoder));
		assert_same_sample(&decoder.sample, &samples[i]);
	}
	tt_vector_free(&encoder.entries);
	tt_profile_close(profile);
}

TEST(the_public_walk_gives_calls_and_values)
{
	TT_CLEANUP(recording_free) struct recording recording = record(2, 100);
	struct tt_profile *profile = read_bytes(recording.file.items, recording.file.count);
	struct tt_samples *samples;
	assert_ok(tt_samples_open(profile, &samples));
	assert_null(tt_samples_next_call(samples));
	uint64_t weight = 0;
	size_t inlined = 0;
	for (size_t n = 0; n < recording.samples.count; n++) {
		const struct tt_sample_entry *entry = &recording.samples.items[n];
		const struct tt_sample *sample = tt_samples_next(samples);
		assert_int_equal(sample->tid, 200 + entry->thread);
		assert_int_equal(sample->pid, 100 + entry->thread / 2);
		assert_int_equal(sample->cpu, (int)entry->cpu);
		weight += sample->event ? 0 : sample->weight;
		for (uint32_t at = entry->stack; at >= TT_ROOT_COUNT;) {
			const struct tt_stack *node = &profile->stacks.items[at];
			uint64_t address = profile->frames.items[node->frame].address;
			const struct tt_call_info *call = tt_samples_next_call(samples);
			assert_true(call->address == address && *call->function == 'f');
			assert_int_equal(call->inlined, address % 3 == 0);
			if (call->inlined && ++inlined)
				assert_int_equal(*tt_samples_next_call(samples)->function, 'o');
			at = node->parent;
		}
		assert_null(tt_samples_next_call(samples));
		assert_int_equal(tt_samples_values_left(samples), n % 5 ? 0 : 2);
		if (n % 10 == 5)
			continue; /* Values that are not taken must not reach the next sample. */
		if (n % 5 == 0) {
			assert_int_equal(tt_samples_next_value(samples)->number, n);
			assert_int_equal(tt_samples_values_left(samples), 1);
			assert_string_equal(tt_samples_next_value(samples)->text, "host");
		}
		assert_null(tt_samples_next_value(samples));
	}
	assert_null(tt_samples_next(samples));
	assert_true(inlined > 0);
	assert_int_equal(tt_profile_info(profile)->events[0].weight, weight);
	tt_samples_close(samples);
	tt_profile_close(profile);
}

TEST(changed_items_are_written_again_and_nothing_else)
{
	struct tt_profile *profile = profile_with_origin();
	for (int i = 0; i < 100; i++)
		add_tasks(profile);
	int fd;
	struct tt_writer *writer = memory_writer(&fd);
	assert_ok(tt_writer_append(writer, profile));
	off_t size = lseek(fd, 0, SEEK_END);
	assert_ok(tt_writer_append(writer, profile));
	assert_int_equal(lseek(fd, 0, SEEK_END), size);

	static const uint32_t renamed[] = {0, 3, 100, 199};
	for (size_t i = 0; i < TT_COUNT(renamed); i++)
		profile->threads.items[renamed[i]].name = numbered(profile, "renamed", i);
	profile->processes.items[50].name = 0;
	assert_ok(tt_writer_append(writer, profile));
	tt_writer_close(writer);
	tt_bytes file = contents_of(fd);
	struct tt_profile *read = read_bytes(file.items, file.count);
	assert_same_table(read, profile, threads);
	assert_same_table(read, profile, processes);
	assert_false(read->finished);
	tt_profile_close(read);
	tt_profile_close(profile);
	free(file.items);
}

TEST(long_texts_are_split_into_chunks_and_cut_at_the_limit)
{
	struct tt_profile *profile = tt_profile_new();
	char *text = calloc(TT_STRING_LIMIT + 100, 1);
	for (int i = 0; i < 18; i++)
		assert_int_equal(
			tt_profile_string(profile, memset(text, 'a' + i, TT_STRING_LIMIT + 9)),
			2 + i);
	tt_bytes file = file_of(profile);
	profile = read_bytes(file.items, file.count);
	text[TT_STRING_LIMIT] = '\0';
	assert_string_equal(tt_profile_text(profile, 19), text);
	tt_profile_close(profile);
	free(file.items);
	free(text);
}

static tt_bytes file_with_depth(uint32_t depth)
{
	struct tt_profile *profile = tt_profile_new();
	uint32_t frame = tt_profile_frame(profile, 0, 1);
	for (uint32_t i = 0; i < depth; i++)
		PUSH(&profile->stacks, (struct tt_stack){i + 1, frame});
	return file_of(profile);
}

TEST(stack_depth_is_limited)
{
	tt_bytes file = file_with_depth(TT_STACK_DEPTH_LIMIT);
	struct tt_profile *profile = read_bytes(file.items, file.count);
	assert_int_equal(profile->stacks.count, TT_STACK_DEPTH_LIMIT + TT_ROOT_COUNT);
	tt_profile_close(profile);
	free(file.items);
	assert_refused(file_with_depth(TT_STACK_DEPTH_LIMIT + 1), TT_ERR_LIMIT, "frames");
}

static tt_bytes file_with_run(uint64_t first, uint64_t count, size_t size)
{
	TT_AUTO_FREE uint8_t *contents = calloc(size, 1);
	tt_put_varint(tt_put_varint(contents, first), count);
	tt_bytes file = empty_file();
	add_chunk(&file, TT_CHUNK_FRAMES, contents, size);
	return file;
}

TEST(small_files_cannot_ask_for_much_memory)
{
	assert_refused(file_with_run(1U << 30, 1, 32), TT_ERR_LIMIT, "times its own size");
	assert_refused(file_with_run(UINT64_MAX, 1, 32), TT_ERR_LIMIT, "items in a table");
	assert_refused(file_with_run(0, TT_RUN_LIMIT + 1, 32), TT_ERR_LIMIT, "items in a chunk");
	assert_refused(file_with_run(0, 1, TT_CHUNK_LIMIT + 1), TT_ERR_LIMIT, "bytes in a chunk");
}

TEST(other_files_are_told_apart)
{
	assert_refused((tt_bytes){0}, TT_ERR_MALFORMED, "is empty");
	tt_bytes file = empty_file();
	file.count--;
	assert_refused(file, TT_ERR_MALFORMED, "cut short");
	file = empty_file();
	memcpy(file.items, "\177ELF", 5);
	assert_refused(file, TT_ERR_MALFORMED, "not a ticktally recording");
	file = empty_file();
	file.items[8] = 2;
	assert_refused(file, TT_ERR_UNSUPPORTED, "newer ticktally");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(everything_comes_back),
		cmocka_unit_test(extreme_samples_in_any_order_come_back),
		cmocka_unit_test(the_public_walk_gives_calls_and_values),
		cmocka_unit_test(changed_items_are_written_again_and_nothing_else),
		cmocka_unit_test(long_texts_are_split_into_chunks_and_cut_at_the_limit),
		cmocka_unit_test(stack_depth_is_limited),
		cmocka_unit_test(small_files_cannot_ask_for_much_memory),
		cmocka_unit_test(other_files_are_told_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
