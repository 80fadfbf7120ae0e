#include "analysis/attached.h"

#include <stdio.h>
#include <strings.h>

#include "analysis/match.h"

enum {
	KEYS_LISTED = 8
};

static bool is_label(const char *name)
{
	return strncasecmp(name, TT_LABEL_PREFIX, strlen(TT_LABEL_PREFIX)) == 0;
}

bool tt_is_attached_key(const char *name)
{
	return is_label(name) || strcasecmp(name, TT_REGION_KEY) == 0;
}

/* The last group holds the samples without the value. */
static size_t count_values(const struct tt_profile *profile)
{
	return profile->strings.count + 1;
}

static uint32_t value_of(const struct tt_group_key *key, const struct tt_sample_decoder *decoder)
{
	struct tt_sample_decoder values = *decoder;
	for (struct tt_attachment value; tt_sample_take_value(&values, &value);)
		if (value.key == key->attached)
			return (uint32_t)value.value;
	return (uint32_t)decoder->profile->strings.count;
}

static bool describe_value(const struct tt_profile *profile, uint32_t group, struct tt_arena *text,
			   struct tt_row *row)
{
	(void)text;
	row->name = group == profile->strings.count ? "[none]" : tt_profile_text(profile, group);
	if (!*row->name)
		row->name = "[empty]";
	return true;
}

static struct tt_error *no_such_label(const struct tt_profile *profile, const char *label)
{
	char known[KEYS_LISTED * 48] = "";
	size_t listed = 0;
	tt_vector_each(key, &profile->keys) {
		const char *name = tt_profile_text(profile, key->name);
		size_t used = strlen(known);
		if (is_label(name) && listed++ < KEYS_LISTED)
			(void)snprintf(known + used, sizeof(known) - used, "%s%.40s",
				       used ? ", " : "", name + strlen(TT_LABEL_PREFIX));
	}
	struct tt_error *error = tt_errorf(TT_ERR_ARGUMENT, "no sample has the label '%s'", label);
	return listed ? tt_error_remedied(error, "the labels are: %s%s", known,
					  listed > KEYS_LISTED ? ", ..." : "")
		      : tt_error_remedied(error,
					  "call tt_label_set in the program, and record again");
}

/* The key that is spelled the same, or else one that differs only in letter case. */
static uint32_t find_key(const struct tt_profile *profile, const char *prefix, const char *rest)
{
	uint32_t found = TT_NONE;
	size_t skip = strlen(prefix);
	for (uint32_t i = 0; i < profile->keys.count; i++) {
		const char *name = tt_profile_text(profile, profile->keys.items[i].name);
		if (profile->keys.items[i].type != TT_VALUE_TEXT ||
		    strncmp(name, prefix, skip) != 0 || strcasecmp(name + skip, rest) != 0)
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
	TT_AUTO_FREE char *rest = tt_pattern_trim(label ? name + strlen(TT_LABEL_PREFIX) : name);
	TT_TRY_ALLOC(rest);
	uint32_t index = find_key(profile, label ? TT_LABEL_PREFIX : "", rest);
	if (index == TT_NONE && label)
		return no_such_label(profile, rest);
	if (index == TT_NONE)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "no sample was taken in a region"),
			"call tt_region_begin and tt_region_end in the program, and record again");
	*key = (struct tt_group_key){
		.name = tt_profile_text(profile, profile->keys.items[index].name),
		.plural = label ? "labels" : "regions",
		.group_count = count_values,
		.group_of_sample = value_of,
		.describe = describe_value,
		.attached = index,
		.has_unused_groups = true,
		.nests = !label,
	};
	return NULL;
}

bool *tt_groups_in_use(const struct tt_profile *profile, const struct tt_group_key *key)
{
	bool *used = calloc(key->group_count(profile), sizeof(*used));
	struct tt_sample_decoder decoder = tt_sample_decoder_start(profile);
	while (used && tt_sample_decode(&decoder))
		used[key->group_of_sample(key, &decoder)] = true;
	return used;
}
