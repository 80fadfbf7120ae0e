#include "process/jit.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "kernel/directory.h"
#include "kernel/files.h"
#include "kernel/time_namespace.h"
#include "process/search.h"

/* The last number of a line in /proc/TID/status. */
static uint32_t status_number(uint32_t tid, const char *key, uint32_t fallback)
{
	char path[32];
	char numbers[256];
	(void)snprintf(path, sizeof(path), "/proc/%u/status", tid);
	if (!tt_file_field(path, key, numbers, sizeof(numbers)))
		return fallback;
	const char *last = strrchr(numbers, '\t');
	return (uint32_t)strtoul(last ? last : numbers, NULL, 10);
}

static void open_private_tmp(struct tt_jit *jit, uint32_t tid)
{
	char path[32];
	(void)snprintf(path, sizeof(path), "/proc/%u/root/tmp", tid);
	struct stat ours;
	struct stat theirs;
	if (stat(path, &theirs) < 0 ||
	    (stat("/tmp", &ours) == 0 && tt_is_same_inode(&ours, &theirs)))
		return;
	jit->has_private_tmp = true;
	if (tt_can_spare_descriptor())
		jit->private_tmp = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

struct tt_jit *tt_jit_new(uint32_t pid, uint32_t tid, const struct tt_elsewhere *elsewhere)
{
	struct tt_jit *jit = malloc(sizeof(*jit));
	if (!jit)
		return NULL;
	*jit = (struct tt_jit){elsewhere, .own_pid = pid, .owner = TT_NONE, .private_tmp = -1,
			       .dump = -1};
	if (elsewhere && tt_author_is_distrusted(elsewhere->author))
		jit->owner = elsewhere->author;
	if (elsewhere)
		return jit;
	jit->own_pid = status_number(tid, "NStgid", pid);
	jit->owner = status_number(tid, "Uid", TT_NONE);
	jit->pid_differs = jit->own_pid != pid;
	open_private_tmp(jit, tid);
	return jit;
}

void tt_jit_free(struct tt_jit *jit)
{
	if (!jit)
		return;
	tt_closep(&jit->private_tmp);
	tt_closep(&jit->dump);
	free(jit->dump_path);
	tt_vector_free(&jit->listing.hits);
	free(jit);
}

/* Where the process's user is not known, the inode that the kernel reported must do. */
static struct tt_error *open_dump_at(struct tt_jit *jit, const char *path)
{
	struct stat status;
	bool is_forgeable = jit->elsewhere && tt_author_is_distrusted(jit->elsewhere->author);
	uint32_t owner = jit->owner == TT_NONE && !is_forgeable && stat(path, &status) == 0
				 ? status.st_uid
				 : jit->owner;
	return tt_dump_open(path, jit->dump_inode, owner, &jit->dump);
}

static bool try_dump(struct tt_jit *jit, const char *folder, const char *path)
{
	char source[PATH_MAX + 64];
	(void)snprintf(source, sizeof(source), "%s%s", folder, path);
	tt_error_free(open_dump_at(jit, source));
	return jit->dump >= 0;
}

static void open_dump(struct tt_jit *jit, const struct tt_record *record)
{
	const struct tt_raw_mapping *mapping = &record->mapping;
	char folder[80];
	(void)snprintf(folder, sizeof(folder), "/proc/%u/root", record->tid);
	if (try_dump(jit, folder, jit->dump_path) || try_dump(jit, "", jit->dump_path))
		return;
	/* It is deleted already. Only root may follow the mapping, but it is usually still open. */
	(void)snprintf(folder, sizeof(folder), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
		       record->tid, mapping->start, mapping->start + mapping->length);
	if (try_dump(jit, folder, ""))
		return;
	(void)snprintf(folder, sizeof(folder), "/proc/%u/fd/", record->tid);
	TT_AUTO_NAMES descriptors = {0};
	tt_error_free(tt_directory_list(&descriptors, "%s", folder));
	tt_vector_each(name, &descriptors)
		if (try_dump(jit, folder, *name))
			return;
}

static bool describe_dump(const struct tt_jit *jit)
{
	return !jit->dump_path || !jit->listing.profile ||
	       tt_module_set_dump(jit->listing.profile, jit->listing.module, jit->dump_path,
				  jit->dump_inode);
}

bool tt_jit_take_dump(struct tt_jit *jit, const char *path, const struct tt_record *record)
{
	if (jit->dump >= 0)
		return true;
	free(jit->dump_path);
	char copy[PATH_MAX];
	const char *found = jit->elsewhere ? tt_search_file(jit->elsewhere, path, copy) : path;
	jit->dump_path = strdup(found);
	jit->dump_inode = record->mapping.inode;
	if (!jit->dump_path)
		return false;
	if (jit->elsewhere) {
		struct stat status;
		if ((*jit->elsewhere->symfs || !jit->dump_inode) && stat(found, &status) == 0)
			jit->dump_inode = status.st_ino;
		return describe_dump(jit);
	}
	uint64_t ours = tt_time_namespace_offset(0, 0);
	jit->listing.clock_shift = tt_time_namespace_offset(record->tid, ours) - ours;
	if (tt_can_spare_descriptor())
		open_dump(jit, record);
	return describe_dump(jit);
}

/* A recording from elsewhere does not say whose the process was. A map is trusted if it is the
 * reader's or root's. Root takes anyone's for its own recording, and the author's for another. */
static uint32_t trusted_owner(const struct tt_elsewhere *elsewhere, const char *path)
{
	if (tt_author_is_distrusted(elsewhere->author))
		return elsewhere->author;
	struct stat status;
	return lstat(path, &status) == 0 && (!status.st_uid || !geteuid()) ? status.st_uid
									   : geteuid();
}

bool tt_jit_describe(struct tt_jit *jit, struct tt_profile *profile, uint32_t module)
{
	char path[32];
	(void)snprintf(path, sizeof(path), "/tmp/perf-%u.map", jit->own_pid);
	char copy[PATH_MAX];
	const char *found = jit->elsewhere ? tt_search_file(jit->elsewhere, path, copy) : path;
	uint32_t owner = jit->elsewhere		 ? trusted_owner(jit->elsewhere, found)
			 : jit->owner == TT_NONE ? geteuid()
						 : jit->owner;
	tt_string map_path = jit->has_private_tmp ? 0 : tt_profile_string(profile, found);
	if (map_path == TT_NONE)
		return false;
	profile->modules.items[module].map_path = map_path;
	profile->modules.items[module].owner = owner;
	jit->listing.profile = profile;
	jit->listing.module = module;
	return describe_dump(jit);
}

bool tt_jit_note_hit(struct tt_jit *jit, uint64_t address)
{
	return tt_vector_push(&jit->listing.hits, address);
}

/* Any other stays where it is, and is read when frames are named. */
static struct tt_error *list_foreign_map(const struct tt_jit *jit, struct tt_module *module)
{
	char path[64];
	if (jit->has_private_tmp)
		(void)snprintf(path, sizeof(path), "/proc/self/fd/%d/perf-%u.map", jit->private_tmp,
			       jit->own_pid);
	else
		(void)snprintf(path, sizeof(path), "/tmp/perf-%u.map", jit->own_pid);
	module->map_path = 0;
	if (access(path, F_OK) < 0)
		return NULL;
	module->listed = true;
	return tt_list_perf_map(&jit->listing, path);
}

static struct tt_error *list_dump(struct tt_jit *jit, struct tt_module *module)
{
	module->listed = true;
	if (jit->dump < 0)
		TT_TRY(open_dump_at(jit, jit->dump_path));
	return tt_list_dump(&jit->listing, jit->dump);
}

bool tt_jit_list(struct tt_jit *jit)
{
	struct tt_profile *profile = jit->listing.profile;
	if (!profile)
		return true;
	struct tt_module *module = &profile->modules.items[jit->listing.module];
	tt_addresses_sort(&jit->listing.hits);
	if ((jit->has_private_tmp || jit->pid_differs) &&
	    !tt_listing_warn(profile, list_foreign_map(jit, module)))
		return false;
	return !jit->dump_path || tt_listing_warn(profile, list_dump(jit, module));
}
