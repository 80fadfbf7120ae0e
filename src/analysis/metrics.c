#include "analysis/metrics.h"

#include <string.h>
#include <strings.h>

#include "base/util.h"

/* Each is a list of an event's names. */
#define CLOCKS "task-clock cpu-clock"
#define CYCLES "cycles cpu-cycles"

/* The units are perf's, since scripts look for them. */
static const struct ratio {
	const char *part, *whole, *unit;
	int decimals;
	bool percent;
} ratios[] = {
	{CYCLES, CLOCKS, "GHz", 3, false},
	{"instructions", CYCLES, "insn per cycle", 2, false},
	{"branch-misses", "branches branch-instructions", "of all branches", 2, true},
	{"cache-misses", "cache-references", "of all cache refs", 3, true},
	{"stalled-cycles-frontend idle-cycles-frontend", CYCLES, "frontend cycles idle", 2, true},
	{"stalled-cycles-backend idle-cycles-backend", CYCLES, "backend cycles idle", 2, true},
	{"L1-dcache-load-misses", "L1-dcache-loads", "of all L1-dcache accesses", 2, true},
	{"L1-icache-load-misses", "L1-icache-loads", "of all L1-icache accesses", 2, true},
	{"LLC-load-misses", "LLC-loads", "of all LL-cache accesses", 2, true},
	{"dTLB-load-misses", "dTLB-loads", "of all dTLB cache accesses", 2, true},
	{"iTLB-load-misses", "iTLB-loads", "of all iTLB cache accesses", 2, true},
};

/* EVENT[:MODIFIERS] or PMU/EVENT/[MODIFIERS]. */
struct name {
	const char *pmu, *event;
	size_t pmu_length, event_length;
	unsigned modes; /* A bit for each modifier that narrows what is counted. */
};

/* The rows of one CPU. */
struct place {
	struct tt_stat_row *rows;
	size_t count, stride;
};

struct tt_count tt_count_between(const struct tt_count *before, const struct tt_count *after)
{
	if (after->state != TT_COUNT_MEASURED || (!before->enabled && !before->raw))
		return *after;
	struct tt_count change = {
		.raw = after->raw - TT_MIN(before->raw, after->raw),
		.enabled = after->enabled - TT_MIN(before->enabled, after->enabled),
		.running = after->running - TT_MIN(before->running, after->running),
	};
	if (change.running >= change.enabled) {
		change.value = change.raw;
	} else if (change.running) {
		__uint128_t scaled = (__uint128_t)change.raw * change.enabled / change.running;
		change.value = (uint64_t)TT_MIN(scaled, UINT64_MAX);
	} else {
		change.state = TT_COUNT_NOT_COUNTED;
	}
	return change;
}

static struct name split_name(const char *text)
{
	static const char modes[] = "ukhGHI";
	const char *slash = strchr(text, '/');
	struct name name = {.pmu = text, .event = slash ? slash + 1 : text};
	name.pmu_length = (size_t)(name.event - text);
	name.event_length = strcspn(name.event, ":/");
	for (size_t i = 0; modes[i]; i++)
		if (strchr(name.event + name.event_length, modes[i]))
			name.modes |= 1U << i;
	return name;
}

static bool is_among(const struct name *name, const char *list)
{
	while (*list) {
		size_t length = strcspn(list, " ");
		if (length == name->event_length && strncasecmp(list, name->event, length) == 0)
			return true;
		list += length + (list[length] == ' ');
	}
	return false;
}

static bool count_alike(const struct name *a, const struct name *b)
{
	return a->modes == b->modes && a->pmu_length == b->pmu_length &&
	       strncasecmp(a->pmu, b->pmu, a->pmu_length) == 0;
}

/* The count of one of `events`, taken in the same modes as `like` unless that is NULL; else 0. */
static double find_count(const struct place *place, const char *events, const struct name *like)
{
	for (size_t i = 0; i < place->count; i++) {
		const struct tt_stat_row *row = &place->rows[i * place->stride];
		struct name name = split_name(row->name);
		if (row->state == TT_COUNT_MEASURED && is_among(&name, events) &&
		    (!like || count_alike(&name, like)))
			return row->value;
	}
	return 0;
}

static struct tt_stat_metric rate(double count, double cpu_time)
{
	static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
	double value = count / cpu_time * (double)TT_SECOND;
	size_t unit = 0;
	for (; unit + 1 < TT_COUNT(units) && value >= 1000; unit++)
		value /= 1000;
	return (struct tt_stat_metric){units[unit], value, 3, false};
}

static struct tt_stat_metric metric_of(const struct tt_stat_row *row, const struct place *place,
				       double cpu_time, double elapsed)
{
	struct name name = split_name(row->name);
	if (row->state != TT_COUNT_MEASURED || elapsed <= 0)
		return (struct tt_stat_metric){0};
	if (is_among(&name, CLOCKS))
		return (struct tt_stat_metric){"CPUs utilized", row->value / elapsed, 3, false};
	for (const struct ratio *ratio = ratios; ratio < ratios + TT_COUNT(ratios); ratio++) {
		if (!is_among(&name, ratio->part))
			continue;
		double whole = strcmp(ratio->whole, CLOCKS) == 0
				       ? cpu_time
				       : find_count(place, ratio->whole, &name);
		if (whole > 0)
			return (struct tt_stat_metric){
				ratio->unit, row->value / whole * (ratio->percent ? 100 : 1),
				ratio->decimals, ratio->percent};
	}
	return cpu_time > 0 ? rate(row->value, cpu_time) : (struct tt_stat_metric){0};
}

void tt_metrics_derive(struct tt_stat_row rows[], size_t count, size_t places, double elapsed)
{
	for (size_t first = 0; first < places && first < count; first++) {
		struct place place = {rows + first, count / places, places};
		double cpu_time = find_count(&place, CLOCKS, NULL);
		for (size_t i = first; i < count; i += places)
			rows[i].metric = metric_of(&rows[i], &place, cpu_time, elapsed);
	}
}
