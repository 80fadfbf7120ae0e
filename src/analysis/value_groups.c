#include "analysis/value_groups.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "profile/place.h"

struct value {
	uint64_t number;
	enum tt_value_type type;
};

/* Events may give one name to values of different types. */
struct tt_value_groups {
	const struct tt_profile *profile;
	tt_string name;
	TT_VECTOR(struct value) values;
	struct tt_map by_number[TT_VALUE_TEXT + 1];
	struct tt_map frames; /* By the hash of their place, if the values are places. */
};

static bool take(const struct tt_value_groups *groups, struct tt_sample_decoder *decoder,
		 struct value *value)
{
	for (struct tt_attachment taken; tt_sample_take_value(decoder, &taken);) {
		const struct tt_key *key = &groups->profile->keys.items[taken.key];
		if (key->name != groups->name)
			continue;
		/* What reads the same is one group. */
		bool plain = key->type > TT_VALUE_TEXT ||
			     (key->type == TT_VALUE_SIGNED && (int64_t)taken.value >= 0);
		*value = (struct value){taken.value, plain ? TT_VALUE_UNSIGNED : key->type};
		return true;
	}
	return false;
}

static bool index_places(struct tt_value_groups *groups)
{
	for (uint32_t frame = 0; frame < groups->profile->frames.count; frame++) {
		struct tt_place_text place;
		tt_place_of(groups->profile, frame, &place);
		if (!tt_map_put(&groups->frames, tt_hash_bytes(place.text, strlen(place.text)),
				frame))
			return false;
	}
	return true;
}

static const char *function_at(const struct tt_value_groups *groups, const char *place)
{
	const struct tt_profile *profile = groups->profile;
	uint32_t frame = tt_map_get(&groups->frames, tt_hash_bytes(place, strlen(place)));
	if (frame == TT_NONE)
		return NULL;
	uint32_t function =
		profile->locations.items[profile->frames.items[frame].first_location].function;
	return tt_profile_text(profile, profile->functions.items[function].name);
}

bool tt_value_groups_build(const struct tt_profile *profile, struct tt_group_key *key)
{
	struct tt_value_groups *groups = key->values = calloc(1, sizeof(*groups));
	if (!groups || !tt_vector_push(&groups->values, (struct value){.type = TT_VALUE_TEXT}))
		return false;
	groups->profile = profile;
	groups->name = key->attached;
	struct tt_sample_decoder decoder = tt_sample_decoder_start(profile);
	while (tt_sample_decode(&decoder))
		for (struct value value; take(groups, &decoder, &value);) {
			uint32_t fresh = (uint32_t)groups->values.count;
			uint32_t group =
				tt_map_intern(&groups->by_number[value.type], value.number, fresh);
			if (group == TT_NONE ||
			    (group == fresh && !tt_vector_push(&groups->values, value)))
				return false;
		}
	return strncmp(key->name, TT_PLACE_KEY_PREFIX, strlen(TT_PLACE_KEY_PREFIX)) != 0 ||
	       index_places(groups);
}

void tt_value_groups_free(struct tt_value_groups *groups)
{
	if (!groups)
		return;
	tt_vector_free(&groups->values);
	for (size_t i = 0; i < TT_COUNT(groups->by_number); i++)
		tt_map_free(&groups->by_number[i]);
	tt_map_free(&groups->frames);
	free(groups);
}

size_t tt_value_groups_count(const struct tt_value_groups *groups)
{
	return groups->values.count;
}

bool tt_value_groups_describe(const struct tt_value_groups *groups, uint32_t group,
			      struct tt_arena *text, struct tt_row *row)
{
	struct value value = groups->values.items[group];
	if (group == TT_NO_VALUE)
		row->name = "[none]";
	else if (value.type == TT_VALUE_TEXT)
		row->name = tt_profile_text(groups->profile, (tt_string)value.number);
	else if (value.type == TT_VALUE_SIGNED)
		row->name = tt_row_text(text, "%" PRId64, (int64_t)value.number);
	else
		row->name = tt_row_text(
			text, value.type == TT_VALUE_HEX ? "0x%" PRIx64 : "%" PRIu64, value.number);
	if (row->name && !*row->name)
		row->name = "[empty]";
	if (row->name && groups->frames.count)
		row->function = function_at(groups, row->name);
	return row->name;
}

uint32_t tt_value_groups_next(const struct tt_value_groups *groups,
			      struct tt_sample_decoder *values)
{
	struct value value;
	return take(groups, values, &value)
		       ? tt_map_get(&groups->by_number[value.type], value.number)
		       : TT_NO_VALUE;
}

uint32_t tt_value_group_of(const struct tt_group_key *key, const struct tt_sample_decoder *decoder)
{
	struct tt_sample_decoder values = *decoder;
	uint32_t first = tt_value_groups_next(key->values, &values);
	for (uint32_t group = first; key->wanted && group != TT_NO_VALUE;
	     group = tt_value_groups_next(key->values, &values))
		if (key->wanted[group])
			return group;
	return first;
}

bool tt_value_group_is_number(const struct tt_value_groups *groups, uint32_t group)
{
	return groups->values.items[group].type != TT_VALUE_TEXT;
}

bool tt_value_group_equals(const struct tt_value_groups *groups, uint32_t group,
			   const char *pattern)
{
	char *end;
	errno = 0;
	uint64_t number = strtoull(pattern, &end, strpbrk(pattern, "xX") ? 16 : 10);
	return end != pattern && !*end && !errno && number == groups->values.items[group].number;
}
