#include "process/binaries.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "kernel/files.h"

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
		tt_closep(&binary->private_tmp);
	}
	tt_vector_free(&binaries->all);
	tt_map_free(&binaries->by_identity);
	tt_arena_free(&binaries->text);
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool tt_mapping_is_anonymous(const struct tt_raw_mapping *mapping)
{
	const char *path = mapping->path;
	if (mapping->build_id.length || strcmp(path, "[vdso]") == 0)
		return false;
	return path[0] != '/' || starts_with(path, "//anon") || starts_with(path, "/dev/zero") ||
	       starts_with(path, "/anon_hugepage") || starts_with(path, "/SYSV") ||
	       starts_with(path, "/memfd:");
}

static uint32_t add(struct tt_binaries *binaries, struct tt_binary binary)
{
	binary.private_tmp = -1;
	binary.path = tt_arena_text(&binaries->text, binary.path, strlen(binary.path));
	if (binary.path && tt_vector_push(&binaries->all, binary))
		return (uint32_t)binaries->all.count - 1;
	tt_hold_close(&binary.hold);
	return TT_NONE;
}

static bool open_if_same(struct tt_binary *binary, const char *source,
			 const struct tt_raw_mapping *mapping)
{
	if (!tt_hold_open(&binary->hold, source, binary->path))
		return false;
	/* Device numbers are no help: an overlay reports others than the kernel's record does. */
	if (mapping->build_id.length
		    ? tt_build_id_equal(&mapping->build_id, &binary->hold.elf->build_id)
		    : mapping->inode == binary->hold.inode) {
		binary->build_id = binary->hold.elf->build_id;
		return true;
	}
	tt_hold_close(&binary->hold);
	return false;
}

static void open_file(struct tt_binary *binary, const struct tt_record *record)
{
	const struct tt_raw_mapping *mapping = &record->mapping;
	char source[PATH_MAX + 64];
	if (open_if_same(binary, binary->path, mapping))
		return;
	/* By thread, since the main one may have ended. */
	(void)snprintf(source, sizeof(source), "/proc/%u/root%s", record->tid, binary->path);
	if (open_if_same(binary, source, mapping))
		return;
	(void)snprintf(source, sizeof(source), "/proc/%u/exe", record->tid);
	if (open_if_same(binary, source, mapping))
		return;
	(void)snprintf(source, sizeof(source), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
		       record->tid, mapping->start, mapping->start + mapping->length);
	open_if_same(binary, source, mapping);
}

static bool is_32_bit_vdso(const struct tt_raw_mapping *mapping)
{
	return mapping->start <= UINT32_MAX;
}

static void open_vdso(struct tt_binary *binary, const struct tt_record *record)
{
	const struct tt_raw_mapping *mapping = &record->mapping;
	binary->hold.lease = -1;
	if (is_32_bit_vdso(mapping))
		tt_hold_vdso_of(&binary->hold, record->tid, mapping->start, mapping->length);
	else
		tt_error_free(tt_elf_open_vdso(&binary->hold.elf));
	if (binary->hold.elf)
		binary->build_id = binary->hold.elf->build_id;
}

