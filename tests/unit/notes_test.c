/* The buffer that carries labels: order, loss, reuse, and a program that scribbles on it. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "recorder/labels.h"
#include "self/listener.h"
#include "self/notes.h"
#include "unit.h"

static struct tt_labeller labeller;
static struct tt_profile *profile;
static struct tt_note_buffer *buffer;

static int open_buffer(__attribute__((unused)) void **state)
{
	labeller = (struct tt_labeller){0};
	tt_note_reader_open(&labeller.notes);
	buffer = labeller.notes.shared.memory;
	profile = tt_profile_new();
	return !buffer || !profile;
}

static int close_buffer(__attribute__((unused)) void **state)
{
	tt_labels_send_to(NULL);
	tt_labeller_close(&labeller);
	tt_profile_close(profile);
	return 0;
}

/* A sample's values, as "KEY=VALUE " for each. */
static const char *labels_at(uint32_t tid, uint64_t time)
{
	static char text[2 * TT_NOTE_STATE_MAX];
	struct tt_sample_labels labels;
	assert_ok(tt_labeller_find(&labeller, profile, tid, time, &labels));
	char *at = text;
	*at = '\0';
	for (size_t i = 0; i < labels.count; i++)
		at += sprintf(
			at, "%s=%s ",
			tt_profile_text(profile, profile->keys.items[labels.values[i].key].name),
			tt_profile_text(profile, (tt_string)labels.values[i].value));
	return text;
}

static const char *own_labels(void)
{
	return labels_at((uint32_t)gettid(), tt_now());
}

static void write_number(struct tt_note_writer *writer, uint64_t time, unsigned number)
{
	char state[32];
	int length = sprintf(state, "n%c%u", '\0', number);
	tt_note_write(writer, time, state, (size_t)length + 1);
}

static void assert_number(uint32_t tid, uint64_t time, unsigned number)
{
	char expected[32];
	(void)sprintf(expected, "label:n=%u ", number);
	assert_string_equal(labels_at(tid, time), expected);
}

static size_t sheets_taken(void)
{
	size_t count = 0;
	for (size_t word = 0; word < TT_NOTE_WORDS; word++)
		count += tt_count_bits(buffer->taken[word]);
	return count;
}

TEST(a_sample_gets_the_state_of_its_thread_at_its_time)
{
	struct tt_note_writer writers[3] = {{buffer, 1}, {buffer, 2}, {buffer, 3}};
	uint64_t seed = 1;
	/* Later rounds reuse sheets, in another order. */
	for (int round = 0; round < 4; round++) {
		uint64_t times[3000];
		uint32_t tids[3000];
		for (unsigned i = 0; i < 3000; i++) {
			struct tt_note_writer *writer = &writers[next_random(&seed) % 3];
			write_number(writer, tt_now(), i);
			times[i] = writer->last_time;
			tids[i] = writer->tid;
		}
		for (unsigned i = 0; i < 3000; i += 1 + (unsigned)(next_random(&seed) % 20))
			assert_number(tids[i], times[i], i);
	}
	assert_true(profile->strings.count < 1500); /* Only what a sample used. */
	assert_true(tt_note_reader_release(&labeller.notes, tt_now()));
	assert_int_equal(sheets_taken(), 3);
}

TEST(a_million_changes_fit_while_the_recorder_sleeps)
{
	struct tt_note_writer writer = {buffer, 1};
	const char text[] = "request\0GET /a/typical/length/of/value";
	for (uint64_t time = 1; time <= 1000000; time++)
		tt_note_write(&writer, time, text, sizeof(text));
	assert_int_equal(buffer->losses[TT_NOTE_DROPPED], 0);
}

TEST(a_drop_is_counted_and_leaves_nothing_stale)
{
	struct tt_note_writer writer = {buffer, 1};
	write_number(&writer, 1, 0);
	memset(buffer->taken, 0xff, sizeof(buffer->taken));
	unsigned count = 1;
	for (; !buffer->losses[TT_NOTE_DROPPED]; count++)
		write_number(&writer, count + 1, count);
	assert_number(1, count - 1, count - 2);
	assert_string_equal(labels_at(1, count), "");
	write_number(&writer, tt_now(), 7);
	assert_number(1, tt_now(), 7);
	assert_ok(tt_labeller_warn(&labeller, profile));
	assert_int_equal(profile->warnings.count, 1);
	assert_non_null(strstr(tt_profile_text(profile, profile->warnings.items[0]),
			       "1 label change was dropped"));
}

