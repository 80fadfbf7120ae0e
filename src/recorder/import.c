#include "recorder/import.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "event/generic.h"
#include "object/hold.h"
#include "recorder/origin.h"
#include "recorder/pipeline.h"
#include "recorder/relay.h"

enum {
	FLUSH_SAMPLES = 16384
};

struct import {
	const struct tt_perf_input *input;
	const struct tt_profile_opts *opts;
	struct tt_perf_data data;
	struct tt_profile *profile;
	struct tt_elsewhere elsewhere;
	char *kcore_dir;
	struct tt_pipeline pipeline;
	struct tt_sink sink;
	uint64_t built_samples;
	/* The two threads write on either side of this, and must not share a cache line. */
	_Alignas(128) struct tt_relay relay; /* To `build`. Drain it before touching the profile. */
	TT_VECTOR(uint32_t) entries; /* For each of the file's events, the profile's, or TT_NONE. */
	struct tt_map entries_by_name;
	uint64_t samples, last_time;
};

static void free_import(struct import *import)
{
	tt_relay_free(&import->relay);
	if (import->sink.take)
		tt_pipeline_free(&import->pipeline);
	tt_profile_close(import->profile);
	tt_perf_data_free(&import->data);
	tt_vector_free(&import->entries);
	tt_map_free(&import->entries_by_name);
	free(import->kcore_dir);
}

static struct tt_event_entry describe_event(const struct perf_event_attr *attr, bool is_clock)
{
	struct tt_event_entry entry = {.period = attr->sample_period,
				       .user_only = attr->exclude_kernel};
	if (attr->freq) {
		entry.millihertz = 1000 * attr->sample_freq;
		entry.period = is_clock && attr->sample_freq ? TT_SECOND / attr->sample_freq : 0;
	}
	return entry;
}

/* Events are chosen by name, so those that share one become one. */
static struct tt_error *enter_event(struct import *import, uint32_t index)
{
	TT_TRY(tt_relay_drain(&import->relay));
	struct tt_profile *profile = import->profile;
	const struct tt_perf_facts *facts = &import->data.facts;
	const struct perf_event_attr *attr = &import->data.events.all.items[index].attr;
	struct tt_perf_spelling spelling;
	const char *name = tt_perf_event_name(facts, &import->data.events, index, &spelling);
	enum tt_quantity quantity = tt_generic_quantity(attr);
	bool is_clock = quantity == TT_QUANTITY_TASK_CLOCK || quantity == TT_QUANTITY_CPU_CLOCK;
	struct tt_event_entry entry = describe_event(attr, is_clock);
	entry.name = tt_profile_string(profile, name);
	entry.unit = tt_profile_string(profile, is_clock ? "ns" : "");
	uint32_t fresh = (uint32_t)profile->events.count;
	uint32_t place = tt_map_intern(&import->entries_by_name, entry.name, fresh);
	TT_TRY_ALLOC(entry.name != TT_NONE && entry.unit != TT_NONE && place != TT_NONE);
	import->entries.items[index] = place;
	if (place != fresh)
		return NULL;
	TT_TRY_ALLOC(tt_vector_push(&profile->events, entry));
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		profile->origin.stack_copy = attr->sample_stack_user;
	const struct tt_perf_tracepoint *tracepoint = tt_perf_tracepoint(facts, attr);
	bool has_format = tracepoint && tt_perf_format_is_sound(tracepoint->format);
	import->data.facts.damaged += tracepoint && !has_format;
	return tt_values_expect_imported(&import->pipeline.values, profile, attr,
					 tt_perf_ibs_unit(facts, attr),
					 has_format ? tracepoint->format : NULL);
}

/* perf adds a dummy event for the records other than samples. */
static struct tt_error *enter_new_events(struct import *import)
{
	const struct tt_perf_events *events = &import->data.events;
	for (uint32_t index = (uint32_t)import->entries.count; index < events->all.count; index++) {
		const struct perf_event_attr *attr = &events->all.items[index].attr;
		TT_TRY_ALLOC(tt_vector_push(&import->entries, TT_NONE));
		if (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_DUMMY)
			TT_TRY(enter_event(import, index));
	}
	return NULL;
}

static uint64_t written_at(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? tt_modified_time(&status) : 0;
}

static struct tt_error *build(void *context, const struct tt_record *record)
{
	struct import *import = context;
	if (record->kind == TT_RECORD_SAMPLE && ++import->built_samples % FLUSH_SAMPLES == 0)
		TT_TRY(tt_pipeline_flush(&import->pipeline, record->time));
	return import->sink.take(import->sink.context, record);
}

/* Not before the first record, as a piped recording describes itself in those ahead of it. */
static struct tt_error *catch_up(struct import *import)
{
	if (!import->sink.take) {
		const struct tt_perf_facts *facts = &import->data.facts;
		import->elsewhere =
			(struct tt_elsewhere){.architecture = facts->architecture ?: "",
					      .kernel_release = facts->kernel_release ?: "",
					      .symfs = import->opts->symfs ?: "",
					      .kcore_dir = import->kcore_dir ?: "",
					      .written_at = written_at(import->input->fd),
					      .author = import->input->author};
		tt_pipeline_start_elsewhere(&import->pipeline, import->profile, &import->elsewhere);
		import->sink = tt_pipeline_sink(&import->pipeline);
		import->relay.sink = (struct tt_sink){build, import};
	}
	TT_TRY(tt_relay_drain(&import->relay));
	return enter_new_events(import);
}

