/* The addresses of one module that need names, and what has been learned about them.
 * Tables of names are swept once against the sorted hits; the tables are never sorted. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"
#include "object/debuginfod.h"

#define TT_NO_NAMES "has no names"
#define TT_PLT_SUFFIX "@plt"
/* As a hit's unit: the linker made this code, so no debug information is searched for it. */
#define TT_NO_UNIT UINT64_MAX

struct tt_symbol {
	const char *name; /* NULL: there is none. */
	uint64_t start, end;
	uint8_t binding; /* STB_* */
	bool demoted;	 /* Any other name for the same place is better. */
	bool as_in_perf; /* Aliases are ranked as perf ranks them, so that the two reports agree. */
};

/* A function of the source, shared by all its inlined and out-of-line copies. */
struct tt_routine {
	const char *name;
	const char *system_name; /* Mangled or with a clone's suffix; may be NULL. */
	const char *file;
	const char *kernel_module; /* Such as "[ext4]"; NULL for all other code. */
	uint32_t line;
	uint32_t function; /* Its index in the profile plus one, once it is there. */
	bool mangled;	   /* The debug information gave the system name. */
	bool spelled;	   /* `name` is final, and no text points into an image. */
};

/* One copy of a routine: inlined into `caller` at a file and line, or out of line. */
struct tt_call {
	struct tt_routine *routine;
	struct tt_call *caller;
	const char *file;
	uint32_t line;
};

struct tt_hit {
	uint64_t address;
	uint32_t frame;
	uint32_t line;
	const char *file;
	struct tt_call *call;	 /* The innermost. */
	struct tt_symbol symbol; /* The best one that covers the address. */
	struct tt_symbol
		nearest; /* The closest sizeless symbol before it, or end of a sized one. */
	uint64_t unit;	 /* The offset of its DWARF unit plus one. */
};

/* Sorted by address. */
struct tt_hits {
	struct tt_hit *items;
	size_t count;
};

/* The work on one module, which one thread does. */
struct tt_module_names {
	struct tt_hits hits;
	struct tt_arena arena;
	struct tt_debuginfod *servers; /* May be NULL. */
	const char *kallsyms;
	bool recurs;
	const struct tt_elsewhere *elsewhere; /* These two are NULL for a recording made here. */
	const struct tt_kernel_map *kernel;
	bool out_of_memory;
	/* Why names or lines are missing; NULL if nothing went wrong. */
	struct tt_error *trouble;
	const char *loss; /* What the trouble cost. */
	/* Told that this many more hits are done. */
	void (*advance)(void *context, size_t hits);
	void *context;
};

/* The first hit at or after `address`, or the end. There is at least one hit. */
static inline struct tt_hit *tt_hits_from(struct tt_hits hits, uint64_t address)
{
	struct tt_hit *low = hits.items;
	for (size_t left = hits.count; left > 1; left -= left / 2)
		low += low[left / 2 - 1].address < address ? left / 2 : 0;
	return low + (low->address < address);
}

#define tt_hits_each_in(hit, hits, low, high)              \
	for (struct tt_hit *hit = tt_hits_from(hits, low); \
	     hit < (hits).items + (hits).count && hit->address < (high); hit++)

void tt_hits_sort(struct tt_hits hits);
/* Keeps the innermost of the symbols that cover a hit, and the most public of its aliases. */
void tt_symbol_offer(struct tt_symbol *best, const struct tt_symbol *symbol);
/* After a sweep that told only the first hit behind each place: tells the later hits too. */
void tt_hits_spread_nearest(struct tt_hits hits);

/* Notes a failed allocation, which fails the whole job at its end. Returns `allocated`. */
static inline bool tt_names_check(struct tt_module_names *names, bool allocated)
{
	names->out_of_memory |= !allocated;
	return allocated;
}

/* These last as long as the job, and are NULL when memory runs out. New memory is zeroed. */
void *tt_names_alloc(struct tt_module_names *names, size_t size);
char *tt_names_copy(struct tt_module_names *names, const char *text);
char *tt_names_format(struct tt_module_names *names, const char *format, ...) TT_PRINTF(2);
/* Takes over `error`, which may be NULL. The first trouble is the one that gets reported. */
void tt_names_trouble(struct tt_module_names *names, const char *loss, struct tt_error *error);
/* Makes it the trouble if a part of `elf`, which may be NULL, could not be read. */
void tt_names_note_damage(struct tt_module_names *names, const struct tt_elf *elf);
