#include "event/terms.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>

#include "event/generic.h"
#include "event/nearest.h"

struct target {
	const struct tt_event_system *system;
	const struct tt_pmu *pmu;
	const struct tt_terms *given;
	struct perf_event_attr *attr;
	struct tt_event *event;
};

static char *cut_term(char **rest)
{
	char *term = *rest;
	char *end = term;
	for (bool quoted = false; *end && (quoted || *end != ','); end++)
		quoted ^= *end == '\'';
	*rest = end + (*end == ',');
	*end = '\0';
	return tt_trimmed(term);
}

static char *unquoted(char *text)
{
	size_t length = strlen(text);
	if (length < 2 || text[0] != '\'' || text[length - 1] != '\'')
		return text;
	text[length - 1] = '\0';
	return text + 1;
}

struct tt_error *tt_terms_split(char *text, struct tt_terms *terms)
{
	terms->count = 0;
	while (*text) {
		char *value = cut_term(&text);
		if (!*value)
			continue;
		if (terms->count == TT_TERM_LIMIT)
			return tt_error_remedied(tt_errorf(TT_ERR_LIMIT,
							   "an event has more than %d terms",
							   TT_TERM_LIMIT),
						 "give each term once");
		char *key = tt_lowered(tt_trimmed(strsep(&value, "=")));
		if (value)
			value = strcmp(key, "name") ? tt_lowered(tt_trimmed(value))
						    : unquoted(tt_trimmed(value));
		terms->items[terms->count++] = (struct tt_term){key, value};
	}
	return NULL;
}

static const struct tt_term *find_term(const struct tt_terms *terms, const char *key)
{
	for (size_t i = terms->count; i--;)
		if (!strcasecmp(terms->items[i].key, key))
			return &terms->items[i];
	return NULL;
}

/* Gives the term's key the letter case of its match. */
static bool is_among(const tt_names *names, struct tt_term *term)
{
	const char *match = tt_names_find(names, term->key);
	if (match)
		memcpy(term->key, match, strlen(match) + 1);
	return match;
}

static __u64 *config_field(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return strcmp(name, "config2") ? NULL : &attr->config2;
}

/* A format reads like "config:0-7,32-35". NULL if it does not. */
static __u64 *parse_format(char *format, struct perf_event_attr *attr, uint64_t *mask)
{
	__u64 *field = config_field(attr, strsep(&format, ":"));
	for (char *last; (last = strsep(&format, ","));) {
		const char *first = strsep(&last, "-");
		uint64_t low;
		uint64_t high;
		if (!tt_parse_number(first, &low) || !tt_parse_number(last ? last : first, &high) ||
		    low > high || high > 63)
			return NULL;
		*mask |= TT_BITS(low, high);
	}
	return *mask ? field : NULL;
}

static struct tt_error *set_bits(const struct target *target, const char *key, uint64_t value)
{
	char format[128];
	uint64_t mask = 0;
	__u64 *field = NULL;
	if (target->pmu->fields) {
		mask = tt_fields_mask(target->pmu->fields, key);
		field = &target->attr->config;
	} else if (tt_file_text(format, sizeof(format), TT_PMU_DIRECTORY "/%s/format/%s",
				target->system->root, target->pmu->name, key)) {
		field = parse_format(format, target->attr, &mask);
	}
	if (!field)
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED,
				  "the term %s of %s lies outside config, config1 and config2", key,
				  target->pmu->name),
			"leave it out");
	uint64_t largest = UINT64_MAX >> (64 - tt_count_bits(mask));
	if (value > largest)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
						   "%#" PRIx64
						   " is too large for the term %s of %s",
						   value, key, target->pmu->name),
					 "the most is %#" PRIx64, largest);
	*field &= ~mask;
	for (; value; value >>= 1, mask &= mask - 1)
		if (value & 1)
			*field |= mask & -mask;
	return NULL;
}

/* As in cpu/r1a8/ and cpu_core/cycles/. */
static bool set_generic(const struct target *target, const char *name)
{
	struct tt_generic generic;
	if (!target->pmu || !tt_generic_find(name, &generic))
		return false;
	if (generic.type != PERF_TYPE_RAW) {
		if (!target->pmu->core ||
		    (generic.type != PERF_TYPE_HARDWARE && generic.type != PERF_TYPE_HW_CACHE))
			return false;
		target->attr->type = generic.type;
		if (target->system->core_types > 1)
			generic.config |= (uint64_t)target->pmu->type << PERF_PMU_TYPE_SHIFT;
	}
	target->attr->config = generic.config;
	return true;
}

static struct tt_error *advise_fields(const struct tt_field *fields, struct tt_error *error)
{
	char list[128] = "";
	for (size_t length = 0; fields->name; fields++, length = strlen(list))
		(void)snprintf(list + length, sizeof(list) - length, "%s, ", fields->name);
	return tt_error_remedied(error, "use %sconfig or name", list);
}

