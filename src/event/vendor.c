#include "event/vendor.h"

#include <stdio.h>

#include "base/strings.h"
#include "event/libpfm.h"
#include "event/pmu.h"

enum {
	PMU_NUMBER_LIMIT = 4096
};

/* Steps to the next of this machine's PMUs. Start with all zeros. */
static bool next_pmu(const struct tt_pfm *pfm, struct tt_pfm_pmu *pmu)
{
	for (int number = pmu->number + 1; number < PMU_NUMBER_LIMIT; number++) {
		*pmu = (struct tt_pfm_pmu){.size = sizeof(*pmu)};
		if (pfm->get_pmu_info(number, pmu) == 0 && pmu->present &&
		    (pmu->type == TT_PFM_CORE || pmu->type == TT_PFM_UNCORE))
			return true;
	}
	return false;
}

struct tt_error *tt_vendor_obstacle(void)
{
	const struct tt_pfm *pfm = tt_pfm_load();
	if (!pfm)
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED,
				  "vendor event names need libpfm4, which is not installed"),
			"run " TT_VENDOR_INSTALL);
	if (next_pmu(pfm, &(struct tt_pfm_pmu){0}))
		return NULL;
	return tt_error_remedied(
		tt_errorf(TT_ERR_UNSUPPORTED, "the installed libpfm4 does not know this processor"),
		"install a newer libpfm4, or give the manual's codes, as in cpu/event=0xc0,umask=0/");
}

static int encode(const struct tt_pfm *pfm, const char *name, struct perf_event_attr *attr)
{
	/* Its idea of the structure may be longer than ours. */
	union {
		struct perf_event_attr attr;
		char room[512];
	} whole = {.room = {0}};
	struct tt_pfm_encoding encoding = {.attr = &whole.attr, .size = sizeof(encoding)};
	int code = pfm->get_os_event_encoding(name, TT_PFM_ALL_MODES, TT_PFM_PERF_EVENT, &encoding);
	bool modes = whole.attr.exclude_user || whole.attr.exclude_kernel;
	*attr = (struct perf_event_attr){.type = whole.attr.type,
					 .config = whole.attr.config,
					 .config1 = whole.attr.config1,
					 .config2 = whole.attr.config2,
					 .exclude_user = whole.attr.exclude_user,
					 .exclude_kernel = whole.attr.exclude_kernel,
					 .exclude_hv = modes && whole.attr.exclude_hv};
	return code;
}

/* Unlike a raw code, an encoding is right only for the one PMU that it names. */
static struct tt_error *add_encoding(struct tt_event_system *system,
				     const struct perf_event_attr *attr, struct tt_event *event)
{
	tt_vector_each(part, &event->parts)
		if (part->attr.type == attr->type)
			return NULL;
	event->modes_given = attr->exclude_user || attr->exclude_kernel;
	if (attr->type < PERF_TYPE_RAW)
		return tt_pmu_spread(system, *attr, event);
	tt_vector_each(pmu, &system->pmus)
		if (pmu->loaded && pmu->type == attr->type)
			return tt_event_add_part(event, attr, &pmu->cpus, pmu->shared);
	return tt_event_add_part(event, attr, NULL, false);
}

static struct tt_error *add_other_core_types(struct tt_event_system *system,
					     const struct tt_pfm *pfm, const char *name,
					     struct tt_event *event)
{
	for (struct tt_pfm_pmu pmu = {0}; next_pmu(pfm, &pmu);) {
		char qualified[2 * TT_EVENT_NAME_LIMIT];
		(void)snprintf(qualified, sizeof(qualified), "%s::%s", pmu.name, name);
		struct perf_event_attr attr;
		if (pmu.type == TT_PFM_CORE && encode(pfm, qualified, &attr) == 0)
			TT_TRY(add_encoding(system, &attr, event));
	}
	return NULL;
}

static bool is_amd(const struct tt_pfm_pmu *pmu)
{
	return tt_starts_with(pmu->name, "amd64");
}

/* False for a PMU that is none of the banks, such as a memory controller's. */
static bool find_bank_type(const struct tt_pfm_pmu *pmu, uint32_t *type)
{
	const char *ending = is_amd(pmu) ? strrchr(pmu->name, '_') : NULL;
	if (ending && !strcmp(ending, "_nb"))
		*type = TT_TYPE_BANK + TT_BANK_NORTHBRIDGE;
	else if (ending && !strcmp(ending, "_l3"))
		*type = TT_TYPE_BANK + TT_BANK_L3;
	else if (pmu->type == TT_PFM_CORE)
		*type = PERF_TYPE_RAW;
	else
		return false;
	return true;
}

/* Its encodings for the kernel find their PMU through sysfs, and without a driver would pass a
 * northbridge event off as a core's. False if the name is not that of a bank's event. */
