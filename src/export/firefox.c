/* The Firefox Profiler's processed format. Its Gecko format has no weights and no inlined calls.
 * The viewer upgrades old versions as it loads them; 60 is the first whose threads share tables. */
#include "analysis/attached.h"
#include "export/firefox_samples.h"
#include "export/firefox_tables.h"
#include "export/formats.h"
#include "export/in_order.h"

enum {
	NS_PER_MS = 1000000,
	TIME_STEP = 1000, /* Samples' times are whole microseconds. */
	/* Markers are this much earlier than their samples, so that rounding cannot matter. */
	MARKER_LEAD = TIME_STEP / 2,
};

/* A run of a thread's samples that have one value of a label, or are in one region. */
struct marker {
	struct tt_attachment attached;
	uint64_t start, end;
	uint64_t next_sample; /* The number of the one that would lengthen it. */
};

struct markers {
	TT_VECTOR(struct marker) list;
	TT_VECTOR(uint32_t) open; /* Those of the last sample. */
};

struct spelled_time {
	uint64_t nanoseconds;
	char text[23];
	uint8_t length; /* 0 in an empty entry. */
};

struct writer {
	const struct tt_selection *selection;
	struct tt_printer out;
	struct tt_firefox_tables tables;
	bool weighted, in_time;
	uint64_t interval;
	size_t sampled_threads;
	/* By thread, and then one more for all threads together. */
	struct tt_firefox_samples *samples;
	struct markers *markers;
	bool *marked_keys;
	struct tt_map values, last_markers; /* Numbers for values; markers by thread and value. */
	struct tt_map tid_uses, pid_uses, process_turns;

	size_t track; /* The one being printed. */
	struct spelled_time times[256];
};

static void free_writer(struct writer *writer)
{
	size_t thread_count = writer->selection->profile->threads.count;
	for (size_t i = 0; writer->samples && writer->markers && i <= thread_count; i++) {
		tt_firefox_samples_free(&writer->samples[i]);
		tt_vector_free(&writer->markers[i].list);
		tt_vector_free(&writer->markers[i].open);
	}
	free(writer->samples);
	free(writer->markers);
	free(writer->marked_keys);
	tt_map_free(&writer->values);
	tt_map_free(&writer->last_markers);
	tt_map_free(&writer->tid_uses);
	tt_map_free(&writer->pid_uses);
	tt_map_free(&writer->process_turns);
	tt_firefox_tables_free(&writer->tables);
	tt_printer_free(&writer->out);
}

static bool *find_marked_keys(const struct tt_profile *profile)
{
	bool *marked = calloc(profile->keys.count + 1, sizeof(*marked));
	for (size_t i = 0; marked && i < profile->keys.count; i++)
		marked[i] = profile->keys.items[i].type == TT_VALUE_TEXT &&
			    tt_key_is_from_program(profile, &profile->keys.items[i]);
	return marked;
}

static bool mark(struct writer *writer, const struct tt_sample_entry *sample,
		 struct tt_attachment attached)
{
	struct markers *markers = &writer->markers[sample->thread];
	size_t number = writer->samples[sample->thread].count;
	uint32_t value =
		tt_map_intern(&writer->values, tt_pair(attached.key, (tt_string)attached.value),
			      (uint32_t)writer->values.count);
	if (value == TT_NONE)
		return false;
	uint64_t key = tt_pair(sample->thread, value);
	uint32_t last = tt_map_get(&writer->last_markers, key);
	if (last == TT_NONE || markers->list.items[last].next_sample < number) {
		last = (uint32_t)markers->list.count;
		if (!tt_map_put(&writer->last_markers, key, last) ||
		    !tt_vector_push(&markers->list, (struct marker){attached, sample->time}))
			return false;
	}
	markers->list.items[last].end = sample->time + writer->interval;
	markers->list.items[last].next_sample = number + 1;
	return tt_vector_push(&markers->open, last);
}

/* A marker lasts an interval beyond its last sample, or up to the next sample. */
static void end_markers(struct writer *writer, const struct tt_sample_entry *next)
{
	struct markers *markers = &writer->markers[next->thread];
	uint64_t limit = TT_MAX(next->time, writer->samples[next->thread].last.time + TIME_STEP);
	while (markers->open.count) {
		uint32_t index = markers->open.items[--markers->open.count];
		struct marker *marker = &markers->list.items[index];
		marker->end = TT_MIN(marker->end, limit);
	}
}

