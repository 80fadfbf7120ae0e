#include "recording.h"

static void assert_same_or_unknown(const struct tt_profile *read, tt_string got,
				   const struct tt_profile *written, tt_string wanted)
{
	if (strcmp(tt_profile_text(read, got), "[unknown]") != 0)
		assert_string_equal(tt_profile_text(read, got), tt_profile_text(written, wanted));
}

static void assert_frame_not_wrong(const struct tt_profile *read, const struct tt_frame *got,
				   const struct tt_profile *written, const struct tt_frame *wanted)
{
	if (got->module)
		assert_true(got->module == wanted->module && got->address == wanted->address);
	assert_same_or_unknown(read, read->modules.items[got->module].path, written,
			       written->modules.items[wanted->module].path);
	assert_true(!got->location_count || got->location_count == wanted->location_count);
	for (uint32_t i = 0; i < got->location_count; i++) {
		const struct tt_location *a = &read->locations.items[got->first_location + i];
		const struct tt_location *b = &written->locations.items[wanted->first_location + i];
		assert_int_equal(a->line, b->line);
		assert_string_equal(
			tt_profile_text(read, read->functions.items[a->function].name),
			tt_profile_text(written, written->functions.items[b->function].name));
	}
}

/* Whatever is left of each sample must be true of it. Returns how many there are. */
static size_t assert_nothing_wrong(const struct tt_profile *read, const struct recording *recording)
{
	const struct tt_profile *written = recording->profile;
	struct tt_sample_decoder decoder = tt_sample_decoder_start(read);
	size_t count = 0;
	for (const struct tt_sample_entry *got = &decoder.sample; tt_sample_decode(&decoder);
	     count++) {
		const struct tt_sample_entry *wanted =
			&recording->samples.items[got->time / SAMPLE_STEP];
		assert_int_equal(got->weight, wanted->weight);
		assert_same_or_unknown(read, read->threads.items[got->thread].name, written,
				       written->threads.items[wanted->thread].name);
		assert_same_or_unknown(read, read->events.items[got->event].name, written,
				       written->events.items[wanted->event].name);
		uint32_t a = got->stack;
		uint32_t b = wanted->stack;
		for (; a >= TT_ROOT_COUNT;
		     a = read->stacks.items[a].parent, b = written->stacks.items[b].parent) {
			assert_true(b >= TT_ROOT_COUNT);
			assert_frame_not_wrong(
				read, &read->frames.items[read->stacks.items[a].frame], written,
				&written->frames.items[written->stacks.items[b].frame]);
		}
		assert_true(a == b || a == TT_ROOT_CUT);
		assert_int_equal(a == TT_ROOT_CUT, got->quality > TT_STACK_INFERRED);
		assert_true(got->quality == wanted->quality || got->quality == TT_STACK_DAMAGED);
	}
	return count;
}

static bool warns(const struct tt_profile *profile, const char *words)
{
	tt_vector_each(warning, &profile->warnings)
		if (strstr(tt_profile_text(profile, *warning), words))
			return true;
	return false;
}

TEST(a_file_cut_at_any_byte_gives_its_good_chunks)
{
	TT_CLEANUP(recording_free) struct recording recording = record(3, 20);
	size_t before = 0;
	for (size_t size = TT_FILE_HEADER_SIZE; size < recording.file.count; size++) {
		struct tt_profile *profile = read_bytes(recording.file.items, size);
		size_t count = assert_nothing_wrong(profile, &recording);
		assert_true(count == before || count == before + 20);
		assert_false(profile->finished);
		assert_true(warns(profile, "are missing") && !warns(profile, "damaged"));
		before = count;
		tt_profile_close(profile);
	}
	assert_int_equal(before, 60);
}

TEST(any_flipped_byte_costs_one_chunk_and_is_reported)
{
	TT_CLEANUP(recording_free) struct recording recording = record(3, 20);
	uint64_t seed = 3;
	for (size_t at = 0; at < recording.file.count; at++) {
		uint8_t flip = (uint8_t)(1 + next_random(&seed) % 255);
		recording.file.items[at] ^= flip;
		struct tt_profile *profile = NULL;
		struct tt_error *error =
			try_reading(recording.file.items, recording.file.count, &profile);
		recording.file.items[at] ^= flip;
		if (at >= 8 && at < 12) {
			assert_error(error, TT_ERR_UNSUPPORTED, "format version");
			continue;
		}
		assert_ok(error);
		size_t count = assert_nothing_wrong(profile, &recording);
		assert_true(count == 60 || count == 40);
		if (profile->finished)
			assert_true(warns(profile, count == 60 ? " 0 of 60" : " 20 of 60"));
		else
			assert_true(warns(profile, "cut short"));
		tt_profile_close(profile);
	}
}

