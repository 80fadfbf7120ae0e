#include "event/pmu.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "base/strings.h"
#include "event/nearest.h"

/* The ways in which a name can fit a PMU, best first. */
enum fit {
	FIT_EXACT,
	FIT_FAMILY,
	FIT_CORE,
	FIT_COUNT,
};

static bool fits(const struct tt_pmu *pmu, const char *head, enum fit fit)
{
	if (fit == FIT_EXACT)
		return !strcasecmp(pmu->name, head);
	if (fit == FIT_CORE)
		return pmu->core && !strcmp(head, "cpu");
	const char *name = pmu->name;
	if (tt_starts_with(name, "uncore_") && !tt_starts_with(head, "uncore"))
		name += strlen("uncore_");
	size_t length = tt_pmu_family_length(name);
	return !fnmatch(head, name, FNM_CASEFOLD) ||
	       (strlen(head) == length && !strncasecmp(head, name, length));
}

static struct tt_error *add_unit(struct tt_event_system *system, struct tt_pmu *pmu,
				 struct tt_terms *terms, struct tt_event *event)
{
	TT_TRY(tt_pmu_load(system, pmu));
	bool hybrid;
	if (pmu->core) /* Generic names among the terms depend on it. */
		TT_TRY(tt_pmus_hybrid(system, &hybrid));
	struct perf_event_attr attr = {.type = pmu->type};
	TT_TRY(tt_terms_apply(system, pmu, terms, &attr, event));
	if (event->parts.count && event->parts.items[0].shared != pmu->shared)
		return tt_error_remedied(
			tt_errorf(
				TT_ERR_ARGUMENT,
				"the counts of %s do not add up with those of the other PMUs named",
				pmu->name),
			"name one kind of PMU");
	return tt_event_add_part(event, &attr, &pmu->cpus, pmu->shared);
}

/* A wildcard also fits PMUs of other kinds, which lack the event that it is meant for. */
static bool leaves_to_others(const struct tt_event_system *system, const struct tt_pmu *pmu,
			     const char *head, const struct tt_terms *terms)
{
	for (const struct tt_term *term = terms->items; term < terms->items + terms->count;
	     term++) {
		if (term->value || tt_names_find(&pmu->aliases, term->key))
			continue;
		tt_vector_each(other, &system->pmus)
			if (fits(other, head, FIT_FAMILY) &&
			    tt_names_find(&other->aliases, term->key))
				return true;
	}
	return false;
}

static struct tt_error *unknown_pmu(const struct tt_event_system *system, const char *head)
{
	struct tt_nearest nearest = {.typed = head};
	tt_vector_each(pmu, &system->pmus)
		tt_nearest_consider(&nearest, pmu->name, tt_pmu_family_length(pmu->name));
	struct tt_error *error =
		tt_errorf(TT_ERR_UNSUPPORTED, "this machine has no PMU called '%s'", head);
	return tt_nearest_advise(
		&nearest,
		tt_error_remedied(
			error, "%s",
			system->processor
				? "`ticktally cpu` shows the processor's banks"
				: "`ticktally list pmu` shows what it has, and `ticktally doctor` how to get more"));
}

struct tt_error *tt_pmu_event(struct tt_event_system *system, const char *head,
			      struct tt_terms *terms, struct tt_event *event)
{
	TT_TRY(tt_pmus_list(system));
	for (enum fit fit = 0; fit < FIT_COUNT && !event->parts.count; fit++) {
		if (fit != FIT_EXACT)
			TT_TRY(tt_pmus_load(system));
		tt_vector_each(pmu, &system->pmus) {
			if (!fits(pmu, head, fit) ||
			    (tt_has_wildcard(head) && leaves_to_others(system, pmu, head, terms)))
				continue;
			if (fit == FIT_EXACT)
				head = pmu->name;
			TT_TRY(add_unit(system, pmu, terms, event));
		}
	}
	return event->parts.count ? tt_terms_name(terms, head, event) : unknown_pmu(system, head);
}

struct tt_error *tt_pmu_alias(struct tt_event_system *system, char *alias, struct tt_event *event)
{
	TT_TRY(tt_pmus_load(system));
	struct tt_terms terms = {.items = {{.key = alias}}, .count = 1};
	const struct tt_pmu *first = NULL;
	tt_vector_each(pmu, &system->pmus) {
		if (!tt_names_find(&pmu->aliases, alias))
			continue;
		first = first ? first : pmu;
		if (!tt_pmus_akin(first, pmu))
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT,
					  "several kinds of PMU have an event '%s'", alias),
				"choose one, such as %.*s/%s/ or %.*s/%s/",
				(int)tt_pmu_family_length(first->name), first->name, alias,
				(int)tt_pmu_family_length(pmu->name), pmu->name, alias);
		TT_TRY(add_unit(system, pmu, &terms, event));
	}
	if (!first)
		return NULL;
	/* The name must show that the other types of core go uncounted. */
	if (first->core && event->parts.count == 1 && system->core_types > 1)
		return tt_terms_name(&terms, first->name, event);
	return tt_event_name(event, "%s", alias);
}

struct tt_error *tt_pmu_spread(struct tt_event_system *system, struct perf_event_attr attr,
			       struct tt_event *event)
{
	bool raw = attr.type == PERF_TYPE_RAW;
	bool hybrid = false;
	if (raw || attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE)
		TT_TRY(tt_pmus_hybrid(system, &hybrid));
	if (!hybrid)
		return tt_event_add_part(event, &attr, NULL, false);
	uint64_t config = attr.config;
	tt_vector_each(pmu, &system->pmus) {
		if (!pmu->core)
			continue;
		if (raw)
			attr.type = pmu->type;
		else
			attr.config = config | (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
		TT_TRY(tt_event_add_part(event, &attr, &pmu->cpus, false));
	}
	return NULL;
}

static struct tt_error *visit_aliases(const struct tt_event_system *system,
				      const struct tt_pmu *pmu,
				      const struct tt_event_visitor *visitor)
{
	int length = (int)(pmu->core ? strlen(pmu->name) : tt_pmu_family_length(pmu->name));
	tt_vector_each(alias, &pmu->aliases) {
		char name[2 * NAME_MAX + 3];
		char terms[TT_EVENT_NAME_LIMIT];
		(void)snprintf(name, sizeof(name), "%.*s/%s/", length, pmu->name, *alias);
		if (tt_file_text(terms, sizeof(terms), TT_PMU_DIRECTORY "/%s/events/%s",
				 system->root, pmu->name, *alias))
			TT_TRY(visitor->visit(
				visitor->context,
				&(struct tt_known_event){TT_EVENT_PMU, name, "", terms}));
	}
	return NULL;
}

struct tt_error *tt_pmu_visit(struct tt_event_system *system,
			      const struct tt_event_visitor *visitor)
{
	TT_TRY(tt_pmus_load(system));
	/* A family's units are neighbours, and the first speaks for them all. */
	tt_vector_each(pmu, &system->pmus)
		if (pmu->core || pmu == system->pmus.items || !tt_pmus_akin(pmu - 1, pmu))
			TT_TRY(visit_aliases(system, pmu, visitor));
	return NULL;
}
