#include "recorder/plan.h"

#include <linux/capability.h>
#include <math.h>

#include "event/event.h"
#include "recorder/values.h"
#include "source/pacing.h"
#include "source/values/ibs.h"
#include "unwind/machine.h"

#define DEFAULT_FREQUENCY 999
#define LOWEST_FREQUENCY 0.1
/* The kernel's clock events never fire more often. */
#define HIGHEST_CLOCK_FREQUENCY 100000
/* With a fixed period, the rate depends on the program. These guesses, all for one second, size
 * the rings and the stack copy. */
#define KERNEL_EVENTS 1e6
#define PROCESSOR_EVENTS 3e9
#define MOST_SAMPLES 40000
#define SAMPLES_IN_STRIDES 20000
enum {
	SMALLEST_STACK_COPY = 512,
	LARGEST_STACK_COPY = 65024,
	IBS_PERIOD_STEP = 16,
};

/* See pacing.h. They are prime, so that a loop seldom keeps step with one. */
static const uint64_t strides[] = {1, 7, 61, 509};

struct planner {
	const struct tt_record_opts *opts;
	struct tt_profile *profile;
	struct tt_request *request;
	double highest_rate;
};

/* One of the two is 0. */
struct pace {
	double frequency;
	uint64_t period;
};

static bool is_clock(const struct tt_event *event)
{
	return event->quantity == TT_QUANTITY_CPU_CLOCK ||
	       event->quantity == TT_QUANTITY_TASK_CLOCK;
}

static bool may_sample_kernel(void)
{
	return tt_perf_paranoid_level() <= 1 || tt_has_capability(CAP_PERFMON) ||
	       tt_has_capability(CAP_SYS_ADMIN);
}

static struct tt_error *check_event(const struct tt_event *event)
{
	if (!event->parts.count || event->parts.items->shared)
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED, "cannot sample '%s': %s", event->name,
				  event->parts.count ? "it counts for a whole node or cache"
						     : "the kernel only keeps its total"),
			"count it with `ticktally stat`");
	if (event->quantity != TT_QUANTITY_CONTEXT_SWITCHES &&
	    event->quantity != TT_QUANTITY_MIGRATIONS)
		return NULL;
	if (event->parts.items->attr.exclude_kernel)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT,
				  "'%s' never happens: it is an event of kernel mode", event->name),
			"leave out the modifier, or see where threads wait with --off-cpu");
	if (may_sample_kernel())
		return NULL;
	return tt_error_remedied(
		tt_errorf(
			TT_ERR_REFUSED,
			"cannot sample '%s': it happens in kernel mode, which this user may not sample",
			event->name),
		"see where threads wait with --off-cpu, or set kernel.perf_event_paranoid to 1");
}

/* An event's own terms come first, then the options. */
static struct pace asked_pace(const struct tt_record_opts *opts, const struct perf_event_attr *attr)
{
	if (attr->freq)
		return (struct pace){.frequency = (double)attr->sample_freq};
	if (attr->sample_period)
		return (struct pace){.period = attr->sample_period};
	if (opts->period || opts->frequency != 0)
		return (struct pace){opts->frequency, opts->period};
	if (attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT)
		return (struct pace){.period = 1};
	return (struct pace){.frequency = DEFAULT_FREQUENCY};
}

static struct tt_error *limit_rate(const struct planner *planner, double highest, double *rate)
{
	if (!(*rate >= LOWEST_FREQUENCY))
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "cannot sample %g times a second", *rate),
			"choose at least %g", LOWEST_FREQUENCY);
	if (*rate <= highest)
		return NULL;
	TT_TRY_ALLOC(tt_profile_warn(
		planner->profile,
		"sampled at %g Hz instead of %g, the most that the kernel allows (kernel.perf_event_max_sample_rate)",
		highest, *rate));
	*rate = highest;
	return NULL;
}

/* A clock's rate is a fixed period. */
static struct tt_error *pace_clock(const struct planner *planner, struct pace *pace,
				   struct tt_sampled_event *sampled)
{
	double rate = pace->period ? (double)TT_SECOND / (double)pace->period : pace->frequency;
	TT_TRY(limit_rate(planner, TT_MIN(planner->highest_rate, HIGHEST_CLOCK_FREQUENCY), &rate));
	pace->frequency = pace->period ? 0 : rate;
	pace->period = (uint64_t)llround((double)TT_SECOND / rate);
	sampled->rate = rate;
	sampled->attr.sample_period = pace->period;
	return NULL;
}

