#include "kernel/perf.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/shortage.h"
#include "kernel/files.h"

int tt_perf_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group)
{
	attr->size = sizeof(*attr);
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, group, PERF_FLAG_FD_CLOEXEC);
}

static bool can_open_clock(bool in_kernel)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .config = PERF_COUNT_SW_CPU_CLOCK,
				       .disabled = 1,
				       .exclude_kernel = !in_kernel,
				       .exclude_hv = 1};
	TT_AUTO_CLOSE int fd = tt_perf_open(&attr, 0, -1, -1);
	return fd >= 0;
}

bool tt_perf_is_refused(void)
{
	return !can_open_clock(false) && !tt_shortage_note(errno);
}

bool tt_perf_may_count_kernel(void)
{
	return can_open_clock(true);
}

int tt_perf_paranoid_level(void)
{
	return (int)tt_file_number("/proc/sys/kernel/perf_event_paranoid", 2);
}

bool tt_has_capability(int capability)
{
	/* Capabilities within a user namespace count for nothing here. */
	char map[64];
	if (tt_file_text(map, sizeof(map), "/proc/self/uid_map") && !strstr(map, "4294967295"))
		return false;
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[capability / 32].effective >> capability % 32 & 1;
}

/* The kernel rejects unknown flags before it looks at anything else, so any other answer to
 * them comes from a filter in front of it. */
static bool filtered_by_seccomp(void)
{
	return prctl(PR_GET_SECCOMP) > 0 &&
	       syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno != EINVAL;
}

static struct tt_error *explain_denial(const struct perf_event_attr *attr, pid_t pid,
				       const char *name)
{
	int needed = 2;
	if (pid == -1)
		needed = 0;
	else if (!attr->exclude_kernel)
		needed = 1;
	int level = tt_perf_paranoid_level();
	if (level > needed && !tt_has_capability(CAP_PERFMON) && !tt_has_capability(CAP_SYS_ADMIN))
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_REFUSED,
				"the kernel refuses %s: kernel.perf_event_paranoid is %d, and this needs %d or less",
				name, level, needed),
			"run `sudo sysctl kernel.perf_event_paranoid=%d`", needed);
	if (pid > 0)
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_REFUSED,
				"the kernel refuses %s on process %d: it is another user's or privileged, or a security module forbids it",
				name, pid),
			"run ticktally as that process's user, or with sudo");
	return tt_error_remedied(
		tt_errorf(TT_ERR_REFUSED, "a security module or kernel lockdown refuses %s", name),
		"look for the denial in `sudo dmesg`");
}

static uint64_t exchange_file_limit(uint64_t wanted)
{
	struct rlimit files = {0};
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){(rlim_t)TT_MIN(wanted, files.rlim_max), files.rlim_max});
	return files.rlim_cur;
}

uint64_t tt_file_limit_raise(void)
{
	return exchange_file_limit(UINT64_MAX);
}

void tt_file_limit_restore(uint64_t limit)
{
	exchange_file_limit(limit);
}

static struct tt_error *explain_open_files(const char *name)
{
	struct rlimit limit = {0};
	getrlimit(RLIMIT_NOFILE, &limit);
	return tt_error_remedied(
		tt_error_numbered(
			EMFILE, tt_errorf(TT_ERR_REFUSED,
					  "cannot open %s: the limit of %llu open files is reached",
					  name, (unsigned long long)limit.rlim_cur)),
		"raise it with `ulimit -n 65536`, as root if the hard limit is lower");
}

struct tt_error *tt_perf_refusal(int number, const struct perf_event_attr *attr, pid_t pid,
				 const char *name)
{
	if (filtered_by_seccomp())
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_REFUSED,
				"a seccomp filter refuses perf_event_open, as most containers do by default"),
			"allow that call; for Docker, use `docker run --cap-add PERFMON` or `--security-opt seccomp=unconfined`");
	switch (number) {
	case EACCES:
	case EPERM:
		return explain_denial(attr, pid, name);
	case EMFILE:
		return explain_open_files(name);
	case ENOSYS:
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED, "this kernel has no perf_event_open"),
			"use a kernel built with CONFIG_PERF_EVENTS");
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED, "this machine does not support %s", name),
			"choose another event; virtual machines often have no hardware counters");
	default:
		return tt_error_system(number, "cannot open %s", name);
	}
}
