#include "print/json.h"
#include "commands/compare/compare.h"

static const char *const verdicts[] = {
	[TT_VERDICT_NOT_MEASURED] = "not_measured",
	[TT_VERDICT_TOO_FEW_ROUNDS] = "too_few_rounds",
	[TT_VERDICT_NONE_SEEN] = "none_seen",
	[TT_VERDICT_LOWER] = "lower",
	[TT_VERDICT_HIGHER] = "higher",
};

static void write_interval(struct json *json, const char *key, struct tt_interval interval,
			   double factor)
{
	json_begin_object(json, key);
	json_double(json, "estimate", interval.estimate * factor);
	json_double(json, "low", interval.low * factor);
	json_double(json, "high", interval.high * factor);
	json_end_object(json);
}

static void write_summary(struct json *json, const struct tt_judgement *finding)
{
	const struct tt_summary *summary = &finding->summary;
	json_unsigned(json, "runs", summary->count);
	json_double(json, "median", summary->median);
	json_double(json, "mean", summary->mean);
	json_double(json, "stddev", summary->deviation);
	json_double(json, "min", summary->least);
	json_double(json, "max", summary->most);
}

static void write_difference(struct json *json, const struct tt_judgement *finding)
{
	json_bool(json, "significant", is_significant(finding));
	json_string(json, "verdict", verdicts[finding->verdict]);
	write_interval(json, "percent", finding->difference.relative, 100);
	write_interval(json, "difference", finding->difference.absolute, 1);
}

static void write_commands(struct json *json, const char *key,
			   const struct tt_comparison *comparison, size_t first,
			   void (*write)(struct json *, const struct tt_judgement *))
{
	const struct tt_comparison_info *info = tt_comparison_info(comparison);
	json_begin_array(json, key);
	for (size_t command = first; command < info->command_count; command++) {
		json_begin_object(json, NULL);
		json_string(json, "command", info->commands[command]);
		json_begin_array(json, "metrics");
		for (size_t i = 0; i < info->metric_count; i++) {
			json_begin_object(json, NULL);
			json_string(json, "name", info->metrics[i].name);
			json_string(json, "unit", info->metrics[i].unit);
			const struct tt_judgement *finding =
				tt_comparison_finding(comparison, command, i);
			write(json, finding);
			uint64_t runs = first ? finding->difference.pairs : finding->summary.count;
			if (info->metrics[i].failure && runs < info->rounds)
				json_string(json, "error", info->metrics[i].failure);
			json_end_object(json);
		}
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_gate(struct json *json, const struct tt_comparison *comparison,
		       const struct gate *gate)
{
	const struct tt_comparison_info *info = tt_comparison_info(comparison);
	bool exceeded = false;
	for (size_t i = 1; i < info->command_count; i++)
		exceeded |= exceeds(tt_comparison_finding(comparison, i, gate->metric), gate);
	json_begin_object(json, "fail_above");
	json_string(json, "metric", info->metrics[gate->metric].name);
	json_double(json, "percent", gate->percent);
	json_bool(json, "exceeded", exceeded);
	json_end_object(json);
}

void compare_print_json(const struct tt_comparison *comparison, const struct gate *gate)
{
	const struct tt_comparison_info *info = tt_comparison_info(comparison);
	struct json json = {.stream = stdout};
	json_begin_object(&json, NULL);
	json_unsigned(&json, "rounds", info->rounds);
	json_unsigned(&json, "warmup", info->warmups);
	json_double(&json, "confidence", info->confidence);
	json_bool(&json, "shell", info->through_shell);
	json_bool(&json, "interrupted", info->interrupted);
	write_commands(&json, "commands", comparison, 0, write_summary);
	write_commands(&json, "comparisons", comparison, 1, write_difference);
	if (gate->given)
		write_gate(&json, comparison, gate);
	json_end_object(&json);
}
