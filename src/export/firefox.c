/* The Firefox Profiler's processed format. Its Gecko format has no weights and no inlined calls.
 * The viewer upgrades old versions as it loads them; 60 is the first whose threads share tables. */
#include "analysis/attached.h"
#include "export/firefox_tables.h"
#include "export/formats.h"
#include "export/in_order.h"
#include "profile/varint.h"

enum {
	NS_PER_MS = 1000000
};

/* A run of a thread's samples that have one value of a label, or are in one region. */
struct marker {
	struct tt_attachment attached;
	uint64_t start, end;
	uint64_t next_sample; /* The number of the one that would lengthen it. */
};

struct track {
	TT_VECTOR(uint8_t) samples; /* Varints: stack row, time since the last, and any weight. */
	TT_VECTOR(struct marker) markers;
	uint64_t count, time;
};

struct writer {
	const struct tt_selection *selection;
	struct tt_printer out;
	struct tt_firefox_tables tables;
	bool weighted, in_time;
	struct track *tracks;		    /* By thread. */
	struct tt_map values, last_markers; /* Numbers for values; markers by thread and value. */
	struct tt_map tid_uses, pid_uses, process_turns;

	const struct track *track; /* The one being printed. */
	struct tt_cursor samples;
};

static void free_writer(struct writer *writer)
{
	for (size_t i = 0; writer->tracks && i < writer->selection->profile->threads.count; i++) {
		tt_vector_free(&writer->tracks[i].samples);
		tt_vector_free(&writer->tracks[i].markers);
	}
	free(writer->tracks);
	tt_map_free(&writer->values);
	tt_map_free(&writer->last_markers);
	tt_map_free(&writer->tid_uses);
	tt_map_free(&writer->pid_uses);
	tt_map_free(&writer->process_turns);
	tt_firefox_tables_free(&writer->tables);
	tt_printer_free(&writer->out);
}

static bool makes_markers(const struct tt_profile *profile, uint32_t key)
{
	const char *name = tt_profile_text(profile, profile->keys.items[key].name);
	return profile->keys.items[key].type == TT_VALUE_TEXT &&
	       (strcmp(name, TT_REGION_KEY) == 0 ||
		strncmp(name, TT_LABEL_PREFIX, strlen(TT_LABEL_PREFIX)) == 0);
}

static bool mark(struct writer *writer, const struct tt_sample_entry *sample,
		 struct tt_attachment attached)
{
	struct track *track = &writer->tracks[sample->thread];
	uint32_t value =
		tt_map_intern(&writer->values, tt_pair(attached.key, (tt_string)attached.value),
			      (uint32_t)writer->values.count);
	if (value == TT_NONE)
		return false;
	uint64_t key = tt_pair(sample->thread, value);
	uint32_t last = tt_map_get(&writer->last_markers, key);
	if (last == TT_NONE || track->markers.items[last].next_sample < track->count) {
		last = (uint32_t)track->markers.count;
		if (!tt_map_put(&writer->last_markers, key, last) ||
		    !tt_vector_push(&track->markers, (struct marker){attached, sample->time}))
			return false;
	}
	/* The end is not a part of it, and samples' times are whole microseconds. */
	track->markers.items[last].end = sample->time + 500;
	track->markers.items[last].next_sample = track->count + 1;
	return true;
}

static bool add_sample(struct writer *writer, struct tt_sample_decoder *decoder)
{
	const struct tt_sample_entry *sample = &decoder->sample;
	struct track *track = &writer->tracks[sample->thread];
	for (struct tt_attachment attached; tt_sample_take_value(decoder, &attached);)
		if (makes_markers(decoder->profile, attached.key) &&
		    !mark(writer, sample, attached))
			return false;
	if (!tt_vector_reserve(&track->samples, track->samples.count + (size_t)3 * TT_VARINT_MAX))
		return false;
	bool waiting = writer->selection->coverage.wall_clock && sample->cpu == TT_NONE;
	uint8_t *at = track->samples.items + track->samples.count;
	at = tt_put_varint(at, tt_firefox_stack(&writer->tables, sample->stack, waiting));
	at = tt_put_varint(at, sample->time - track->time);
	if (writer->weighted)
		at = tt_put_varint(at, sample->weight);
	track->samples.count = (size_t)(at - track->samples.items);
	track->time = sample->time;
	track->count++;
	return !writer->out.out_of_memory;
}

static bool gather_samples(struct writer *writer, bool by_weight)
{
	TT_CLEANUP(tt_in_order_free) struct tt_in_order order = {0};
	if (!tt_in_order_start(&order, writer->selection))
		return false;
	writer->weighted =
		by_weight || order.weights_differ || writer->selection->coverage.wall_clock;
	for (struct tt_sample_decoder *next; (next = tt_in_order_next(&order));)
		if (!add_sample(writer, next))
			return false;
	return true;
}

