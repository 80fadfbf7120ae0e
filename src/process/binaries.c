#include "process/binaries.h"

#include <limits.h>
#include <stdio.h>

#include "base/strings.h"
#include "object/jitdump.h"
#include "process/opening.h"

#define COPY_BUDGET (1024 * TT_MIB)
#define DELETED " (deleted)"

struct tt_binaries tt_binaries_new(void)
{
	return (struct tt_binaries){.copy_budget = COPY_BUDGET};
}

void tt_binaries_free(struct tt_binaries *binaries)
{
	tt_vector_each(binary, &binaries->all) {
		tt_hold_close(&binary->hold);
		tt_jit_free(binary->jit);
	}
	tt_vector_free(&binaries->all);
	tt_vector_free(&binaries->vacant);
	tt_map_free(&binaries->by_identity);
	tt_arena_free(&binaries->text);
	tt_kernel_map_free(&binaries->kernel);
	tt_debuginfod_free(binaries->servers);
}

static bool is_program_of(uint32_t tid, uint64_t inode)
{
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/%u/exe", tid);
	struct stat status;
	return tid && stat(path, &status) == 0 && status.st_ino == inode;
}

bool tt_mapping_is_anonymous(const struct tt_raw_mapping *mapping, uint32_t tid)
{
	const char *path = mapping->path;
	if (mapping->build_id.length || strcmp(path, "[vdso]") == 0)
		return false;
	return path[0] != '/' || tt_starts_with(path, "//anon") ||
	       tt_starts_with(path, "/dev/zero") || tt_starts_with(path, "/anon_hugepage") ||
	       tt_starts_with(path, "/SYSV") ||
	       (tt_starts_with(path, "/memfd:") && !is_program_of(tid, mapping->inode));
}

/* The mapping's path, without the kernel's remark on a file that has gone. */
static const char *plain_path(const struct tt_raw_mapping *mapping, char path[PATH_MAX])
{
	size_t length = strnlen(mapping->path, PATH_MAX - 1);
	if (length > strlen(DELETED) &&
	    strcmp(mapping->path + length - strlen(DELETED), DELETED) == 0)
		length -= strlen(DELETED);
	*(char *)mempcpy(path, mapping->path, length) = '\0';
	return path;
}

bool tt_mapping_is_dump(const struct tt_raw_mapping *mapping)
{
	char path[PATH_MAX];
	return !mapping->build_id.length && tt_is_jitdump_path(plain_path(mapping, path));
}

static uint32_t add(struct tt_binaries *binaries, struct tt_binary binary)
{
	binary.path = tt_arena_text(&binaries->text, binary.path, strlen(binary.path));
	if (binary.path && tt_vector_push(&binaries->all, binary))
		return (uint32_t)binaries->all.count - 1;
	tt_hold_close(&binary.hold);
	return TT_NONE;
}

static bool stat_mapped(const char *path, uint32_t tid, uint64_t inode, struct stat *status)
{
	char source[PATH_MAX + 32];
	(void)snprintf(source, sizeof(source), "/proc/%u/root%s", tid, path);
	return (stat(source, status) == 0 && status->st_ino == inode) ||
	       (stat(path, status) == 0 && status->st_ino == inode);
}

static uint64_t identity_of(const char *path, uint32_t tid, const struct tt_raw_mapping *mapping)
{
	struct {
		uint64_t path, build_id, inode, size, modified;
	} identity = {tt_hash_bytes(path, strlen(path)),
		      tt_hash_bytes(mapping->build_id.bytes, mapping->build_id.length),
		      mapping->inode};
	struct stat status;
	if (path[0] == '[') {
		identity.inode = tt_is_32_bit_vdso(mapping);
	} else if (tid && !mapping->build_id.length &&
		   stat_mapped(path, tid, mapping->inode, &status)) {
		/* One inode may hold several programs in turn. */
		identity.size = (uint64_t)status.st_size;
		identity.modified = tt_modified_time(&status);
	}
	return tt_hash_bytes(&identity, sizeof(identity));
}

