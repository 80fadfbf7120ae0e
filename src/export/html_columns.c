/* The page's data. It holds only what the selected samples use, so filters keep the rest private.
 */
#include "export/html.h"
#include "profile/varint.h"

/* Numbers the items of one of the profile's tables in the order of their first use. */
struct numbering {
	uint32_t *numbers; /* By item: its number plus one, or 0. */
	uint32_t *items;   /* By number. */
	uint32_t count;
};

struct page {
	const struct tt_selection *selection;
	const struct tt_profile *profile;
	struct tt_printer *columns;
	uint32_t *stack_numbers;
	struct numbering frames, functions, modules, files, threads;
};

static bool start_numbering(struct numbering *numbering, size_t count)
{
	numbering->numbers = calloc(count + 1, 2 * sizeof(uint32_t));
	numbering->items = numbering->numbers ? numbering->numbers + count : NULL;
	return numbering->numbers;
}

static inline uint32_t number_of(struct numbering *numbering, uint32_t item)
{
	if (!numbering->numbers[item]) {
		numbering->items[numbering->count] = item;
		numbering->numbers[item] = ++numbering->count;
	}
	return numbering->numbers[item] - 1;
}

static void free_page(struct page *page)
{
	free(page->stack_numbers);
	free(page->frames.numbers);
	free(page->functions.numbers);
	free(page->modules.numbers);
	free(page->files.numbers);
	free(page->threads.numbers);
}

static inline void put(struct page *page, enum tt_page_column column, uint64_t number)
{
	struct tt_printer *printer = &page->columns[column];
	if (tt_printer_room(printer, TT_VARINT_MAX))
		printer->at = (char *)tt_put_varint((uint8_t *)printer->at, number);
}

static void put_stacks(struct page *page)
{
	const struct tt_stack *stacks = page->profile->stacks.items;
	size_t count = page->profile->stacks.count;
	/* Each starts as whether there is weight under the stack. */
	uint32_t *numbers = page->stack_numbers;
	numbers[TT_ROOT_WHOLE] = TT_ROOT_WHOLE;
	numbers[TT_ROOT_CUT] = TT_ROOT_CUT;
	for (uint32_t i = TT_ROOT_COUNT, next = TT_ROOT_COUNT; i < count; i++) {
		tt_selection_progress(page->selection, "Writing stacks", i, count);
		if (!numbers[i])
			continue;
		numbers[i] = next++;
		put(page, TT_PAGE_PARENTS, numbers[i] - numbers[stacks[i].parent]);
		put(page, TT_PAGE_STACK_FRAMES, number_of(&page->frames, stacks[i].frame));
	}
}

static void put_frames(struct page *page)
{
	for (uint32_t i = 0; i < page->frames.count; i++) {
		const struct tt_frame *frame = &page->profile->frames.items[page->frames.items[i]];
		put(page, TT_PAGE_FRAMES, frame->location_count);
		for (uint32_t outer = frame->location_count; outer--;) {
			const struct tt_location *location =
				&page->profile->locations.items[frame->first_location + outer];
			put(page, TT_PAGE_FRAMES, number_of(&page->functions, location->function));
			put(page, TT_PAGE_FRAMES, number_of(&page->files, location->file));
			put(page, TT_PAGE_FRAMES, location->line);
		}
	}
}

static void put_samples(struct page *page)
{
	const struct tt_coverage *coverage = &page->selection->coverage;
	struct tt_sample_decoder decoder = tt_sample_decoder_start(page->profile);
	const struct tt_sample_entry *sample = &decoder.sample;
	uint64_t last_time = 0, next_stack = 0, done = 0;
	while (tt_selection_next(page->selection, &decoder)) {
		tt_selection_progress(page->selection, "Writing samples", done++,
				      coverage->samples);
		if (!sample->weight)
			continue;
		uint64_t time = sample->time / 1000;
		put(page, TT_PAGE_TIMES, tt_zigzag(time - last_time));
		last_time = time;
		put(page, TT_PAGE_STACKS,
		    tt_rising_code(&next_stack, page->stack_numbers[sample->stack]));
		put(page, TT_PAGE_THREADS, number_of(&page->threads, sample->thread));
		put(page, TT_PAGE_WEIGHTS, sample->weight);
		uint64_t traits = tt_sample_waited(page->selection, sample);
		if (sample->quality == TT_STACK_INFERRED)
			traits |= 2 | (uint64_t)sample->own_frames << 2;
		put(page, TT_PAGE_TRAITS, traits);
	}
}

