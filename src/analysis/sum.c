#include "analysis/sum.h"

#include "analysis/attached.h"

static bool is_amount(const struct tt_key *key)
{
	return key->type == TT_VALUE_UNSIGNED || key->type == TT_VALUE_SIGNED;
}

struct tt_error *tt_sum_find(const struct tt_profile *profile, const char *name, tt_string *key)
{
	struct tt_group_key found = {0};
	TT_TRY(tt_group_key_find(profile, name, &found));
	*key = found.attached;
	tt_vector_each(entry, &profile->keys)
		if (entry->name == found.attached && is_amount(entry))
			return NULL;
	return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
					   "'%s' is not an amount that can be added up",
					   found.name),
				 "group by it instead");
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
