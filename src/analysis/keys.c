#include "analysis/keys.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

#include "analysis/attached.h"
#include "analysis/match.h"
#include "analysis/value_groups.h"

/* More than any kernel allows. The group after the last is for an unknown CPU. */
#define CPU_LIMIT 65536

const char *tt_row_text(struct tt_arena *text, const char *format, ...)
{
	char words[32];
	va_list arguments;
	va_start(arguments, format);
	(void)vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	return tt_arena_text(text, words, strlen(words));
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && slash[1] ? slash + 1 : path;
}

static const char *text_or(const struct tt_profile *profile, tt_string string, const char *fallback)
{
	return string ? tt_profile_text(profile, string) : fallback;
}

const char *tt_module_name(const struct tt_profile *profile, uint32_t module)
{
	return last_part(tt_profile_text(profile, profile->modules.items[module].path));
}

const char *tt_thread_name(const struct tt_profile *profile, uint32_t thread)
{
	return text_or(profile, profile->threads.items[thread].name, "[unnamed]");
}

static size_t count_modules(const struct tt_profile *profile)
{
	return profile->modules.count;
}

/* Modules with one path, such as each process's JIT code, are one group. */
static bool group_by_module(const struct tt_profile *profile, uint32_t *groups)
{
	TT_CLEANUP(tt_map_free) struct tt_map first_with_path = {0};
	for (size_t i = 0; i < profile->locations.count; i++) {
		uint32_t module =
			profile->functions.items[profile->locations.items[i].function].module;
		groups[i] = tt_map_intern(&first_with_path, profile->modules.items[module].path,
					  module);
		if (groups[i] == TT_NONE)
			return false;
	}
	return true;
}

static bool describe_module(const struct tt_profile *profile, uint32_t group, struct tt_arena *text,
			    struct tt_row *row)
{
	(void)text;
	row->name = tt_module_name(profile, group);
	row->module_path = tt_profile_text(profile, profile->modules.items[group].path);
	return true;
}

static size_t count_functions(const struct tt_profile *profile)
{
	return profile->functions.count;
}

static bool has_shared_paths(const struct tt_profile *profile)
{
	TT_CLEANUP(tt_map_free) struct tt_map first_with_path = {0};
	for (uint32_t i = 0; i < profile->modules.count; i++)
		if (tt_map_intern(&first_with_path, profile->modules.items[i].path, i) != i)
			return true;
	return false;
}

uint32_t *tt_first_builds(const struct tt_profile *profile, size_t extra)
{
	size_t count = profile->functions.count;
	TT_AUTO_FREE uint32_t *first = calloc(count + extra + 1, sizeof(*first));
	if (!first)
		return NULL;
	for (uint32_t i = 0; i < count + extra; i++)
		first[i] = i;
	if (!has_shared_paths(profile))
		return TT_TAKE(first);
	TT_CLEANUP(tt_map_free) struct tt_map first_alike = {0};
	for (uint32_t i = 0; i < count; i++) {
		const struct tt_function *function = &profile->functions.items[i];
		tt_string path = profile->modules.items[function->module].path;
		first[i] = tt_map_intern(&first_alike, tt_pair(function->name, path), i);
		if (first[i] == TT_NONE)
			return NULL;
	}
	return TT_TAKE(first);
}

static bool group_by_function(const struct tt_profile *profile, uint32_t *groups)
{
	TT_AUTO_FREE uint32_t *first = tt_first_builds(profile, 0);
	for (size_t i = 0; first && i < profile->locations.count; i++)
		groups[i] = first[profile->locations.items[i].function];
	return first;
}

/* An inlined call counts for the function whose code holds it. */
static bool group_by_symbol(const struct tt_profile *profile, uint32_t *groups)
{
	if (!group_by_function(profile, groups))
		return false;
	tt_vector_each(frame, &profile->frames) {
		size_t end = (size_t)frame->first_location + frame->location_count;
		for (size_t i = frame->first_location; i < end; i++)
			groups[i] = groups[end - 1];
	}
	return true;
}

static bool describe_function(const struct tt_profile *profile, uint32_t group,
			      struct tt_arena *text, struct tt_row *row)
{
	const struct tt_function *function = &profile->functions.items[group];
	describe_module(profile, function->module, text, row);
	row->module = row->name;
	row->name = tt_profile_text(profile, function->name);
	row->system_name = text_or(profile, function->system_name, NULL);
	row->file = text_or(profile, function->file, NULL);
	row->line = function->line;
	return true;
}

static size_t count_locations(const struct tt_profile *profile)
{
	return profile->locations.count;
}

