#include "profile/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/strings.h"
#include "profile/destination.h"

#define PRIVATE_MODE (S_IRUSR | S_IWUSR)

struct tt_output {
	int fd;
	int failure; /* The errno of the first failed write. */
	char *path;
	/* The rest is for a file that awaits its commit; `directory` is -1 otherwise. */
	int directory;
	char name[NAME_MAX + 1];
	char *old_name;
	struct tt_handle_path link_source; /* How /proc names a file that has no name yet. */
	char temporary_name[48];	   /* Only where the file system has no unnamed files. */
};

static struct tt_error *cannot_write(const struct tt_output *output, int number)
{
	return tt_cannot_write(output->path, number);
}

static struct tt_error *unsuitable(const struct tt_output *output, const char *why)
{
	return tt_error_remedied(
		tt_errorf(TT_ERR_ARGUMENT, "cannot write %s: %s", output->path, why),
		"name another file to record to");
}

/* Paths such as /dev/stdout are links, but mean one of our descriptors. -1 for any other. */
static int descriptor_named(const char *path)
{
	if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
		return STDOUT_FILENO;
	if (strcmp(path, "/dev/stderr") == 0)
		return STDERR_FILENO;
	if (strcmp(path, "/dev/stdin") == 0)
		return STDIN_FILENO;
	static const char *const directories[] = {"/dev/fd/", "/proc/self/fd/"};
	for (size_t i = 0; i < TT_COUNT(directories); i++) {
		size_t length = strlen(directories[i]);
		if (!tt_starts_with(path, directories[i]))
			continue;
		char *end;
		unsigned long number = strtoul(path + length, &end, 10);
		if (end != path + length && !*end && number <= INT_MAX)
			return (int)number;
	}
	return -1;
}

static struct tt_error *open_descriptor(struct tt_output *output, int descriptor)
{
	struct stat status;
	output->fd = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (output->fd < 0 || fstat(output->fd, &status) < 0)
		return cannot_write(output, errno);
	if (isatty(output->fd))
		return unsuitable(output, "it is a terminal");
	if (S_ISREG(status.st_mode))
		(void)fchmod(output->fd, PRIVATE_MODE);
	return NULL;
}

static struct tt_error *open_stream(struct tt_output *output, const struct tt_path_end *end)
{
	if (S_ISFIFO(end->status.st_mode) && end->status.st_uid != geteuid() && end->status.st_uid)
		return unsuitable(output, "it is another user's pipe");
	TT_TRY(tt_destination_open(output->path, end, 0, &output->fd));
	return isatty(output->fd) ? unsuitable(output, "it is a terminal") : NULL;
}

