/* Each test runs in an empty directory of root's, with a private `vault` and a folder of `user`'s.
 */
#include <errno.h>
#include <ftw.h>
#include <linux/posix_acl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "object/input.h"
#include "unit.h"

#define NOBODY 65534
#define SOMEONE 65533

static char directory[64];

static int enter_directory(__attribute__((unused)) void **state)
{
	snprintf(directory, sizeof(directory), "/tmp/ticktally-path-XXXXXX");
	return !mkdtemp(directory) || chdir(directory) || chmod(".", 0755) ||
	       mkdir("vault", 0700) || mkdir("user", 0755) || chmod("user", 0755) ||
	       close(creat("vault/secret", 0600)) || (!geteuid() && chown("user", NOBODY, NOBODY));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

static int leave_directory(__attribute__((unused)) void **state)
{
	return chdir("/") | nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void require_root(void)
{
	if (geteuid() || chown("user", NOBODY, NOBODY) < 0) {
		print_message("only root can set this up\n");
		skip();
	}
}

static bool opens(tt_author author, const char *path)
{
	TT_AUTO_INPUT(input);
	tt_error_free(tt_input_open(tt_path_by(author, path), &input));
	return input.fd >= 0;
}

TEST(a_path_leads_where_the_kernel_takes_it)
{
	assert_int_equal(symlink("../vault", "user/up") | symlink(directory, "top") |
				 symlink("loop", "loop") | symlink("vault/secret", "file") |
				 symlink("absent", "dangling") | symlink("/proc/self/cwd", "cwd"),
			 0);
	static const char *const names[] = {"user",	"up",  "top",	"loop",	  "file",
					    "dangling", "cwd", "vault", "secret", "absent",
					    ".",	"..",  ""};
	uint64_t seed = 1;
	unsigned found = 0;
	for (int round = 0; round < 4000; round++) {
		char path[128] = ".";
		for (uint64_t left = 1 + next_random(&seed) % 4; left; left--)
			sprintf(path + strlen(path), "/%s",
				names[next_random(&seed) % TT_COUNT(names)]);
		struct stat status;
		int expected = stat(path, &status) < 0 ? errno : 0;
		TT_AUTO_PATH_END(end);
		int failure = tt_path_follow(tt_path_by(TT_CALLER, path), &end);
		assert_int_equal(failure ?: end.handle < 0 ? ENOENT : 0, expected);
		assert_true(expected || tt_is_same_inode(&status, &end.status));
		found += !expected;
	}
	assert_in_range(found, 500, 3500);
}

TEST(nothing_leads_out_of_a_root)
{
	assert_int_equal(symlink("../vault/secret", "user/up") | symlink("/own", "user/in") |
				 close(creat("user/own", 0600)),
			 0);
	TT_AUTO_CLOSE int root = open("user", O_PATH);
	TT_AUTO_INPUT(input);
	tt_error_free(tt_input_open((struct tt_path){"../vault/secret", 0, root, true}, &input));
	tt_error_free(tt_input_open((struct tt_path){"/up", 0, root, true}, &input));
	assert_int_equal(input.fd, -1);
	assert_ok(tt_input_open((struct tt_path){"/../in", 0, root, true}, &input));
}

TEST(a_hard_link_counts_even_after_it_is_removed)
{
	require_root();
	assert_int_equal(link("vault/secret", "user/link"), 0);
	TT_AUTO_PATH_END(end);
	assert_int_equal(tt_path_follow(tt_path_by(TT_CALLER, "user/link"), &end), 0);
	/* As if the user had been quick, between the look-up and the count. */
	assert_int_equal(unlink("user/link") | fstat(end.handle, &end.status), 0);
	assert_int_equal(link("vault/secret", "user/link"), 0);
	assert_int_equal(end.status.st_nlink, 1);
	assert_int_equal(tt_path_hard_linker(&end), NOBODY);
	assert_int_equal(close(creat("user/roots", 0600)), 0);
	assert_true(opens(TT_CALLER, "user/roots"));
}

TEST(a_readable_file_is_out_of_reach_in_a_closed_directory)
{
	require_root();
	assert_int_equal(chmod("vault/secret", 0644) | mkdir("vault/open", 0755) |
				 chmod("vault/open", 0755) |
				 link("vault/secret", "vault/open/file"),
			 0);
	assert_false(opens(NOBODY, "vault/secret"));
	assert_int_equal(chdir("vault/open"), 0);
	assert_false(opens(NOBODY, "file"));
	assert_int_equal(chmod("..", 0711), 0);
	assert_true(opens(NOBODY, "file"));
}

TEST(the_kernels_links_and_files_are_not_for_other_users)
{
	require_root();
	assert_int_equal(chmod("vault/secret", 0644), 0);
	TT_AUTO_CLOSE int held = open("vault/secret", O_RDONLY);
	assert_true(opens(TT_CALLER, tt_handle_path(held).text) &&
		    opens(TT_CALLER, "/proc/version"));
	assert_false(opens(NOBODY, tt_handle_path(held).text));
	assert_int_equal(chdir("vault") | mkdir("open", 0755) | chmod("open", 0755) |
				 link("secret", "open/file") | chdir("open"),
			 0);
	assert_false(opens(NOBODY, "/proc/self/cwd/file"));
	assert_false(opens(NOBODY, "/proc/version"));
}

TEST(groups_count)
{
	require_root();
	const struct passwd *nobody = getpwuid(NOBODY);
	assert_non_null(nobody);
	assert_int_equal(close(creat("file", 0)) | chown("file", 0, nobody->pw_gid), 0);
	assert_int_equal(chmod("file", 0640), 0);
	assert_true(opens(NOBODY, "file") && !opens(SOMEONE, "file") && !opens(TT_ANYONE, "file"));
	assert_int_equal(chmod("file", 0604), 0);
	assert_true(!opens(NOBODY, "file") && opens(SOMEONE, "file") && !opens(TT_ANYONE, "file"));
}

static void give_list(uint16_t nobodys, uint16_t others)
{
	const uint32_t list[] = {htole32(2),
				 htole32(ACL_USER_OBJ | R_OK << 16),
				 0,
				 htole32(ACL_USER | (uint32_t)nobodys << 16),
				 htole32(NOBODY),
				 htole32(ACL_GROUP_OBJ),
				 0,
				 htole32(ACL_MASK | R_OK << 16),
				 0,
				 htole32(ACL_OTHER | (uint32_t)others << 16),
				 0};
	if (setxattr("file", "system.posix_acl_access", list, sizeof(list), 0) < 0) {
		print_message("this file system has no access lists\n");
		skip();
	}
}

TEST(access_lists_count)
{
	require_root();
	assert_int_equal(close(creat("file", 0)), 0);
	give_list(R_OK, 0);
	assert_true(opens(NOBODY, "file") && !opens(SOMEONE, "file"));
	give_list(0, R_OK);
	assert_true(!opens(NOBODY, "file") && opens(SOMEONE, "file") && !opens(TT_ANYONE, "file"));
}

#define IN_DIRECTORY(test) cmocka_unit_test_setup_teardown(test, enter_directory, leave_directory)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_DIRECTORY(a_path_leads_where_the_kernel_takes_it),
		IN_DIRECTORY(nothing_leads_out_of_a_root),
		IN_DIRECTORY(a_hard_link_counts_even_after_it_is_removed),
		IN_DIRECTORY(a_readable_file_is_out_of_reach_in_a_closed_directory),
		IN_DIRECTORY(the_kernels_links_and_files_are_not_for_other_users),
		IN_DIRECTORY(groups_count),
		IN_DIRECTORY(access_lists_count),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
