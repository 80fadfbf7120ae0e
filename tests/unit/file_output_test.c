/* Each test runs in an empty directory, as an ordinary user. */
#include "recording.h"

#include <dirent.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define NOBODY 65534

static char directory[64];

/* Returns how many entries the current directory had. */
static size_t list_directory(bool remove_them)
{
	DIR *listing = opendir(".");
	size_t count = 0;
	for (struct dirent *entry; listing && (entry = readdir(listing));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			count += !remove_them || remove(entry->d_name) == 0;
	if (listing)
		closedir(listing);
	return count;
}

static int enter_directory(__attribute__((unused)) void **state)
{
	if (geteuid() == 0 && seteuid(NOBODY) < 0)
		print_message("these run as root, for lack of another user\n");
	snprintf(directory, sizeof(directory), "/tmp/ticktally-output-XXXXXX");
	return mkdtemp(directory) ? chdir(directory) : -1;
}

static int leave_directory(__attribute__((unused)) void **state)
{
	list_directory(true);
	return chdir("/") | rmdir(directory) | seteuid(getuid());
}

static void put_file(const char *path, const char *text)
{
	TT_AUTO_CLOSE int fd = creat(path, 0644);
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

static void assert_holds(const char *path, const char *text)
{
	TT_AUTO_FREE tt_bytes bytes = contents_of(open(path, O_RDONLY));
	assert_string_equal((char *)bytes.items, text);
}

static mode_t mode_of(const char *path)
{
	struct stat status = {0};
	assert_int_equal(lstat(path, &status), 0);
	return status.st_mode;
}

static void write_recording(const char *path)
{
	struct tt_writer *writer = NULL;
	struct tt_profile *profile = profile_with_origin();
	assert_ok(tt_writer_open(path, &writer));
	assert_ok(tt_writer_commit(writer));
	assert_ok(tt_writer_finish(writer, profile));
	tt_writer_close(writer);
	tt_profile_close(profile);
}

static void assert_is_recording(const char *path, bool finished)
{
	struct tt_profile *profile = NULL;
	assert_ok(tt_profile_open(path, NULL, &profile));
	assert_string_equal(tt_profile_info(profile)->host, "host");
	assert_int_equal(tt_profile_info(profile)->finished, finished);
	tt_profile_close(profile);
}

TEST(the_file_is_private_and_the_old_one_is_kept)
{
	static const mode_t masks[] = {0, 0277};
	for (size_t i = 0; i < TT_COUNT(masks); i++) {
		put_file("out", "previous");
		put_file("out.old", "ancient");
		assert_int_equal(chmod("out", 0666), 0);
		mode_t before = umask(masks[i]);
		write_recording("out");
		umask(before);
		assert_int_equal(mode_of("out"), S_IFREG | 0600);
		assert_is_recording("out", true);
		assert_holds("out.old", "previous");
		assert_int_equal(list_directory(false), 2);
	}
}

TEST(nothing_changes_before_the_commit)
{
	put_file("out", "previous");
	put_file("out.old", "ancient");
	struct tt_writer *writer = NULL;
	assert_ok(tt_writer_open("out", &writer));
	tt_writer_close(writer);
	assert_holds("out", "previous");
	assert_holds("out.old", "ancient");
	assert_int_equal(list_directory(false), 2);
}

TEST(a_killed_writer_leaves_no_temporary_file)
{
	TT_AUTO_CLOSE int probe = open(".", O_TMPFILE | O_WRONLY, 0600);
	if (probe < 0) {
		print_message("this file system has no unnamed files\n");
		skip();
	}
	pid_t child = fork();
	struct tt_writer *writer;
	if (child == 0)
		_exit(tt_writer_open("out", &writer) ? 1 : raise(SIGKILL));
	int status;
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status));
	assert_int_equal(list_directory(false), 0);
}