static uint32_t remember(struct tt_binaries *binaries, uint64_t identity, uint32_t index)
{
	return index != TT_NONE && tt_map_put(&binaries->by_identity, identity, index) ? index
										       : TT_NONE;
}

static uint32_t open_binary(struct tt_binaries *binaries, const char *path,
			    const struct tt_record *record, const uint32_t *ancestors)
{
	struct tt_binary binary = {
		.path = path, .build_id = record->mapping.build_id, .inode = record->mapping.inode};
	if (path[0] == '[') {
		binary.kind = TT_BINARY_VDSO;
		tt_binary_open_vdso(&binary, record);
		return add(binaries, binary);
	}
	tt_binary_open_file(binaries, &binary, record, ancestors);
	if (record->mapping.build_id.length || !binary.build_id.length)
		return add(binaries, binary);
	/* The kernel gives the inode instead whenever the build ID's page is not in memory. */
	uint64_t identity =
		identity_of(path, 0, &(struct tt_raw_mapping){.build_id = binary.build_id});
	uint32_t index = tt_map_get(&binaries->by_identity, identity);
	const struct tt_hold *known = index == TT_NONE ? NULL : &binaries->all.items[index].hold;
	if (known && known->elf && !known->spoiled && !tt_hold_is_outdated(known)) {
		tt_hold_close(&binary.hold);
		return index;
	}
	return remember(binaries, identity, add(binaries, binary));
}

static uint32_t note_for_search(struct tt_binaries *binaries, const char *path,
				const struct tt_raw_mapping *mapping)
{
	struct tt_raw_mapping known = *mapping;
	if (known.build_id.length)
		known.inode = 0;
	uint64_t identity = identity_of(path, 0, &known);
	uint32_t index = tt_map_get(&binaries->by_identity, identity);
	if (index != TT_NONE)
		return index;
	struct tt_binary binary = {.kind = path[0] == '[' ? TT_BINARY_VDSO : TT_BINARY_FILE,
				   .path = path,
				   .build_id = mapping->build_id,
				   .user = binaries->elsewhere->author,
				   .sought = {.build_id = mapping->build_id,
					      .author = binaries->elsewhere->author,
					      .inode = mapping->inode,
					      .inode_generation = mapping->inode_generation,
					      .is_32_bit_vdso = tt_is_32_bit_vdso(mapping)}};
	return remember(binaries, identity, add(binaries, binary));
}

static void ignore_wait(void *context)
{
	(void)context;
}

static void search_for(struct tt_binaries *binaries, struct tt_binary *binary)
{
	if (!binaries->servers)
		binaries->servers = tt_debuginfod_new(ignore_wait, NULL);
	binary->used = true;
	binary->sought.path = binary->path;
	binary->finding = tt_search_binary(binaries->elsewhere, &binary->sought, binaries->servers,
					   &binary->hold);
	if (binary->hold.elf)
		binary->build_id = binary->hold.elf->build_id;
}

uint32_t tt_binaries_for_mapping(struct tt_binaries *binaries, const struct tt_record *record,
				 const uint32_t ancestors[TT_ANCESTOR_COUNT])
{
	char path[PATH_MAX];
	plain_path(&record->mapping, path);
	if (binaries->elsewhere)
		return note_for_search(binaries, path, &record->mapping);
	uint64_t identity = identity_of(path, record->tid, &record->mapping);
	uint32_t index = tt_map_get(&binaries->by_identity, identity);
	if (index == TT_NONE || binaries->all.items[index].hold.spoiled)
		return remember(binaries, identity, open_binary(binaries, path, record, ancestors));
	/* Another process may have what the last one took with it. */
	struct tt_binary *binary = &binaries->all.items[index];
	if (binary->kind == TT_BINARY_FILE && !binary->hold.elf) {
		tt_binary_open_file(binaries, binary, record, ancestors);
		binary->used = binary->sought_in_memory = false;
	} else if (!binary->hold.elf) {
		tt_binary_open_vdso(binary, record);
	} else if (!binary->used && tt_hold_is_outdated(&binary->hold)) {
		tt_binary_reopen(binary, &record->mapping);
	}
	return index;
}

