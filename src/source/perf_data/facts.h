/* What a perf.data file says beside its records: perf's "features". */
#pragma once

#include "base/build_id.h"
#include "source/perf_data/events.h"
#include "source/values/ibs.h"

enum tt_perf_feature {
	TT_FEATURE_TRACING_DATA = 1,
	TT_FEATURE_BUILD_IDS = 2,
	TT_FEATURE_HOST = 3,
	TT_FEATURE_RELEASE = 4,
	TT_FEATURE_ARCHITECTURE = 6,
	TT_FEATURE_CPU_COUNTS = 7,
	TT_FEATURE_PROCESSOR = 8,
	TT_FEATURE_COMMAND = 11,
	TT_FEATURE_EVENT_NAMES = 12,
	TT_FEATURE_PMUS = 16,
	TT_FEATURE_COUNTS = 19,
	TT_FEATURE_DIRECTORY = 24,
	TT_FEATURE_CLOCK_DATA = 29,
	TT_FEATURE_LIMIT = 256,
};

struct tt_perf_tracepoint {
	const char *name, *format;
};

/* All zeros is an empty one. A text that the file does not give is NULL. */
struct tt_perf_facts {
	const char *host, *kernel_release, *architecture, *processor;
	TT_VECTOR(const char *) command;
	uint32_t cpu_count;
	uint64_t wall_time, clock_time; /* One moment, since 1970 and as records tell it. */
	uint32_t ibs_op_type, ibs_fetch_type;
	bool counts_only; /* From `perf stat record`. */
	uint64_t damaged; /* Features that could not be read whole. */

	TT_VECTOR(const char *) names;
	struct tt_map names_by_id, names_by_place;
	TT_VECTOR(struct tt_build_id) build_ids;
	struct tt_map build_ids_by_path; /* By its hash. */
	TT_VECTOR(struct tt_perf_tracepoint) tracepoints;
	struct tt_map tracepoints_by_id;
	struct tt_arena texts;
};

/* Each returns false when memory runs out. What is malformed is counted in `damaged`. */
TT_MUST_CHECK bool tt_perf_facts_read(struct tt_perf_facts *facts, uint64_t feature,
				      struct tt_cursor bytes);
TT_MUST_CHECK bool tt_perf_facts_name(struct tt_perf_facts *facts, uint64_t id, const char *name);
/* Leaves `bytes` failed if they are malformed. */
TT_MUST_CHECK bool tt_perf_tracing_read(struct tt_perf_facts *facts, struct tt_cursor *bytes);
void tt_perf_facts_free(struct tt_perf_facts *facts);

/* These two give NULL for what the file does not have. */
const struct tt_build_id *tt_perf_build_id(const struct tt_perf_facts *facts, const char *path);
const struct tt_perf_tracepoint *tt_perf_tracepoint(const struct tt_perf_facts *facts,
						    const struct perf_event_attr *attr);
bool tt_perf_format_is_sound(const char *format);
enum tt_ibs tt_perf_ibs_unit(const struct tt_perf_facts *facts, const struct perf_event_attr *attr);

struct tt_perf_spelling {
	char text[96];
};

/* As perf prints it. A name that the file does not give is spelled in `room`. */
const char *tt_perf_event_name(const struct tt_perf_facts *facts,
			       const struct tt_perf_events *events, uint32_t index,
			       struct tt_perf_spelling *room);