static void print_milliseconds(struct tt_printer *out, uint64_t nanoseconds)
{
	tt_print_number(out, nanoseconds / NS_PER_MS);
	uint64_t fraction = nanoseconds % NS_PER_MS;
	if (!fraction)
		return;
	size_t digits = 6;
	for (; fraction % 10 == 0; digits--)
		fraction /= 10;
	tt_print_char(out, '.');
	tt_print_padded(out, fraction, digits);
}

struct row {
	uint64_t stack, delay, weight;
};

static inline struct row next_row(struct writer *writer, size_t index)
{
	if (!index)
		writer->samples =
			tt_cursor_over(writer->track->samples.items, writer->track->samples.count);
	struct row row = {tt_take_varint(&writer->samples)};
	row.delay = tt_take_varint(&writer->samples);
	if (writer->weighted)
		row.weight = tt_take_varint(&writer->samples);
	return row;
}

static void print_sample_stack(void *context, size_t row)
{
	struct writer *writer = context;
	tt_print_number(&writer->out, next_row(writer, row).stack);
}

static void print_sample_delay(void *context, size_t row)
{
	struct writer *writer = context;
	print_milliseconds(&writer->out, next_row(writer, row).delay);
}

static void print_sample_weight(void *context, size_t row)
{
	struct writer *writer = context;
	(writer->in_time ? print_milliseconds : tt_print_number)(&writer->out,
								 next_row(writer, row).weight);
}

static void print_samples(struct writer *writer)
{
	const struct tt_firefox_column columns[] = {
		{"stack", print_sample_stack},
		{"timeDeltas", print_sample_delay},
		{writer->weighted ? "weight" : NULL, print_sample_weight},
		{0},
	};
	tt_print(&writer->out, "\"samples\":{\"weightType\":");
	tt_print_json(&writer->out, writer->weighted && writer->in_time ? "tracing-ms" : "samples");
	tt_print(&writer->out, writer->weighted ? "," : ",\"weight\":null,");
	tt_firefox_print_columns(&writer->out, writer->track->count, columns, writer);
}

static void print_marker_name(void *context, size_t row)
{
	struct writer *writer = context;
	const struct tt_profile *profile = writer->selection->profile;
	tt_string name = profile->keys.items[writer->track->markers.items[row].attached.key].name;
	tt_print_number(&writer->out,
			tt_firefox_string(&writer->tables, tt_profile_text(profile, name)));
}

static void print_marker_value(void *context, size_t row)
{
	struct writer *writer = context;
	tt_string value = (tt_string)writer->track->markers.items[row].attached.value;
	tt_print(&writer->out, "{\"type\":\"Label\",\"value\":");
	tt_print_json(&writer->out, tt_profile_text(writer->selection->profile, value));
	tt_print_char(&writer->out, '}');
}

static void print_marker_start(void *context, size_t row)
{
	struct writer *writer = context;
	print_milliseconds(&writer->out, writer->track->markers.items[row].start);
}

static void print_marker_end(void *context, size_t row)
{
	struct writer *writer = context;
	print_milliseconds(&writer->out, writer->track->markers.items[row].end);
}

static const struct tt_firefox_column marker_columns[] = {
	{"name", print_marker_name},	   {"data", print_marker_value},
	{"startTime", print_marker_start}, {"endTime", print_marker_end},
	{"phase", .constant = "1"}, /* An interval. */
	{"category", .constant = "0"},	   {0},
};

/* How often an id has been used before. */
static uint32_t take_turn(struct writer *writer, struct tt_map *uses, uint32_t id)
{
	uint32_t turn = tt_map_intern(uses, id, 0);
	writer->out.out_of_memory |= turn == TT_NONE || !tt_map_put(uses, id, turn + 1);
	return turn;
}

/* The viewer merges what shares an id, so after an exec or reuse 100 becomes "100.1". */
static void print_id(struct tt_printer *out, uint32_t id, uint32_t turn)
{
	tt_print_char(out, '"');
	tt_print_number(out, id);
	if (turn) {
		tt_print_char(out, '.');
		tt_print_number(out, turn);
	}
	tt_print_char(out, '"');
}

static uint32_t process_turn(struct writer *writer, uint32_t process)
{
	uint32_t turn = tt_map_get(&writer->process_turns, process);
	if (turn != TT_NONE)
		return turn;
	turn = take_turn(writer, &writer->pid_uses,
			 writer->selection->profile->processes.items[process].pid);
	writer->out.out_of_memory |= !tt_map_put(&writer->process_turns, process, turn);
	return turn;
}

