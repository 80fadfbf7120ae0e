/* perf's recordings as a source. */
#pragma once

#include "source/perf_data/facts.h"
#include "source/record.h"

/* The first bytes of a file, which are enough for tt_is_perf_data. */
#define TT_PERF_DATA_PROBE_SIZE 16
bool tt_is_perf_data(struct tt_cursor start);

struct tt_perf_input {
	const char *name;
	int fd;
	struct tt_cursor start; /* What has been read from it already: 16 bytes to 64 KiB. */
	int directory;		/* Where `fd` is the file `data`; else -1. */
	uint32_t author;	/* The tt_author of the paths in it. */
};

/* What did not become records. */
struct tt_perf_omissions {
	bool unfinished;       /* perf never completed the header, or the file was cut since. */
	bool lacks_directory;  /* The samples are in files beside this one. */
	const char *damage;    /* What ended the reading early; else NULL. */
	uint64_t unknown;      /* Records of types that are newer than this reader. */
	uint32_t unknown_type; /* The first of those. */
	uint64_t malformed;    /* Records that are shorter than their type or event says. */
	uint64_t strays;       /* Samples of no event that the file describes. */
	uint64_t trace_bytes;  /* Of a hardware trace. */
	uint64_t lost_samples; /* Mostly the same losses as TT_RECORD_LOST tells of. */
};

/* All zeros to start with. A piped recording adds to it while records are delivered. */
struct tt_perf_data {
	struct tt_perf_events events;
	struct tt_perf_facts facts;
	struct tt_perf_omissions omissions;
};

/* Delivers every record. Their `event` is an index into `data->events`. */
struct tt_error *tt_perf_data_read(struct tt_perf_data *data, const struct tt_perf_input *input,
				   const struct tt_sink *sink);
void tt_perf_data_free(struct tt_perf_data *data);
