/* The rules come from asking the encoder about every event, so the two cannot disagree. At each
 * level (unit mask, code, low byte) the usual answer is passed up and the others become rules. */
#include "doctor/counter_rules.h"

#include <stdio.h>

#include "event/selector.h"

enum {
	BYTE_VALUES = 0x100,
	CODES = 0x1000,
};

/* In place of the counters of a value that a later rule covers. No bank has so many. */
#define COVERED UINT64_MAX

enum level {
	BY_UNIT_MASK,
	BY_CODE,
	BY_LOW_BYTE,
};

/* Returns the majority's value, or some value if there is none, and marks it as covered. */
static uint64_t take_usual(uint64_t *sets, size_t end, size_t step)
{
	uint64_t usual = 0;
	size_t lead = 0;
	for (size_t i = 0; i < end; i += step) {
		if (!lead)
			usual = sets[i];
		lead = sets[i] == usual ? lead + 1 : lead - 1;
	}
	for (size_t i = 0; i < end; i += step)
		if (sets[i] == usual)
			sets[i] = COVERED;
	return usual;
}

/* Lists the values that have these counters, and marks them as covered. */
static char *take_list(uint64_t *sets, unsigned count, uint64_t counters)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	if (!stream)
		return NULL;
	int digits = count == CODES ? 3 : 2;
	const char *separator = "";
	for (unsigned i = 0; i < count; i++) {
		unsigned first = i;
		while (i < count && sets[i] == counters)
			sets[i++] = COVERED;
		if (i == first)
			continue;
		(void)fprintf(stream, "%s0x%0*x", separator, digits, first);
		if (i - 1 > first)
			(void)fprintf(stream, "-0x%0*x", digits, i - 1);
		separator = ", ";
	}
	if (fclose(stream))
		free(TT_TAKE(text));
	return text;
}

static struct tt_error *add_rules(tt_counter_rules *rules, enum level level, uint64_t *sets,
				  unsigned code)
{
	unsigned count = level == BY_CODE ? CODES : BYTE_VALUES;
	for (unsigned i = 0; i < count; i++) {
		if (sets[i] == COVERED)
			continue;
		TT_TRY_ALLOC(tt_vector_push(rules, (struct tt_cpu_rule){.counters = sets[i]}));
		struct tt_cpu_rule *rule = &rules->items[rules->count - 1];
		const char **lists[] = {&rule->unit_masks, &rule->codes, &rule->low_bytes};
		TT_TRY_ALLOC(*lists[level] = take_list(sets, count, rule->counters));
		if (level == BY_UNIT_MASK) {
			char *text;
			TT_TRY_ALLOC(asprintf(&text, "0x%03x", code) >= 0);
			rule->codes = text;
		}
	}
	return NULL;
}

struct tt_error *tt_counter_rules_derive(const struct tt_processor *processor,
					 tt_counter_rules *rules)
{
	uint64_t by_mask[BYTE_VALUES], by_code[CODES], by_low_byte[BYTE_VALUES];
	for (unsigned code = 0; code < CODES; code++) {
		for (unsigned mask = 0; mask < BYTE_VALUES; mask++)
			by_mask[mask] = tt_core_counters_for(processor, code, mask);
		by_code[code] = take_usual(by_mask, BYTE_VALUES, 1);
		TT_TRY(add_rules(rules, BY_UNIT_MASK, by_mask, code));
	}
	bool is_uniform = true;
	for (unsigned low = 0; low < BYTE_VALUES; low++) {
		by_low_byte[low] = take_usual(by_code + low, CODES - low, BYTE_VALUES);
		is_uniform &= by_low_byte[low] == by_low_byte[0];
	}
	TT_TRY(add_rules(rules, BY_CODE, by_code, 0));
	if (!is_uniform)
		return add_rules(rules, BY_LOW_BYTE, by_low_byte, 0);
	TT_TRY_ALLOC(tt_vector_push(rules, (struct tt_cpu_rule){.counters = by_low_byte[0]}));
	return NULL;
}

void tt_counter_rules_free(tt_counter_rules *rules)
{
	tt_vector_each(rule, rules) {
		free((char *)rule->codes);
		free((char *)rule->low_bytes);
		free((char *)rule->unit_masks);
	}
	tt_vector_free(rules);
}