TEST(a_reused_id_inherits_nothing)
{
	write_number(&(struct tt_note_writer){buffer, 1}, 10, 1);
	write_number(&(struct tt_note_writer){buffer, 1}, 40, 2);
	assert_number(1, 15, 1);
	assert_true(tt_note_reader_forget(&labeller.notes, 1, 20));
	assert_int_equal(sheets_taken(), 1);
	assert_string_equal(labels_at(1, 30), "");
	assert_number(1, 40, 2);
}

TEST(a_writer_that_never_finishes_holds_up_nobody)
{
	buffer->taken[0] = 1;
	struct tt_note_writer writer = {buffer, 1};
	for (unsigned i = 0; i < 2000; i++) {
		write_number(&writer, tt_now(), i);
		assert_number(1, tt_now(), i);
	}
	assert_int_equal(sheets_taken(), 2);
}

static void *label_and_end(void *tid)
{
	*(uint32_t *)tid = (uint32_t)gettid();
	tt_label_set("kind", "brief");
	return NULL;
}

TEST(a_listener_that_comes_late_hears_what_was_set)
{
	tt_label_set("kind", "early");
	assert_false(tt_notes_wanted());
	tt_labels_send_to(tt_note_reader_path(&labeller.notes));
	assert_true(tt_notes_wanted());
	assert_string_equal(own_labels(), "label:kind=early ");
	tt_notes_set_region("outer/inner/", 11);
	assert_string_equal(own_labels(), "label:kind=early region=outer/inner ");

	pthread_t thread;
	uint32_t tid;
	assert_int_equal(pthread_create(&thread, NULL, label_and_end, &tid), 0);
	pthread_join(thread, NULL);
	assert_int_equal(sheets_taken(), 2);
	assert_string_equal(labels_at(tid, tt_now()), "");

	tt_labels_send_to(NULL);
	assert_false(tt_notes_wanted());
	tt_label_set("kind", "unheard");
	tt_labels_send_to(tt_note_reader_path(&labeller.notes));
	assert_string_equal(own_labels(), "label:kind=unheard ");
	tt_label_set("kind", NULL);
	assert_string_equal(own_labels(), "");
}

static int handler_calls;

static void label_and_unprotect(__attribute__((unused)) int signal)
{
	mprotect(tt_listener(), sizeof(*buffer), PROT_READ | PROT_WRITE);
	for (int i = 0; i < handler_calls; i++)
		tt_label_set("inner", i == handler_calls - 1 ? "last" : "earlier");
}

/* A fault on the buffer puts a handler exactly in the middle of a call. */
static void set_with_interruption(int calls)
{
	struct sigaction old;
	handler_calls = calls;
	sigaction(SIGSEGV, &(struct sigaction){.sa_handler = label_and_unprotect}, &old);
	mprotect(tt_listener(), sizeof(*buffer), PROT_READ);
	tt_label_set("outer", "set");
	sigaction(SIGSEGV, &old, NULL);
}

TEST(a_call_from_a_handler_follows_the_one_that_it_interrupts)
{
	tt_labels_send_to(tt_note_reader_path(&labeller.notes));
	set_with_interruption(3);
	assert_string_equal(own_labels(), "label:outer=set label:inner=last ");
	set_with_interruption(40);
	assert_string_equal(own_labels(), "");
	assert_int_equal(buffer->losses[TT_NOTE_DROPPED], 8);
}

TEST(different_keys_and_values_are_kept_up_to_a_limit)
{
	struct tt_note_writer writer = {buffer, 1};
	char text[1000] = {0};
	for (unsigned i = 0; i <= TT_LABEL_KEY_LIMIT; i++) {
		tt_note_write(&writer, tt_now(), text, (size_t)sprintf(text, "%u%cv", i, '\0') + 1);
		assert_int_equal(*labels_at(1, tt_now()) != '\0', i < TT_LABEL_KEY_LIMIT);
	}
	for (unsigned i = 0; i < 2 * TT_TEXT_LIMIT / 1000 && labeller.left_out < 2; i++) {
		(void)sprintf(text, "0%c%997u", '\0', i);
		tt_note_write(&writer, tt_now(), text, sizeof(text));
		labels_at(1, tt_now());
	}
	assert_int_equal(labeller.left_out, 2);
	tt_note_write(&writer, tt_now(), "0\0v", 4);
	assert_string_equal(labels_at(1, tt_now()), "label:0=v ");
}