static bool encode_for_bank(const struct tt_pfm *pfm, const char *name,
			    struct perf_event_attr *attr)
{
	uint64_t values[8] = {0};
	struct tt_pfm_registers registers = {
		.values = values, .size = sizeof(registers), .count = TT_COUNT(values)};
	struct tt_pfm_event event = {.size = sizeof(event)};
	struct tt_pfm_pmu pmu = {.size = sizeof(pmu)};
	uint32_t type;
	if (pfm->get_os_event_encoding(name, TT_PFM_USER_AND_KERNEL, TT_PFM_REGISTERS,
				       &registers) ||
	    pfm->get_event_info(registers.index, TT_PFM_REGISTERS, &event) ||
	    pfm->get_pmu_info(event.pmu, &pmu) || !find_bank_type(&pmu, &type))
		return false;
	*attr = (struct perf_event_attr){.type = type, .config = values[0], .config1 = values[1]};
	if (type != PERF_TYPE_RAW)
		return true;
	attr->exclude_user = !(values[0] & TT_SELECT_USER);
	attr->exclude_kernel = !(values[0] & TT_SELECT_KERNEL);
	if (is_amd(&pmu)) {
		attr->exclude_guest = (values[0] & TT_SELECT_HOST) != 0;
		attr->exclude_host = (values[0] & TT_SELECT_GUEST) != 0;
		attr->config &= ~(TT_SELECT_GUEST | TT_SELECT_HOST);
	}
	return true;
}

struct tt_error *tt_vendor_event(struct tt_event_system *system, const char *name,
				 struct tt_event *event)
{
	const struct tt_pfm *pfm = tt_pfm_load();
	struct perf_event_attr attr;
	if (!pfm || !*name)
		return NULL;
	bool of_bank = system->processor && encode_for_bank(pfm, name, &attr);
	int code = of_bank ? 0 : encode(pfm, name, &attr);
	if (!code && system->processor && !of_bank && attr.type == PERF_TYPE_RAW)
		return tt_error_remedied(
			tt_errorf(TT_ERR_UNSUPPORTED,
				  "libpfm4 has no encoding of '%s' for this processor's banks",
				  name),
			"count it through the kernel, without --msr");
	if (code == TT_PFM_NOT_FOUND || code == TT_PFM_INVALID)
		return NULL;
	if (code)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "libpfm4 refuses '%s': %s", name,
				  pfm->strerror(code)),
			"`ticktally list --all vendor` shows the names with their unit masks");
	TT_TRY(tt_pmus_load(system));
	TT_TRY(add_encoding(system, &attr, event));
	if (system->core_types > 1 && attr.type >= PERF_TYPE_RAW && !strstr(name, "::"))
		TT_TRY(add_other_core_types(system, pfm, name, event));
	TT_TRY(tt_event_name(event, "%s", name));
	tt_lowered(event->name);
	return NULL;
}

static struct tt_error *visit_name(const struct tt_event_visitor *visitor, const char *prefix,
				   const char *event, const char *mask, const char *description)
{
	char name[TT_EVENT_NAME_LIMIT];
	(void)snprintf(name, sizeof(name), "%s%s%s%s%s", prefix, *prefix ? "::" : "", event,
		       *mask ? "." : "", mask);
	return visitor->visit(visitor->context,
			      &(struct tt_known_event){TT_EVENT_VENDOR, tt_lowered(name), "",
						       description ? description : ""});
}

static struct tt_error *visit_event(const struct tt_pfm *pfm, const char *prefix, int index,
				    const struct tt_event_visitor *visitor)
{
	struct tt_pfm_event event = {.size = sizeof(event)};
	if (pfm->get_event_info(index, TT_PFM_PERF_EVENT, &event))
		return NULL;
	bool has_masks = false;
	for (int i = 0; i < event.attribute_count; i++) {
		struct tt_pfm_attribute mask = {.size = sizeof(mask)};
		if (pfm->get_event_attr_info(index, i, TT_PFM_PERF_EVENT, &mask) ||
		    mask.type != TT_PFM_UNIT_MASK)
			continue;
		has_masks = true;
		TT_TRY(visit_name(visitor, prefix, event.name, mask.name, mask.description));
	}
	return has_masks ? NULL : visit_name(visitor, prefix, event.name, "", event.description);
}

struct tt_error *tt_vendor_visit(const struct tt_event_visitor *visitor)
{
	TT_TRY(tt_vendor_obstacle());
	const struct tt_pfm *pfm = tt_pfm_load();
	bool first = true;
	for (struct tt_pfm_pmu pmu = {0}; next_pmu(pfm, &pmu); first = false)
		for (int index = pmu.first_event; index >= 0; index = pfm->get_event_next(index))
			TT_TRY(visit_event(pfm, first && pmu.type == TT_PFM_CORE ? "" : pmu.name,
					   index, visitor));
	return NULL;
}
