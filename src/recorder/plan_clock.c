#include "recorder/plan.h"

#include <math.h>
#include <strings.h>

#include "kernel/files.h"
#include "unwind/machine.h"

#define DEFAULT_FREQUENCY 999
#define LOWEST_FREQUENCY 0.1
/* The kernel's clock events never fire more often. */
#define HIGHEST_CLOCK_FREQUENCY 100000
enum {
	SMALLEST_STACK_COPY = 512,
	LARGEST_STACK_COPY = 65024
};

static struct tt_error *choose_event(const char *name, struct tt_live_request *request)
{
	static const struct {
		const char *name;
		uint64_t config;
	} clocks[] = {{"cpu-clock", PERF_COUNT_SW_CPU_CLOCK},
		      {"task-clock", PERF_COUNT_SW_TASK_CLOCK}};
	for (size_t i = 0; i < TT_COUNT(clocks); i++) {
		if (name && strcasecmp(name, clocks[i].name) != 0)
			continue;
		request->event_name = clocks[i].name;
		request->event.type = PERF_TYPE_SOFTWARE;
		request->event.config = clocks[i].config;
		return NULL;
	}
	return tt_error_remedied(tt_errorf(TT_ERR_UNSUPPORTED, "cannot sample '%s'", name),
				 "use cpu-clock or task-clock");
}

static struct tt_error *choose_rate(const struct tt_record_opts *opts, struct tt_profile *profile,
				    struct tt_live_request *request)
{
	if (opts->period && opts->frequency != 0)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "both a frequency and a period were given"),
			"give one of them");
	double rate = opts->frequency != 0 ? opts->frequency : DEFAULT_FREQUENCY;
	if (opts->period)
		rate = (double)TT_SECOND / (double)opts->period;
	if (!(rate >= LOWEST_FREQUENCY))
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "cannot sample %g times a second", rate),
			"choose at least %g", LOWEST_FREQUENCY);
	int64_t limit = tt_file_number("/proc/sys/kernel/perf_event_max_sample_rate", INT64_MAX);
	double highest = (double)TT_MIN(limit, HIGHEST_CLOCK_FREQUENCY);
	if (rate > highest) {
		TT_TRY_ALLOC(tt_profile_warn(
			profile,
			"sampled at %g Hz instead of %g, the most that the kernel allows (kernel.perf_event_max_sample_rate)",
			highest, rate));
		rate = highest;
	}
	request->rate = rate;
	request->event.sample_period = (uint64_t)llround((double)TT_SECOND / rate);
	return NULL;
}

struct tt_error *tt_plan_sampling(const struct tt_record_opts *opts, struct tt_profile *profile,
				  struct tt_live_request *request)
{
	const struct tt_machine *machine = tt_machine_native(sizeof(void *));
	if (!machine)
		return tt_errorf(TT_ERR_UNSUPPORTED, "cannot unwind stacks on this architecture");
	if (opts->stack_copy &&
	    (opts->stack_copy < SMALLEST_STACK_COPY || opts->stack_copy > LARGEST_STACK_COPY))
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "cannot copy %u bytes of stack",
						   opts->stack_copy),
					 "choose from %d to %d", SMALLEST_STACK_COPY,
					 LARGEST_STACK_COPY);
	*request = (struct tt_live_request){.register_mask = machine->perf_mask,
					    .stack_copy = opts->stack_copy};
	TT_TRY(choose_event(opts->events, request));
	return choose_rate(opts, profile, request);
}