/* A line's group is the first location that equals it. */
static bool group_by_line(const struct tt_profile *profile, uint32_t *groups)
{
	TT_CLEANUP(tt_map_free) struct tt_map lines = {0};
	TT_CLEANUP(tt_map_free) struct tt_map lines_in_functions = {0};
	if (!group_by_function(profile, groups))
		return false;
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct tt_location *at = &profile->locations.items[i];
		uint32_t line =
			tt_map_intern(&lines, tt_pair(at->file, at->file ? at->line : 0), i);
		groups[i] = tt_map_intern(&lines_in_functions, tt_pair(line, groups[i]), i);
		if (line == TT_NONE || groups[i] == TT_NONE)
			return false;
	}
	return true;
}

static bool describe_line(const struct tt_profile *profile, uint32_t group, struct tt_arena *text,
			  struct tt_row *row)
{
	const struct tt_location *location = &profile->locations.items[group];
	describe_function(profile, location->function, text, row);
	row->function = row->name;
	row->system_name = NULL;
	row->file = text_or(profile, location->file, NULL);
	row->line = row->file ? location->line : 0;
	row->name = row->file ? last_part(row->file) : "[no line]";
	if (!row->line)
		return true;
	size_t size = strlen(row->name) + sizeof(":4294967295");
	char *name = tt_arena_alloc(text, size);
	if (name)
		snprintf(name, size, "%s:%u", row->name, row->line);
	row->name = name;
	return name;
}

static size_t count_processes(const struct tt_profile *profile)
{
	return profile->processes.count;
}

static uint32_t process_of(const struct tt_group_key *key, const struct tt_sample_decoder *decoder)
{
	(void)key;
	return decoder->profile->threads.items[decoder->sample.thread].process;
}

static bool describe_process(const struct tt_profile *profile, uint32_t group,
			     struct tt_arena *text, struct tt_row *row)
{
	const struct tt_process_entry *process = &profile->processes.items[group];
	row->name = text_or(profile, process->name, "[unnamed]");
	row->pid = process->pid;
	row->host = profile->origin.host ? NULL : text_or(profile, process->host, NULL);
	if (profile->origin.rank || !process->rank)
		return true;
	row->rank = tt_row_text(text, "%u", process->rank - 1);
	return row->rank;
}

struct tt_place_suffix tt_place_suffix(const struct tt_profile *profile, uint32_t process)
{
	const struct tt_process_entry *entry = &profile->processes.items[process];
	const char *host = profile->origin.host ? "" : tt_profile_text(profile, entry->host);
	struct tt_place_suffix suffix = {""};
	if (entry->rank && !profile->origin.rank)
		(void)snprintf(suffix.text, sizeof(suffix.text), " (rank %u%s%.64s)",
			       entry->rank - 1, *host ? ", " : "", host);
	else if (*host)
		(void)snprintf(suffix.text, sizeof(suffix.text), " (%.64s)", host);
	return suffix;
}

const char *tt_placed_name(const struct tt_profile *profile, uint32_t process, const char *name,
			   struct tt_arena *text)
{
	struct tt_place_suffix suffix = tt_place_suffix(profile, process);
	size_t size = strlen(name) + strlen(suffix.text) + 1;
	char *placed = tt_arena_alloc(text, size);
	if (placed)
		(void)snprintf(placed, size, "%s%s", name, suffix.text);
	return placed;
}

static size_t count_ranks(const struct tt_profile *profile)
{
	uint32_t highest = profile->origin.rank;
	tt_vector_each(process, &profile->processes)
		highest = TT_MAX(highest, process->rank);
	return (size_t)highest + 1;
}

static uint32_t place_of(const struct tt_group_key *key, const struct tt_sample_decoder *decoder)
{
	return key->place_of(decoder->profile, process_of(key, decoder));
}

static bool describe_rank(const struct tt_profile *profile, uint32_t group, struct tt_arena *text,
			  struct tt_row *row)
{
	(void)profile;
	row->name = group ? tt_row_text(text, "%u", group - 1) : "[no rank]";
	return row->name;
}

/* A program is all the processes with one name, and that string is its group. */
static size_t count_strings(const struct tt_profile *profile)
{
	return profile->strings.count;
}

static uint32_t program_of(const struct tt_group_key *key, const struct tt_sample_decoder *decoder)
{
	return decoder->profile->processes.items[process_of(key, decoder)].name;
}

static bool describe_string(const struct tt_profile *profile, uint32_t group, struct tt_arena *text,
			    struct tt_row *row)
{
	(void)text;
	row->name = text_or(profile, group, "[unnamed]");
	return true;
}

static size_t count_threads(const struct tt_profile *profile)
{
	return profile->threads.count;
}

static uint32_t thread_of(const struct tt_group_key *key, const struct tt_sample_decoder *decoder)
{
	(void)key;
	return decoder->sample.thread;
}

static bool describe_thread(const struct tt_profile *profile, uint32_t group, struct tt_arena *text,
			    struct tt_row *row)
{
	if (!describe_process(profile, profile->threads.items[group].process, text, row))
		return false;
	row->process = row->name;
	row->name = tt_thread_name(profile, group);
	row->tid = profile->threads.items[group].tid;
	return true;
}

