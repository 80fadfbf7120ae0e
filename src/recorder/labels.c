#include "recorder/labels.h"

#include <inttypes.h>

#define LABEL_PREFIX "label:"

void tt_labeller_close(struct tt_labeller *labeller)
{
	tt_note_reader_close(&labeller->notes);
	tt_labeller_restart(labeller);
}

void tt_labeller_restart(struct tt_labeller *labeller)
{
	tt_map_free(&labeller->keys);
	tt_map_free(&labeller->texts.strings);
	labeller->texts = (struct tt_texts){0};
	labeller->left_out = 0;
}

/* `*key` becomes TT_NONE for a new key past the limit. */
static struct tt_error *intern_key(struct tt_labeller *labeller, struct tt_profile *profile,
				   const char *text, uint32_t *key)
{
	char name[sizeof(LABEL_PREFIX) + TT_LABEL_KEY_MAX] = "region";
	if (*text)
		*(char *)mempcpy(stpcpy(name, LABEL_PREFIX), text,
				 strnlen(text, TT_LABEL_KEY_MAX)) = '\0';
	struct tt_key entry = {.type = TT_VALUE_TEXT};
	TT_TRY(tt_texts_intern(&labeller->texts, profile, name, &entry.name));
	*key = tt_map_get(&labeller->keys, entry.name);
	if (*key != TT_NONE || entry.name == TT_NONE || labeller->keys.count >= TT_LABEL_KEY_LIMIT)
		return NULL;
	*key = (uint32_t)profile->keys.count;
	TT_TRY_ALLOC(tt_vector_push(&profile->keys, entry) &&
		     tt_map_put(&labeller->keys, entry.name, *key));
	return NULL;
}

static bool has_key(const struct tt_sample_labels *labels, uint32_t key)
{
	for (size_t i = 0; i < labels->count; i++)
		if (labels->values[i].key == key)
			return true;
	return false;
}

struct tt_error *tt_labeller_find(struct tt_labeller *labeller, struct tt_profile *profile,
				  uint32_t tid, uint64_t time, struct tt_sample_labels *labels)
{
	struct tt_note_copy state;
	TT_TRY_ALLOC(tt_note_reader_find(&labeller->notes, tid, time, &state));
	labels->count = 0;
	const char *at = state.text;
	for (size_t i = 0; i < TT_COUNT(labels->values) && at < state.text + state.size; i++) {
		const char *text = at + strlen(at) + 1;
		uint32_t key;
		tt_string value = TT_NONE;
		TT_TRY(intern_key(labeller, profile, at, &key));
		if (key != TT_NONE)
			TT_TRY(tt_texts_intern(&labeller->texts, profile, text, &value));
		if (value == TT_NONE)
			labeller->left_out++;
		else if (!has_key(labels, key))
			labels->values[labels->count++] = (struct tt_attachment){key, value};
		at = text + strlen(text) + 1;
	}
	return NULL;
}

#define TEXT_OF(number) #number
#define SPELLED(number) TEXT_OF(number)

static bool warn_of(struct tt_profile *profile, uint64_t count, const char *noun, const char *fate)
{
	return !count || tt_profile_warn(profile, "%" PRIu64 " %s%s %s", count, noun,
					 count == 1 ? " was" : "s were", fate);
}

struct tt_error *tt_labeller_warn(struct tt_labeller *labeller, struct tt_profile *profile)
{
	static const char *const fates[TT_NOTE_LOSS_COUNT] = {
		[TT_NOTE_DROPPED] =
			"dropped for lack of room, so some samples lack their labels and region; change them less often, or shorten them",
		[TT_NOTE_REFUSED] = "refused; give each key 1 to " SPELLED(
			TT_LABEL_KEY_MAX) " bytes, and each thread at most " SPELLED(TT_LABELS_PER_THREAD) " labels",
		[TT_NOTE_FOREIGN] =
			"made in another PID or time namespace, and not recorded; run the recorder in that namespace",
		[TT_NOTE_UNBALANCED] =
			"unbalanced, so samples may be in the wrong region; `ticktally stat --regions` names them",
		[TT_NOTE_OMITTED] =
			"badly named or too deep, and left off the samples; `ticktally stat --regions` says which",
	};
	static const char *const nouns[TT_NOTE_LOSS_COUNT] = {
		[TT_NOTE_UNBALANCED] = "region end", [TT_NOTE_OMITTED] = "region"};
	for (enum tt_note_loss loss = 0; loss < TT_NOTE_LOSS_COUNT; loss++) {
		uint64_t count = tt_note_reader_losses(&labeller->notes, loss);
		TT_TRY_ALLOC(warn_of(profile, count - labeller->losses_told[loss],
				     nouns[loss] ?: "label change", fates[loss]));
		labeller->losses_told[loss] = count;
	}
	TT_TRY_ALLOC(warn_of(
		profile, labeller->left_out, "label",
		"left off samples, as the recording was full of different keys or values; use fewer"));
	return NULL;
}
