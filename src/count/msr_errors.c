#include "count/msr_errors.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "kernel/files.h"
#include "kernel/msr.h"

#define FREE_COUNTERS "stop other profilers, and the NMI watchdog (`sysctl kernel.nmi_watchdog=0`)"

struct tt_error *tt_msr_explain_open(int cpu, int number)
{
	switch (number) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return tt_error_remedied(
			tt_errorf(TT_ERR_REFUSED, "no msr driver serves /dev/cpu/%d/msr", cpu),
			"load it with `sudo modprobe msr`; a container must be given the device too");
	case EACCES:
		return tt_error_remedied(
			tt_errorf(TT_ERR_REFUSED, "no permission to open /dev/cpu/%d/msr", cpu),
			"run as root; others need access to the file, and CAP_SYS_RAWIO");
	case EPERM:
		return tt_error_remedied(
			tt_errorf(TT_ERR_REFUSED,
				  "opening /dev/cpu/%d/msr needs the capability CAP_SYS_RAWIO",
				  cpu),
			"run as root; in a container, add the capability and allow the device");
	default:
		return tt_error_system(number, "cannot open /dev/cpu/%d/msr", cpu);
	}
}

static struct tt_error *explain_forbidden_write(void)
{
	char modes[128];
	if (tt_file_text(modes, sizeof(modes), "%s/sys/kernel/security/lockdown",
			 tt_msr_system_root()) &&
	    strchr(modes, '[') && !strstr(modes, "[none]"))
		return tt_error_remedied(
			tt_errorf(TT_ERR_REFUSED, "kernel lockdown forbids writes to registers"),
			"boot without lockdown, which Secure Boot often turns on, or count through the kernel's PMUs");
	return tt_error_remedied(
		tt_errorf(TT_ERR_REFUSED,
			  "the msr driver refuses writes, as it does with allow_writes=off"),
		"as root, `echo on > /sys/module/msr/parameters/allow_writes`");
}

struct tt_error *tt_msr_explain_access(int cpu, struct tt_lease_result result)
{
	const char *verb = result.outcome == TT_LEASE_WRITE_FAILED ? "write" : "read";
	if (result.outcome == TT_LEASE_IGNORED)
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_REFUSED,
				"register %#" PRIx32
				" of CPU %d does not keep what is written, as when a hypervisor ignores writes; trying has tainted the kernel",
				result.address, cpu),
			"give the virtual machine a PMU, as with QEMU's `-cpu host,pmu=on`, or count on the host");
	if (result.outcome == TT_LEASE_WRITE_FAILED && result.number == EPERM)
		return explain_forbidden_write();
	if (result.number == EIO)
		return tt_error_remedied(
			tt_errorf(TT_ERR_REFUSED,
				  "register %#" PRIx32
				  " of CPU %d faults on a %s, though CPUID announces it",
				  result.address, cpu, verb),
			"a virtual machine may lack these counters, and a processor may refuse an event's bits; `ticktally cpu` shows the registers");
	if (result.number == ENXIO)
		return tt_error_remedied(tt_errorf(TT_ERR_REFUSED, "CPU %d has gone offline", cpu),
					 "count again, on the CPUs that are online");
	return tt_error_remedied(tt_errorf(TT_ERR_SYSTEM,
					   "cannot %s register %#" PRIx32 " of CPU %d (errno %d)",
					   verb, result.address, cpu, result.number),
				 "`dmesg` may tell why");
}

struct tt_error *tt_msr_explain_loss(const char *event, int cpu, struct tt_lease_result result)
{
	if (result.outcome != TT_LEASE_TAKEN && result.outcome != TT_LEASE_SWITCHED)
		return tt_msr_explain_access(cpu, result);
	return tt_error_remedied(
		tt_errorf(
			TT_ERR_REFUSED,
			"%s has no count, because the kernel or another program took over its counter on CPU %d: %s %#" PRIx32
			" has changed",
			event, cpu,
			result.outcome == TT_LEASE_TAKEN ? "the select" : "the global control",
			result.address),
		FREE_COUNTERS ", and count again");
}

struct counter_list {
	char text[4 * TT_BANK_SIZE_LIMIT];
};

/* Such as "0-2,5". */
static struct counter_list list_counters(uint64_t counters)
{
	struct counter_list list = {"none"};
	for (char *at = list.text; counters;) {
		uint64_t rest = counters & (counters + (counters & -counters));
		int first = __builtin_ctzll(counters);
		int last = 63 - __builtin_clzll(counters ^ rest);
		at += sprintf(at, "%s%d", at == list.text ? "" : ",", first);
		if (last > first)
			at += sprintf(at, "-%d", last);
		counters = rest;
	}
	return list;
}

struct tt_error *tt_msr_explain_no_room(const char *event, int cpu, const struct tt_bank *bank,
					const struct tt_selector *selector, uint64_t vacant)
{
	uint64_t all = tt_bank_counters(bank);
	uint64_t in_use = all & ~vacant;
	return tt_error_remedied(
		tt_errorf(
			TT_ERR_REFUSED,
			"%s does not fit on CPU %d: it can use only %s counters %s%s%s (in use by others: %s; left for this list: %s)",
			event, cpu, bank->name, list_counters(selector->allowed & all).text,
			selector->partner ? ", together with the next one" : "",
			selector->of_node ? ", where no other core has an event of the node" : "",
			list_counters(in_use).text, list_counters(vacant).text),
		"count fewer events at once, as they cannot take turns here%s",
		in_use ? "; or " FREE_COUNTERS : "");
}
