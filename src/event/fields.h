/* The fields of each bank's select registers, under the names that the kernel's drivers use. */
#pragma once

#include "arch/banks.h"

#define TT_BITS(first, last) (UINT64_MAX >> (63 - (last)) & UINT64_MAX << (first))

/* What a core's select register takes from modifiers and from its driver, and not from terms. */
#define TT_SELECT_USER TT_BITS(16, 16)
#define TT_SELECT_KERNEL TT_BITS(17, 17)
#define TT_SELECT_GUEST TT_BITS(40, 40)
#define TT_SELECT_HOST TT_BITS(41, 41)
#define TT_SELECT_CONTROLS (TT_BITS(16, 17) | TT_BITS(20, 20) | TT_BITS(22, 22))

enum {
	/* Plus a bank's kind, in place of a PERF_TYPE_*. No PMU of the kernel's has such a type. */
	TT_TYPE_BANK = 0x7fffff00,
};

struct tt_field {
	const char *name;
	uint64_t mask;
};

/* In order of name, up to one that has none. */
const struct tt_field *tt_bank_fields(const struct tt_processor *processor, enum tt_bank_kind kind);
/* The bits of the field `name`, or of all fields if it is NULL. */
uint64_t tt_fields_mask(const struct tt_field *fields, const char *name);
/* An L3 event with its slices, cores and threads filled in, where it does not choose them. */
uint64_t tt_l3_completed(const struct tt_processor *processor, uint64_t config);