/* Each of these prints some JSON, and then a value. */
static void print_text(struct page *page, const char *before, const char *text)
{
	tt_print(&page->columns[TT_PAGE_FACTS], before);
	tt_print_json(&page->columns[TT_PAGE_FACTS], text);
}

static void print_string(struct page *page, const char *before, tt_string string)
{
	print_text(page, before, tt_profile_text(page->profile, string));
}

static void print_number(struct page *page, const char *before, uint64_t number)
{
	tt_print(&page->columns[TT_PAGE_FACTS], before);
	tt_print_number(&page->columns[TT_PAGE_FACTS], number);
}

static void print_function(struct page *page, uint32_t index)
{
	const struct tt_function *function = &page->profile->functions.items[index];
	print_string(page, "", function->name);
	print_number(page, ",", number_of(&page->modules, function->module));
	print_number(page, ",", number_of(&page->files, function->file));
	print_number(page, ",", function->line);
}

static void print_module(struct page *page, uint32_t index)
{
	enum tt_module_kind kind = page->profile->modules.items[index].kind;
	print_text(page, "", tt_module_name(page->profile, index));
	print_text(page, ",",
		   kind == TT_MODULE_KERNEL ? "kernel"
		   : kind == TT_MODULE_JIT  ? "jit"
					    : "native");
}

static void print_file(struct page *page, uint32_t index)
{
	print_string(page, "", index);
}

static void print_thread(struct page *page, uint32_t index)
{
	const struct tt_thread_entry *thread = &page->profile->threads.items[index];
	const struct tt_process_entry *process = &page->profile->processes.items[thread->process];
	print_text(page, "", tt_thread_name(page->profile, index));
	print_number(page, ",", thread->tid);
	tt_print_char(&page->columns[TT_PAGE_FACTS], ',');
	tt_print_process_json(&page->columns[TT_PAGE_FACTS], page->profile, thread->process);
	print_number(page, ",", process->pid);
}

/* As an array of arrays. */
static void print_table(struct page *page, const char *name, const struct numbering *numbering,
			void (*print_row)(struct page *, uint32_t))
{
	struct tt_printer *out = &page->columns[TT_PAGE_FACTS];
	print_text(page, ",", name);
	tt_print(out, ":[");
	for (uint32_t i = 0; i < numbering->count; i++) {
		tt_print(out, i ? ",[" : "[");
		print_row(page, numbering->items[i]);
		tt_print_char(out, ']');
	}
	tt_print_char(out, ']');
}

static void print_facts(struct page *page, const char *const *notes, size_t note_count)
{
	const struct tt_coverage *coverage = &page->selection->coverage;
	const struct tt_origin *origin = &page->profile->origin;
	struct tt_printer *out = &page->columns[TT_PAGE_FACTS];
	print_text(page, "{\"event\":", coverage->event);
	print_text(page, ",\"unit\":", coverage->unit);
	print_text(page, ",\"filters\":", coverage->filters);
	print_text(page, ",\"cutName\":", TT_CUT_NAME);
	print_text(page, ",\"noStackName\":", TT_NO_STACK_NAME);
	print_number(page, ",\"samples\":", coverage->samples);
	print_number(page, ",\"duration\":", coverage->duration);
	tt_print(out, ",\"command\":[");
	for (size_t i = 0; i < origin->command.count; i++)
		print_string(page, i ? "," : "", origin->command.items[i]);
	tt_print(out, "],\"notes\":[");
	for (size_t i = 0; i < note_count; i++)
		print_text(page, i ? "," : "", notes[i]);
	tt_print_char(out, ']');
	/* Functions come first, as they number modules and files. */
	print_table(page, "functions", &page->functions, print_function);
	print_table(page, "modules", &page->modules, print_module);
	print_table(page, "files", &page->files, print_file);
	print_table(page, "threads", &page->threads, print_thread);
}

bool tt_page_fill(const struct tt_selection *selection, const char *const *notes, size_t note_count,
		  struct tt_printer *columns)
{
	const struct tt_profile *profile = selection->profile;
	TT_CLEANUP(free_page) struct page page = {selection, profile, columns};
	page.stack_numbers = tt_stacks_in_use(profile, selection->weights);
	if (!page.stack_numbers || !start_numbering(&page.frames, profile->frames.count) ||
	    !start_numbering(&page.functions, profile->functions.count) ||
	    !start_numbering(&page.modules, profile->modules.count) ||
	    !start_numbering(&page.files, profile->strings.count) ||
	    !start_numbering(&page.threads, profile->threads.count))
		return false;
	put_stacks(&page);
	put_frames(&page);
	put_samples(&page);
	print_facts(&page, notes, note_count);
	return true;
}
