#include "analysis/diff_fairness.h"

#include <stdio.h>
#include <strings.h>

struct event_name {
	char text[256];
};

/* Without modifiers, and without the settings and aliases that perf's names may have. */
static struct event_name plain_name(const char *event)
{
	static const char *const aliases[][2] = {
		{"task-clock", "cpu-clock"},	  {"cpu-cycles", "cycles"},
		{"faults", "page-faults"},	  {"cs", "context-switches"},
		{"migrations", "cpu-migrations"}, {"branch-instructions", "branches"},
	};
	struct event_name name;
	(void)snprintf(name.text, sizeof(name.text), "%s", event);
	char *colon = strrchr(name.text, ':'), *slash = strrchr(name.text, '/');
	if (colon && !colon[1 + strspn(colon + 1, TT_EVENT_MODIFIERS)])
		*colon = 0;
	if (slash && slash != strchr(name.text, '/'))
		*slash = 0;
	slash = strchr(name.text, '/');
	if (slash && (!strncmp(slash, "/period=", 8) || !strncmp(slash, "/freq=", 6)))
		*slash = 0;
	for (size_t i = 0; i < TT_COUNT(aliases); i++)
		if (strcasecmp(name.text, aliases[i][0]) == 0)
			(void)snprintf(name.text, sizeof(name.text), "%s", aliases[i][1]);
	return name;
}

static bool same_event(const char *one, const char *other)
{
	return strcasecmp(plain_name(one).text, plain_name(other).text) == 0;
}

struct tt_error *tt_diff_check_events(const struct tt_coverage *before,
				      const struct tt_coverage *after)
{
	if (same_event(before->event, after->event))
		return NULL;
	struct tt_error *error = tt_errorf(
		TT_ERR_ARGUMENT,
		"the old recording is of %s and the new one of %s: weights of different events cannot be compared",
		before->event, after->event);
	for (size_t i = 0; before->event_names && i <= before->other_events; i++)
		for (size_t j = 0; after->event_names && j <= after->other_events; j++)
			if (same_event(before->event_names[i], after->event_names[j]))
				return tt_error_remedied(error,
							 "both have %s; choose it with --event",
							 plain_name(after->event_names[j]).text);
	return tt_error_remedied(error, "record both with the same %s",
				 before->wall_clock || after->wall_clock ? "use of --off-cpu"
									 : "-e");
}

static bool differ_in_length(const struct tt_coverage *before, const struct tt_coverage *after)
{
	uint64_t longer = TT_MAX(before->duration, after->duration);
	return longer - TT_MIN(before->duration, after->duration) > longer / 20;
}

void tt_diff_find_warnings(const struct tt_selection *before, const struct tt_selection *after,
			   const char *warnings[TT_DIFF_MOST_WARNINGS])
{
	const struct tt_coverage *old = &before->coverage, *new = &after->coverage;
	const struct tt_profile *one = before->profile, *other = after->profile;
	if (old->user_only != new->user_only && (old->kernel_weight || new->kernel_weight))
		*warnings++ =
			old->user_only
				? "Only the new recording sampled the kernel, which looks like growth; --where mode=user compares like with like."
				: "Only the old recording sampled the kernel, which looks like a saving; --where mode=user compares like with like.";
	if (old->kernel_only != new->kernel_only && (old->user_weight || new->user_weight))
		*warnings++ =
			"Only one recording sampled user mode; --where mode=kernel compares like with like.";
	if ((one->origin.target != TT_TARGET_KIND_COMMAND ||
	     other->origin.target != TT_TARGET_KIND_COMMAND) &&
	    differ_in_length(old, new))
		*warnings++ =
			"The recordings watched running programs for different lengths of time; --time can take as much of each.";
	if (one->outcome.ended && other->outcome.ended &&
	    one->outcome.wait_status != other->outcome.wait_status)
		*warnings++ = "The commands ended differently, so one may have done less work.";
}
