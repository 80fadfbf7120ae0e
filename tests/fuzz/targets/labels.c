/* The label buffer. The input is a script in which a program, which may write anything anywhere,
 * takes turns with the recorder. Each step is an action, a thread and a delay, a byte each. */
#include "recorder/labels.h"

#include "fuzz/harness.h"

enum action {
	WRITE,	  /* A 16-bit size and a state follow. */
	SCRIBBLE, /* A sheet, a 16-bit offset, a size and the bytes follow. */
	SCRIBBLE_HEAD,
	WITHDRAW,
	FIND,
	FORGET,
	RELEASE,
	WARN,
	ACTION_COUNT
};

enum {
	THREADS = 4,
	MOST_STEPS = 256,
};

struct stage {
	struct tt_labeller labeller;
	struct tt_profile *profile;
	struct tt_note_buffer *buffer;
	struct tt_note_writer writers[THREADS];
	uint64_t time;
};

static void write_state(struct stage *stage, struct tt_note_writer *writer,
			struct tt_cursor *script)
{
	size_t size = tt_cursor_u16(script) % (TT_NOTE_STATE_MAX + 1);
	const uint8_t *state = tt_cursor_bytes(script, size);
	if (state)
		tt_note_write(writer, stage->time, (const char *)state, size);
}

static void scribble(void *place, size_t room, struct tt_cursor *script)
{
	size_t offset = tt_cursor_u16(script) % room, size = tt_cursor_u8(script);
	const uint8_t *bytes = tt_cursor_bytes(script, size);
	if (bytes)
		memcpy((uint8_t *)place + offset, bytes, TT_MIN(size, room - offset));
}

static void find(struct stage *stage, uint32_t tid)
{
	struct tt_sample_labels labels;
	const struct tt_profile *profile = stage->profile;
	REQUIRE(!tt_labeller_find(&stage->labeller, stage->profile, tid, stage->time, &labels));
	for (size_t i = 0; i < labels.count; i++) {
		REQUIRE(labels.values[i].key < profile->keys.count);
		REQUIRE(labels.values[i].value < profile->strings.count);
		fuzz_accept();
	}
}

static void take_step(struct stage *stage, struct tt_cursor *script)
{
	enum action action = tt_cursor_u8(script) % ACTION_COUNT;
	struct tt_note_writer *writer = &stage->writers[tt_cursor_u8(script) % THREADS];
	struct tt_note_reader *reader = &stage->labeller.notes;
	stage->time += tt_cursor_u8(script) * TT_MILLISECOND / 8;
	reader->collected_at = 0; /* The script's times are long past, but its sheets are new. */
	switch (action) {
	case WRITE:
		write_state(stage, writer, script);
		break;
	case SCRIBBLE:
		scribble(&stage->buffer->sheets[tt_cursor_u8(script)], TT_NOTE_SHEET_SIZE, script);
		break;
	case SCRIBBLE_HEAD:
		scribble(stage->buffer, offsetof(struct tt_note_buffer, sheets), script);
		break;
	case WITHDRAW:
		tt_note_withdraw(writer, stage->time);
		break;
	case FIND:
		find(stage, writer->tid);
		break;
	case FORGET:
		REQUIRE(tt_note_reader_forget(reader, writer->tid, stage->time));
		break;
	case RELEASE:
		REQUIRE(tt_note_reader_release(reader, stage->time));
		break;
	default:
		REQUIRE(!tt_labeller_warn(&stage->labeller, stage->profile));
	}
}

void fuzz_labels(struct tt_cursor input)
{
	struct stage stage = {.profile = tt_profile_new(), .time = 1};
	tt_note_reader_open(&stage.labeller.notes);
	stage.buffer = stage.labeller.notes.shared.memory;
	REQUIRE(stage.profile && stage.buffer);
	for (uint32_t tid = 0; tid < THREADS; tid++)
		stage.writers[tid] = (struct tt_note_writer){stage.buffer, tid};
	for (int step = 0; step < MOST_STEPS && tt_cursor_left(&input); step++)
		take_step(&stage, &input);
	tt_labeller_close(&stage.labeller);
	tt_profile_close(stage.profile);
}
