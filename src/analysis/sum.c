#include "analysis/sum.h"

static bool is_amount(const struct tt_key *key)
{
	return key->type == TT_VALUE_UNSIGNED || key->type == TT_VALUE_SIGNED;
}

static bool has_amount(const struct tt_profile *profile, uint32_t event, tt_string name)
{
	struct tt_sample_decoder decoder = tt_sample_decoder_start(profile);
	while (tt_sample_decode(&decoder))
		for (struct tt_attachment value;
		     decoder.sample.event == event && tt_sample_take_value(&decoder, &value);)
			if (profile->keys.items[value.key].name == name &&
			    is_amount(&profile->keys.items[value.key]))
				return true;
	return false;
}

struct tt_error *tt_sum_find(const struct tt_profile *profile, uint32_t event, const char *name,
			     tt_string *key)
{
	struct tt_group_key found = {0};
	TT_TRY(tt_group_key_find(profile, name, &found));
	*key = found.attached;
	if (has_amount(profile, event, *key))
		return NULL;
	return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
					   "'%s' is not an amount that this event's samples have",
					   found.name),
				 "group by it instead, or choose another event");
}

uint64_t tt_sum_of(const struct tt_sample_decoder *decoder, tt_string key)
{
	uint64_t sum = 0;
	struct tt_sample_decoder values = *decoder;
	for (struct tt_attachment value; tt_sample_take_value(&values, &value);) {
		const struct tt_key *entry = &decoder->profile->keys.items[value.key];
		/* Such as the error that a system call returns in place of a length. */
		bool negative = entry->type == TT_VALUE_SIGNED && (int64_t)value.value < 0;
		if (entry->name == key && is_amount(entry) && !negative)
			sum += value.value;
	}
	return sum;
}
