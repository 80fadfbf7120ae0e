#include "print/json.h"
#include "commands/diff/diff.h"

static void write_change(struct json *json, const char *key, const struct tt_change *change)
{
	json_begin_object(json, key);
	json_unsigned(json, "old", change->before);
	json_unsigned(json, "new", change->after);
	json_signed(json, "change", (int64_t)(change->after - change->before));
	json_double(json, "percent", 100 * change->relative.estimate);
	json_double(json, "percent_low", 100 * change->relative.low);
	json_double(json, "percent_high", 100 * change->relative.high);
	json_bool(json, "significant", change->significant);
	json_end_object(json);
}

static void write_gate(struct json *json, const struct diff_view *view)
{
	bool failed = false;
	json_begin_object(json, "gate");
	json_double(json, "percent", view->percent);
	json_begin_array(json, "checks");
	for (size_t i = 0; i < view->check_count; i++) {
		const struct tt_diff_check *check = &view->checks[i];
		json_begin_object(json, NULL);
		json_string(json, "function", check->row ? check->row->name : NULL);
		write_change(json, check->self ? "self" : "total", &check->change);
		json_bool(json, "failed", check->failed);
		json_end_object(json);
		failed |= check->failed;
	}
	json_end_array(json);
	json_bool(json, "failed", failed);
	json_end_object(json);
}

static void write_rows(struct json *json, const struct diff_view *view)
{
	json_begin_array(json, "rows");
	const struct tt_diff_row *row;
	for (size_t i = 0; i < view->limit && (row = tt_diff_row(view->diff, i)); i++) {
		json_begin_object(json, NULL);
		json_string(json, "name", row->name);
		json_string(json, "module", row->module);
		write_change(json, "self", &row->self);
		write_change(json, "total", &row->total);
		json_bool(json, "holds_callees", row->holds_callees);
		json_end_object(json);
	}
	json_end_array(json);
}

void diff_print_json(const struct diff_view *view, FILE *stream)
{
	struct json json = {.stream = stream};
	json_begin_object(&json, NULL);
	json_string(&json, "event", view->coverage[1]->event);
	json_string(&json, "unit", view->coverage[1]->unit);
	for (size_t side = 0; side < 2; side++) {
		const struct tt_coverage *coverage = view->coverage[side];
		json_begin_object(&json, side ? "new" : "old");
		json_string(&json, "path", view->paths[side]);
		json_unsigned(&json, "samples", coverage->samples);
		json_unsigned(&json, "duration", coverage->duration);
		json_string(&json, "filters", *coverage->filters ? coverage->filters : NULL);
		json_end_object(&json);
	}
	write_change(&json, "total", &tt_diff_info(view->diff)->total);
	json_bool(&json, "uniform", tt_diff_info(view->diff)->uniform);
	json_begin_array(&json, "notes");
	for (char **note = view->notes; *note; note++)
		json_string(&json, NULL, *note);
	json_end_array(&json);
	if (view->checks)
		write_gate(&json, view);
	else
		json_null(&json, "gate");
	write_rows(&json, view);
	json_end_object(&json);
}