static struct tt_error *count_sample(struct import *import, const struct tt_record *record)
{
	if (TT_UNLIKELY(import->entries.items[record->event] == TT_NONE))
		TT_TRY(enter_event(import, record->event));
	if (TT_UNLIKELY(!import->last_time && record->time)) {
		TT_TRY(tt_relay_drain(&import->relay));
		import->profile->origin.clock_start = record->time;
	}
	import->last_time = TT_MAX(import->last_time, record->time);
	if (++import->samples % FLUSH_SAMPLES == 0 && import->opts->progress)
		import->opts->progress(import->opts->progress_context, "reading samples",
				       import->samples, 0);
	return NULL;
}

static struct tt_error *take(void *context, const struct tt_record *given)
{
	struct import *import = context;
	if (TT_UNLIKELY(import->entries.count < import->data.events.all.count))
		TT_TRY(catch_up(import));
	if (given->kind == TT_RECORD_SAMPLE)
		TT_TRY(count_sample(import, given));
	uint32_t entry = import->entries.items[given->event];
	/* The profile's time starts at the first sample. */
	bool too_early = !import->samples &&
			 (given->kind == TT_RECORD_THROTTLE || given->kind == TT_RECORD_UNTHROTTLE);
	if (entry == given->event && !too_early)
		return tt_relay_pass(&import->relay, given);
	struct tt_record record = *given;
	record.event = entry;
	record.time = too_early ? 0 : given->time;
	return tt_relay_pass(&import->relay, &record);
}

static struct tt_error *describe_origin(struct tt_profile *profile,
					const struct tt_perf_facts *facts)
{
	struct tt_origin *origin = &profile->origin;
	origin->imported = true;
	origin->cpu_count = facts->cpu_count;
	if (facts->wall_time && origin->clock_start)
		origin->wall_start = facts->wall_time + origin->clock_start - facts->clock_time;
	tt_vector_each(word, &facts->command)
		TT_TRY_ALLOC(tt_origin_add_word(profile, *word));
	return tt_origin_name_machine(
		profile, &(struct tt_machine_names){facts->host, facts->kernel_release,
						    facts->architecture, facts->processor});
}

static bool warn_of_count(struct tt_profile *profile, const char *what, uint64_t count,
			  const char *remedy)
{
	return !count || tt_profile_warn(profile, "%s: %" PRIu64 "; %s", what, count, remedy);
}

static bool warn_of_omissions(const struct import *import)
{
	static const char *const copy_again = "the file is damaged, so copy or record it again";
	struct tt_profile *profile = import->profile;
	const struct tt_perf_omissions *omitted = &import->data.omissions;
	const char *name = import->input->name;
	char unknown[64];
	(void)snprintf(unknown, sizeof(unknown), "skipped records of unknown types, such as %u",
		       omitted->unknown_type);
	return (!omitted->unfinished ||
		tt_profile_warn(
			profile,
			"%s is unfinished or cut, and was read to its last whole record; let perf end by itself or with Ctrl-C",
			name)) &&
	       (!omitted->damage || tt_profile_warn(profile, "%s was read only in part, as %s; %s",
						    name, omitted->damage, copy_again)) &&
	       (!omitted->lacks_directory ||
		tt_profile_warn(
			profile,
			"the samples of %s are in the files data.0, data.1 and so on; name the directory that holds them all",
			name)) &&
	       warn_of_count(profile, unknown, omitted->unknown,
			     "a newer ticktally may know them") &&
	       warn_of_count(profile, "skipped malformed records", omitted->malformed,
			     copy_again) &&
	       warn_of_count(profile, "skipped samples of events that the file does not describe",
			     omitted->strays, copy_again) &&
	       warn_of_count(profile, "unreadable parts of the recording's description",
			     import->data.facts.damaged, copy_again) &&
	       warn_of_count(profile, "skipped bytes of hardware trace", omitted->trace_bytes,
			     "`perf inject --itrace` turns them into samples");
}

static struct tt_error *finish(struct import *import)
{
	struct tt_profile *profile = import->profile;
	const struct tt_perf_omissions *omitted = &import->data.omissions;
	if (import->data.facts.counts_only && !import->samples)
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED,
				  "%s holds the counts of `perf stat record`, and no samples",
				  import->input->name),
			"read it with `perf stat report`, or sample with `perf record`");
	TT_TRY(catch_up(import));
	tt_relay_free(&import->relay);
	if (!profile->events.count)
		TT_TRY(enter_event(import, 0));
	TT_TRY(tt_pipeline_flush(&import->pipeline, UINT64_MAX));
	TT_TRY(describe_origin(profile, &import->data.facts));
	profile->outcome.duration = import->last_time - profile->origin.clock_start;
	profile->outcome.lost = TT_MAX(profile->outcome.lost, omitted->lost_samples);
	profile->finished = !omitted->unfinished && !omitted->damage;
	TT_TRY_ALLOC(warn_of_omissions(import));
	return tt_pipeline_name(&import->pipeline, import->opts->progress,
				import->opts->progress_context);
}

struct tt_error *tt_import_perf_data(const struct tt_perf_input *input,
				     const struct tt_profile_opts *opts, struct tt_profile **out)
{
	TT_CLEANUP(free_import)
	struct import import = {.input = input, .opts = opts, .profile = tt_profile_new()};
	TT_TRY_ALLOC(import.profile);
	if (input->directory >= 0 && faccessat(input->directory, "kcore_dir", F_OK, 0) == 0) {
		char *path;
		TT_TRY_ALLOC(asprintf(&path, "%s/kcore_dir", input->name) >= 0);
		import.kcore_dir = path;
	}
	TT_TRY(tt_perf_data_read(&import.data, input, &(struct tt_sink){take, &import}));
	TT_TRY(finish(&import));
	*out = TT_TAKE(import.profile);
	return NULL;
}
