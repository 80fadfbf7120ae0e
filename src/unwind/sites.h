/* The places in the code that stacks have passed through, each with its cached rule. */
#pragma once

#include "process/tasks.h"
#include "unwind/cfi.h"
#include "unwind/machine.h"

/* Where a row comes from, in the order in which they are tried. */
enum tt_method {
	TT_BY_TABLE,
	TT_BY_CODE,
	TT_BY_FRAME_POINTER,
	TT_BY_SEARCH
};

enum tt_rule_kind {
	TT_RULE_UNKNOWN, /* Not looked up yet. */
	TT_RULE_FROM_SP, /* The CFA is sp + cfa_offset. */
	TT_RULE_FROM_FP, /* The CFA is fp + cfa_offset. */
	TT_RULE_FIRST_FRAME,
	TT_RULE_IRREGULAR, /* The table's row does not shrink to a rule, or there is none. */
};

/* What nearly every row comes down to. */
struct tt_rule {
	int32_t cfa_offset;
	int16_t fp_offset; /* From the CFA; 0 when the frame pointer is unchanged. */
	int8_t return_offset;
	uint8_t kind : 3;
	uint8_t method : 2; /* Where it came from. */
	/* As a return address, this site is credible for callees with a method up to this one. */
	uint8_t vouches_for : 2;
};

struct tt_site {
	struct tt_rule rule;
	uint32_t binary; /* TT_NONE for an address in no mapping. */
	uint32_t frame;	 /* For the owner of the sites; starts as TT_NONE. */
	uint64_t offset; /* In a caller, of the return address less one. */
};

struct tt_call {
	enum tt_call_kind kind;
	bool unreadable;
	bool through_stub;
	uint64_t target; /* Of a direct call, as an address in the caller's binary. */
};

struct tt_sites {
	struct tt_binaries *binaries;
	TT_VECTOR(struct tt_site) all;
	struct tt_map by_place;
	TT_VECTOR(struct tt_cfi *) tables; /* By binary. */
	TT_VECTOR(struct tt_known_row) rows;
	struct tt_map rows_by_site;
	TT_VECTOR(struct tt_call) calls;
	struct tt_map calls_by_site;
	struct tt_map dispatches; /* By call and function: whether the one jumps on to the other. */
};

/* A site as one thread sees it. */
struct tt_visit {
	const struct tt_machine *machine;
	uint32_t tid;
	uint32_t site;
	uint64_t pc;
	bool interrupted; /* Otherwise pc is a return address. */
};

void tt_sites_free(struct tt_sites *sites);
/* The index of the site, new or old; TT_NONE when memory runs out. */
uint32_t tt_sites_find(struct tt_sites *sites, uint32_t binary, uint64_t offset);
/* The same for an address in a mapping, which may be NULL. */
uint32_t tt_sites_at(struct tt_sites *sites, const struct tt_mapping *mapping, uint64_t address);
/* These start to fetch what tt_sites_find will read: first the index's entry, then the site. */
void tt_sites_prefetch(const struct tt_sites *sites, uint32_t binary, uint64_t offset);
void tt_sites_prefetch_found(const struct tt_sites *sites, uint32_t binary, uint64_t offset);
void tt_sites_learn_rule(struct tt_sites *sites, const struct tt_visit *visit);
/* Makes a row that has worked the rule of a site that has no table. */
void tt_sites_adopt_row(struct tt_sites *sites, const struct tt_visit *visit, enum tt_method method,
			const struct tt_unwind_row *row);
/* Reads generated code again, since other code may have taken its address. True if the site's rule
 * no longer holds, and was dropped. */
bool tt_sites_recheck(struct tt_sites *sites, const struct tt_visit *visit);
/* False when the method has none to offer. */
bool tt_sites_row(struct tt_sites *sites, const struct tt_visit *visit, enum tt_method method,
		  struct tt_unwind_row *row);
/* The instruction before a return address. */
struct tt_call tt_sites_call(struct tt_sites *sites, const struct tt_visit *caller);
/* Whether a direct call of the caller's goes to the function that holds `callee`, or to one
 * that jumps on to it. */
bool tt_sites_call_reaches(struct tt_sites *sites, const struct tt_visit *caller,
			   const struct tt_visit *callee);
/* Whether that call leads straight to the callee's code, and no frame is made on the way. */
bool tt_sites_call_is_frameless(struct tt_sites *sites, const struct tt_visit *caller,
				const struct tt_visit *callee);
/* Whether code with no table is where a program starts, or ends in a halt. */
bool tt_sites_is_first_frame(struct tt_sites *sites, const struct tt_visit *visit);
bool tt_sites_is_anonymous(const struct tt_sites *sites, uint32_t site);
bool tt_sites_lacks_binary(struct tt_sites *sites, const struct tt_visit *visit);
