#include "analysis/match.h"

#include <ctype.h>
#include <fnmatch.h>
#include <strings.h>

#include "analysis/value_groups.h"

char *tt_pattern_trim(const char *pattern)
{
	while (isspace((unsigned char)*pattern))
		pattern++;
	size_t length = strlen(pattern);
	while (length && isspace((unsigned char)pattern[length - 1]))
		length--;
	return strndup(pattern, length);
}

bool tt_has_prefix(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* "parse" is the bare name of "json::parse(char const*)" and "parse.cold", "libc" of "libc.so.6",
 * and "main.c" of "main.c:12". */
static bool is_bare_name(const char *pattern, const char *name)
{
	size_t length = strlen(pattern);
	for (const char *at = name; (at = strcasestr(at, pattern)); at++) {
		const char *after = at + length;
		bool starts = at == name || at[-1] == ':' || at[-1] == ' ';
		if (starts && strchr("(<.:", *after) && strncmp(after, "::", 2) != 0)
			return true;
	}
	return false;
}

static bool is_number(const char *pattern)
{
	return !pattern[strspn(pattern, "0123456789")];
}

enum tt_closeness tt_match_name(const char *pattern, const char *name)
{
	if (!name || !*pattern)
		return TT_MATCH_NONE;
	if (strcasecmp(pattern, name) == 0)
		return strcmp(pattern, name) == 0 ? TT_MATCH_EXACT : TT_MATCH_ANY_CASE;
	/* A mistyped id must not pick a name that happens to hold its digits. */
	if (is_number(pattern))
		return TT_MATCH_NONE;
	if (strcasestr(name, pattern))
		return is_bare_name(pattern, name) ? TT_MATCH_BARE_NAME : TT_MATCH_PART;
	bool glob = strpbrk(pattern, "*?") && fnmatch(pattern, name, FNM_CASEFOLD) == 0;
	return glob ? TT_MATCH_PART : TT_MATCH_NONE;
}

static enum tt_closeness match_row(const char *pattern, const struct tt_row *row)
{
	uint32_t id = row->tid ? row->tid : row->pid;
	if (id && is_number(pattern) && strtoull(pattern, NULL, 10) == id)
		return TT_MATCH_EXACT;
	if (row->system_name && strcmp(pattern, row->system_name) == 0)
		return TT_MATCH_EXACT;
	bool is_module = row->module_path && !row->module;
	if (is_module && strchr(pattern, '/'))
		return tt_match_name(pattern + (strncmp(pattern, "./", 2) == 0), row->module_path);
	return tt_match_name(pattern, row->name);
}

/* Whether the pattern is some consecutive levels of the path. */
static enum tt_closeness match_levels(const char *pattern, const char *path)
{
	size_t length = strlen(pattern);
	enum tt_closeness best = TT_MATCH_NONE;
	for (const char *level = path; level; level = strchr(level, '/')) {
		level += *level == '/';
		if (strncasecmp(level, pattern, length) == 0 &&
		    (!level[length] || level[length] == '/'))
			best = TT_MAX(best, strncmp(level, pattern, length) ? TT_MATCH_ANY_CASE
									    : TT_MATCH_EXACT);
	}
	return best;
}

/* Which groups some sample is in, to be freed; NULL when memory runs out. */
static bool *groups_in_use(const struct tt_profile *profile, const struct tt_group_key *key)
{
	bool *used = calloc(tt_group_count(profile, key), sizeof(*used));
	struct tt_sample_decoder decoder = tt_sample_decoder_start(profile);
	while (used && tt_sample_decode(&decoder))
		used[key->group_of_sample(key, &decoder)] = true;
	return used;
}

struct tt_error *tt_match_groups(const struct tt_profile *profile, const struct tt_group_key *key,
				 const char *pattern, bool *chosen)
{
	size_t count = tt_group_count(profile, key);
	TT_AUTO_FREE char *trimmed = tt_pattern_trim(pattern);
	TT_AUTO_FREE uint8_t *closeness = calloc(count + 1, 1);
	TT_CLEANUP(tt_arena_free) struct tt_arena text = {0};
	TT_AUTO_FREE bool *used = key->has_unused_groups ? groups_in_use(profile, key) : NULL;
	TT_TRY_ALLOC(trimmed && closeness && (used || !key->has_unused_groups));
	uint8_t best = TT_MATCH_PART;
	for (uint32_t group = 0; group < count; group++) {
		struct tt_row row = {0};
		if (used && !used[group])
			continue;
		if (key->values && tt_value_group_is_number(key->values, group)) {
			if (tt_value_group_equals(key->values, group, trimmed))
				best = closeness[group] = TT_MATCH_EXACT;
			continue;
		}
		TT_TRY_ALLOC(tt_group_describe(profile, key, group, &text, &row));
		bool verbatim = *pattern && strcmp(pattern, row.name) == 0;
		closeness[group] = (uint8_t)(verbatim ? TT_MATCH_EXACT : match_row(trimmed, &row));
		if (key->values && row.function)
			closeness[group] = TT_MAX(closeness[group],
						  (uint8_t)tt_match_name(trimmed, row.function));
		if (key->nests)
			closeness[group] =
				TT_MAX(closeness[group], (uint8_t)match_levels(trimmed, row.name));
		best = TT_MAX(best, closeness[group]);
	}
	for (size_t group = 0; group < count; group++)
		chosen[group] |= closeness[group] == best;
	return NULL;
}
