#include "process/opening.h"

#include <inttypes.h>
#include <stdio.h>

#include "object/debug_file.h"
#include "object/loaded.h"

static void note_user(struct tt_binary *binary)
{
	struct tt_elf *elf = binary->hold.elf;
	if (elf)
		elf->author = tt_authors_join(elf->author, binary->user);
}

static bool open_if_same(struct tt_binary *binary, struct tt_path source,
			 const struct tt_raw_mapping *mapping)
{
	if (!tt_hold_open(&binary->hold, source, binary->path))
		return false;
	/* Device numbers are no help: an overlay reports others than the kernel's record does. */
	if (mapping->build_id.length
		    ? tt_build_id_equal(&mapping->build_id, &binary->hold.elf->build_id)
		    : mapping->inode == binary->hold.inode) {
		binary->build_id = binary->hold.elf->build_id;
		note_user(binary);
		return true;
	}
	tt_hold_close(&binary->hold);
	return false;
}

static bool open_under_root(struct tt_binary *binary, uint32_t tid,
			    const struct tt_raw_mapping *mapping)
{
	char source[PATH_MAX + 32];
	(void)snprintf(source, sizeof(source), "/proc/%u/root%s", tid, binary->path);
	return tid && open_if_same(binary, tt_path_by(TT_CALLER, source), mapping);
}

/* By thread, since the main one may have ended. The kernel's links also give root what the process
 * may run but not read. */
static bool open_through_thread(struct tt_binary *binary, const struct tt_record *record)
{
	const struct tt_raw_mapping *mapping = &record->mapping;
	if (open_under_root(binary, record->tid, mapping))
		return true;
	char source[80];
	(void)snprintf(source, sizeof(source), "/proc/%u/exe", record->tid);
	if (open_if_same(binary, tt_path_by(TT_CALLER, source), mapping))
		return true;
	(void)snprintf(source, sizeof(source), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
		       record->tid, mapping->start, mapping->start + mapping->length);
	return open_if_same(binary, tt_path_by(TT_CALLER, source), mapping);
}

static void note_witness(struct tt_binaries *binaries, uint32_t tid)
{
	size_t at = 0;
	while (at < TT_WITNESS_COUNT - 1 && binaries->witnesses[at] != tid)
		at++;
	memmove(binaries->witnesses + 1, binaries->witnesses, at * sizeof(tid));
	binaries->witnesses[0] = tid;
}

/* A short process has gone before its records are read, but others may have its root. Returns the
 * one under whose root the file was found, or 0. */
static uint32_t open_through_others(struct tt_binary *binary, const struct tt_raw_mapping *mapping,
				    const uint32_t *others, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (open_under_root(binary, others[i], mapping))
			return others[i];
	return 0;
}

void tt_binary_keep_debug_files(const struct tt_binary *binary, uint32_t tid)
{
	if (binary->kind == TT_BINARY_FILE && binary->hold.elf && tt_can_spare_descriptor())
		tt_debug_file_keep(binary->hold.elf, tid);
}

void tt_binary_open_file(struct tt_binaries *binaries, struct tt_binary *binary,
			 const struct tt_record *record, const uint32_t *ancestors)
{
	const struct tt_raw_mapping *mapping = &record->mapping;
	uint32_t tid = record->tid;
	binary->user = tt_author_of_thread(tid, binary->user);
	/* An inode number alone may also be that of our own file at the same path. */
	bool is_open = (!mapping->build_id.length && open_under_root(binary, tid, mapping)) ||
		       open_if_same(binary, tt_path_by(binary->user, binary->path), mapping);
	if (!is_open && !open_through_thread(binary, record))
		tid = open_through_others(binary, mapping, ancestors, TT_ANCESTOR_COUNT)
			      ?: open_through_others(binary, mapping, binaries->witnesses,
						     TT_WITNESS_COUNT);
	if (!is_open && tid)
		note_witness(binaries, tid);
	binaries->opened += binary->hold.elf != NULL;
	tt_binary_keep_debug_files(binary, tid);
}

void tt_binary_open_vdso(struct tt_binary *binary, const struct tt_record *record)
{
	const struct tt_raw_mapping *mapping = &record->mapping;
	binary->hold = tt_hold_of(NULL);
	if (tt_is_32_bit_vdso(mapping)) {
		binary->user = tt_author_of_thread(record->tid, TT_ANYONE);
		binary->hold.elf = tt_loaded_vdso(record->tid, mapping->start, mapping->length);
		note_user(binary);
	} else {
		tt_error_free(tt_elf_open_vdso(&binary->hold.elf));
	}
	if (binary->hold.elf)
		binary->build_id = binary->hold.elf->build_id;
}

void tt_binary_reopen(struct tt_binary *binary, const struct tt_raw_mapping *mapping)
{
	struct tt_binary fresh = *binary;
	if (!open_if_same(&fresh, tt_path_by(binary->user, binary->path), mapping))
		return;
	tt_hold_close(&binary->hold);
	*binary = fresh;
}

void tt_binary_read_from_memory(struct tt_binary *binary, uint32_t tid, uint64_t address,
				uint64_t offset)
{
	binary->sought_in_memory = true;
	binary->hold = tt_hold_of(tt_loaded_file(binary->path, tid, address, offset));
	if (binary->hold.elf && binary->build_id.length &&
	    !tt_build_id_equal(&binary->build_id, &binary->hold.elf->build_id))
		tt_hold_close(&binary->hold);
	note_user(binary);
}
