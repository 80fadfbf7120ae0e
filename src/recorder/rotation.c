#include "recorder/rotation.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <ticktally/output.h>
#include <time.h>

#include "base/clock.h"
#include "base/strings.h"
#include "kernel/thread.h"

#define SUFFIX ".tally"
#define UNFINISHED ".part"

/* Whether it stands for a descriptor, which may well be that of a regular file, or a device. */
static bool is_stream(const char *output)
{
	struct stat status;
	return strcmp(output, "-") == 0 || tt_starts_with(output, "/dev/fd/") ||
	       tt_starts_with(output, "/dev/std") || tt_starts_with(output, "/proc/self/fd/") ||
	       (stat(output, &status) == 0 && !S_ISREG(status.st_mode));
}

struct tt_error *tt_rotation_start(struct tt_rotation *rotation, const char *output, uint64_t keep)
{
	if (is_stream(output))
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "a recording that rotates cannot go to %s",
				  output),
			"give a file's name, such as profiles/server.tally; each file gets its time in that name");
	rotation->keep = keep;
	TT_TRY_ALLOC(rotation->output = strdup(output));
	return NULL;
}

/* In UTC, so that the names sort by time all the year. */
static char *name_for_now(const char *output)
{
	uint64_t now = tt_clock_read(CLOCK_REALTIME);
	struct tm parts;
	char stamp[32];
	(void)strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S",
		       gmtime_r(&(time_t){(time_t)(now / TT_SECOND)}, &parts));
	size_t stem = strlen(output);
	if (stem > strlen(SUFFIX) && strcasecmp(output + stem - strlen(SUFFIX), SUFFIX) == 0)
		stem -= strlen(SUFFIX);
	char *name;
	return asprintf(&name, "%.*s.%s.%03u" SUFFIX, (int)stem, output, stamp,
			(unsigned)(now % TT_SECOND / TT_MILLISECOND)) < 0
		       ? NULL
		       : name;
}

static const char *unfinished_name(const char *name, char path[PATH_MAX + sizeof(UNFINISHED)])
{
	stpcpy(mempcpy(path, name, strnlen(name, PATH_MAX)), UNFINISHED);
	return path;
}

static struct tt_error *open_named(const struct tt_rotation *rotation, char **name,
				   struct tt_writer **out)
{
	char path[PATH_MAX + sizeof(UNFINISHED)];
	TT_TRY_ALLOC(*name = name_for_now(rotation->output));
	return tt_writer_open(unfinished_name(*name, path), out);
}

struct tt_error *tt_rotation_open(struct tt_rotation *rotation, struct tt_writer **out)
{
	return open_named(rotation, &rotation->current, out);
}

struct tt_error *tt_rotation_next(struct tt_rotation *rotation, struct tt_writer **out)
{
	TT_AUTO_FREE char *name = NULL;
	struct tt_writer *writer = NULL;
	TT_TRY(tt_rotation_wait(rotation));
	TT_TRY(open_named(rotation, &name, &writer));
	struct tt_error *error = tt_writer_commit(writer);
	if (error) {
		tt_writer_close(writer);
		return error;
	}
	tt_rotation_skip(rotation);
	rotation->current = TT_TAKE(name);
	*out = writer;
	return NULL;
}

void tt_rotation_skip(struct tt_rotation *rotation)
{
	free(rotation->finishing_path);
	rotation->finishing_path = TT_TAKE(rotation->current);
}

struct tt_error *tt_rotation_warn(const struct tt_rotation *rotation, struct tt_profile *profile)
{
	TT_TRY_ALLOC(
		!rotation->lost_samples ||
		tt_profile_warn(
			profile,
			"the disk was full before this window began; samples lost so far: %" PRIu64,
			rotation->lost_samples));
	return NULL;
}

