#include "event/selector.h"

#include <inttypes.h>

#include "event/codes.h"
#include "event/fields.h"
#include "event/system.h"

#define MERGE_EVENT (TT_BITS(0, 7) | TT_BITS(32, 35))

struct request {
	const struct tt_processor *processor;
	const char *name;
	const struct perf_event_attr *attr;
};

struct tt_error *tt_events_parse_for(const struct tt_processor *processor, const char *text,
				     tt_events *events)
{
	TT_AUTO_SYSTEM system = tt_event_system_native();
	system.processor = processor;
	return tt_events_parse_on(&system, text, events);
}

static bool is_generic(uint32_t type)
{
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE;
}

static bool names_bank(uint32_t type)
{
	return type >= TT_TYPE_BANK && type < TT_TYPE_BANK + TT_BANK_KINDS;
}

bool tt_event_needs_bank(const struct tt_event *event)
{
	if (!event->parts.count)
		return false;
	uint32_t type = event->parts.items[0].attr.type;
	return is_generic(type) || type == PERF_TYPE_RAW || names_bank(type);
}

static struct tt_error *refuse(const struct request *request, const char *cause, const char *remedy)
{
	return tt_error_remedied(
		tt_errorf(TT_ERR_UNSUPPORTED, "cannot count %s: %s", request->name, cause), "%s",
		remedy);
}

static unsigned code_of(uint64_t config)
{
	return (unsigned)((config & 0xff) | (config >> 32 & 0xf) << 8);
}

static struct tt_error *find_config(const struct request *request, struct tt_selector *selector)
{
	const struct tt_processor *processor = request->processor;
	const struct perf_event_attr *attr = request->attr;
	selector->bank = names_bank(attr->type) ? attr->type - TT_TYPE_BANK : TT_BANK_CORE;
	if (!processor->banks[selector->bank].size)
		return refuse(request, "this processor shows no counters for it",
			      "`ticktally cpu` shows the banks that it has");
	/* The kernel too ignores these bits in a code that was copied from a register. */
	selector->value = attr->config & ~TT_SELECT_CONTROLS;
	if (is_generic(attr->type) && !(selector->value = tt_generic_code(processor, attr)))
		return refuse(
			request, "no code is known for it on this processor",
			"give a code from the processor's manual, as in cpu/event=0xc0,umask=0/");
	if (selector->bank != TT_BANK_CORE ||
	    !tt_core_event_is_of_node(processor, code_of(selector->value)))
		return NULL;
	if (processor->banks[TT_BANK_NORTHBRIDGE].size)
		selector->bank = TT_BANK_NORTHBRIDGE;
	else
		selector->of_node = true;
	return NULL;
}

static struct tt_error *check_bits(const struct request *request,
				   const struct tt_selector *selector)
{
	if (request->attr->config1 || request->attr->config2)
		return refuse(request, "it needs a register besides the counter's own",
			      "count it through the kernel, without --msr");
	const struct tt_processor *processor = request->processor;
	uint64_t stray =
		selector->value & ~tt_fields_mask(tt_bank_fields(processor, selector->bank), NULL);
	if (!stray)
		return NULL;
	const struct tt_bank *bank = &processor->banks[selector->bank];
	return tt_error_remedied(
		tt_errorf(TT_ERR_ARGUMENT,
			  "cannot count %s: the %s bank has no term for the bits %#" PRIx64,
			  request->name, bank->name, stray),
		"leave them out, or write it like %s/event=0x76,umask=0/", bank->pmu);
}

static struct tt_error *add_modes(const struct request *request, struct tt_selector *selector)
{
	const struct perf_event_attr *attr = request->attr;
	bool by_guest = attr->exclude_guest != attr->exclude_host;
	if (attr->precise_ip || attr->exclude_idle)
		return refuse(request, "a counter's registers have nothing for :p and :I",
			      "leave that modifier out");
	if ((selector->bank != TT_BANK_CORE || selector->of_node) &&
	    (attr->exclude_user || attr->exclude_kernel || by_guest))
		return refuse(request, "it counts for a whole node or cache, in every mode",
			      "leave out the modifiers u, k, h, G and H");
	if (selector->bank != TT_BANK_CORE)
		return NULL;
	if (attr->exclude_user && attr->exclude_kernel)
		return refuse(request, "this processor has no hypervisor mode of its own",
			      "use :u or :k");
	if (by_guest && (request->processor->vendor != TT_VENDOR_AMD ||
			 request->processor->family < TT_FAMILY_K10))
		return refuse(request, "this processor's counters cannot tell guest from host",
			      "leave out the modifiers G and H");
	selector->value |= (attr->exclude_user ? 0 : TT_SELECT_USER) |
			   (attr->exclude_kernel ? 0 : TT_SELECT_KERNEL);
	if (by_guest)
		selector->value |= attr->exclude_host ? TT_SELECT_GUEST : TT_SELECT_HOST;
	return NULL;
}

static struct tt_error *find_core_counters(const struct request *request,
					   struct tt_selector *selector)
{
	const struct tt_processor *processor = request->processor;
	unsigned code = code_of(selector->value), mask = selector->value >> 8 & 0xff;
	if (processor->vendor == TT_VENDOR_INTEL && !code)
		return refuse(request, "its code stands for a fixed counter",
			      "use cycles or instructions, or count it without --msr");
	if (tt_core_event_is_paired(processor, code))
		selector->partner = MERGE_EVENT;
	selector->allowed = tt_core_counters_for(processor, code, mask);
	if (selector->allowed)
		return NULL;
	if (tt_core_counters_for(processor, code, 0))
		return refuse(request, "this event takes one bit of its unit mask at a time",
			      "count each bit as an event of its own");
	return refuse(request, "none of this processor's counters takes its code",
		      "`ticktally cpu` shows which events may use which counter");
}

struct tt_error *tt_selector_for(const struct tt_processor *processor, const struct tt_event *event,
				 struct tt_selector *selector)
{
	struct request request = {processor, event->name, &event->parts.items[0].attr};
	*selector = (struct tt_selector){0};
	if (event->parts.count > 1)
		return refuse(&request, "it names several banks",
			      "name one, as in amd_l3/event=1/");
	TT_TRY(find_config(&request, selector));
	TT_TRY(check_bits(&request, selector));
	TT_TRY(add_modes(&request, selector));
	if (selector->bank == TT_BANK_CORE)
		return find_core_counters(&request, selector);
	if (selector->bank == TT_BANK_L3)
		selector->value = tt_l3_completed(processor, selector->value);
	selector->allowed = tt_bank_counters(&processor->banks[selector->bank]);
	return NULL;
}
