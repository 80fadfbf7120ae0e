/* DWARF call frame information, from .eh_frame and then .debug_frame. */
#pragma once

#include "object/elf.h"
#include "unwind/row.h"

struct tt_cfi;

/* Cheap: tables are read where they lie, and indexed only if they bring no index. .debug_frame,
 * here or in a separate debug file, is opened at the first address that .eh_frame lacks.
 * `elf` must outlive the result. NULL when memory runs out. */
struct tt_cfi *tt_cfi_open(struct tt_elf *elf);
void tt_cfi_close(struct tt_cfi *cfi);
TT_DEFINE_CLEANUP(struct tt_cfi, tt_cfi_close)

/* False when no well-formed entry covers the address. */
bool tt_cfi_row(struct tt_cfi *cfi, uint64_t address, struct tt_unwind_row *row);
/* The extent [start, end) of the entry that covers the address. Where none does, this returns
 * false and gives the extent of the gap between entries. */
bool tt_cfi_extent(struct tt_cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end);