static struct tt_error *pace_by_period(struct pace *pace, struct tt_sampled_event *sampled)
{
	if (pace->period > INT64_MAX - IBS_PERIOD_STEP)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "the period of '%s' is too long", sampled->name),
			"choose a shorter one");
	if (tt_ibs_unit(&sampled->attr) != TT_IBS_NONE)
		pace->period = (pace->period + IBS_PERIOD_STEP - 1) & -(uint64_t)IBS_PERIOD_STEP;
	sampled->attr.sample_period = pace->period;
	double events =
		tt_event_is_counted_by_kernel(&sampled->attr) ? KERNEL_EVENTS : PROCESSOR_EVENTS;
	sampled->rate = fmin(fmax(events / (double)pace->period, DEFAULT_FREQUENCY), MOST_SAMPLES);
	return NULL;
}

static struct tt_error *pace_by_frequency(const struct planner *planner, struct pace *pace,
					  size_t stride, struct tt_sampled_event *sampled)
{
	TT_TRY(limit_rate(planner, planner->highest_rate, &pace->frequency));
	if (tt_event_is_counted_by_kernel(&sampled->attr)) {
		sampled->wanted = pace->frequency;
		sampled->rate = stride ? 0 : TT_MAX(pace->frequency, SAMPLES_IN_STRIDES);
		sampled->rests = stride > 0;
		sampled->attr.sample_period = strides[stride];
		return NULL;
	}
	/* The kernel holds a processor's counter to a rate well, from its tick up. */
	sampled->rate =
		round(TT_MIN(TT_MAX(pace->frequency, TT_CARRIER_RATE), planner->highest_rate));
	sampled->wanted = pace->frequency < TT_CARRIER_RATE ? pace->frequency : 0;
	sampled->attr.freq = 1;
	sampled->attr.sample_freq = (uint64_t)sampled->rate;
	sampled->attr.sample_type |= PERF_SAMPLE_PERIOD;
	return NULL;
}

static struct tt_error *set_pace(const struct planner *planner, const struct tt_event *event,
				 struct pace *pace, size_t stride, struct tt_sampled_event *sampled)
{
	if (is_clock(event))
		return pace_clock(planner, pace, sampled);
	return pace->period ? pace_by_period(pace, sampled)
			    : pace_by_frequency(planner, pace, stride, sampled);
}

/* Adds it to the request, with no pace yet. */
static struct tt_error *add_part(const struct planner *planner, const struct tt_event *event,
				 const struct tt_event_part *part, bool follows)
{
	tt_string name = tt_profile_string(planner->profile, event->name);
	struct tt_sampled_event sampled = {.attr = part->attr,
					   .index = (uint32_t)planner->profile->events.count,
					   .follows = follows};
	TT_TRY_ALLOC(name != TT_NONE);
	sampled.name = tt_profile_text(planner->profile, name);
	sampled.attr.freq = 0;
	sampled.attr.sample_period = 0;
	struct tt_request *request = planner->request;
	TT_TRY_ALLOC(tt_vector_push(&request->events, sampled));
	tt_cpu_list *cpus = &request->events.items[request->events.count - 1].cpus;
	TT_TRY_ALLOC(tt_vector_append(cpus, part->cpus.items, part->cpus.count));
	return NULL;
}

/* On a hybrid processor, each part of the leader takes the follower's part for the same CPUs. */
static struct tt_error *add_follower(const struct planner *planner, const struct tt_event *follower,
				     const struct tt_event_part *leader)
{
	tt_vector_each(part, &follower->parts)
		if (!part->cpus.count || !leader->cpus.count ||
		    part->cpus.items[0] == leader->cpus.items[0])
			return add_part(planner, follower, part, true);
	return NULL;
}

static struct tt_error *add_entry(const struct planner *planner, const struct tt_event *event,
				  struct pace pace)
{
	struct tt_profile *profile = planner->profile;
	struct tt_event_entry entry = {
		.name = tt_profile_string(profile,
					  planner->request->off_cpu ? "wall-clock" : event->name),
		.unit = tt_profile_string(profile, is_clock(event) ? "ns" : ""),
		.period = pace.period,
		.millihertz = (uint64_t)llround(pace.frequency * 1000)};
	TT_TRY_ALLOC(entry.name != TT_NONE && entry.unit != TT_NONE);
	tt_vector_each(other, &profile->events)
		if (other->name == entry.name)
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT, "'%s' is sampled twice", event->name),
				"give it once, or tell the two apart with a name= term");
	TT_TRY_ALLOC(tt_vector_push(&profile->events, entry));
	return NULL;
}

/* A breakpoint has only the first, since each would take one of very few debug registers. */
static bool takes_strides(const struct tt_event *event)
{
	uint32_t type = event->parts.items->attr.type;
	return type == PERF_TYPE_TRACEPOINT || (type == PERF_TYPE_SOFTWARE && !is_clock(event));
}