static uint64_t identity_of(const char *path, const struct tt_raw_mapping *mapping)
{
	struct {
		uint64_t path, build_id, inode, size, modified;
	} identity = {tt_hash_bytes(path, strlen(path)),
		      tt_hash_bytes(mapping->build_id.bytes, mapping->build_id.length),
		      mapping->inode};
	struct stat status;
	if (path[0] == '[') {
		identity.inode = is_32_bit_vdso(mapping);
	} else if (!mapping->build_id.length && stat(path, &status) == 0 &&
		   status.st_ino == mapping->inode) {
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
			    const struct tt_record *record)
{
	struct tt_binary binary = {.path = path, .build_id = record->mapping.build_id};
	if (path[0] == '[') {
		binary.kind = TT_BINARY_VDSO;
		open_vdso(&binary, record);
		return add(binaries, binary);
	}
	open_file(&binary, record);
	if (record->mapping.build_id.length || !binary.build_id.length)
		return add(binaries, binary);
	/* The kernel gives the inode instead whenever the build ID's page is not in memory. */
	uint64_t identity =
		identity_of(path, &(struct tt_raw_mapping){.build_id = binary.build_id});
	uint32_t index = tt_map_get(&binaries->by_identity, identity);
	const struct tt_hold *known = index == TT_NONE ? NULL : &binaries->all.items[index].hold;
	if (known && known->elf && !known->spoiled && !tt_hold_is_outdated(known)) {
		tt_hold_close(&binary.hold);
		return index;
	}
	return remember(binaries, identity, add(binaries, binary));
}

/* Nothing protects a file before it is used, so it may have held another program meanwhile. */
static void reopen(struct tt_binary *binary, const struct tt_raw_mapping *mapping)
{
	struct tt_binary fresh = *binary;
	if (!open_if_same(&fresh, binary->path, mapping))
		return;
	tt_hold_close(&binary->hold);
	*binary = fresh;
}

uint32_t tt_binaries_for_mapping(struct tt_binaries *binaries, const struct tt_record *record)
{
	char path[PATH_MAX];
	(void)snprintf(path, sizeof(path), "%s", record->mapping.path);
	size_t length = strlen(path);
	if (length > strlen(DELETED) && strcmp(path + length - strlen(DELETED), DELETED) == 0)
		path[length - strlen(DELETED)] = '\0';
	uint64_t identity = identity_of(path, &record->mapping);
	uint32_t index = tt_map_get(&binaries->by_identity, identity);
	if (index == TT_NONE || binaries->all.items[index].hold.spoiled)
		return remember(binaries, identity, open_binary(binaries, path, record));
	/* Another process may have what the last one took with it. */
	struct tt_binary *binary = &binaries->all.items[index];
	if (binary->kind == TT_BINARY_FILE && !binary->hold.elf) {
		open_file(binary, record);
		binary->used = binary->sought_in_memory = false;
	} else if (!binary->hold.elf) {
		open_vdso(binary, record);
	} else if (!binary->used && tt_hold_is_outdated(&binary->hold)) {
		reopen(binary, &record->mapping);
	}
	return index;
}

/* The last number of a line in /proc/PID/status. */
static uint32_t status_number(uint32_t pid, const char *key, uint32_t fallback)
{
	char path[32];
	char numbers[256];
	(void)snprintf(path, sizeof(path), "/proc/%u/status", pid);
	if (!tt_file_field(path, key, numbers, sizeof(numbers)))
		return fallback;
	const char *last = strrchr(numbers, '\t');
	return (uint32_t)strtoul(last ? last : numbers, NULL, 10);
}

/* The process's /tmp if it is not ours, else -1. Holding it keeps it beyond the process's end. */
static int open_private_tmp(uint32_t pid)
{
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/%u/root/tmp", pid);
	struct stat ours;
	struct stat theirs;
	if (stat(path, &theirs) < 0 || (stat("/tmp", &ours) == 0 && ours.st_dev == theirs.st_dev &&
					ours.st_ino == theirs.st_ino))
		return -1;
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

uint32_t tt_binaries_add_anonymous(struct tt_binaries *binaries, uint32_t pid)
{
	char path[32];
	(void)snprintf(path, sizeof(path), "/tmp/perf-%u.map", status_number(pid, "NSpid", pid));
	uint32_t index =
		add(binaries, (struct tt_binary){.kind = TT_BINARY_ANONYMOUS,
						 .path = path,
						 .owner = status_number(pid, "Uid", geteuid())});
	if (index != TT_NONE)
		binaries->all.items[index].private_tmp = open_private_tmp(pid);
	return index;
}

struct tt_elf *tt_binaries_use(struct tt_binaries *binaries, uint32_t index, uint32_t tid,
			       uint64_t address, uint64_t offset)
{
	struct tt_binary *binary = &binaries->all.items[index];
	if (binary->kind == TT_BINARY_ANONYMOUS)
		return NULL;
	if (!binary->hold.elf && !binary->sought_in_memory) {
		binary->sought_in_memory = true;
		if (tt_hold_from_memory(&binary->hold, binary->path, tid, address, offset) &&
		    binary->build_id.length &&
		    !tt_build_id_equal(&binary->build_id, &binary->hold.elf->build_id))
			tt_hold_close(&binary->hold);
	}
	if (binary->hold.elf && !binary->used) {
		binary->used = true;
		tt_hold_secure(&binary->hold, &binaries->copy_budget);
	}
	return binary->hold.spoiled ? NULL : binary->hold.elf;
}

void tt_binaries_check(struct tt_binaries *binaries)
{
	tt_vector_each(binary, &binaries->all)
		if (binary->used)
			tt_hold_check(&binary->hold);
}