static void print_thread(struct writer *writer, uint32_t index)
{
	const struct tt_profile *profile = writer->selection->profile;
	const struct tt_thread_entry *thread = &profile->threads.items[index];
	const struct tt_process_entry *process = &profile->processes.items[thread->process];
	struct tt_printer *out = &writer->out;
	writer->track = &writer->tracks[index];
	tt_print(out, "{\"name\":");
	tt_print_json(out, tt_thread_name(profile, index));
	tt_print(out, ",\"processName\":");
	tt_print_json(out, tt_profile_text(profile, process->name));
	tt_print(out, ",\"pid\":");
	print_id(out, process->pid, process_turn(writer, thread->process));
	tt_print(out, ",\"tid\":");
	print_id(out, thread->tid, take_turn(writer, &writer->tid_uses, thread->tid));
	tt_print(out, ",\"isMainThread\":");
	tt_print(out, thread->tid == process->pid ? "true" : "false");
	tt_print(out, ",\"processType\":\"default\",\"processStartupTime\":0,"
		      "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
		      "\"pausedRanges\":[],");
	print_samples(writer);
	tt_print(out, "},\"markers\":{");
	tt_firefox_print_columns(out, writer->track->markers.count, marker_columns, writer);
	tt_print(out, "}}");
}

/* The viewer draws each sample this wide. For a counted event, it is the usual gap. */
static uint64_t choose_interval(const struct writer *writer)
{
	const struct tt_coverage *coverage = &writer->selection->coverage;
	if (writer->in_time && coverage->period)
		return coverage->period;
	uint64_t gap = coverage->duration / TT_MAX(coverage->event_samples, 1);
	return gap ? TT_MIN(gap, (uint64_t)NS_PER_MS) : NS_PER_MS;
}

static void print_meta(struct writer *writer)
{
	const struct tt_profile *profile = writer->selection->profile;
	const struct tt_origin *origin = &profile->origin;
	struct tt_printer *out = &writer->out;
	tt_print(out, "{\"meta\":{\"preprocessedProfileVersion\":60,\"version\":32,\"product\":");
	tt_print_json(out, origin->command.count
				   ? tt_profile_text(profile, origin->command.items[0])
				   : "ticktally");
	tt_print(out, ",\"interval\":");
	print_milliseconds(out, choose_interval(writer));
	tt_print(out, ",\"startTime\":");
	print_milliseconds(out, origin->wall_start);
	tt_print(out, ",\"categories\":");
	tt_firefox_print_categories(out);
	tt_print(out, ",\"extra\":[{\"label\":\"Recording\",\"entries\":["
		      "{\"label\":\"Event\",\"format\":\"string\",\"value\":");
	tt_print_json(out, writer->selection->coverage.event);
	tt_print(
		out,
		"}]}],\"importedFrom\":\"ticktally\",\"processType\":0,\"stackwalk\":1,"
		"\"symbolicated\":true,\"symbolicationNotSupported\":true,"
		"\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
		"\"markerSchema\":[{\"name\":\"Label\","
		"\"display\":[\"marker-chart\",\"marker-table\"],"
		"\"chartLabel\":\"{marker.data.value}\",\"tableLabel\":\"{marker.data.value}\","
		"\"fields\":[{\"key\":\"value\",\"label\":\"Value\",\"format\":\"string\"}]}]},\n");
}

struct tt_error *tt_export_firefox(const struct tt_selection *selection,
				   const struct tt_export_opts *opts, FILE *stream)
{
	size_t thread_count = selection->profile->threads.count;
	TT_CLEANUP(free_writer)
	struct writer writer = {
		.selection = selection,
		.out = {.stream = stream, .gzip = opts->gzip},
		.in_time = strcmp(selection->coverage.unit, "ns") == 0,
		.tracks = calloc(thread_count + 1, sizeof(struct track)),
	};
	TT_TRY_ALLOC(writer.tracks &&
		     tt_firefox_tables_start(&writer.tables, selection, &writer.out) &&
		     gather_samples(&writer, opts->weight));
	print_meta(&writer);
	tt_print(&writer.out, "\"threads\":[");
	const char *separator = "";
	for (uint32_t i = 0; i < thread_count && !tt_printer_failed(&writer.out); i++) {
		if (!writer.tracks[i].count)
			continue;
		tt_print(&writer.out, separator);
		print_thread(&writer, i);
		separator = ",\n";
	}
	tt_print(&writer.out, "],\n");
	tt_firefox_print_tables(&writer.tables);
	tt_print(&writer.out, "}\n");
	return tt_printer_finish(&writer.out);
}
