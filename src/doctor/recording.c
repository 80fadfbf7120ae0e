/* Checks of the limits and the symbols that shape a recording. */
#include <gnu/lib-names.h>
#include <inttypes.h>
#include <link.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/resource.h>

#include "doctor/check.h"
#include "kernel/files.h"
#include "kernel/ring.h"
#include "object/debug_file.h"
#include "object/kallsyms.h"
#include "source/sizing.h"

enum {
	USUAL_RATE = 999,
	/* Attaching takes a descriptor for each thread, and for each event or CPU. */
	AMPLE_FILES = 4096,
};

static enum tt_verdict ok_if(bool whole)
{
	return whole ? TT_VERDICT_OK : TT_VERDICT_LIMITED;
}

static void ignore_symbol(void *context, uint64_t address, const char *name, bool global)
{
	(void)context, (void)address, (void)name, (void)global;
}

void tt_check_kernel_symbols(struct tt_report *report)
{
	/* An empty range stops at the first function, which shows whether addresses are hidden. */
	const struct tt_kallsyms_query nothing = {UINT64_MAX, 0, ignore_symbol};
	if (!tt_report_obstacle(report, tt_kallsyms_read(TT_KALLSYMS_PATH, &nothing)))
		tt_report_set(report, TT_VERDICT_OK, "",
			      TT_KALLSYMS_PATH " names the kernel's functions");
	else if (access(TT_KALLSYMS_PATH, R_OK) == 0)
		tt_report_set(
			report, TT_VERDICT_MISSING,
			"run `sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`",
			TT_KALLSYMS_PATH " hides its addresses from this user");
}

void tt_check_locked_memory(struct tt_report *report)
{
	TT_AUTO_FREE tt_cpu_list cpus = {0};
	if (tt_report_obstacle(report, tt_cpu_list_online(&cpus)))
		return;
	struct tt_sizes wanted = {0};
	struct tt_sizes allowed = {0};
	tt_sizes_choose(USUAL_RATE, SIZE_MAX, 0, &wanted);
	bool fits = tt_sizes_choose(USUAL_RATE, tt_ring_size_limit(cpus.count), 0, &allowed);
	char remedy[96];
	(void)snprintf(remedy, sizeof(remedy), "run `sudo sysctl kernel.perf_event_mlock_kb=%zu`",
		       (wanted.ring + (size_t)getpagesize()) / TT_KIB);
	if (fits)
		tt_report_set(
			report, ok_if(allowed.ring == wanted.ring), remedy,
			"at %d Hz, each CPU gets a ring of %zu KiB, and each sample %u bytes of stack",
			USUAL_RATE, allowed.ring / TT_KIB, allowed.stack_copy);
	else
		tt_report_set(report, TT_VERDICT_MISSING, remedy,
			      "too little for a ring on each CPU");
}

void tt_check_open_files(struct tt_report *report)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_NOFILE, &limit);
	tt_report_set(report, ok_if(limit.rlim_cur >= AMPLE_FILES),
		      limit.rlim_max >= AMPLE_FILES ? "run `ulimit -n $(ulimit -Hn)`"
						    : "run `sudo prlimit --pid $$ --nofile=65536`",
		      "%ju; attaching takes one for each thread and event",
		      (uintmax_t)limit.rlim_cur);
}

void tt_check_sample_rate(struct tt_report *report)
{
	int64_t limit = tt_file_number("/proc/sys/kernel/perf_event_max_sample_rate", -1);
	if (limit < 0)
		tt_report_set(report, TT_VERDICT_LIMITED, "",
			      "kernel.perf_event_max_sample_rate cannot be read");
	else
		tt_report_set(report, ok_if(limit >= USUAL_RATE),
			      "run `sudo sysctl kernel.perf_event_max_sample_rate=100000`",
			      "the kernel allows %" PRId64 " samples a second", limit);
}

void tt_check_other_stacks(struct tt_report *report)
{
	int64_t scope = tt_file_number("/proc/sys/kernel/yama/ptrace_scope", 0);
	const char *remedy = "run `sudo sysctl kernel.yama.ptrace_scope=0`";
	if (scope >= 3)
		tt_report_set(report, TT_VERDICT_MISSING,
			      "lower kernel.yama.ptrace_scope in /etc/sysctl.d, and reboot",
			      "Yama forbids reading any other process's stack");
	else if (scope == 0 || tt_has_capability(CAP_SYS_PTRACE))
		tt_report_set(report, TT_VERDICT_OK, "",
			      "Yama does not forbid reading other processes' stacks");
	else if (scope == 1)
		tt_report_set(
			report, TT_VERDICT_LIMITED, remedy,
			"Yama allows reading the stacks only of commands that ticktally starts");
	else
		tt_report_set(report, TT_VERDICT_MISSING, remedy,
			      "Yama lets only root read other processes' stacks");
}

static int find_libc(struct dl_phdr_info *library, size_t size, void *path)
{
	(void)size;
	if (!strstr(library->dlpi_name, "/" LIBC_SO))
		return 0;
	*(const char **)path = library->dlpi_name;
	return 1;
}

void tt_check_libc_symbols(struct tt_report *report)
{
	const char *path = NULL;
	if (!dl_iterate_phdr(find_libc, (void *)&path)) {
		tt_report_set(report, TT_VERDICT_LIMITED, "",
			      "a static program cannot tell which libc others use");
		return;
	}
	TT_CLEANUP(tt_elf_closep) struct tt_elf *libc = NULL;
	if (tt_report_obstacle(report, tt_elf_open(path, &libc)))
		return;
	TT_CLEANUP(tt_elf_closep) struct tt_elf *debug = tt_debug_file_open(libc);
	bool named = debug || tt_elf_find_section(libc, ".symtab");
	tt_report_set(report, ok_if(named),
		      "run `sudo apt install libc6-dbg` or `sudo dnf debuginfo-install glibc`",
		      "libc's internal functions have %s", named ? "names" : "no names");
}
