/* The text of `perf script`: for each sample a header, its frames from the leaf, and an empty line.
 * The format has no quoting, so names are bent just enough to pass its readers' patterns. */
#include <inttypes.h>

#include "analysis/paths.h"
#include "export/formats.h"
#include "export/in_order.h"
#include "export/printer.h"

#define STACK_CACHE_SIZE (8 * TT_MIB)
#define BATCH_SIZE 32
#define ROOTLESS_FRAME(name) "\t0 " name " ([unknown])\n"

/* A part of one of the writer's stores of text. It is empty until it is first needed. */
struct span {
	uint32_t start, length;
};

struct writer {
	const struct tt_profile *profile;
	struct tt_printer out;
	struct tt_arena scratch;
	const char *event;
	size_t event_length;
	TT_VECTOR(char) pieces, stack_cache;
	struct span *threads, *symbols, *frames; /* In `pieces`. */
	struct span *stacks; /* Of callers, in `stack_cache` while that has room. */
	const char **paths;  /* By module. */
};

static void free_writer(struct writer *writer)
{
	tt_printer_free(&writer->out);
	tt_arena_free(&writer->scratch);
	tt_vector_free(&writer->pieces);
	tt_vector_free(&writer->stack_cache);
	free(writer->threads);
	free(writer->symbols);
	free(writer->frames);
	free(writer->stacks);
	free(writer->paths);
}

/* The length of what JavaScript's \s matches at the start of safe text, or 0. */
static size_t space_length(const char *text)
{
	static const char *const wide[] = {"\u00a0", "\u1680", "\u202f",
					   "\u205f", "\u3000", "\ufeff"};
	if (!(*text & 0x80))
		return *text == ' ';
	for (size_t i = 0; i < TT_COUNT(wide); i++)
		if (strncmp(text, wide[i], strlen(wide[i])) == 0)
			return strlen(wide[i]);
	return strncmp(text, "\u2000", 3) >= 0 && strncmp(text, "\u200a", 3) <= 0 ? 3 : 0;
}

/* A name as one word, with `_` for spaces and for the `banned` characters. */
static char *spell_word(struct tt_arena *arena, const char *name, const char *banned)
{
	char *word = tt_spell(arena, *name ? name : "[unknown]");
	if (!word)
		return NULL;
	char *to = word;
	for (const char *from = word; *from; to++) {
		size_t space = space_length(from);
		*to = (char)(space || strchr(banned, *from) ? '_' : *from);
		from += space ? space : 1;
	}
	*to = '\0';
	return word;
}

static bool add(struct writer *writer, const char *text)
{
	size_t length = text ? strlen(text) : 0;
	return text && writer->pieces.count + length < UINT32_MAX &&
	       tt_vector_append(&writer->pieces, text, length);
}

static bool ends_in_offset(const char *name)
{
	const char *plus = strrchr(name, '+');
	return plus && strncmp(plus, "+0x", 3) == 0 &&
	       !plus[3 + strspn(plus + 3, "0123456789abcdef")];
}

static bool add_symbol(struct writer *writer, const char *name)
{
	char *text = tt_spell(&writer->scratch, *name ? name : "[unnamed]");
	if (!text)
		return false;
	memset(text, '_', space_length(text));
	if (*text == '(') { /* Readers would drop the frame. */
		char *closing = strchr(text, ')');
		*text = '[';
		if (closing)
			*closing = ']';
	}
	/* Readers strip one offset, which would merge all the unnamed code of a module. */
	const char *ending = ends_in_offset(text) ? "+0x0" : "";
	/* FlameGraph starts another frame at an arrow. */
	for (char *arrow; (arrow = strstr(text, "->")); text = arrow + 2) {
		arrow[1] = '\0';
		if (!add(writer, text) || !add(writer, "\\x3e"))
			return false;
	}
	return add(writer, text) && add(writer, ending);
}

/* Readers know kernel and JIT code by the paths that perf gives them. */
static const char *path_of(struct writer *writer, uint32_t index)
{
	const struct tt_module *module = &writer->profile->modules.items[index];
	if (module->kind == TT_MODULE_KERNEL)
		return "[kernel.kallsyms]";
	tt_string path = module->map_path ? module->map_path : module->path;
	if (!writer->paths[index])
		writer->paths[index] =
			spell_word(&writer->scratch, tt_profile_text(writer->profile, path), "()");
	return writer->paths[index];
}

