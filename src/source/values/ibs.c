#include "source/values/ibs.h"

#include "kernel/files.h"

#define DEVICES "/sys/bus/event_source/devices/"

enum tt_ibs tt_ibs_unit(const struct perf_event_attr *attr)
{
	if (attr->type < PERF_TYPE_MAX)
		return TT_IBS_NONE;
	if (tt_file_number(DEVICES "ibs_op/type", -1) == attr->type)
		return TT_IBS_OP;
	return tt_file_number(DEVICES "ibs_fetch/type", -1) == attr->type ? TT_IBS_FETCH
									  : TT_IBS_NONE;
}
