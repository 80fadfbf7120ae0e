#include "recorder/values.h"

#include <ticktally/record.h>

#include "source/values/ibs.h"

static bool is_fault(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_PAGE_FAULTS ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
						    attr->config == PERF_COUNT_SW_PAGE_FAULTS_MAJ ||
						    attr->config == PERF_COUNT_SW_ALIGNMENT_FAULTS);
}

/* Whether the processor takes its samples; the kernel's own events have no hardware records. */
static bool is_hardware(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

void tt_values_request(struct perf_event_attr *attr, bool leads_group, uint32_t flags)
{
	enum tt_ibs ibs = tt_ibs_unit(attr);
	if (is_fault(attr) || attr->type == PERF_TYPE_BREAKPOINT || ibs == TT_IBS_OP ||
	    (flags & TT_RECORD_ADDRESSES && is_hardware(attr))) {
		attr->sample_type |= PERF_SAMPLE_ADDR;
		attr->mmap_data = 1;
	}
	if (flags & TT_RECORD_ADDRESSES && is_hardware(attr))
		attr->sample_type |= PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
	if (attr->type == PERF_TYPE_TRACEPOINT || ibs != TT_IBS_NONE)
		attr->sample_type |= PERF_SAMPLE_RAW;
	/* Asked of any event, so that one with no branch records is refused. */
	if (flags & TT_RECORD_BRANCHES) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type |= PERF_SAMPLE_BRANCH_ANY;
	}
	if (leads_group) {
		attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_STREAM_ID;
		attr->read_format |= PERF_FORMAT_GROUP;
	}
}
