#include "analysis/attached.h"

#include <stdio.h>
#include <strings.h>
#include <ticktally/text.h>

#include "analysis/match.h"
#include "analysis/value_groups.h"

enum {
	LABELS_LISTED = 8,
	KEYS_LISTED = 40,
};

static bool is_label(const char *name)
{
	return tt_has_prefix(name, TT_LABEL_PREFIX);
}

static struct tt_error *no_such_label(const struct tt_profile *profile, const char *label)
{
	char known[LABELS_LISTED * 48] = "";
	size_t listed = 0;
	tt_vector_each(key, &profile->keys) {
		const char *name = tt_profile_text(profile, key->name);
		size_t used = strlen(known);
		if (is_label(name) && listed++ < LABELS_LISTED)
			(void)snprintf(known + used, sizeof(known) - used, "%s%.40s",
				       used ? ", " : "", name + strlen(TT_LABEL_PREFIX));
	}
	struct tt_error *error = tt_errorf(TT_ERR_ARGUMENT, "no sample has the label '%s'", label);
	return listed ? tt_error_remedied(error, "the labels are: %s%s", known,
					  listed > LABELS_LISTED ? ", ..." : "")
		      : tt_error_remedied(error,
					  "call tt_label_set in the program, and record again");
}

/* What makes a recording have the best-known values. */
static const char *origin_of(const char *name)
{
	if (strcasecmp(name, "address") == 0 || strcasecmp(name, "mapping") == 0)
		return "record with `-e page-faults` or `--addresses` to get it; ";
	if (strcasecmp(name, "state") == 0)
		return "record with `--off-cpu` to get it; ";
	return tt_has_prefix(name, "branch_") ? "record with `--branches` to get it; " : "";
}

/* Whichever of the two is the likelier meaning of a mistyped name; NULL if neither is close. */
static const char *nearer(const char *name, const char *best, const char *other)
{
	size_t limit = best ? tt_text_distance(name, best) : SIZE_MAX;
	return tt_text_distance(name, other) < limit ? other : best;
}

static struct tt_error *no_such_key(const struct tt_profile *profile, const char *name)
{
	char known[(KEYS_LISTED + 16) * 64] = "";
	char *at = known;
	const char *nearest = NULL;
	for (size_t i = 0; tt_common_key(i); i++) {
		at += sprintf(at, "%s%s", i ? ", " : "", tt_common_key(i)->name);
		nearest = nearer(name, nearest, tt_common_key(i)->name);
	}
	TT_CLEANUP(tt_map_free) struct tt_map listed = {0};
	for (uint32_t i = 0; i < profile->keys.count; i++) {
		tt_string string = profile->keys.items[i].name;
		const char *text = tt_profile_text(profile, string);
		nearest = nearer(name, nearest, text);
		if (tt_map_intern(&listed, string, i) == i && listed.count <= KEYS_LISTED)
			at += sprintf(at, ", %s%.48s",
				      tt_common_key_named(text) ? TT_FIELD_PREFIX : "", text);
	}
	struct tt_error *error = tt_errorf(TT_ERR_ARGUMENT, "samples have no key '%s'", name);
	const char *more = listed.count > KEYS_LISTED ? ", ..." : "";
	if (nearest && !*origin_of(name))
		return tt_error_remedied(error, "did you mean %s? This recording has: %s%s",
					 nearest, known, more);
	return tt_error_remedied(error, "%sthis recording has: %s%s", origin_of(name), known, more);
}

/* The key that is spelled the same, or else one that differs only in letter case. */
static uint32_t find_key(const struct tt_profile *profile, const char *prefix, const char *rest)
{
	uint32_t found = TT_NONE;
	size_t skip = strlen(prefix);
	for (uint32_t i = 0; i < profile->keys.count; i++) {
		const char *name = tt_profile_text(profile, profile->keys.items[i].name);
		if (strncmp(name, prefix, skip) != 0 || strcasecmp(name + skip, rest) != 0)
			continue;
		if (found == TT_NONE || strcmp(name + skip, rest) == 0)
			found = i;
	}
	return found;
}

struct tt_error *tt_attached_key_find(const struct tt_profile *profile, const char *name,
				      struct tt_group_key *key)
{
	bool label = is_label(name);
	bool prefixed = label || tt_has_prefix(name, TT_FIELD_PREFIX);
	TT_AUTO_FREE char *rest = tt_pattern_trim(prefixed ? strchr(name, ':') + 1 : name);
	TT_TRY_ALLOC(rest);
	bool region = !label && strcasecmp(rest, TT_REGION_KEY) == 0;
	uint32_t index = find_key(profile, label ? TT_LABEL_PREFIX : "", rest);
	if (index == TT_NONE && label)
		return no_such_label(profile, rest);
	if (index == TT_NONE && !region)
		return no_such_key(profile, rest);
	if (index == TT_NONE)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "no sample was taken in a region"),
			"call tt_region_begin and tt_region_end in the program, and record again");
	*key = (struct tt_group_key){
		.name = tt_profile_text(profile, profile->keys.items[index].name),
		.plural = label	   ? "labels"
			  : region ? "regions"
				   : "values",
		.group_of_sample = tt_value_group_of,
		.attached = profile->keys.items[index].name,
		.nests = region,
	};
	return NULL;
}

const char *tt_label_of_key(const char *key_name)
{
	size_t length = strlen(TT_LABEL_PREFIX);
	return strncmp(key_name, TT_LABEL_PREFIX, length) == 0 ? key_name + length : NULL;
}

bool tt_key_is_from_program(const struct tt_profile *profile, const struct tt_key *key)
{
	const char *name = tt_profile_text(profile, key->name);
	return tt_label_of_key(name) || strcmp(name, TT_REGION_KEY) == 0;
}
