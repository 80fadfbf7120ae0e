/* ticktally doctor: what works here, and how to get the rest. */
#include <string.h>
#include <ticktally/doctor.h>

#include "parse/arguments.h"
#include "print/failure.h"
#include "print/json.h"
#include "print/terminal.h"

#define VERDICT_WIDTH 9
#define DETAIL_COLUMN 28

enum {
	OPTION_JSON,
};

static const struct command_option options[] = {
	[OPTION_JSON] = {0, "json", NULL, "Print the findings as JSON"},
};

static const struct {
	const char *word;
	enum style style;
} verdicts[] = {
	[TT_VERDICT_OK] = {"ok", STYLE_ACCENT},
	[TT_VERDICT_LIMITED] = {"limited", STYLE_WARM},
	[TT_VERDICT_MISSING] = {"missing", STYLE_HOT},
};

static void print_findings(const struct tt_diagnosis *diagnosis)
{
	struct terminal terminal = terminal_of(stdout);
	const struct tt_finding *finding;
	for (size_t i = 0; (finding = tt_diagnosis_finding(diagnosis, i)); i++) {
		const char *word = verdicts[finding->verdict].word;
		print_styled(&terminal, verdicts[finding->verdict].style, word);
		print_spaces(stdout, VERDICT_WIDTH - strlen(word));
		print_styled(&terminal, STYLE_BOLD, finding->title);
		print_spaces(stdout, DETAIL_COLUMN - VERDICT_WIDTH - strlen(finding->title));
		print_wrapped(&terminal, finding->detail, DETAIL_COLUMN);
		if (!*finding->remedy)
			continue;
		/* On one line, so that its command can be copied. */
		print_spaces(stdout, DETAIL_COLUMN);
		print_text(stdout, finding->remedy);
		putchar('\n');
	}
}

static void print_json(const struct tt_diagnosis *diagnosis)
{
	struct json json = {.stream = stdout};
	json_begin_object(&json, NULL);
	json_begin_array(&json, "checks");
	const struct tt_finding *finding;
	for (size_t i = 0; (finding = tt_diagnosis_finding(diagnosis, i)); i++) {
		json_begin_object(&json, NULL);
		json_string(&json, "id", finding->id);
		json_string(&json, "title", finding->title);
		json_string(&json, "status", verdicts[finding->verdict].word);
		json_string(&json, "detail", finding->detail);
		json_string(&json, "remedy", *finding->remedy ? finding->remedy : NULL);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
}

static int run_doctor(const struct arguments *arguments)
{
	struct tt_diagnosis *diagnosis;
	struct tt_error *error = tt_diagnosis_open(&diagnosis);
	if (error)
		return fail_with(error);
	if (option_given(arguments, OPTION_JSON))
		print_json(diagnosis);
	else
		print_findings(diagnosis);
	tt_diagnosis_close(diagnosis);
	return 0;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Show what works on this machine, and how to get the rest",
	.operands = "",
	.description =
		"Checks what this user can count and sample, and gives a command for whatever is missing. It changes no setting.",
	.options = options,
	.option_count = COUNT(options),
	.failure_code = EXIT_ERROR,
	.run = run_doctor,
};
