/* Folded stacks: `THREAD;outermost;...;leaf N`, sorted by thread and then frame by frame. */
#include "analysis/paths.h"
#include "base/sort.h"
#include "export/formats.h"
#include "export/printer.h"

#define BATCH_SIZE 64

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
	uint64_t place;	 /* In the output. */
	uint32_t thread; /* A rank. */
	uint32_t path;
	uint64_t amount;
};

struct folder {
	const struct tt_selection *selection;
	struct vocabulary threads, labels;
	struct tt_paths paths;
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
	tt_paths_free(&folder->paths);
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
	uint32_t at = tt_map_intern(index, tt_pair(line.thread, line.path), fresh);
	if (at >= fresh)
		return at == fresh && tt_vector_push(&folder->lines, line);
	folder->lines.items[at].amount += line.amount;
	return true;
}

/* Makes a line for each thread name and path. In batches, the cache misses overlap. */
static bool gather_lines(struct folder *folder, bool by_weight, const uint32_t *path_of_stack)
{
	TT_CLEANUP(tt_map_free) struct tt_map index = {0};
	struct tt_sample_decoder decoder = tt_sample_decoder_start(folder->selection->profile);
	struct line batch[BATCH_SIZE];
	for (size_t count = BATCH_SIZE; count == BATCH_SIZE;) {
		for (count = 0;
		     count < BATCH_SIZE && tt_selection_next(folder->selection, &decoder);) {
			batch[count] = (struct line){
				.thread = folder->threads.ranks[decoder.sample.thread],
				.path = path_of_stack[decoder.sample.stack],
				.amount = by_weight ? decoder.sample.weight : 1};
			count += batch[count].amount != 0;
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

static bool make_lines(struct folder *folder, bool by_weight)
{
	const struct tt_selection *selection = folder->selection;
	TT_AUTO_FREE uint64_t *counts = by_weight ? NULL : count_samples(selection);
	const uint64_t *amounts = by_weight ? selection->weights : counts;
	TT_AUTO_FREE uint32_t *path_of_stack =
		amounts ? tt_paths_build(&folder->paths, selection, amounts, folder->labels.ranks)
			: NULL;
	TT_AUTO_FREE struct tt_path_place *places =
		path_of_stack ? tt_paths_order(&folder->paths, 0, false) : NULL;
	if (!places || !gather_lines(folder, by_weight, path_of_stack))
		return false;
	tt_vector_each(line, &folder->lines)
		line->place = tt_pair(line->thread, places[line->path].start);
	tt_sort_by_key(folder->lines.items, folder->lines.count, sizeof(struct line));
	return true;
}

/* The frames of the line written last. Sorted lines share most of theirs, which are kept. */
struct frames {
	char *text;	 /* With room for the longest. */
	size_t *lengths; /* For each path: the length of its text. */
	uint32_t path;
};

static bool start_frames(const struct folder *folder, struct frames *frames)
{
	const struct tt_path *nodes = folder->paths.nodes.items;
	size_t *lengths = frames->lengths = calloc(folder->paths.nodes.count, sizeof(*lengths));
	if (!lengths)
		return false;
	size_t longest = 0;
	for (size_t i = 1; i < folder->paths.nodes.count; i++) {
		lengths[i] =
			lengths[nodes[i].parent] + 1 + folder->labels.words[nodes[i].label].length;
		longest = TT_MAX(longest, lengths[i]);
	}
	frames->text = malloc(longest + 1);
	return frames->text;
}

static void free_frames(struct frames *frames)
{
	free(frames->text);
	free(frames->lengths);
}

static void move_frames(const struct folder *folder, struct frames *frames, uint32_t path)
{
	const struct tt_path *nodes = folder->paths.nodes.items;
	for (uint32_t old = frames->path, fresh = path; fresh != old;) {
		if (old > fresh) {
			old = nodes[old].parent;
			continue;
		}
		const struct word *word = &folder->labels.words[nodes[fresh].label];
		fresh = nodes[fresh].parent;
		char *at = frames->text + frames->lengths[fresh];
		*at = ';';
		memcpy(at + 1, word->text, word->length);
	}
	frames->path = path;
}

static bool write_lines(const struct folder *folder, struct tt_printer *printer)
{
	TT_CLEANUP(free_frames) struct frames frames = {0};
	if (!start_frames(folder, &frames))
		return false;
	const struct line *lines = folder->lines.items;
	for (size_t i = 0; i < folder->lines.count && !tt_printer_failed(printer); i++) {
		tt_selection_progress(folder->selection, "Writing stacks", i, folder->lines.count);
		move_frames(folder, &frames, lines[i].path);
		tt_print(printer, folder->threads.words[lines[i].thread].text);
		tt_print_bytes(printer, frames.text, frames.lengths[lines[i].path]);
		tt_print_char(printer, ' ');
		tt_print_number(printer, lines[i].amount);
		tt_print_char(printer, '\n');
	}
	return true;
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