static size_t count_cpus(const struct tt_profile *profile)
{
	(void)profile;
	return CPU_LIMIT + 1;
}

static uint32_t cpu_of(const struct tt_group_key *key, const struct tt_sample_decoder *decoder)
{
	(void)key;
	return TT_MIN(decoder->sample.cpu, CPU_LIMIT);
}

static bool describe_cpu(const struct tt_profile *profile, uint32_t group, struct tt_arena *text,
			 struct tt_row *row)
{
	(void)profile;
	row->name = group == CPU_LIMIT ? "[unknown]" : tt_row_text(text, "%u", group);
	return row->name;
}

static size_t count_modes(const struct tt_profile *profile)
{
	(void)profile;
	return 2;
}

static uint32_t mode_of(const struct tt_group_key *key, const struct tt_sample_decoder *decoder)
{
	(void)key;
	return decoder->sample.kernel;
}

static bool describe_mode(const struct tt_profile *profile, uint32_t group, struct tt_arena *text,
			  struct tt_row *row)
{
	(void)profile, (void)text;
	row->name = group ? "kernel" : "user";
	return true;
}

const struct tt_group_key tt_function_key = {"function",
					     "functions",
					     count_functions,
					     NULL,
					     group_by_function,
					     describe_function,
					     .filters_whole_stack = true};

static const struct tt_group_key *const keys[] = {
	&tt_function_key,
	&(const struct tt_group_key){"thread", "threads", count_threads, thread_of, NULL,
				     describe_thread},
	&(const struct tt_group_key){"process", "processes", count_processes, process_of, NULL,
				     describe_process},
	&(const struct tt_group_key){"program", "programs", count_strings, program_of, NULL,
				     describe_string, .has_unused_groups = true},
	&(const struct tt_group_key){"module", "modules", count_modules, NULL, group_by_module,
				     describe_module},
	&(const struct tt_group_key){"line", "lines", count_locations, NULL, group_by_line,
				     describe_line},
	&(const struct tt_group_key){"cpu", "cpus", count_cpus, cpu_of, NULL, describe_cpu,
				     .has_unused_groups = true},
	&(const struct tt_group_key){"mode", "modes", count_modes, mode_of, NULL, describe_mode,
				     .has_unused_groups = true},
	&(const struct tt_group_key){"symbol", "symbols", count_functions, NULL, group_by_symbol,
				     describe_function, .filters_whole_stack = true},
	&(const struct tt_group_key){"rank", "ranks", count_ranks, place_of, NULL, describe_rank,
				     .has_unused_groups = true, .place_of = tt_process_rank},
	&(const struct tt_group_key){"host", "hosts", count_strings, place_of, NULL,
				     describe_string, .has_unused_groups = true,
				     .place_of = tt_process_host},
};

const char *tt_key_name(size_t index)
{
	static const char *const attached[] = {TT_REGION_KEY, TT_LABEL_PREFIX "KEY", NULL};
	return index < TT_COUNT(keys) ? keys[index]->name
				      : attached[TT_MIN(index - TT_COUNT(keys), 2)];
}

const struct tt_group_key *tt_common_key(size_t index)
{
	return index < TT_COUNT(keys) ? keys[index] : NULL;
}

const struct tt_group_key *tt_common_key_named(const char *name)
{
	for (size_t i = 0; i < TT_COUNT(keys); i++)
		if (strcasecmp(keys[i]->name, name) == 0)
			return keys[i];
	return NULL;
}

struct tt_error *tt_group_key_find(const struct tt_profile *profile, const char *name,
				   struct tt_group_key *key)
{
	TT_AUTO_FREE char *trimmed = tt_pattern_trim(name);
	TT_TRY_ALLOC(trimmed);
	const struct tt_group_key *common = tt_common_key_named(trimmed);
	if (!common)
		return tt_attached_key_find(profile, trimmed, key);
	*key = *common;
	return NULL;
}

bool tt_group_key_open(const struct tt_profile *profile, struct tt_group_key *key)
{
	return key->group_count || tt_value_groups_build(profile, key);
}

void tt_group_key_close(struct tt_group_key *key)
{
	tt_value_groups_free(TT_TAKE(key->values));
}

size_t tt_group_count(const struct tt_profile *profile, const struct tt_group_key *key)
{
	return key->values ? tt_value_groups_count(key->values) : key->group_count(profile);
}

bool tt_group_describe(const struct tt_profile *profile, const struct tt_group_key *key,
		       uint32_t group, struct tt_arena *text, struct tt_row *row)
{
	return key->values ? tt_value_groups_describe(key->values, group, text, row)
			   : key->describe(profile, group, text, row);
}

uint32_t *tt_location_groups(const struct tt_profile *profile, const struct tt_group_key *key)
{
	TT_AUTO_FREE uint32_t *groups = calloc(profile->locations.count + 1, sizeof(*groups));
	return groups && key->group_locations(profile, groups) ? TT_TAKE(groups) : NULL;
}
