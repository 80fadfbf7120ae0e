/* From events to what a processor's select registers take, with no help from the kernel's PMUs. */
#pragma once

#include "arch/banks.h"
#include "event/event.h"

#define TT_SELECT_ENABLE (UINT64_C(1) << 22)

struct tt_selector {
	enum tt_bank_kind bank;
	uint64_t value;	  /* For the select register, without TT_SELECT_ENABLE. */
	uint64_t allowed; /* A bit for each counter of the bank that can count it. */
	/* If not 0, the next counter is taken too, and its select gets this, enabled. */
	uint64_t partner;
	/* It is on the core bank but counts for the node, so one CPU of each node counts it. */
	bool of_node;
};

/* As tt_events_parse, where the processor's banks stand in for the kernel's PMUs. */
struct tt_error *tt_events_parse_for(const struct tt_processor *processor, const char *text,
				     tt_events *events);
/* Whether it is an event of a bank, and not of the kernel's software. */
bool tt_event_needs_bank(const struct tt_event *event);
/* For such an event from tt_events_parse_for. Fails if this processor cannot count it. */
struct tt_error *tt_selector_for(const struct tt_processor *processor, const struct tt_event *event,
				 struct tt_selector *selector);
/* The `allowed` of an event's code and unit mask on the core bank. */
uint64_t tt_core_counters_for(const struct tt_processor *processor, unsigned code, unsigned mask);
/* Whether it can grow by more than 15 in a cycle, and so needs two counters. */
bool tt_core_event_is_paired(const struct tt_processor *processor, unsigned code);
/* Whether the code is that of a northbridge event. */
bool tt_core_event_is_of_node(const struct tt_processor *processor, unsigned code);
