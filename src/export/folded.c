/* Folded stacks: `THREAD;outermost;...;leaf N`, sorted by thread and then frame by frame. */
#include "analysis/paths.h"
#include "base/sort.h"
#include "export/formats.h"
#include "export/printer.h"

#define BATCH_SIZE 64
#define LOOKAHEAD 4
#define STEPS_IN_CACHE_LINE (TT_CACHE_LINE / sizeof(struct step))

struct word {
	const char *text;
	size_t length;
	uint32_t item;
};

/* Names as they are written. Those that come out alike share a rank, so their lines merge. */
struct vocabulary {
	struct word *words; /* By rank. */
	uint32_t *ranks;    /* By item. */
	struct tt_arena text;
};

struct line {
	uint64_t place; /* In the output: the thread's rank, then the last step. */
	uint64_t amount;
};

/* A path, numbered in the order of the output, so that writing reads them in turn. 0 is the root.
 */
struct step {
	uint32_t parent, label;
	size_t length; /* Of the text up to its end. */
};

struct folder {
	const struct tt_selection *selection;
	struct vocabulary threads, labels;
	struct step *steps;
	size_t longest;
	TT_VECTOR(struct line) lines;
};

static void free_vocabulary(struct vocabulary *vocabulary)
{
	free(vocabulary->words);
	free(vocabulary->ranks);
	tt_arena_free(&vocabulary->text);
}

static void free_folder(struct folder *folder)
{
	free_vocabulary(&folder->threads);
	free_vocabulary(&folder->labels);
	free(folder->steps);
	tt_vector_free(&folder->lines);
}

/* The format has no quoting, so a name's own semicolons become colons. */
static char *spell(struct tt_arena *arena, const char *name)
{
	char *text = tt_spell(arena, name);
	for (char *at = text; at && (at = strchr(at, ';'));)
		*at = ':';
	return text;
}

/* The Firefox Profiler takes a file that begins with a brace for JSON. */
static char *spell_thread(struct tt_arena *arena, const struct tt_profile *profile, uint32_t thread)
{
	char *text = spell(arena, tt_thread_name(profile, thread));
	if (text && *text == '{')
		*text = '_';
	return text;
}

/* A leaf that ends in a space and a number would be read as the first of two counts. */
static char *spell_label(struct tt_arena *arena, const struct tt_profile *profile, uint32_t label)
{
	const char *name = tt_label_name(profile, label);
	char *text = spell(arena, *name ? name : "[unnamed]");
	char *space = text ? strrchr(text, ' ') : NULL;
	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
	return text;
}

static int compare_words(const void *left, const void *right)
{
	return strcmp(((const struct word *)left)->text, ((const struct word *)right)->text);
}

static bool learn_words(struct vocabulary *vocabulary, const struct tt_profile *profile,
			size_t count, __typeof__(spell_label) *spell_item)
{
	struct word *words = vocabulary->words = calloc(count + 1, sizeof(*words));
	vocabulary->ranks = calloc(count + 1, sizeof(*vocabulary->ranks));
	if (!words || !vocabulary->ranks)
		return false;
	for (uint32_t item = 0; item < count; item++) {
		const char *text = spell_item(&vocabulary->text, profile, item);
		if (!text)
			return false;
		words[item] = (struct word){text, strlen(text), item};
	}
	qsort(words, count, sizeof(*words), compare_words);
	for (uint32_t i = 0, rank = 0; i < count; i++) {
		if (compare_words(&words[i], &words[rank]))
			rank = i;
		vocabulary->ranks[words[i].item] = rank;
	}
	return true;
}

static bool add_line(struct folder *folder, struct tt_map *index, struct line line)
{
	uint32_t fresh = (uint32_t)folder->lines.count;
	uint32_t at = tt_map_intern(index, line.place, fresh);
	if (at >= fresh)
		return at == fresh && tt_vector_push(&folder->lines, line);
	folder->lines.items[at].amount += line.amount;
	return true;
}

/* Makes a line for each thread name and path. In batches, the cache misses overlap. */
static bool gather_lines(struct folder *folder, bool by_weight, const uint32_t *step_of_stack)
{
	TT_CLEANUP(tt_map_free) struct tt_map index = {0};
	struct tt_sample_decoder decoder = tt_sample_decoder_start(folder->selection->profile);
	struct line batch[BATCH_SIZE];
	for (size_t count = BATCH_SIZE; count == BATCH_SIZE;) {
		for (count = 0;
		     count < BATCH_SIZE && tt_selection_next(folder->selection, &decoder);) {
			const struct tt_sample_entry *sample = &decoder.sample;
			batch[count] = (struct line){
				tt_pair(folder->threads.ranks[sample->thread], sample->stack),
				by_weight ? sample->weight : 1};
			__builtin_prefetch(&step_of_stack[sample->stack]);
			count += batch[count].amount != 0;
		}
		for (struct line *line = batch; line < batch + count; line++) {
			line->place = tt_pair((uint32_t)(line->place >> 32),
					      step_of_stack[(uint32_t)line->place]);
			tt_map_prefetch(&index, line->place);
		}
		for (size_t i = 0; i < count; i++)
			if (!add_line(folder, &index, batch[i]))
				return false;
	}
	return true;
}

