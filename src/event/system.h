/* The PMUs that a system has, read from sysfs when first needed. */
#pragma once

#include "event/build.h"
#include "event/fields.h"
#include "kernel/directory.h"

/* For a path's format; it takes the system's root. */
#define TT_PMU_DIRECTORY "%s/sys/bus/event_source/devices"

struct tt_pmu {
	const char *name;
	/* The rest is set by tt_pmu_load. */
	bool loaded;
	uint32_t type;
	tt_cpu_list cpus; /* As in struct tt_event_part. */
	bool shared;
	bool core; /* It is the processor's own, or that of one type of core. */
	tt_names formats, aliases;
	const struct tt_field *fields; /* In place of sysfs, if it stands for a bank. */
};

struct tt_event_system {
	const char *root; /* What stands before /sys; empty but in tests. */
	/* A PMU that all hybrid processors of the architecture have, which spares the others a
	 * search; NULL if there is none. */
	const char *hybrid_sign;
	/* If set, its banks replace the PMUs that the kernel has or lacks for them. */
	const struct tt_processor *processor;

	bool listed, sign_sought, cores_counted;
	size_t core_types;
	tt_names names;
	TT_VECTOR(struct tt_pmu) pmus;
};

struct tt_event_system tt_event_system_native(void);
void tt_event_system_free(struct tt_event_system *system);

#define TT_AUTO_SYSTEM TT_CLEANUP(tt_event_system_free) struct tt_event_system

/* Fills in `pmus`, with their names alone. */
struct tt_error *tt_pmus_list(struct tt_event_system *system);
struct tt_error *tt_pmu_load(const struct tt_event_system *system, struct tt_pmu *pmu);
/* Lists and loads them all, and sets `core_types`. */
struct tt_error *tt_pmus_load(struct tt_event_system *system);
/* Whether there are several types of core. If so, all PMUs are loaded. */
struct tt_error *tt_pmus_hybrid(struct tt_event_system *system, bool *hybrid);
/* The length of its name without a unit's number: uncore_imc for uncore_imc_3. */
size_t tt_pmu_family_length(const char *name);
/* Whether two loaded PMUs are units of one kind, or both types of core. */
bool tt_pmus_akin(const struct tt_pmu *a, const struct tt_pmu *b);
