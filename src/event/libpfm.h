/* The part of libpfm4's binary interface that we use. It is loaded at run time, so neither the
 * library nor its headers are needed to build. Each structure is its first, stable version. */
#pragma once

#include "kernel/perf.h"

enum {
	TT_PFM_REGISTERS = 0, /* Encodings are for the processor's registers. */
	TT_PFM_USER_AND_KERNEL = 0x9,
	TT_PFM_PERF_EVENT = 1,	 /* Encodings are for perf_event_open. */
	TT_PFM_ALL_MODES = 0x19, /* Kernel, user and hypervisor. */
	TT_PFM_INVALID = -2,	 /* Also for a PMU number after the last. */
	TT_PFM_NOT_FOUND = -4,
	TT_PFM_CORE = 1,
	TT_PFM_UNCORE = 2,
	TT_PFM_UNIT_MASK = 1,
};

struct tt_pfm_pmu {
	const char *name, *description;
	size_t size;
	int number, type, event_count, first_event;
	int unused[3];
	unsigned present : 1;
};

struct tt_pfm_event {
	const char *name, *description, *equivalent;
	size_t size;
	uint64_t code;
	int pmu, data_type, index, attribute_count;
	int unused[2];
};

struct tt_pfm_attribute {
	const char *name, *description, *equivalent;
	size_t size;
	uint64_t code;
	int type;
	int unused[3];
	uint64_t default_value[2];
};

struct tt_pfm_encoding {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int unused[4];
};

struct tt_pfm_registers {
	uint64_t *values;
	char **full_name;
	size_t size;
	int count, index;
};

struct tt_pfm {
	int (*initialize)(void);
	const char *(*strerror)(int code);
	int (*get_os_event_encoding)(const char *name, int modes, int os, void *encoding);
	int (*get_pmu_info)(int number, struct tt_pfm_pmu *);
	int (*get_event_next)(int index);
	int (*get_event_info)(int index, int os, struct tt_pfm_event *);
	int (*get_event_attr_info)(int index, int attribute, int os, struct tt_pfm_attribute *);
};

/* Loads and initialises it once, whichever threads ask. NULL if it is missing. */
const struct tt_pfm *tt_pfm_load(void);