/* A function has many frames, so its name is spelt once, and then copied. */
static bool add_function(struct writer *writer, uint32_t function)
{
	struct span *known = &writer->symbols[function];
	size_t start = writer->pieces.count;
	if (known->length)
		return start + known->length < UINT32_MAX &&
		       tt_vector_reserve(&writer->pieces, start + known->length) &&
		       tt_vector_append(&writer->pieces, writer->pieces.items + known->start,
					known->length);
	bool added = add_symbol(writer, tt_label_name(writer->profile, function));
	*known = (struct span){(uint32_t)start, (uint32_t)(writer->pieces.count - start)};
	return added;
}

static bool add_frame(struct writer *writer, uint32_t index)
{
	const struct tt_profile *profile = writer->profile;
	const struct tt_frame *frame = &profile->frames.items[index];
	char address[24];
	(void)snprintf(address, sizeof(address), "\t%" PRIx64 " ", frame->address);
	for (uint32_t i = 0; i < frame->location_count; i++) {
		uint32_t function = profile->locations.items[frame->first_location + i].function;
		bool inlined = i + 1 < frame->location_count;
		if (!add(writer, address) || !add_function(writer, function) ||
		    !add(writer, " (") ||
		    !add(writer, inlined ? "inlined" : path_of(writer, frame->module)) ||
		    !add(writer, ")\n"))
			return false;
	}
	return true;
}

static bool add_thread(struct writer *writer, uint32_t index)
{
	const struct tt_profile *profile = writer->profile;
	const struct tt_thread_entry *thread = &profile->threads.items[index];
	const char *placed = tt_placed_name(profile, thread->process,
					    tt_thread_name(profile, index), &writer->scratch);
	char *name = placed ? spell_word(&writer->scratch, placed, ";") : NULL;
	if (!name)
		return false;
	if (*name == '#' || *name == '{') /* A comment, or JSON. */
		*name = '_';
	/* Readers want two characters before the space. */
	bool single = !name[1] || (*name & 0x80 && strlen(name) <= 3);
	char ids[32];
	(void)snprintf(ids, sizeof(ids), "%s %" PRIu32 "/%" PRIu32 " ", single ? " " : "",
		       profile->processes.items[thread->process].pid, thread->tid);
	return add(writer, name) && add(writer, ids);
}

/* Prints an item's text, which is made only once. */
static inline bool print_piece(struct writer *writer, struct span *spans, uint32_t index,
			       __typeof__(add_frame) *add_item)
{
	struct span *span = &spans[index];
	if (TT_UNLIKELY(!span->length)) {
		span->start = (uint32_t)writer->pieces.count;
		if (!add_item(writer, index))
			return false;
		span->length = (uint32_t)writer->pieces.count - span->start;
	}
	tt_print_bytes(&writer->out, writer->pieces.items + span->start, span->length);
	return true;
}

static bool print_header(struct writer *writer, const struct tt_sample_entry *sample)
{
	struct tt_printer *out = &writer->out;
	if (!print_piece(writer, writer->threads, sample->thread, add_thread))
		return false;
	if (sample->cpu != TT_NONE) {
		tt_print_char(out, '[');
		tt_print_padded(out, sample->cpu, 3);
		tt_print(out, "] ");
	}
	uint64_t microseconds = sample->time / 1000;
	tt_print_number(out, microseconds / 1000000);
	tt_print_char(out, '.');
	tt_print_padded(out, microseconds % 1000000, 6);
	tt_print(out, ": ");
	tt_print_number(out, sample->weight);
	tt_print_char(out, ' ');
	tt_print_bytes(out, writer->event, writer->event_length);
	tt_print(out, ":\n");
	return true;
}