static struct tt_error *unknown_term(const struct tt_pmu *pmu, const char *key)
{
	if (!pmu)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "this kind of event has no term '%s'", key),
			"use name=, period= or freq=");
	struct tt_nearest nearest = {.typed = key};
	tt_nearest_consider_all(&nearest, &pmu->formats);
	tt_nearest_consider_all(&nearest, &pmu->aliases);
	struct tt_error *error =
		tt_errorf(TT_ERR_ARGUMENT, "the PMU %s has no term or event '%s'", pmu->name, key);
	if (pmu->fields)
		return tt_nearest_advise(&nearest, advise_fields(pmu->fields, error));
	return tt_nearest_advise(&nearest, tt_error_remedied(error,
							     "`ls " TT_PMU_DIRECTORY
							     "/%s/{format,events}` shows them",
							     "", pmu->name));
}

static struct tt_error *apply_term(const struct target *target, struct tt_term *term)
{
	const char *key = term->key;
	if (!strcmp(key, "name") || (!term->value && set_generic(target, key)))
		return NULL;
	bool formatted = target->pmu && is_among(&target->pmu->formats, term);
	__u64 *field = target->pmu ? config_field(target->attr, key) : NULL;
	bool rate = !strcmp(key, "period") || !strcmp(key, "freq");
	if (!formatted && !field && !rate)
		return unknown_term(target->pmu, key);
	uint64_t value = 1;
	if (term->value ? !tt_parse_number(term->value, &value) : !formatted)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
						   "the term %s needs a number, not '%s'", key,
						   term->value ? term->value : ""),
					 "write it like %s=60 or %s=0x3c", key, key);
	if (formatted)
		return set_bits(target, key, value);
	if (field) {
		*field = value;
	} else {
		target->attr->freq = !strcmp(key, "freq");
		target->attr->sample_period = value;
	}
	return NULL;
}

static bool read_alias(const struct target *target, const char *alias, const char *ending,
		       char *text, size_t size)
{
	return tt_file_text(text, size, TT_PMU_DIRECTORY "/%s/events/%s%s", target->system->root,
			    target->pmu->name, alias, ending);
}

static struct tt_error *apply_unit(const struct target *target, const char *alias)
{
	char text[128];
	double scale = 1;
	if (read_alias(target, alias, ".scale", text, sizeof(text))) {
		locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
		TT_TRY_ALLOC(plain);
		scale = strtod_l(text, NULL, plain);
		freelocale(plain);
	}
	struct tt_event *event = target->event;
	if (!isfinite(scale) || scale <= 0 || (event->scale != 0 && event->scale != scale))
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT,
				  "%s/%s/ has no scale that lets its counts add up",
				  target->pmu->name, alias),
			"count one event of one PMU, or give its terms instead of its name");
	event->scale = scale;
	if (!event->unit && read_alias(target, alias, ".unit", text, sizeof(text)))
		TT_TRY_ALLOC(event->unit = strdup(text));
	return NULL;
}

static struct tt_error *apply_alias(const struct target *target, const char *alias)
{
	char text[TT_EVENT_NAME_LIMIT];
	if (!read_alias(target, alias, "", text, sizeof(text)))
		return tt_error_system(errno, "cannot read %s/%s/", target->pmu->name, alias);
	struct tt_terms terms;
	TT_TRY(tt_terms_split(text, &terms));
	for (struct tt_term *term = terms.items; term < terms.items + terms.count; term++) {
		if (!term->value || strcmp(term->value, "?") != 0)
			TT_TRY(apply_term(target, term));
		else if (!find_term(target->given, term->key))
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT, "%s/%s/ needs a value for %s",
					  target->pmu->name, alias, term->key),
				"write %s/%s,%s=N/", target->pmu->name, alias, term->key);
	}
	return apply_unit(target, alias);
}

struct tt_error *tt_terms_apply(const struct tt_event_system *system, const struct tt_pmu *pmu,
				struct tt_terms *terms, struct perf_event_attr *attr,
				struct tt_event *event)
{
	struct target target = {system, pmu, terms, attr, event};
	/* The alias goes first, so that the other terms can amend it. */
	struct tt_term *alias = NULL;
	struct tt_term *end = terms->items + terms->count;
	for (struct tt_term *term = terms->items; pmu && term < end; term++) {
		if (term->value || !is_among(&pmu->aliases, term))
			continue;
		if (alias)
			return tt_error_remedied(
				tt_errorf(TT_ERR_ARGUMENT, "%s and %s are two events", alias->key,
					  term->key),
				"write %s/%s/,%s/%s/", pmu->name, alias->key, pmu->name, term->key);
		alias = term;
		TT_TRY(apply_alias(&target, term->key));
	}
	for (struct tt_term *term = terms->items; term < end; term++)
		if (term != alias)
			TT_TRY(apply_term(&target, term));
	return NULL;
}

struct tt_error *tt_terms_name(const struct tt_terms *terms, const char *head,
			       struct tt_event *event)
{
	const struct tt_term *name = find_term(terms, "name");
	if (name && (!name->value || !*name->value))
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "the term name is empty"),
					 "write it like name=retired");
	event->renamed = name;
	if (name)
		return tt_event_name(event, "%s", name->value);
	TT_TRY(tt_event_name(event, "%s/", head));
	for (size_t i = 0; i < terms->count; i++) {
		const struct tt_term *term = &terms->items[i];
		TT_TRY(tt_event_name(event, "%s%s%s%s%s", event->name, i ? "," : "", term->key,
				     term->value ? "=" : "", term->value ? term->value : ""));
	}
	return tt_event_name(event, "%s/", event->name);
}