TEST(texts_without_an_end_stop_with_their_entry)
{
	struct tt_note_writer writer = {buffer, 1};
	char text[TT_NOTE_STATE_MAX];
	memset(text, 'x', sizeof(text));
	tt_note_write(&writer, 1, text, sizeof(text));
	tt_note_write(&writer, 2, "k\0first\0k\0again\0j\0open", 22);
	assert_int_equal(strlen(labels_at(1, 1)), strlen("label:= ") + TT_LABEL_KEY_MAX);
	assert_string_equal(labels_at(1, 2), "label:k=first label:j=open ");
}

static void scribble(uint64_t *seed)
{
	/* Most of the damage goes where the writers are. */
	size_t sheets = next_random(seed) % 64 ? 12 : TT_NOTE_SHEETS;
	struct tt_note_sheet *sheet = &buffer->sheets[next_random(seed) % sheets];
	uint64_t any = next_random(seed) << 32 ^ next_random(seed);
	const uint64_t numbers[] = {0, any % 4, any % 5000, any, UINT64_MAX, tt_now() - any % 9999};
	uint64_t number = numbers[next_random(seed) % TT_COUNT(numbers)];
	size_t at = next_random(seed) % sizeof(sheet->entries);
	switch (next_random(seed) % 8) {
	case 0:
		sheet->from = number;
		break;
	case 1:
		sheet->until = number;
		break;
	case 2:
		sheet->tid = (uint32_t)number;
		break;
	case 3:
		sheet->used = (uint32_t)number;
		break;
	case 4:
		buffer->taken[(size_t)(sheet - buffer->sheets) / 64] = number;
		break;
	case 5:
		((struct tt_note_entry *)sheet->entries)->size = (uint16_t)number;
		break;
	case 6:
		memset(sheet->entries + at % 16, (int)any, at - at % 16);
		break;
	default:
		sheet->entries[at] = (uint8_t)number;
	}
}

static void *keep_scribbling(void *stop)
{
	uint64_t seed = 3;
	while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED))
		scribble(&seed);
	return NULL;
}

static size_t read_among_scribbles(uint64_t seed)
{
	struct tt_note_writer writers[4] = {{buffer, 0}, {buffer, 1}, {buffer, 2}, {buffer, 3}};
	size_t labelled = 0;
	for (unsigned i = 0; i < 20000; i++) {
		uint32_t tid = (uint32_t)(next_random(&seed) % 4);
		write_number(&writers[tid], tt_now(), i);
		scribble(&seed);
		labelled += *labels_at(tid, tt_now()) != '\0';
		if (next_random(&seed) % 50 == 0)
			assert_true(tt_note_reader_forget(&labeller.notes, tid, tt_now()));
		assert_true(tt_note_reader_release(&labeller.notes, tt_now()));
	}
	return labelled;
}

TEST(scribbles_cost_only_labels)
{
	assert_true(read_among_scribbles(2) > 100);
	bool stop = false;
	pthread_t thread;
	assert_int_equal(pthread_create(&thread, NULL, keep_scribbling, &stop), 0);
	read_among_scribbles(4);
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	assert_true(labeller.notes.sheets.count <= TT_NOTE_SHEETS);
	assert_true(labeller.notes.first_by_tid.count <= TT_NOTE_SHEETS);
	assert_true(profile->keys.count <= TT_LABEL_KEY_LIMIT);
}

#define WITH_BUFFER(test) cmocka_unit_test_setup_teardown(test, open_buffer, close_buffer)

int main(void)
{
	unsetenv(TT_NOTE_VARIABLE);
	const struct CMUnitTest tests[] = {
		WITH_BUFFER(a_sample_gets_the_state_of_its_thread_at_its_time),
		WITH_BUFFER(a_million_changes_fit_while_the_recorder_sleeps),
		WITH_BUFFER(a_drop_is_counted_and_leaves_nothing_stale),
		WITH_BUFFER(a_reused_id_inherits_nothing),
		WITH_BUFFER(a_writer_that_never_finishes_holds_up_nobody),
		WITH_BUFFER(a_listener_that_comes_late_hears_what_was_set),
		WITH_BUFFER(a_call_from_a_handler_follows_the_one_that_it_interrupts),
		WITH_BUFFER(different_keys_and_values_are_kept_up_to_a_limit),
		WITH_BUFFER(texts_without_an_end_stop_with_their_entry),
		WITH_BUFFER(scribbles_cost_only_labels),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
