/* The known events, each tried as a caller would open it. */
#include <fnmatch.h>
#include <stdio.h>
#include <ticktally/counters.h>

#include "base/arena.h"
#include "base/shortage.h"
#include "event/known.h"
#include "kernel/perf.h"

enum {
	KIND_COUNT = TT_EVENT_VENDOR + 1
};

struct tt_catalogue {
	TT_VECTOR(struct tt_catalogue_entry) entries;
	TT_VECTOR(struct tt_error *) failures; /* What entries and gaps point to. */
	const struct tt_error *gaps[KIND_COUNT];
	struct tt_arena texts;
};

/* One kind's turn in the making of a catalogue. */
struct survey {
	struct tt_catalogue *catalogue;
	struct tt_event_system *system;
	const char *search; /* Empty for every event of the kind. */
	bool all;
	bool may_trace; /* Otherwise the first tracepoint is tried, for the reason. */
	struct tt_catalogue_entry first_probe;
};

const char *tt_event_kind_name(enum tt_event_kind kind)
{
	static const char *const names[KIND_COUNT] = {"software",   "hardware",	  "cache", "pmu",
						      "breakpoint", "tracepoint", "vendor"};
	return (size_t)kind < KIND_COUNT ? names[kind] : NULL;
}

/* Hands `failure`, which may be NULL, to the catalogue. */
static struct tt_error *keep(struct tt_catalogue *catalogue, struct tt_error *failure)
{
	if (!failure || tt_shortage_note(tt_error_number(failure)))
		return failure;
	if (tt_vector_push(&catalogue->failures, failure))
		return NULL;
	tt_error_free(failure);
	return tt_error_no_memory();
}

static struct tt_error *probe(struct tt_event_system *system, struct tt_catalogue_entry *entry)
{
	static const uint64_t watched;
	char breakpoint[48];
	(void)snprintf(breakpoint, sizeof(breakpoint), "mem:%p:w", (const void *)&watched);
	const char *name = entry->kind == TT_EVENT_BREAKPOINT ? breakpoint : entry->name;
	TT_CLEANUP(tt_events_free) tt_events events = {0};
	TT_TRY(tt_events_parse_on(system, name, &events));
	const struct tt_event *event = events.items;
	struct tt_counters_opts opts = {.size = sizeof(opts)};
	tt_vector_each(part, &event->parts)
		if (part->shared) {
			entry->system_wide = true;
			opts.scope = TT_SCOPE_CPU;
			opts.id = part->cpus.count ? part->cpus.items[0] : 0;
		}
	struct tt_counters *counters;
	TT_TRY(tt_counters_open(name, &opts, &counters));
	entry->user_only = strcmp(tt_counters_info(counters, 0)->name, event->name) != 0;
	tt_counters_close(counters);
	return NULL;
}

static bool matches(const char *search, const struct tt_known_event *event)
{
	if (tt_has_wildcard(search))
		return !fnmatch(search, event->name, FNM_CASEFOLD);
	return strcasestr(event->name, search) || strcasestr(event->aliases, search) ||
	       strcasestr(event->description, search);
}

static struct tt_error *add_entry(struct tt_catalogue *catalogue, struct tt_catalogue_entry entry)
{
	const char **texts[] = {&entry.name, &entry.aliases, &entry.description};
	for (size_t i = 0; i < TT_COUNT(texts); i++)
		TT_TRY_ALLOC(
			*texts[i] = tt_arena_text(&catalogue->texts, *texts[i], strlen(*texts[i])));
	TT_TRY_ALLOC(tt_vector_push(&catalogue->entries, entry));
	return NULL;
}

static struct tt_error *consider(void *context, const struct tt_known_event *event)
{
	struct survey *survey = context;
	if (!matches(survey->search, event))
		return NULL;
	struct tt_catalogue_entry entry = {.name = event->name,
					   .aliases = event->aliases,
					   .description = event->description,
					   .kind = event->kind};
	if (event->kind == TT_EVENT_TRACEPOINT &&
	    (survey->may_trace || survey->first_probe.probed)) {
		entry.failure = survey->first_probe.failure;
	} else {
		struct tt_error *failure = probe(survey->system, &entry);
		TT_TRY(keep(survey->catalogue, failure));
		entry.failure = failure;
		entry.probed = true;
		if (!survey->first_probe.probed)
			survey->first_probe = entry;
	}
	return entry.failure && !survey->all ? NULL : add_entry(survey->catalogue, entry);
}