/* 0 if `name` is absent or could be moved or removed, else the errno that trying would give. */
static int obstacle_at(int directory, const char *name)
{
	struct stat file;
	struct stat parent;
	if (fstatat(directory, name, &file, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : errno;
	if (S_ISDIR(file.st_mode))
		return EISDIR;
	uid_t user = geteuid();
	bool sticky = fstat(directory, &parent) == 0 && (parent.st_mode & S_ISVTX);
	return sticky && user != 0 && user != file.st_uid && user != parent.st_uid ? EPERM : 0;
}

static struct tt_error *cannot_keep_old(const struct tt_output *output, int number)
{
	return tt_error_remedied(tt_error_system(number, "cannot keep the earlier %s as %s.old",
						 output->path, output->path),
				 "move them away, or name another file to record to");
}

static struct tt_error *create_file(struct tt_output *output)
{
	output->fd = openat(output->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
	if (output->fd >= 0) {
		output->link_source = tt_handle_path(output->fd);
		if (access(output->link_source.text, F_OK) < 0)
			tt_closep(&output->fd);
	}
	if (output->fd < 0) {
		char name[sizeof(output->temporary_name)];
		(void)snprintf(name, sizeof(name), ".ticktally-%d-%" PRIx64, getpid(), tt_now());
		output->fd = openat(output->directory, name,
				    O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, PRIVATE_MODE);
		if (output->fd < 0)
			return cannot_write(output, errno);
		memcpy(output->temporary_name, name, sizeof(name));
	}
	/* Gives back what the umask took. A file system without modes may refuse. */
	(void)fchmod(output->fd, PRIVATE_MODE);
	return NULL;
}

static struct tt_error *open_file(struct tt_output *output, struct tt_path_end *end)
{
	memcpy(output->name, end->name, sizeof(output->name));
	char *old_name;
	TT_TRY_ALLOC(asprintf(&old_name, "%s.old", output->name) >= 0);
	output->old_name = old_name;
	output->directory = tt_take_fd(&end->directory);
	if (end->handle >= 0) {
		int obstacle = obstacle_at(output->directory, output->name);
		if (obstacle || (obstacle = obstacle_at(output->directory, output->old_name)))
			return cannot_keep_old(output, obstacle);
	}
	return create_file(output);
}

static struct tt_error *open_place(struct tt_output *output)
{
	int descriptor = descriptor_named(output->path);
	if (descriptor >= 0)
		return open_descriptor(output, descriptor);
	TT_AUTO_PATH_END(end);
	TT_TRY(tt_destination_find(output->path, &end));
	mode_t type = end.handle < 0 ? S_IFREG : end.status.st_mode;
	if (S_ISCHR(type) || S_ISFIFO(type))
		return open_stream(output, &end);
	if (S_ISDIR(type))
		return unsuitable(output, "it is a directory");
	if (!S_ISREG(type) && !S_ISLNK(type))
		return unsuitable(output, "it is a disk or a socket");
	return open_file(output, &end);
}

struct tt_error *tt_output_open(const char *path, struct tt_output **out)
{
	if (!*path)
		return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT, "the output's name is empty"),
					 "name a file to record to");
	TT_CLEANUP(tt_output_closep) struct tt_output *output = malloc(sizeof(*output));
	TT_TRY_ALLOC(output);
	*output = (struct tt_output){.fd = -1, .directory = -1, .path = strdup(path)};
	TT_TRY_ALLOC(output->path);
	TT_TRY(open_place(output));
	*out = TT_TAKE(output);
	return NULL;
}

/* 0, or an errno. */
static int write_all(int fd, const uint8_t *bytes, size_t size)
{
	while (size) {
		ssize_t written = write(fd, bytes, size);
		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			return written ? errno : ENOSPC;
		bytes += written;
		size -= (size_t)written;
	}
	return 0;
}

/* A closed pipe and the file size limit each raise a signal that would end the process. */
static int write_without_signals(int fd, const void *bytes, size_t size)
{
	sigset_t fatal;
	sigset_t before;
	sigemptyset(&fatal);
	sigaddset(&fatal, SIGPIPE);
	sigaddset(&fatal, SIGXFSZ);
	pthread_sigmask(SIG_BLOCK, &fatal, &before);
	int failure = write_all(fd, bytes, size);
	if (failure == EPIPE || failure == EFBIG)
		sigtimedwait(&fatal, NULL, &(struct timespec){0});
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return failure;
}

struct tt_error *tt_output_write(struct tt_output *output, const void *bytes, size_t size)
{
	if (!output->failure && size)
		output->failure = write_without_signals(output->fd, bytes, size);
	return output->failure ? cannot_write(output, output->failure) : NULL;
}

static struct tt_error *move_aside(const struct tt_output *output)
{
	int directory = output->directory;
	struct stat status;
	if (fstatat(directory, output->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return NULL;
	/* Renaming over a file makes ext4 flush, and does nothing if both are links to one file. */
	(void)unlinkat(directory, output->old_name, 0);
	if (renameat(directory, output->name, directory, output->old_name) < 0 && errno != ENOENT)
		return cannot_keep_old(output, errno);
	return NULL;
}

static int give_name(const struct tt_output *output)
{
	int directory = output->directory;
	if (*output->temporary_name)
		return renameat(directory, output->temporary_name, directory, output->name);
	return linkat(AT_FDCWD, output->link_source.text, directory, output->name,
		      AT_SYMLINK_FOLLOW);
}

struct tt_error *tt_output_commit(struct tt_output *output)
{
	if (output->directory < 0)
		return NULL;
	/* Another recorder may take the name between the two steps. */
	for (int attempts_left = 16;; attempts_left--) {
		TT_TRY(move_aside(output));
		if (give_name(output) == 0)
			break;
		if (errno != EEXIST || !attempts_left)
			return cannot_write(output, errno);
	}
	tt_closep(&output->directory);
	return NULL;
}

void tt_output_close(struct tt_output *output)
{
	if (!output)
		return;
	if (output->directory >= 0 && *output->temporary_name)
		(void)unlinkat(output->directory, output->temporary_name, 0);
	tt_closep(&output->directory);
	tt_closep(&output->fd);
	free(output->old_name);
	free(output->path);
	free(output);
}
