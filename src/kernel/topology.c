#include "kernel/topology.h"

#include <stdio.h>

#include "base/shortage.h"
#include "kernel/files.h"
#include "kernel/msr.h"

static bool read_text(int cpu, const char *file, char *text, size_t size)
{
	return tt_file_text(text, size, "%s/sys/devices/system/cpu/cpu%d/%s", tt_msr_system_root(),
			    cpu, file);
}

/* Of a list of CPUs, this gives the first. */
static bool read_number(int cpu, const char *file, uint32_t *number)
{
	char text[32];
	if (!read_text(cpu, file, text, sizeof(text)))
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

/* The first Zen has up to four dies in a package, each with its own data fabric. Some kernels show
 * them as one, and to count on one CPU of that would leave the others out. */
static bool hides_dies(const struct tt_processor *processor, int cpu)
{
	char die[256];
	char package[256];
	return processor->family >= TT_FAMILY_ZEN && processor->family < TT_FAMILY_ZEN3 &&
	       processor->nodes_per_package > 1 &&
	       !(read_text(cpu, "topology/die_cpus_list", die, sizeof(die)) &&
		 read_text(cpu, "topology/package_cpus_list", package, sizeof(package)) &&
		 strcmp(die, package) != 0);
}

static struct tt_error *find_unit(const struct tt_processor *processor, int cpu,
				  enum tt_bank_scope scope, uint64_t *unit)
{
	bool of_node = scope == TT_BANK_OF_NODE;
	if (of_node && hides_dies(processor, cpu))
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_REFUSED,
				"the package of CPU %d has %u dies, each with its own data fabric, but this kernel does not tell which CPUs are on which",
				cpu, processor->nodes_per_package),
			"leave out the amd_df events, or boot a kernel whose /sys/devices/system/cpu/cpu%d/topology/die_cpus_list shows one die",
			cpu);
	if (of_node ? find_node(processor, cpu, unit)
		    : find_cache(cpu, scope == TT_BANK_OF_L2_CACHE ? 2 : 3, unit))
		return NULL;
	return tt_error_remedied(tt_errorf(TT_ERR_SYSTEM,
					   "/sys does not tell which CPUs share the %s of CPU %d",
					   of_node ? "node" : "cache", cpu),
				 "mount /sys, or count only the core's events");
}

struct tt_error *tt_topology_unit(const struct tt_processor *processor, int cpu,
				  enum tt_bank_scope scope, uint64_t *unit)
{
	*unit = (uint64_t)cpu;
	if (scope == TT_BANK_OF_CPU)
		return NULL;
	struct tt_shortage_mark mark = tt_shortage_mark();
	return tt_unless_short(mark, find_unit(processor, cpu, scope, unit),
			       "read the topology in /sys");
}
