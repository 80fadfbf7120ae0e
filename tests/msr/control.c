/* Works the made-up machine from outside, as time and the kernel would. The words are any run of:
 *   create MODEL OBSTACLE | run TICKS | wrmsr CPU ADDRESS VALUE | registers | writes */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "msr/machine.h"

static uint64_t number(char ***words)
{
	if (!**words)
		abort();
	return strtoull(*(*words)++, NULL, 0);
}

static void print_registers(struct machine *machine)
{
	static const uint32_t pages[] = {0, 0xc0000000, 0xc0010000};
	uint64_t value;
	for (int cpu = 0; cpu < MACHINE_CPUS; cpu++)
		for (size_t i = 0; i < sizeof(pages) / sizeof(*pages); i++)
			for (uint32_t address = pages[i]; address < pages[i] + 0x400; address++)
				if (machine_rdmsr(machine, cpu, address, &value))
					printf("%d %" PRIu32 " %" PRIu64 "\n", cpu, address, value);
}

static void print_writes(const struct machine *machine)
{
	for (const struct machine_write *at = machine->log; at < machine->log + machine->writes;
	     at++)
		printf("%d %" PRIu32 " %" PRIu64 "\n", at->cpu, at->address, at->value);
}

int main(int count, char **words)
{
	(void)count;
	for (words++; *words;) {
		const char *verb = *words++;
		if (!strcmp(verb, "create")) {
			enum machine_model model = (enum machine_model)number(&words);
			machine_create(model, (enum machine_obstacle)number(&words));
		} else if (!strcmp(verb, "run")) {
			machine_run(machine_get(), number(&words));
		} else if (!strcmp(verb, "wrmsr")) {
			int cpu = (int)number(&words);
			uint32_t address = (uint32_t)number(&words);
			if (!machine_wrmsr(machine_get(), cpu, address, number(&words)))
				return 1;
		} else if (!strcmp(verb, "registers")) {
			print_registers(machine_get());
		} else if (!strcmp(verb, "writes")) {
			print_writes(machine_get());
		} else {
			return 2;
		}
	}
	return 0;
}
