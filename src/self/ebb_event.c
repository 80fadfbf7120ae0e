#include "self/ebb_event.h"

#include <errno.h>
#include <string.h>

#include "arch/ebb.h"
#include "kernel/files.h"

#if TT_ARCH_HAS_EBB

#define EBB_REQUEST (UINT64_C(1) << 63)

enum {
	PMC_SHIFT = 16,
	PMC_MASK = 0xf,
	PROGRAMMABLE_PMCS = 4,
	/* From POWER8 on, any programmable counter takes the first two codes. */
	CYCLES = 0x1e,
	INSTRUCTIONS = 0x02,
	INSTRUCTIONS_ON_PMC5 = 0x500fa,
	CYCLES_ON_PMC6 = 0x600f4,
};

/* The other generic events differ between processors, and the kernel publishes their codes. */
static uint64_t published_code(uint64_t generic)
{
	static const char *const names[] = {
		[PERF_COUNT_HW_CACHE_REFERENCES] = "cache-references",
		[PERF_COUNT_HW_CACHE_MISSES] = "cache-misses",
		[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branch-instructions",
		[PERF_COUNT_HW_BRANCH_MISSES] = "branch-misses",
		[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stalled-cycles-frontend",
		[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stalled-cycles-backend",
	};
	static const char key[] = "event=";
	char text[64];
	if (generic >= TT_COUNT(names) || !names[generic] ||
	    !tt_file_text(text, sizeof(text), "/sys/bus/event_source/devices/cpu/events/%s",
			  names[generic]) ||
	    strncmp(text, key, strlen(key)) != 0)
		return 0;
	return strtoull(text + strlen(key), NULL, 0);
}

/* 0 if there is none. */
static uint64_t raw_code(const struct perf_event_attr *attr)
{
	if (attr->type == PERF_TYPE_RAW)
		return attr->config & ~EBB_REQUEST;
	if (attr->type != PERF_TYPE_HARDWARE)
		return 0;
	if (attr->config == PERF_COUNT_HW_CPU_CYCLES)
		return CYCLES;
	if (attr->config == PERF_COUNT_HW_INSTRUCTIONS)
		return INSTRUCTIONS;
	return published_code(attr->config);
}

bool tt_ebb_event_is_known(const struct perf_event_attr *attr)
{
	return raw_code(attr) != 0;
}

static unsigned named_pmc(uint64_t code)
{
	return code >> PMC_SHIFT & PMC_MASK;
}

/* Leaves the code as it is if no counter is free for it. */
static uint64_t with_counter(uint64_t code, unsigned taken)
{
	if (named_pmc(code))
		return code;
	for (uint64_t pmc = 0; pmc < PROGRAMMABLE_PMCS; pmc++)
		if (!(taken >> pmc & 1))
			return code | (pmc + 1) << PMC_SHIFT;
	if (code == CYCLES)
		return CYCLES_ON_PMC6;
	return code == INSTRUCTIONS ? INSTRUCTIONS_ON_PMC5 : code;
}

/* Kernels before 5.13 lack the flag. */
static bool can_remove_on_exec(void)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .config = PERF_COUNT_SW_DUMMY,
				       .disabled = 1,
				       .exclude_kernel = 1,
				       .remove_on_exec = 1};
	TT_AUTO_CLOSE int fd = tt_perf_open(&attr, 0, -1, -1);
	return fd >= 0 || errno != EINVAL;
}

struct tt_error *tt_ebb_event_place(struct perf_event_attr *attr, const char *name, unsigned taken,
				    unsigned *pmc)
{
	uint64_t code = with_counter(raw_code(attr), taken);
	unsigned number = named_pmc(code);
	if (number > TT_PMC_COUNT)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
						   "%s names PMC%u, and there are only %d", name,
						   number, TT_PMC_COUNT),
					 "put the counter, or 0 for any, in bits 16 to 19");
	if (!number || taken >> (number - 1) & 1)
		return tt_error_remedied(
			tt_errorf(TT_ERR_LIMIT,
				  "this thread's other events have every counter that can count %s",
				  name),
			"close one, or open first the events whose codes name a counter");
	*pmc = number - 1;
	/* The kernel refuses a period, a frequency, a sample type, inherit and enable_on_exec. */
	*attr = (struct perf_event_attr){.type = PERF_TYPE_RAW,
					 .config = code | EBB_REQUEST,
					 .config1 = attr->config1,
					 .config2 = attr->config2,
					 .disabled = 1,
					 .pinned = 1,
					 .exclusive = 1,
					 .exclude_user = attr->exclude_user,
					 .exclude_kernel = attr->exclude_kernel,
					 .exclude_hv = attr->exclude_hv,
					 /* The new program has no entry to branch to. */
					 .remove_on_exec = can_remove_on_exec()};
	return NULL;
}

#endif