static bool add_sample(struct writer *writer, struct tt_sample_decoder *decoder)
{
	const struct tt_sample_entry *sample = &decoder->sample;
	end_markers(writer, sample);
	for (struct tt_attachment attached;
	     decoder->values_left && tt_sample_take_value(decoder, &attached);)
		if (writer->marked_keys[attached.key] && !mark(writer, sample, attached))
			return false;
	bool waiting = tt_sample_waited(writer->selection, sample);
	struct tt_firefox_sample row = {sample->time, sample->weight,
					tt_firefox_stack(&writer->tables, sample->stack, waiting)};
	return tt_firefox_samples_add(&writer->samples[sample->thread], &row);
}

static bool gather_samples(struct writer *writer, bool by_weight)
{
	const struct tt_selection *selection = writer->selection;
	TT_CLEANUP(tt_in_order_free) struct tt_in_order order = {0};
	if (!tt_in_order_start(&order, selection))
		return false;
	writer->weighted = by_weight || order.weights_differ || selection->coverage.wall_clock;
	for (struct tt_sample_decoder *next; (next = tt_in_order_next(&order));)
		if (!add_sample(writer, next))
			return false;
	size_t thread_count = selection->profile->threads.count;
	for (size_t i = 0; i < thread_count; i++)
		writer->sampled_threads += writer->samples[i].count != 0;
	/* The viewer drops the weights when it merges threads, so that is done here. */
	return !order.weights_differ || writer->sampled_threads < 2 ||
	       tt_firefox_samples_merge(&writer->samples[thread_count], writer->samples,
					thread_count);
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

/* Samples' delays and weights take few values, so their text is kept. */
static void print_common_time(struct writer *writer, uint64_t nanoseconds)
{
	struct tt_printer *out = &writer->out;
	struct spelled_time *known =
		&writer->times[tt_hash_u64(nanoseconds) % TT_COUNT(writer->times)];
	/* With this much room, the text stays in one buffer. */
	if (!tt_printer_room(out, 2 * sizeof(known->text)))
		return;
	if (TT_LIKELY(known->length && known->nanoseconds == nanoseconds)) {
		memcpy(out->at, known->text, sizeof(known->text));
		out->at += known->length;
		return;
	}
	const char *start = out->at;
	print_milliseconds(out, nanoseconds);
	known->nanoseconds = nanoseconds;
	known->length = (uint8_t)(out->at - start);
	memcpy(known->text, start, known->length);
}

static void print_field(struct writer *writer, const char *name, enum tt_firefox_field field)
{
	const struct tt_firefox_samples *samples = &writer->samples[writer->track];
	struct tt_printer *out = &writer->out;
	struct tt_cursor numbers = tt_firefox_field(samples, field);
	bool is_time = field == TT_FIREFOX_DELAY || (field == TT_FIREFOX_WEIGHT && writer->in_time);
	tt_print_char(out, ',');
	tt_print_json(out, name);
	tt_print(out, ":[");
	for (uint64_t row = 0, number = 0; row < samples->count; row++) {
		number = tt_take_varint(&numbers) ^ (field == TT_FIREFOX_WEIGHT ? number : 0);
		if (row)
			tt_print_char(out, ',');
		if (is_time)
			print_common_time(writer, number);
		else
			tt_print_number(out, number);
	}
	tt_print_char(out, ']');
}

static void print_samples(struct writer *writer)
{
	tt_print(&writer->out, "\"samples\":{\"weightType\":");
	tt_print_json(&writer->out, writer->weighted && writer->in_time ? "tracing-ms" : "samples");
	tt_print(&writer->out, writer->weighted ? ",\"length\":" : ",\"weight\":null,\"length\":");
	tt_print_number(&writer->out, writer->samples[writer->track].count);
	print_field(writer, "stack", TT_FIREFOX_STACK);
	print_field(writer, "timeDeltas", TT_FIREFOX_DELAY);
	if (writer->weighted)
		print_field(writer, "weight", TT_FIREFOX_WEIGHT);
}

static void print_marker_name(void *context, size_t row)
{
	struct writer *writer = context;
	const struct tt_profile *profile = writer->selection->profile;
	tt_string name =
		profile->keys.items[writer->markers[writer->track].list.items[row].attached.key]
			.name;
	tt_print_number(&writer->out,
			tt_firefox_string(&writer->tables, tt_profile_text(profile, name)));
}

static void print_marker_value(void *context, size_t row)
{
	struct writer *writer = context;
	tt_string value = (tt_string)writer->markers[writer->track].list.items[row].attached.value;
	tt_print(&writer->out, "{\"type\":\"Label\",\"value\":");
	tt_print_json(&writer->out, tt_profile_text(writer->selection->profile, value));
	tt_print_char(&writer->out, '}');
}

static void print_marker_start(void *context, size_t row)
{
	struct writer *writer = context;
	uint64_t start = writer->markers[writer->track].list.items[row].start;
	print_milliseconds(&writer->out, start ? start - MARKER_LEAD : 0);
}

static void print_marker_end(void *context, size_t row)
{
	struct writer *writer = context;
	print_milliseconds(&writer->out,
			   writer->markers[writer->track].list.items[row].end - MARKER_LEAD);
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

/* All that follows a thread's names. */
static void print_track(struct writer *writer, size_t track)
{
	struct tt_printer *out = &writer->out;
	writer->track = track;
	tt_print(out, ",\"processType\":\"default\",\"processStartupTime\":0,"
		      "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
		      "\"pausedRanges\":[],");
	print_samples(writer);
	tt_print(out, "},\"markers\":{");
	tt_firefox_print_columns(out, writer->markers[track].list.count, marker_columns, writer);
	tt_print(out, "}}");
}

static void print_thread(struct writer *writer, uint32_t index)
{
	const struct tt_profile *profile = writer->selection->profile;
	const struct tt_thread_entry *thread = &profile->threads.items[index];
	const struct tt_process_entry *process = &profile->processes.items[thread->process];
	struct tt_printer *out = &writer->out;
	tt_print(out, "{\"name\":");
	tt_print_json(out, tt_thread_name(profile, index));
	tt_print(out, ",\"processName\":");
	tt_print_process_json(out, profile, thread->process);
	tt_print(out, ",\"pid\":");
	print_id(out, process->pid, process_turn(writer, thread->process));
	tt_print(out, ",\"tid\":");
	print_id(out, thread->tid, take_turn(writer, &writer->tid_uses, thread->tid));
	tt_print(out, ",\"isMainThread\":");
	tt_print(out, thread->tid == process->pid ? "true" : "false");
	print_track(writer, index);
}

static void print_threads(struct writer *writer)
{
	size_t count = writer->selection->profile->threads.count;
	const char *separator = "";
	tt_print(&writer->out, "\"threads\":[");
	/* The viewer cannot load a profile that has no track. */
	if (writer->samples[count].count || !writer->sampled_threads) {
		tt_print(&writer->out, "{\"name\":\"All threads\",\"processName\":\"All threads\","
				       "\"pid\":\"all\",\"tid\":\"all\",\"isMainThread\":true");
		print_track(writer, count);
		separator = ",\n";
	}
	for (uint32_t i = 0; i < count && !tt_printer_failed(&writer->out); i++) {
		if (!writer->samples[i].count)
			continue;
		tt_print(&writer->out, separator);
		print_thread(writer, i);
		separator = ",\n";
	}
	tt_print(&writer->out, "],\n");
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
	print_milliseconds(out, writer->interval);
	tt_print(out, ",\"startTime\":");
	print_milliseconds(out, origin->wall_start);
	if (writer->samples[profile->threads.count].count)
		tt_print(out, ",\"initialSelectedThreads\":[0]");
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

/* The viewer draws each sample this wide. For a counted event, it is the usual gap. */
static uint64_t choose_interval(const struct writer *writer)
{
	const struct tt_coverage *coverage = &writer->selection->coverage;
	if (writer->in_time && !writer->selection->sum && coverage->period)
		return coverage->period;
	uint64_t gap = coverage->duration / TT_MAX(coverage->event_samples, 1);
	return gap ? TT_MIN(gap, (uint64_t)NS_PER_MS) : NS_PER_MS;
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
		.samples = calloc(thread_count + 1, sizeof(struct tt_firefox_samples)),
		.markers = calloc(thread_count + 1, sizeof(struct markers)),
		.marked_keys = find_marked_keys(selection->profile),
	};
	writer.interval = TT_MAX(choose_interval(&writer), (uint64_t)TIME_STEP);
	TT_TRY_ALLOC(writer.samples && writer.markers && writer.marked_keys &&
		     tt_firefox_tables_start(&writer.tables, selection, &writer.out) &&
		     gather_samples(&writer, opts->weight));
	print_meta(&writer);
	print_threads(&writer);
	tt_firefox_print_tables(&writer.tables);
	tt_print(&writer.out, "}\n");
	return tt_printer_finish(&writer.out);
}