static struct tt_error *survey_kind(struct survey *survey, enum tt_event_kind kind)
{
	struct tt_catalogue *catalogue = survey->catalogue;
	size_t before = catalogue->entries.count;
	struct tt_error *obstacle;
	if (kind == TT_EVENT_VENDOR && !survey->all && !survey->system->core_types)
		obstacle = tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED, "this machine has no hardware counters"),
			"`ticktally doctor` says how to get them");
	else
		obstacle = tt_known_visit(survey->system, kind,
					  &(struct tt_event_visitor){consider, survey});
	TT_TRY(keep(catalogue, obstacle));
	if (obstacle || catalogue->entries.count == before)
		catalogue->gaps[kind] = obstacle ? obstacle : survey->first_probe.failure;
	return NULL;
}

/* Its name may be in the plural. KIND_COUNT if it names none. */
static enum tt_event_kind kind_named(const char *search)
{
	enum tt_event_kind kind = 0;
	for (const char *name; (name = tt_event_kind_name(kind)); kind++) {
		size_t length = strlen(name);
		if (!strncmp(search, name, length) &&
		    (!search[length] || !strcmp(search + length, "s")))
			break;
	}
	return kind;
}

TT_DEFINE_CLEANUP(struct tt_catalogue, tt_catalogue_close)

struct tt_error *tt_catalogue_open(const struct tt_catalogue_opts *opts, struct tt_catalogue **out)
{
	struct tt_catalogue_opts ours;
	TT_TRY(tt_opts_copy(&ours, sizeof(ours), opts));
	TT_AUTO_FREE char *copy = strdup(ours.search ? ours.search : "");
	TT_CLEANUP(tt_catalogue_closep)
	struct tt_catalogue *catalogue = calloc(1, sizeof(*catalogue));
	TT_TRY_ALLOC(copy && catalogue);
	const char *search = tt_lowered(tt_trimmed(copy));
	enum tt_event_kind only = kind_named(search);
	bool by_kind = tt_event_kind_name(only);
	TT_AUTO_SYSTEM system = tt_event_system_native();
	struct tt_shortage_mark mark = tt_shortage_mark();
	TT_TRY(tt_pmus_load(&system));
	for (enum tt_event_kind kind = 0; tt_event_kind_name(kind); kind++) {
		/* "cache" should find cache-misses too, which is of another kind. */
		if (by_kind && kind != only && only != TT_EVENT_CACHE)
			continue;
		struct survey survey = {catalogue, &system, kind == only ? "" : search,
					ours.flags & TT_CATALOGUE_ALL,
					kind == TT_EVENT_TRACEPOINT && tt_perf_may_count_kernel()};
		TT_TRY(survey_kind(&survey, kind));
	}
	TT_TRY(tt_unless_short(mark, NULL, "list the events"));
	*out = TT_TAKE(catalogue);
	return NULL;
}

const struct tt_catalogue_entry *tt_catalogue_entry(const struct tt_catalogue *catalogue,
						    size_t index)
{
	return index < catalogue->entries.count ? &catalogue->entries.items[index] : NULL;
}

const struct tt_error *tt_catalogue_gap(const struct tt_catalogue *catalogue,
					enum tt_event_kind kind)
{
	return tt_event_kind_name(kind) ? catalogue->gaps[kind] : NULL;
}

void tt_catalogue_close(struct tt_catalogue *catalogue)
{
	if (!catalogue)
		return;
	tt_vector_each(failure, &catalogue->failures)
		tt_error_free(*failure);
	tt_vector_free(&catalogue->failures);
	tt_vector_free(&catalogue->entries);
	tt_arena_free(&catalogue->texts);
	free(catalogue);
}
