/* ticktally cpu: the processor's counter registers. */
#include <ticktally/processor.h>

#include "parse/arguments.h"
#include "print/failure.h"
#include "print/json.h"
#include "print/terminal.h"

#define EVENTS_COLUMN 14

enum {
	OPTION_JSON,
	OPTION_CPUID,
};

static const struct command_option options[] = {
	[OPTION_JSON] = {0, "json", NULL, "Print the description as JSON"},
	[OPTION_CPUID] =
		{0, "cpuid", "FILE",
		 "Describe the machine whose `cpuid -r` output is in FILE; - is standard input"},
};

static void print_bank(const struct terminal *terminal, const struct tt_cpu_bank *bank)
{
	static const char *const presences[] = {[TT_PMU_UNKNOWN] = "",
						[TT_PMU_PRESENT] = ", which this kernel has",
						[TT_PMU_ABSENT] = ", which this kernel lacks"};
	putchar('\n');
	print_styled(terminal, STYLE_BOLD, bank->title);
	printf(": %u counters of %u bits for each %s\n", bank->size, bank->width, bank->scope);
	printf("  Kernel PMU: %s%s\n", bank->pmu, presences[bank->presence]);
	if (bank->global_control)
		printf("  Global control: 0x%x\n", bank->global_control);
	print_styled(terminal, STYLE_DIM, "   #  Select      Counter");
	putchar('\n');
	for (unsigned i = 0; i < bank->size; i++)
		printf("  %2u  0x%-8x  0x%x\n", i, bank->counters[i].select,
		       bank->counters[i].counter);
}

/* As in "0-2,5". Returns the columns used. */
static int print_counters(uint64_t counters)
{
	int used = counters ? 0 : printf("none");
	while (counters) {
		int first = __builtin_ctzll(counters), end = first;
		while (counters >> end & 1)
			end++;
		used += printf("%s%d", used ? "," : "", first);
		if (end - 1 > first)
			used += printf("-%d", end - 1);
		counters = counters >> end << end;
	}
	return used;
}

static void print_rule(const struct terminal *terminal, const struct tt_cpu_rule *rule, bool first)
{
	char text[1024];
	if (rule->unit_masks)
		(void)snprintf(text, sizeof(text), "%s with unit mask %s", rule->codes,
			       rule->unit_masks);
	else if (rule->low_bytes)
		(void)snprintf(text, sizeof(text), "any with low byte %s", rule->low_bytes);
	else
		(void)snprintf(text, sizeof(text), "%s",
			       rule->codes ?: (first ? "any" : "any other"));
	int used = printf("  ");
	used += print_counters(rule->counters);
	print_spaces(stdout, used < EVENTS_COLUMN ? (size_t)(EVENTS_COLUMN - used) : 1);
	print_wrapped(terminal, text, EVENTS_COLUMN);
}

static void print_description(const struct tt_cpu *cpu)
{
	struct terminal terminal = terminal_of(stdout);
	const struct tt_cpu_info *info = tt_cpu_info(cpu);
	if (*info->brand) {
		print_styled(&terminal, STYLE_BOLD, info->brand);
		putchar('\n');
	}
	print_text(stdout, info->vendor);
	printf(", family %u (%02Xh), model %u (%02Xh)%s\n", info->family, info->family, info->model,
	       info->model, info->is_virtual ? ", as a hypervisor presents it" : "");
	if (*info->note)
		print_wrapped(&terminal, info->note, 0);
	const struct tt_cpu_bank *bank;
	for (size_t i = 0; (bank = tt_cpu_bank(cpu, i)); i++)
		if (bank->size)
			print_bank(&terminal, bank);
	if (!tt_cpu_rule(cpu, 0))
		return;
	putchar('\n');
	print_styled(&terminal, STYLE_BOLD, "Core events");
	puts(": the first line that matches holds");
	print_styled(&terminal, STYLE_DIM, "  Counters    Event codes");
	putchar('\n');
	const struct tt_cpu_rule *rule;
	for (size_t i = 0; (rule = tt_cpu_rule(cpu, i)); i++)
		print_rule(&terminal, rule, !i);
}