/* Only files of this recording are ever removed. */
static struct tt_error *keep_file(struct tt_rotation *rotation, const char *path)
{
	TT_AUTO_FREE char *copy = strdup(path);
	TT_TRY_ALLOC(copy && tt_vector_push(&rotation->finished, copy));
	copy = NULL;
	char **names = rotation->finished.items;
	if (rotation->finished.count <= TT_MAX(rotation->keep, 1))
		return NULL;
	if (rotation->keep)
		tt_output_remove(names[0]);
	free(names[0]);
	memmove(names, names + 1, --rotation->finished.count * sizeof(*names));
	return NULL;
}

enum contents {
	WHOLE,
	PARTIAL,
	WORTHLESS
};

static enum contents contents_of(const struct tt_stretch *stretch)
{
	if (!stretch->cut_off)
		return WHOLE;
	return stretch->stored_samples ? PARTIAL : WORTHLESS;
}

/* Someone who clears the folder loses a file, but does not end the recording. */
static struct tt_error *publish(struct tt_rotation *rotation, const char *name,
				enum contents contents, bool is_last)
{
	char path[PATH_MAX + sizeof(UNFINISHED)];
	if (contents == WORTHLESS) {
		if (name)
			tt_output_remove(unfinished_name(name, path));
		return NULL;
	}
	unfinished_name(name, path);
	if (contents == WHOLE) {
		TT_CLEANUP(tt_error_freep) struct tt_error *error = tt_output_rename(path, name);
		if (!error)
			return keep_file(rotation, name);
		if (!tt_means_full_disk(tt_error_number(error)))
			return tt_error_number(error) == ENOENT && !is_last ? NULL : TT_TAKE(error);
	}
	rotation->unfinished_files++;
	return keep_file(rotation, path);
}

static void *finish(void *context)
{
	struct tt_rotation *rotation = context;
	rotation->error = tt_stretch_finish(rotation->finishing, NULL, NULL);
	enum contents contents = contents_of(rotation->finishing);
	tt_stretch_close(TT_TAKE(rotation->finishing));
	if (!rotation->error)
		rotation->error = publish(rotation, rotation->finishing_path, contents, false);
	rotation->busy = false;
	return NULL;
}

struct tt_error *tt_rotation_retire(struct tt_rotation *rotation, struct tt_stretch *stretch)
{
	rotation->lost_samples += stretch->lost_samples;
	rotation->finishing = stretch;
	rotation->busy = true;
	rotation->has_thread = tt_thread_start(&rotation->thread, NULL, finish, rotation) == 0;
	if (rotation->has_thread)
		return NULL;
	finish(rotation);
	return TT_TAKE(rotation->error);
}

struct tt_error *tt_rotation_wait(struct tt_rotation *rotation)
{
	if (rotation->has_thread)
		pthread_join(rotation->thread, NULL);
	rotation->has_thread = false;
	return TT_TAKE(rotation->error);
}

static struct tt_error *tell_losses(const struct tt_rotation *rotation)
{
	if (!rotation->lost_samples && !rotation->unfinished_files)
		return NULL;
	return tt_error_remedied(
		tt_errorf(
			TT_ERR_SYSTEM,
			"the disk was full for part of the recording to %s; samples lost: %" PRIu64
			"; windows left unfinished, as *" UNFINISHED ": %" PRIu64,
			rotation->output, rotation->lost_samples, rotation->unfinished_files),
		"free some space, or keep fewer files with --keep");
}

struct tt_error *tt_rotation_end(struct tt_rotation *rotation, const struct tt_stretch *last)
{
	struct tt_error *earlier = tt_rotation_wait(rotation);
	rotation->lost_samples += last->lost_samples;
	struct tt_error *own = publish(rotation, rotation->current, contents_of(last), true)
				       ?: tell_losses(rotation);
	if (earlier)
		tt_error_free(own);
	return earlier ?: own;
}

void tt_rotation_close(struct tt_rotation *rotation)
{
	tt_error_free(tt_rotation_wait(rotation));
	tt_vector_each(name, &rotation->finished)
		free(*name);
	tt_vector_free(&rotation->finished);
	free(rotation->output);
	free(rotation->current);
	free(rotation->finishing_path);
}
