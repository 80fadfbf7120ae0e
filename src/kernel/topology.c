#include "kernel/topology.h"

#include <stdio.h>

#include "kernel/files.h"
#include "kernel/msr.h"

/* Of a list of CPUs, this gives the first. */
static bool read_number(int cpu, const char *file, uint32_t *number)
{
	char text[32];
	if (!tt_file_text(text, sizeof(text), "%s/sys/devices/system/cpu/cpu%d/%s",
			  tt_msr_system_root(), cpu, file))
		return false;
	char *end;
	*number = (uint32_t)strtol(text, &end, 10);
	return end != text;
}

static bool read_cache_number(int cpu, int index, const char *name, uint32_t *number)
{
	char file[64];
	(void)snprintf(file, sizeof(file), "cache/index%d/%s", index, name);
	return read_number(cpu, file, number);
}

static bool find_cache(int cpu, uint32_t wanted_level, uint64_t *unit)
{
	uint32_t level;
	uint32_t first_cpu;
	for (int index = 0; read_cache_number(cpu, index, "level", &level); index++) {
		if (level == wanted_level &&
		    read_cache_number(cpu, index, "shared_cpu_list", &first_cpu)) {
			*unit = first_cpu;
			return true;
		}
	}
	return false;
}

/* Linux has no file for the node, and what it calls a die depends on its version. */
static bool find_node(const struct tt_processor *processor, int cpu, uint64_t *unit)
{
	uint32_t package;
	uint32_t die;
	/* Before Zen, an L3 cache belongs to one northbridge, and a package may hold two. */
	if (processor->family < TT_FAMILY_ZEN && find_cache(cpu, 3, unit))
		return true;
	if (!read_number(cpu, "topology/physical_package_id", &package))
		return false;
	/* Later, a die is a group of cores, and all of a package's share one data fabric. */
	if (processor->family >= TT_FAMILY_ZEN3 || !read_number(cpu, "topology/die_id", &die))
		die = 0;
	*unit = (uint64_t)package << 32 | die;
	return true;
}

struct tt_error *tt_topology_unit(const struct tt_processor *processor, int cpu,
				  enum tt_bank_scope scope, uint64_t *unit)
{
	*unit = (uint64_t)cpu;
	if (scope == TT_BANK_OF_CPU ||
	    (scope == TT_BANK_OF_NODE
		     ? find_node(processor, cpu, unit)
		     : find_cache(cpu, scope == TT_BANK_OF_L2_CACHE ? 2 : 3, unit)))
		return NULL;
	return tt_error_remedied(tt_errorf(TT_ERR_SYSTEM,
					   "/sys does not tell which CPUs share the %s of CPU %d",
					   scope == TT_BANK_OF_NODE ? "node" : "cache", cpu),
				 "mount /sys, or count only the core's events");
}