static void json_address(struct json *json, const char *key, uint32_t address)
{
	char text[sizeof("0x12345678")];
	(void)snprintf(text, sizeof(text), "0x%x", address);
	json_string(json, key, address ? text : NULL);
}

static void json_units(struct json *json, const struct tt_cpu *cpu)
{
	json_begin_object(json, "units");
	const struct tt_cpu_bank *bank;
	for (size_t i = 0; (bank = tt_cpu_bank(cpu, i)); i++) {
		json_begin_array(json, bank->name);
		for (unsigned index = 0; index < bank->size; index++) {
			json_begin_object(json, NULL);
			json_address(json, "select", bank->counters[index].select);
			json_address(json, "counter", bank->counters[index].counter);
			json_end_object(json);
		}
		json_end_array(json);
	}
	json_end_object(json);
}

static void json_banks(struct json *json, const struct tt_cpu *cpu)
{
	json_begin_object(json, "banks");
	const struct tt_cpu_bank *bank;
	for (size_t i = 0; (bank = tt_cpu_bank(cpu, i)); i++) {
		if (!bank->size)
			continue;
		json_begin_object(json, bank->name);
		json_string(json, "scope", bank->scope);
		json_unsigned(json, "width", bank->width);
		json_address(json, "global_control", bank->global_control);
		json_string(json, "pmu", bank->pmu);
		if (bank->presence == TT_PMU_UNKNOWN)
			json_null(json, "pmu_present");
		else
			json_bool(json, "pmu_present", bank->presence == TT_PMU_PRESENT);
		json_end_object(json);
	}
	json_end_object(json);
}

static void json_rules(struct json *json, const struct tt_cpu *cpu)
{
	json_begin_array(json, "rules");
	const struct tt_cpu_rule *rule;
	for (size_t i = 0; (rule = tt_cpu_rule(cpu, i)); i++) {
		json_begin_object(json, NULL);
		json_string(json, "codes", rule->codes);
		json_string(json, "low_bytes", rule->low_bytes);
		json_string(json, "unit_masks", rule->unit_masks);
		json_begin_array(json, "counters");
		for (uint64_t left = rule->counters; left; left &= left - 1)
			json_signed(json, NULL, __builtin_ctzll(left));
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_json(const struct tt_cpu *cpu)
{
	const struct tt_cpu_info *info = tt_cpu_info(cpu);
	struct json json = {.stream = stdout};
	json_begin_object(&json, NULL);
	json_string(&json, "vendor", info->vendor);
	json_unsigned(&json, "family", info->family);
	json_unsigned(&json, "model", info->model);
	json_string(&json, "brand", *info->brand ? info->brand : NULL);
	json_bool(&json, "virtual", info->is_virtual);
	json_string(&json, "note", *info->note ? info->note : NULL);
	json_units(&json, cpu);
	json_banks(&json, cpu);
	json_rules(&json, cpu);
	json_end_object(&json);
}

static int run_cpu(const struct arguments *arguments)
{
	const char *dump = option_text(arguments, OPTION_CPUID, NULL);
	struct tt_cpu *cpu;
	struct tt_error *error = dump ? tt_cpu_open_dump(dump, &cpu) : tt_cpu_open(&cpu);
	if (error)
		return fail_with(error);
	if (option_given(arguments, OPTION_JSON))
		print_json(cpu);
	else
		print_description(cpu);
	tt_cpu_close(cpu);
	return 0;
}

const struct command cpu_command = {
	.name = "cpu",
	.summary = "Show the processor's counter registers",
	.operands = "",
	.description =
		"Shows an x86 processor's banks of counters, their addresses, the kernel PMU that serves each, and which events may use which counter. It goes by CPUID, and touches no register.",
	.examples = "ticktally cpu\nssh server cpuid -r -1 | ticktally cpu --cpuid -",
	.options = options,
	.option_count = COUNT(options),
	.failure_code = EXIT_ERROR,
	.run = run_cpu,
};
