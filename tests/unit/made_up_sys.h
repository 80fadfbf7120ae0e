/* Made-up trees of /sys, for the machines "amd", "intel" and "arm". */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"

#define PMU "/sys/bus/event_source/devices/"
#define TRACE "/sys/kernel/debug/tracing/events/"

static const char *const sys_files[][2] = {
	{"amd" PMU "cpu/type", "4"},
	{"amd" PMU "cpu/format/event", "config:0-7,32-35"},
	{"amd" PMU "cpu/format/umask", "config:8-15"},
	{"amd" PMU "cpu/format/edge", "config:18"},
	{"amd" PMU "cpu/format/ldlat", "config1:0-15"},
	{"amd" PMU "cpu/events/Retired", "event=0xc0,umask=1"},
	{"amd" PMU "cpu/events/open", "event=1,umask=?"},
	{"amd" PMU "amd_df/type", "11"},
	{"amd" PMU "amd_df/cpumask", "0"},
	{"amd" PMU "amd_df/format/event", "config:0-7,32-35,59-60"},
	{"amd" PMU "amd_l3/type", "12"},
	{"amd" PMU "amd_l3/cpumask", "0,8"},
	{"amd" PMU "software/type", "1"},
	{"amd" TRACE "enable", "0"},
	{"amd" TRACE "sched/enable", "0"},
	{"amd" TRACE "sched/sched_switch/id", "316"},
	{"amd" TRACE "sched/sched_wakeup/id", "318"},
	{"intel" PMU "cpu_atom/type", "10"},
	{"intel" PMU "cpu_atom/cpus", "4-7"},
	{"intel" PMU "cpu_core/type", "4"},
	{"intel" PMU "cpu_core/cpus", "0-3"},
	{"intel" PMU "cpu_core/events/slots", "config=0x400"},
	{"intel" PMU "uncore_imc_0/type", "20"},
	{"intel" PMU "uncore_imc_0/cpumask", "0"},
	{"intel" PMU "uncore_imc_0/events/reads", "config=4"},
	{"intel" PMU "uncore_imc_0/events/reads.scale", "6.103515625e-5"},
	{"intel" PMU "uncore_imc_0/events/reads.unit", "MiB"},
	{"intel" PMU "uncore_imc_1/type", "21"},
	{"intel" PMU "uncore_imc_1/cpumask", "0"},
	{"intel" PMU "uncore_imc_1/events/reads", "config=4"},
	{"intel" PMU "uncore_imc_1/events/reads.scale", "6.103515625e-5"},
	{"intel" PMU "uncore_imc_1/events/ticks", "config=0"},
	{"intel" PMU "uncore_imc_free_0/type", "22"},
	{"intel" PMU "uncore_imc_free_0/events/ticks", "config=0"},
	{"arm" PMU "armv8_cortex_a53/type", "8"},
	{"arm" PMU "armv8_cortex_a53/cpus", "0-3"},
	{"arm" PMU "armv8_cortex_a72/type", "9"},
	{"arm" PMU "armv8_cortex_a72/cpus", "4-5"},
};

/* Makes each machine's root in the folder `top`. */
static inline bool make_up_sys(const char *top)
{
	for (size_t i = 0; i < TT_COUNT(sys_files); i++) {
		char path[PATH_MAX];
		(void)snprintf(path, sizeof(path), "%s/%s", top, sys_files[i][0]);
		for (char *slash = path + strlen(top); (slash = strchr(slash + 1, '/'));
		     *slash = '/') {
			*slash = '\0';
			mkdir(path, 0700);
		}
		FILE *file = fopen(path, "we");
		if (!file)
			return false;
		(void)fprintf(file, "%s\n", sys_files[i][1]);
		if (fclose(file) != 0)
			return false;
	}
	return setenv("LIBPFM_FORCE_PMU", "skl", 1) == 0;
}