static bool has_strides(const struct planner *planner, const struct tt_event *event)
{
	return takes_strides(event) && !asked_pace(planner->opts, &event->parts.items->attr).period;
}

/* Strides take turns, and the parts of a hybrid event are on different CPUs. */
static bool can_share_group(const struct planner *planner, const struct tt_event *event)
{
	return event->group && event->parts.count == 1 && !has_strides(planner, event);
}

/* `event` is sampled, and the `followers` after it are read with its samples. */
static struct tt_error *add_event(const struct planner *planner, const struct tt_event *event,
				  size_t followers)
{
	struct tt_request *request = planner->request;
	struct pace pace = asked_pace(planner->opts, &event->parts.items->attr);
	bool strided = has_strides(planner, event);
	size_t count = strided ? TT_COUNT(strides) : event->parts.count;
	for (size_t i = 0; i < count; i++) {
		const struct tt_event_part *part = &event->parts.items[strided ? 0 : i];
		TT_TRY(add_part(planner, event, part, false));
		struct tt_sampled_event *sampled =
			&request->events.items[request->events.count - 1];
		TT_TRY(set_pace(planner, event, &pace, strided ? i : 0, sampled));
		if (followers)
			sampled->attr.read_format |= PERF_FORMAT_ID;
		tt_values_request(&sampled->attr, followers > 0, planner->opts->flags);
		for (size_t follower = 1; follower <= followers; follower++)
			TT_TRY(add_follower(planner, &event[follower], part));
	}
	return add_entry(planner, event, pace);
}

static struct tt_error *add_events(const struct planner *planner, const tt_events *events)
{
	tt_vector_each(event, events)
		TT_TRY(check_event(event));
	if (planner->request->off_cpu && (events->count > 1 || !is_clock(events->items)))
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT,
				  "a profile of wall time can sample only a clock"),
			"record other events in a run of their own");
	for (size_t i = 0, next; i < events->count; i = next) {
		const struct tt_event *event = &events->items[i];
		next = i + 1;
		while (event->reads_group && event->group && next < events->count &&
		       events->items[next].group == event->group)
			next++;
		size_t first = planner->request->events.count;
		TT_TRY(add_event(planner, event, next - i - 1));
		planner->request->events.items[first].joins =
			i && event[-1].group == event->group && can_share_group(planner, event) &&
			can_share_group(planner, &event[-1]);
	}
	return NULL;
}

static struct tt_error *check_options(const struct tt_record_opts *opts)
{
	if (opts->stack_copy &&
	    (opts->stack_copy < SMALLEST_STACK_COPY || opts->stack_copy > LARGEST_STACK_COPY))
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "cannot copy %u bytes of stack",
						   opts->stack_copy),
					 "choose from %d to %d", SMALLEST_STACK_COPY,
					 LARGEST_STACK_COPY);
	if (opts->period && opts->frequency != 0)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "both a frequency and a period were given"),
			"give one of them");
	return NULL;
}

struct tt_error *tt_plan_request(const struct tt_record_opts *opts, struct tt_profile *profile,
				 struct tt_request *request)
{
	const struct tt_machine *machine = tt_machine_native(sizeof(void *));
	if (!machine)
		return tt_errorf(TT_ERR_UNSUPPORTED, "cannot unwind stacks on this architecture");
	TT_TRY(check_options(opts));
	request->register_mask = machine->perf_mask;
	request->stack_copy = opts->stack_copy;
	request->off_cpu = opts->flags & TT_RECORD_OFF_CPU;
	TT_CLEANUP(tt_events_free) tt_events events = {0};
	TT_TRY(tt_events_parse(opts->events ? opts->events : "cpu-clock", &events));
	int64_t limit = tt_file_number("/proc/sys/kernel/perf_event_max_sample_rate",
				       HIGHEST_CLOCK_FREQUENCY);
	return add_events(&(struct planner){opts, profile, request, (double)limit}, &events);
}

void tt_plan_confirm(const struct tt_request *request, struct tt_profile *profile)
{
	static const uint32_t kinds[] = {[TT_TARGET_COMMAND] = TT_TARGET_KIND_COMMAND,
					 [TT_TARGET_PROCESSES] = TT_TARGET_KIND_PROCESSES,
					 [TT_TARGET_SYSTEM] = TT_TARGET_KIND_SYSTEM};
	profile->origin.target = kinds[request->target];
	tt_vector_each(event, &request->events)
		if (!event->follows)
			profile->events.items[event->index].user_only = event->attr.exclude_kernel;
}

void tt_plan_free(struct tt_request *request)
{
	tt_vector_each(event, &request->events)
		tt_vector_free(&event->cpus);
	tt_vector_free(&request->events);
	tt_vector_free(&request->pids);
}