TEST(a_missing_or_repeated_stretch_gives_nothing_wrong)
{
	TT_CLEANUP(recording_free) struct recording recording = record(6, 30);
	const tt_bytes *whole = &recording.file;
	uint64_t seed = 4;
	for (int round = 0; round < 500; round++) {
		size_t stop = 16 + next_random(&seed) % (whole->count - 16);
		size_t resume = 16 + next_random(&seed) % (whole->count - 16);
		TT_AUTO_FREE tt_bytes file = {0};
		assert_true(tt_vector_append(&file, whole->items, stop) &&
			    tt_vector_append(&file, whole->items + resume, whole->count - resume));
		struct tt_profile *profile = read_bytes(file.items, file.count);
		size_t count = assert_nothing_wrong(profile, &recording);
		assert_true(count == 180 || (count < 180 && profile->warnings.count));
		tt_profile_close(profile);
	}
}

/* Packs the file's chunks anew, with right checksums, after `alter` has seen each. */
static tt_bytes repacked(const tt_bytes *file, uint64_t *seed,
			 void (*alter)(uint32_t *kind, tt_bytes *contents, uint64_t *seed))
{
	tt_bytes out = empty_file();
	struct tt_chunk_scanner scanner;
	assert_ok(tt_chunk_scan_start("", tt_cursor_over(file->items, file->count), &scanner));
	ZSTD_DCtx *decompressor = ZSTD_createDCtx();
	for (struct tt_chunk chunk; tt_chunk_scan(&scanner, &chunk);) {
		TT_AUTO_FREE tt_bytes contents = {malloc(chunk.size), chunk.size, chunk.size};
		memmove(contents.items, tt_chunk_unpack(decompressor, &chunk, contents.items).at,
			chunk.size);
		alter(&chunk.kind, &contents, seed);
		add_chunk(&out, chunk.kind, contents.items, contents.count);
	}
	ZSTD_freeDCtx(decompressor);
	return out;
}

static void mutate(uint32_t *kind, tt_bytes *contents, uint64_t *seed)
{
	while (next_random(seed) % 8 == 0)
		contents->items[next_random(seed) % contents->count] = (uint8_t)next_random(seed);
	if (next_random(seed) % 64 == 0)
		contents->count = 1 + next_random(seed) % contents->count;
	if (next_random(seed) % 64 == 0)
		*kind = (uint32_t)(next_random(seed) % TT_CHUNK_END);
}

/* Opens the bytes as a user would, from a path. */
static struct tt_error *open_bytes(const tt_bytes *file, struct tt_profile **out)
{
	TT_AUTO_CLOSE int fd = memfd_create("recording", 0);
	assert_int_equal(write(fd, file->items, file->count), file->count);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return tt_profile_open(path, NULL, out);
}

/* Follows every index, and counts the calls whose function's name has `words` in it. */
static size_t walk_everything(const struct tt_profile *profile, const char *words)
{
	struct tt_samples *samples;
	assert_ok(tt_samples_open(profile, &samples));
	const struct tt_profile_info *info = tt_profile_info(profile);
	size_t count = 0;
	size_t matches = 0;
	for (const struct tt_sample *sample; (sample = tt_samples_next(samples)); count++) {
		assert_true(sample->event < info->event_count && sample->thread && sample->process);
		assert_true(sample->quality < TT_STACK_QUALITY_COUNT);
		for (const struct tt_call_info *call; (call = tt_samples_next_call(samples));) {
			assert_true(*call->function && call->module && call->file);
			matches += strstr(call->function, words) != NULL;
		}
		for (const struct tt_value *value; (value = tt_samples_next_value(samples));)
			assert_true(value->key && (value->text || value->type != TT_VALUE_TEXT));
	}
	assert_int_equal(count, info->samples);
	tt_samples_close(samples);
	return matches;
}

TEST(mutated_contents_under_right_checksums_give_only_valid_indexes)
{
	TT_CLEANUP(recording_free) struct recording recording = record(2, 15);
	uint64_t seed = 5;
	size_t opened = 0;
	for (int round = 0; round < 600; round++) {
		TT_AUTO_FREE tt_bytes file = repacked(&recording.file, &seed, mutate);
		struct tt_profile *profile = NULL;
		struct tt_error *error = open_bytes(&file, &profile);
		if (error) {
			assert_error(error, TT_ERR_LIMIT, "limit");
			continue;
		}
		walk_everything(profile, "");
		tt_profile_close(profile);
		opened++;
	}
	assert_true(opened > 500);
}

