#include "symbol/hits.h"

#include <elf.h>

#include "base/sort.h"
#include "base/strings.h"

void tt_hits_sort(struct tt_hits hits)
{
	_Static_assert(offsetof(struct tt_hit, address) == 0, "the key comes first");
	tt_sort_by_key(hits.items, hits.count, sizeof(*hits.items));
}

/* Negative when perf would show `a`, which was listed after `b`. */
static int compare_as_perf(const struct tt_symbol *a, const struct tt_symbol *b)
{
	if (!a->end) /* Of the kernel's, which have no sizes, it keeps the last. */
		return -1;
	return TT_ORDER(a->demoted, b->demoted) ?:
	       TT_ORDER(a->binding == STB_WEAK, b->binding == STB_WEAK) ?:
	       TT_ORDER(a->binding != STB_GLOBAL, b->binding != STB_GLOBAL) ?:
	       TT_ORDER(strspn(a->name, "_"), strspn(b->name, "_")) ?:
	       TT_ORDER(strlen(b->name), strlen(a->name));
}

/* Negative when `a` is the name that a programmer would call: malloc, not __libc_malloc. */
static int compare_aliases(const struct tt_symbol *a, const struct tt_symbol *b)
{
	if (a->as_in_perf)
		return compare_as_perf(a, b);
	int order = TT_ORDER(a->demoted, b->demoted);
	if (!order)
		order = TT_ORDER(a->binding == STB_LOCAL, b->binding == STB_LOCAL);
	if (!order)
		order = TT_ORDER(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = TT_ORDER(a->binding == STB_WEAK, b->binding == STB_WEAK);
	if (!order)
		order = TT_ORDER(strcspn(a->name, "@"), strcspn(b->name, "@"));
	return order ? order : strcmp(a->name, b->name);
}

void tt_symbol_offer(struct tt_symbol *best, const struct tt_symbol *symbol)
{
	if (symbol->start < best->start)
		return;
	if (symbol->start > best->start || !best->name ||
	    (symbol->name && compare_aliases(symbol, best) < 0))
		*best = *symbol;
}

void tt_hits_spread_nearest(struct tt_hits hits)
{
	for (size_t i = 1; i < hits.count; i++)
		if (hits.items[i].nearest.start < hits.items[i - 1].nearest.start)
			hits.items[i].nearest = hits.items[i - 1].nearest;
}

void *tt_names_alloc(struct tt_module_names *names, size_t size)
{
	void *memory = tt_arena_alloc(&names->arena, size);
	return tt_names_check(names, memory) ? memset(memory, 0, size) : NULL;
}

char *tt_names_copy(struct tt_module_names *names, const char *text)
{
	char *copy = tt_arena_text(&names->arena, text, strlen(text));
	tt_names_check(names, copy);
	return copy;
}

char *tt_names_format(struct tt_module_names *names, const char *format, ...)
{
	TT_AUTO_FREE char *text = TT_FORMAT_ARGUMENTS(format);
	return tt_names_check(names, text) ? tt_names_copy(names, text) : NULL;
}

void tt_names_trouble(struct tt_module_names *names, const char *loss, struct tt_error *error)
{
	if (!error)
		return;
	if (!tt_names_check(names, tt_error_kind(error) != TT_ERR_NO_MEMORY) || names->trouble) {
		tt_error_free(error);
		return;
	}
	names->trouble = error;
	names->loss = loss;
}

void tt_names_note_damage(struct tt_module_names *names, const struct tt_elf *elf)
{
	if (elf && elf->damaged)
		tt_names_trouble(
			names, "may lack names or lines",
			tt_error_remedied(tt_errorf(TT_ERR_MALFORMED, "%s is damaged", elf->path),
					  "rebuild or reinstall it"));
}