static bool print_callers(struct writer *writer, uint32_t caller)
{
	struct span known = writer->stacks[caller];
	if (known.length) {
		tt_print_bytes(&writer->out, writer->stack_cache.items + known.start, known.length);
		return true;
	}
	const struct tt_stack *stacks = writer->profile->stacks.items;
	size_t start = writer->stack_cache.count;
	bool cached = true;
	for (uint32_t stack = caller; stack >= TT_ROOT_COUNT; stack = stacks[stack].parent) {
		if (!print_piece(writer, writer->frames, stacks[stack].frame, add_frame))
			return false;
		struct span text = writer->frames[stacks[stack].frame];
		cached = cached && writer->stack_cache.count + text.length <= STACK_CACHE_SIZE &&
			 tt_vector_append(&writer->stack_cache, writer->pieces.items + text.start,
					  text.length);
	}
	if (cached)
		writer->stacks[caller] = (struct span){
			(uint32_t)start, (uint32_t)(writer->stack_cache.count - start)};
	return true;
}

/* Leaves are many and their callers few, so only the callers' text is kept. */
static bool print_stack(struct writer *writer, const struct tt_sample_entry *sample)
{
	struct tt_stack leaf = writer->profile->stacks.items[sample->stack];
	if (sample->stack < TT_ROOT_COUNT)
		tt_print(&writer->out, ROOTLESS_FRAME(TT_NO_STACK_NAME));
	else if (!print_piece(writer, writer->frames, leaf.frame, add_frame) ||
		 !print_callers(writer, leaf.parent))
		return false;
	if (sample->quality > TT_STACK_INFERRED)
		tt_print(&writer->out, ROOTLESS_FRAME(TT_CUT_NAME));
	tt_print_char(&writer->out, '\n');
	return true;
}

/* Each step is taken for the whole batch, so that the cache misses overlap. */
static bool print_batch(struct writer *writer, const struct tt_sample_entry *batch, size_t count)
{
	struct tt_stack leaves[BATCH_SIZE];
	size_t leaf_count = 0;
	for (size_t i = 0; i < count; i++)
		if (batch[i].stack >= TT_ROOT_COUNT)
			leaves[leaf_count++] = writer->profile->stacks.items[batch[i].stack];
	for (size_t i = 0; i < leaf_count; i++) {
		struct span frame = writer->frames[leaves[i].frame];
		struct span callers = writer->stacks[leaves[i].parent];
		if (frame.length) {
			__builtin_prefetch(writer->pieces.items + frame.start);
			__builtin_prefetch(writer->pieces.items + frame.start + frame.length - 1);
		}
		if (callers.length)
			__builtin_prefetch(writer->stack_cache.items + callers.start);
	}
	for (size_t i = 0; i < count; i++)
		if (!print_header(writer, &batch[i]) || !print_stack(writer, &batch[i]))
			return false;
	return true;
}

struct tt_error *tt_export_script(const struct tt_selection *selection,
				  const struct tt_export_opts *opts, FILE *stream)
{
	const struct tt_profile *profile = selection->profile;
	TT_CLEANUP(free_writer)
	struct writer writer = {
		.profile = profile,
		.out = {.stream = stream, .gzip = opts->gzip},
		.threads = calloc(profile->threads.count + 1, sizeof(struct span)),
		.symbols = calloc(profile->functions.count + 1, sizeof(struct span)),
		.frames = calloc(profile->frames.count + 1, sizeof(struct span)),
		.stacks = calloc(profile->stacks.count, sizeof(struct span)),
		.paths = calloc(profile->modules.count, sizeof(char *)),
	};
	writer.event = spell_word(&writer.scratch, selection->coverage.event, "");
	TT_TRY_ALLOC(writer.event && writer.threads && writer.symbols && writer.frames &&
		     writer.stacks && writer.paths);
	writer.event_length = strlen(writer.event);
	TT_CLEANUP(tt_in_order_free) struct tt_in_order order = {0};
	TT_TRY_ALLOC(tt_in_order_start(&order, selection));
	struct tt_sample_entry batch[BATCH_SIZE];
	for (size_t count = BATCH_SIZE; count == BATCH_SIZE && !tt_printer_failed(&writer.out);) {
		const struct tt_sample_decoder *next;
		for (count = 0; count < BATCH_SIZE && (next = tt_in_order_next(&order)); count++) {
			batch[count] = next->sample;
			__builtin_prefetch(&profile->stacks.items[next->sample.stack]);
		}
		TT_TRY_ALLOC(print_batch(&writer, batch, count));
	}
	return tt_printer_finish(&writer.out);
}
