#include "event/shared_units.h"

/* The lists of a CPU's neighbours, from the widest. The second is the first's older name. */
static const char *const neighbourhoods[] = {
	"topology/package_cpus_list",	"topology/core_siblings_list",
	"topology/die_cpus_list",	"cache/index3/shared_cpu_list",
	"cache/index2/shared_cpu_list", "topology/thread_siblings_list",
};

/* How many of `cpus` are in `others`; `first` gets the first of them. */
static size_t count_common(const tt_cpu_list *cpus, const tt_cpu_list *others, int *first)
{
	size_t count = 0;
	tt_vector_each(cpu, cpus)
		if (tt_cpu_list_has(others, *cpu) && !count++)
			*first = *cpu;
	return count;
}

/* No file tells what a PMU's unit is, but it holds exactly one of the PMU's CPUs. */
static struct tt_error *stand_in(struct tt_event_part *part, int cpu, const tt_cpu_list *chosen)
{
	TT_AUTO_FREE tt_cpu_list unit = {0};
	for (size_t i = 0; i < TT_COUNT(neighbourhoods); i++) {
		char text[4096];
		int named;
		int first;
		if (!tt_file_text(text, sizeof(text), "/sys/devices/system/cpu/cpu%d/%s", cpu,
				  neighbourhoods[i]))
			continue;
		unit.count = 0;
		TT_TRY(tt_cpu_list_parse(text, &unit));
		if (count_common(&part->cpus, &unit, &named) != 1)
			continue;
		if (!tt_cpu_list_has(chosen, named) && count_common(&unit, chosen, &first) &&
		    first == cpu)
			TT_TRY_ALLOC(tt_vector_push(&part->cpus, cpu));
		break;
	}
	return NULL;
}

struct tt_error *tt_events_stand_in(tt_events *events, int cpu, const char *chosen)
{
	TT_AUTO_FREE tt_cpu_list cpus = {0};
	TT_TRY(tt_cpu_list_parse(chosen, &cpus));
	tt_vector_each(event, events)
		tt_vector_each(part, &event->parts)
			if (part->shared && part->cpus.count && !tt_cpu_list_has(&part->cpus, cpu))
				TT_TRY(stand_in(part, cpu, &cpus));
	return NULL;
}