static void hide_functions(uint32_t *kind, tt_bytes *contents, uint64_t *seed)
{
	(void)contents, (void)seed;
	if (*kind == TT_CHUNK_FUNCTIONS)
		*kind = 1000;
}

TEST(lost_names_are_found_again)
{
	TT_CLEANUP(recording_free) struct recording recording = record(1, 20);
	TT_AUTO_FREE tt_bytes file = repacked(&recording.file, NULL, hide_functions);
	struct tt_profile *profile = NULL;
	assert_ok(open_bytes(&file, &profile));
	assert_true(warns(profile, "damaged"));
	assert_true(walk_everything(profile, "lib0+0x10") >= 20);
	tt_profile_close(profile);
}

static void add_novelties(uint32_t *kind, tt_bytes *contents, uint64_t *seed)
{
	(void)seed;
	/* One of each shape, the last with a value of its own that no sample may inherit. */
	static const uint8_t escapes[] = {7, 31, 0x80, 1, 32, 3, 1, 0, 0, 62, 2, 63, 63};
	static const uint8_t column[] = {3, 1, 2, 3};
	if (*kind != TT_CHUNK_SAMPLES) {
		assert_true(tt_vector_append(contents, column, TT_COUNT(column)));
		return;
	}
	size_t size = contents->count;
	assert_true(tt_vector_append(contents, escapes, TT_COUNT(escapes)));
	memmove(contents->items + 2 + sizeof(escapes), contents->items + 2, size - 2);
	memcpy(contents->items + 2, escapes, sizeof(escapes));
}

TEST(unknown_chunks_columns_and_escapes_are_skipped)
{
	TT_CLEANUP(recording_free) struct recording recording = record(3, 21);
	TT_AUTO_FREE tt_bytes newer = repacked(&recording.file, NULL, add_novelties);
	TT_AUTO_FREE tt_bytes file = empty_file();
	add_chunk(&file, 1000, "anything", 8);
	assert_true(tt_vector_append(&file, newer.items + 16, newer.count - 16));
	struct tt_profile *profile = read_bytes(file.items, file.count);
	assert_true(profile->finished && profile->named && !profile->warnings.count);
	assert_int_equal(assert_nothing_wrong(profile, &recording), 63);
	struct tt_sample_decoder decoder = tt_sample_decoder_start(profile);
	for (size_t n = 0; tt_sample_decode(&decoder); n++)
		assert_int_equal(decoder.values_left, n % 5 ? 0 : 2);
	tt_profile_close(profile);
}

TEST(a_second_recording_after_the_first_is_not_mixed_in)
{
	TT_CLEANUP(recording_free) struct recording first = record(1, 10);
	TT_CLEANUP(recording_free) struct recording second = record(3, 20);
	for (size_t cut = 0; cut < 100; cut += 11) {
		TT_AUTO_FREE tt_bytes file = {0};
		assert_true(tt_vector_append(&file, first.file.items, first.file.count - cut) &&
			    tt_vector_append(&file, second.file.items, second.file.count));
		struct tt_profile *profile = read_bytes(file.items, file.count);
		assert_int_equal(assert_nothing_wrong(profile, &first), 10);
		assert_int_equal(profile->warnings.count, 1);
		tt_profile_close(profile);
	}
}

TEST(false_markers_are_given_up_on)
{
	TT_AUTO_FREE tt_bytes file = empty_file();
	static const uint8_t header[20] = {0xf7, 't', 'c', 0x9d, [14] = 0x10};
	while (file.count < 2 * TT_MIB)
		assert_true(tt_vector_append(&file, header, TT_COUNT(header)));
	struct tt_chunk_scanner scanner;
	struct tt_chunk chunk;
	assert_ok(tt_chunk_scan_start("", tt_cursor_over(file.items, file.count), &scanner));
	assert_false(tt_chunk_scan(&scanner, &chunk));
	assert_true(scanner.patience < TT_MIB);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_cut_at_any_byte_gives_its_good_chunks),
		cmocka_unit_test(any_flipped_byte_costs_one_chunk_and_is_reported),
		cmocka_unit_test(a_missing_or_repeated_stretch_gives_nothing_wrong),
		cmocka_unit_test(mutated_contents_under_right_checksums_give_only_valid_indexes),
		cmocka_unit_test(lost_names_are_found_again),
		cmocka_unit_test(unknown_chunks_columns_and_escapes_are_skipped),
		cmocka_unit_test(a_second_recording_after_the_first_is_not_mixed_in),
		cmocka_unit_test(false_markers_are_given_up_on),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
