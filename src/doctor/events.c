/* Checks of which events open. */
#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <ticktally/counters.h>

#include "arch/counter.h"
#include "arch/cpuid.h"
#include "base/shortage.h"
#include "doctor/check.h"
#include "event/tracepoint.h"
#include "event/vendor.h"
#include "kernel/ring.h"
#include "source/tracer/tracer.h"

/* Why the kernel refuses a clock that is described as `what`, or NULL. */
static struct tt_error *try_clock(const char *what, pid_t pid, bool kernel_mode)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .config = PERF_COUNT_SW_CPU_CLOCK,
				       .sample_period = TT_MILLISECOND,
				       .disabled = 1,
				       .exclude_kernel = !kernel_mode,
				       .exclude_hv = 1};
	TT_AUTO_CLOSE int fd = tt_perf_open(&attr, pid, pid < 0 ? sched_getcpu() : -1, -1);
	return fd < 0 ? tt_perf_refusal(errno, &attr, pid, what) : NULL;
}

static struct tt_error *try_counting(const char *events)
{
	struct tt_counters *counters;
	TT_TRY(tt_counters_open(events, NULL, &counters));
	tt_counters_close(counters);
	return NULL;
}

/* On a child that is never released. */
static struct tt_error *try_ptrace(void)
{
	static char name[] = "true";
	TT_CLEANUP(tt_child_close) struct tt_child child;
	TT_TRY(tt_child_fork(&child, (char *[]){name, NULL}, 0, NULL));
	return tt_tracer_check(child.pid);
}

static void add_ptrace_verdict(struct tt_report *report)
{
	TT_CLEANUP(tt_error_freep) struct tt_error *obstacle = try_ptrace();
	size_t used = strlen(report->detail);
	(void)snprintf(report->detail + used, sizeof(report->detail) - used, "; %s",
		       obstacle ? tt_error_cause(obstacle)
				: "record will sample CPU time with ptrace instead");
}

void tt_check_perf_events(struct tt_report *report)
{
	if (tt_report_obstacle(report, try_clock("perf events", 0, false))) {
		if (tt_perf_is_refused())
			add_ptrace_verdict(report);
		return;
	}
	tt_report_set(report, TT_VERDICT_OK, "",
		      "perf_event_open works; kernel.perf_event_paranoid is %d",
		      tt_perf_paranoid_level());
}

void tt_check_software(struct tt_report *report)
{
	if (!tt_report_obstacle(report, try_counting("task-clock,context-switches,page-faults")))
		tt_report_set(report, TT_VERDICT_OK, "",
			      "CPU time, context switches and page faults can be counted");
}

static bool is_virtual(void)
{
#if defined(__x86_64__)
	struct tt_cpuid cpuid;
	return tt_cpuid_read(&cpuid) && tt_cpuid_is_virtual(&cpuid);
#else
	char maker[64];
	return access("/proc/device-tree/hypervisor", F_OK) == 0 ||
	       (tt_file_text(maker, sizeof(maker), "/sys/class/dmi/id/sys_vendor") &&
		(strstr(maker, "QEMU") || strstr(maker, "VMware")));
#endif
}

void tt_check_hardware(struct tt_report *report)
{
	if (tt_report_obstacle(report, try_clock("perf events", 0, false)))
		return;
	TT_AUTO_SYSTEM system = tt_event_system_native();
	if (tt_report_obstacle(report, tt_pmus_load(&system)))
		return;
	bool failed = tt_report_obstacle(report, try_counting("cycles,instructions"));
	if (!failed)
		tt_report_set(report, TT_VERDICT_OK, "", "cycles and instructions can be counted%s",
			      system.core_types > 1 ? ", on each type of core" : "");
	else if (!system.core_types && is_virtual())
		tt_report_set(
			report, TT_VERDICT_MISSING,
			"give the guest a PMU (QEMU: `-cpu host,pmu=on`), or use a bare-metal machine",
			"this virtual machine has no PMU");
	else if (!system.core_types)
		tt_report_set(report, TT_VERDICT_MISSING,
			      "`sudo dmesg | grep -iE 'pmu|performance events'` shows why",
			      "the kernel found no PMU");
}

void tt_check_user_reads(struct tt_report *report)
{
	TT_CLEANUP(tt_events_free) tt_events events = {0};
	if (tt_report_obstacle(report, tt_events_parse("instructions:u", &events)))
		return;
	struct perf_event_attr *attr = &events.items->parts.items->attr;
#ifdef TT_ARCH_ACCESS_CONFIG1
	const char *remedy = "run `sudo sysctl kernel.perf_user_access=1`";
	attr->config1 |= TT_ARCH_ACCESS_CONFIG1;
#else
	const char *remedy = "run `echo 1 | sudo tee /sys/bus/event_source/devices/cpu*/rdpmc`";
#endif
	TT_AUTO_CLOSE int fd = TT_NOTING_SHORTAGE(tt_perf_open(attr, 0, -1, -1));
	if (fd < 0 || !TT_ARCH_READS_COUNTERS) {
		tt_report_set(report, TT_VERDICT_MISSING, "", "%s",
			      fd < 0 ? "they need hardware counters"
				     : "this architecture has none");
		return;
	}
	size_t size = (size_t)getpagesize();
	struct perf_event_mmap_page *page = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		tt_report_obstacle(report, tt_ring_refusal(errno));
		return;
	}
	bool allowed = page->cap_user_rdpmc;
	munmap(page, size);
	tt_report_set(report, allowed ? TT_VERDICT_OK : TT_VERDICT_MISSING, remedy,
		      "a thread reads its hardware counters %s a system call",
		      allowed ? "without" : "only with");
}

void tt_check_kernel_mode(struct tt_report *report)
{
	if (!tt_report_obstacle(report, try_clock("samples of kernel mode", 0, true)))
		tt_report_set(report, TT_VERDICT_OK, "", "samples and counts include the kernel");
}

void tt_check_system_wide(struct tt_report *report)
{
	if (!tt_report_obstacle(report, try_clock("events on whole CPUs", -1, true)))
		tt_report_set(report, TT_VERDICT_OK, "", "-a and -C can follow every process");
}

void tt_check_tracepoints(struct tt_report *report)
{
	TT_AUTO_SYSTEM system = tt_event_system_native();
	if (!tt_report_obstacle(report, tt_tracepoints_obstacle(&system)) &&
	    (tt_perf_may_count_kernel() ||
	     !tt_report_obstacle(report, try_counting("sched:sched_switch"))))
		tt_report_set(report, TT_VERDICT_OK, "",
			      "you may read tracefs and count in the kernel");
}

void tt_check_vendor_names(struct tt_report *report)
{
	if (!tt_report_obstacle(report, tt_vendor_obstacle()))
		tt_report_set(report, TT_VERDICT_OK, "", "libpfm4 knows this processor");
}