TEST(links_are_moved_aside_and_not_followed)
{
	put_file("precious", "precious");
	assert_int_equal(symlink("precious", "soft") | symlink("precious", "soft.old"), 0);
	assert_int_equal(link("precious", "hard") | link("precious", "hard.old"), 0);
	assert_int_equal(symlink("absent", "dangling") | symlink(".", "here"), 0);
	static const char *const paths[] = {"soft", "hard", "dangling", "here"};
	for (size_t i = 0; i < TT_COUNT(paths); i++) {
		write_recording(paths[i]);
		assert_int_equal(mode_of(paths[i]), S_IFREG | 0600);
		assert_is_recording(paths[i], true);
	}
	assert_holds("precious", "precious");
	assert_true(S_ISLNK(mode_of("soft.old")));
	assert_int_equal(access("absent", F_OK), -1);
}

TEST(a_pipe_is_written_to_and_its_closing_is_an_error)
{
	assert_int_equal(mkfifo("pipe", 0600), 0);
	int reader = open("pipe", O_RDONLY | O_NONBLOCK);
	write_recording("pipe");
	assert_true(S_ISFIFO(mode_of("pipe")));
	assert_int_equal(list_directory(false), 1);
	TT_AUTO_CLOSE int input = dup(STDIN_FILENO);
	assert_int_equal(dup2(reader, STDIN_FILENO), STDIN_FILENO);
	assert_is_recording("-", true);
	assert_int_equal(dup2(input, STDIN_FILENO), STDIN_FILENO);

	struct tt_writer *writer = NULL;
	struct tt_profile *profile = profile_with_origin();
	assert_ok(tt_writer_open("pipe", &writer));
	close(reader);
	assert_error(tt_writer_append(writer, profile), TT_ERR_SYSTEM, "Broken pipe");
	tt_writer_close(writer);
	tt_profile_close(profile);
}

TEST(devices_are_written_to)
{
	struct tt_writer *writer;
	write_recording("/dev/null");
	assert_true(S_ISCHR(mode_of("/dev/null")));
	assert_error(tt_writer_open("/dev/full", &writer), TT_ERR_SYSTEM, "No space left");
}

TEST(a_bad_place_is_refused_at_once)
{
	struct tt_writer *writer;
	put_file("out", "previous");
	assert_int_equal(mkdir("out.old", 0500), 0);
	assert_error(tt_writer_open("", &writer), TT_ERR_ARGUMENT, "empty");
	assert_error(tt_writer_open(".", &writer), TT_ERR_ARGUMENT, "directory");
	assert_error(tt_writer_open("absent/", &writer), TT_ERR_SYSTEM, "No such file");
	assert_error(tt_writer_open("absent/out", &writer), TT_ERR_SYSTEM, "No such file");
	assert_error(tt_writer_open("out", &writer), TT_ERR_SYSTEM, "out.old: Is a directory");
	if (geteuid() != 0)
		assert_error(tt_writer_open("out.old/x", &writer), TT_ERR_SYSTEM, "denied");
}

TEST(a_failed_write_keeps_what_was_written)
{
	struct tt_writer *writer = NULL;
	struct tt_profile *profile = profile_with_origin();
	assert_ok(tt_writer_open("out", &writer));
	assert_ok(tt_writer_commit(writer));
	assert_ok(tt_writer_append(writer, profile));
	for (int i = 0; i < 1000; i++)
		add_tasks(profile);
	struct rlimit before;
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, before.rlim_max});
	struct tt_error *error = tt_writer_append(writer, profile);
	setrlimit(RLIMIT_FSIZE, &before);
	assert_error(error, TT_ERR_SYSTEM, "File too large");
	assert_error(tt_writer_finish(writer, profile), TT_ERR_SYSTEM, "File too large");
	tt_writer_close(writer);
	tt_profile_close(profile);
	assert_is_recording("out", false);
}

#define IN_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, enter_directory, leave_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_DIRECTORY(the_file_is_private_and_the_old_one_is_kept),
		IN_DIRECTORY(nothing_changes_before_the_commit),
		IN_DIRECTORY(a_killed_writer_leaves_no_temporary_file),
		IN_DIRECTORY(links_are_moved_aside_and_not_followed),
		IN_DIRECTORY(a_pipe_is_written_to_and_its_closing_is_an_error),
		IN_DIRECTORY(devices_are_written_to),
		IN_DIRECTORY(a_bad_place_is_refused_at_once),
		IN_DIRECTORY(a_failed_write_keeps_what_was_written),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