uint32_t tt_binaries_add_anonymous(struct tt_binaries *binaries, const struct tt_record *record,
				   uint32_t inherited)
{
	struct tt_binary binary = {.kind = TT_BINARY_ANONYMOUS,
				   .path = "[jit]",
				   .jit = tt_jit_new(record->pid, record->tid, binaries->elsewhere),
				   .sharers = 1,
				   .inherited = inherited};
	if (!binary.jit || !tt_vector_reserve(&binaries->all, binaries->all.count + 1)) {
		tt_jit_free(binary.jit);
		return TT_NONE;
	}
	uint32_t index = binaries->vacant.count ? binaries->vacant.items[--binaries->vacant.count]
						: (uint32_t)binaries->all.count++;
	binaries->all.items[index] = binary;
	return index;
}

bool tt_binaries_take_dump(struct tt_binaries *binaries, uint32_t index,
			   const struct tt_record *record)
{
	char path[PATH_MAX];
	return tt_jit_take_dump(binaries->all.items[index].jit, plain_path(&record->mapping, path),
				record);
}

uint32_t tt_binaries_share(struct tt_binaries *binaries, uint32_t index)
{
	if (index != TT_NONE)
		binaries->all.items[index].sharers++;
	return index;
}

static void close_jit(struct tt_binaries *binaries, struct tt_binary *binary)
{
	binaries->out_of_memory |= binary->jit && !tt_jit_list(binary->jit);
	tt_jit_free(TT_TAKE(binary->jit));
}

void tt_binaries_release(struct tt_binaries *binaries, uint32_t index)
{
	while (index != TT_NONE && !--binaries->all.items[index].sharers) {
		struct tt_binary *binary = &binaries->all.items[index];
		close_jit(binaries, binary);
		binaries->out_of_memory |=
			!binary->used && !tt_vector_push(&binaries->vacant, index);
		index = binary->inherited;
	}
}

struct tt_error *tt_binaries_finish(struct tt_binaries *binaries)
{
	tt_binaries_check(binaries);
	tt_vector_each(binary, &binaries->all)
		close_jit(binaries, binary);
	TT_TRY_ALLOC(!binaries->out_of_memory);
	return NULL;
}

void tt_binaries_close_idle(struct tt_binaries *binaries)
{
	tt_vector_each(binary, &binaries->all) {
		if (binary->kind == TT_BINARY_FILE && !binary->used && !binary->mapped)
			tt_hold_close(&binary->hold);
		binary->mapped = false;
	}
	binaries->opened = 0;
}

struct tt_elf *tt_binaries_use(struct tt_binaries *binaries, uint32_t index, uint32_t tid,
			       uint64_t address, uint64_t offset)
{
	struct tt_binary *binary = &binaries->all.items[index];
	if (binary->kind == TT_BINARY_ANONYMOUS) {
		binary->used = true;
		return NULL;
	}
	if (binaries->elsewhere) {
		if (!binary->used)
			search_for(binaries, binary);
	} else if (!binary->hold.elf && !binary->sought_in_memory) {
		tt_binary_read_from_memory(binary, tid, address, offset);
	}
	if (binary->hold.elf && !binary->used) {
		binary->used = true;
		tt_hold_secure(&binary->hold, &binaries->copy_budget);
		tt_binary_keep_debug_files(binary, tid);
	}
	return binary->hold.spoiled ? NULL : binary->hold.elf;
}

void tt_binaries_check(struct tt_binaries *binaries)
{
	tt_vector_each(binary, &binaries->all)
		if (binary->used && binary->hold.elf)
			tt_hold_check(&binary->hold);
}