/* Samples of no weight count too, unless lines go by weight. */
static uint64_t *count_samples(const struct tt_selection *selection)
{
	uint64_t *counts = tt_stack_array(selection->profile->stacks.count, sizeof(*counts));
	struct tt_sample_decoder decoder = tt_sample_decoder_start(selection->profile);
	while (counts && tt_selection_next(selection, &decoder))
		counts[decoder.sample.stack]++;
	return counts;
}

/* Returns the step of each stack that has an amount, to be freed. */
static uint32_t *make_steps(struct folder *folder, const uint64_t *amounts)
{
	TT_CLEANUP(tt_paths_free) struct tt_paths paths = {0};
	TT_AUTO_FREE uint32_t *of_stack =
		tt_paths_build(&paths, folder->selection, amounts, folder->labels.ranks);
	TT_AUTO_FREE struct tt_path_place *places =
		of_stack ? tt_paths_order(&paths, 0, false) : NULL;
	struct step *steps = folder->steps = tt_stack_array(paths.nodes.count, sizeof(*steps));
	if (!places || !steps)
		return NULL;
	for (size_t i = 1; i < paths.nodes.count; i++) {
		const struct tt_path *path = &paths.nodes.items[i];
		steps[places[i].start + 1] = (struct step){
			path->parent ? places[path->parent].start + 1 : 0, path->label};
	}
	for (struct step *step = steps + 1; step < steps + paths.nodes.count; step++) {
		step->length =
			steps[step->parent].length + 1 + folder->labels.words[step->label].length;
		folder->longest = TT_MAX(folder->longest, step->length);
	}
	for (size_t i = 0; i < folder->selection->profile->stacks.count; i++)
		if (amounts[i])
			of_stack[i] = places[of_stack[i]].start + 1;
	return TT_TAKE(of_stack);
}

static bool make_lines(struct folder *folder, bool by_weight)
{
	const struct tt_selection *selection = folder->selection;
	bool weights_suffice = by_weight || selection->lightest;
	TT_AUTO_FREE uint64_t *counts = weights_suffice ? NULL : count_samples(selection);
	const uint64_t *amounts = weights_suffice ? selection->weights : counts;
	TT_AUTO_FREE uint32_t *step_of_stack = amounts ? make_steps(folder, amounts) : NULL;
	if (!step_of_stack || !gather_lines(folder, by_weight, step_of_stack))
		return false;
	tt_sort_by_key(folder->lines.items, folder->lines.count, sizeof(struct line));
	return true;
}

/* Sorted lines share most of their frames, so only those that differ are written into `text`. */
static void move_frames(const struct folder *folder, char *text, uint32_t old, uint32_t fresh)
{
	const struct step *steps = folder->steps;
	while (fresh != old) {
		if (old > fresh) {
			old = steps[old].parent;
			continue;
		}
		const struct word *word = &folder->labels.words[steps[fresh].label];
		char *at = text + steps[fresh].length - word->length;
		at[-1] = ';';
		memcpy(at, word->text, word->length);
		fresh = steps[fresh].parent;
	}
}

static bool write_lines(const struct folder *folder, struct tt_printer *printer)
{
	TT_AUTO_FREE char *frames = malloc(folder->longest + 1);
	const struct line *lines = folder->lines.items;
	size_t count = folder->lines.count;
	for (size_t i = 0; frames && i < count && !tt_printer_failed(printer); i++) {
		tt_selection_progress(folder->selection, "Writing stacks", i, count);
		uint32_t step = (uint32_t)lines[i].place;
		if (i + LOOKAHEAD < count) {
			/* Its nearest callers mostly lie just before it. */
			uint32_t later = (uint32_t)lines[i + LOOKAHEAD].place;
			__builtin_prefetch(&folder->steps[later]);
			__builtin_prefetch(
				&folder->steps[later - TT_MIN(later, STEPS_IN_CACHE_LINE)]);
		}
		move_frames(folder, frames, i ? (uint32_t)lines[i - 1].place : 0, step);
		const struct word *thread = &folder->threads.words[lines[i].place >> 32];
		tt_print_bytes(printer, thread->text, thread->length);
		tt_print_bytes(printer, frames, folder->steps[step].length);
		tt_print_char(printer, ' ');
		tt_print_number(printer, lines[i].amount);
		tt_print_char(printer, '\n');
	}
	return frames;
}

struct tt_error *tt_export_folded(const struct tt_selection *selection,
				  const struct tt_export_opts *opts, FILE *stream)
{
	const struct tt_profile *profile = selection->profile;
	TT_CLEANUP(free_folder) struct folder folder = {.selection = selection};
	size_t label_count = profile->functions.count + TT_EXTRA_LABELS;
	TT_TRY_ALLOC(learn_words(&folder.threads, profile, profile->threads.count, spell_thread));
	TT_TRY_ALLOC(learn_words(&folder.labels, profile, label_count, spell_label));
	/* One sample may stand for a whole wait, so counts would give false shares. */
	TT_TRY_ALLOC(make_lines(&folder, opts->weight || selection->coverage.wall_clock));
	TT_CLEANUP(tt_printer_free)
	struct tt_printer printer = {.stream = stream, .gzip = opts->gzip};
	TT_TRY_ALLOC(write_lines(&folder, &printer));
	return tt_printer_finish(&printer);
}
