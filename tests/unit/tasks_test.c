#include "unit.h"

#include <stdio.h>

#include "process/entries.h"
#include "profile/file.h"

/* Above any real one. */
enum {
	FIRST_PID = 1 << 23
};

static void apply(struct tt_tasks *tasks, struct tt_record record)
{
	assert_ok(tt_tasks_apply(tasks, &record));
}

static void start_process(struct tt_tasks *tasks, uint32_t pid, uint64_t time)
{
	apply(tasks, (struct tt_record){TT_RECORD_FORK, pid, pid, .time = time, .parent = {1, 1}});
	apply(tasks, (struct tt_record){TT_RECORD_EXEC, pid, pid, .time = time, .name = "brief"});
}

TEST(processes_that_have_gone_leave_nothing_behind)
{
	struct tt_tasks tasks = tt_tasks_new(free);
	for (uint32_t i = 0; i < 10000; i++) {
		uint32_t pid = FIRST_PID + i;
		uint64_t time = (i + 1) * TT_MILLISECOND;
		start_process(&tasks, pid, time);
		apply(&tasks, (struct tt_record){TT_RECORD_MAPPING, pid, pid,
						 .mapping = {4096, 4096, .path = "//anon"}});
		apply(&tasks, (struct tt_record){TT_RECORD_EXIT, pid, pid, .time = time});
		assert_string_equal(tt_tasks_thread(&tasks, pid, pid)->name, "brief");
	}
	assert_in_range(tasks.threads.count, 1, 1000);
	assert_int_equal(tasks.binaries.all.count, 1);
	tt_tasks_free(&tasks);
}

TEST(files_that_nothing_maps_or_hit_are_closed)
{
	struct tt_tasks tasks = tt_tasks_new(free);
	struct stat status;
	assert_int_equal(stat("/proc/self/exe", &status), 0);
	char path[1024];
	for (uint32_t pid = FIRST_PID; pid < FIRST_PID + 600; pid++) {
		(void)snprintf(path, sizeof(path), "/proc%*sself/exe", (int)(pid - FIRST_PID + 1),
			       "");
		memset(path + strlen("/proc"), '/', pid - FIRST_PID + 1);
		start_process(&tasks, pid, 1);
		apply(&tasks, (struct tt_record){TT_RECORD_MAPPING, pid, pid,
						 .mapping = {4096, 4096, .path = path,
							     .inode = status.st_ino}});
		if (pid != FIRST_PID)
			apply(&tasks, (struct tt_record){TT_RECORD_EXIT, pid, pid, .time = 1});
	}
	size_t open = 0;
	tt_vector_each(binary, &tasks.binaries.all)
		open += binary->hold.elf != NULL;
	assert_int_equal(tasks.binaries.all.count, 600);
	assert_in_range(open, 1, 300);
	assert_non_null(tasks.binaries.all.items[0].hold.elf);
	tt_tasks_free(&tasks);
}

TEST(a_process_has_the_name_of_its_main_thread)
{
	struct tt_tasks tasks = tt_tasks_new(free);
	apply(&tasks, (struct tt_record){TT_RECORD_NAME, FIRST_PID, FIRST_PID, .name = "server"});
	apply(&tasks,
	      (struct tt_record){TT_RECORD_NAME, FIRST_PID, FIRST_PID + 1, .name = "worker"});
	assert_string_equal(tt_tasks_thread(&tasks, FIRST_PID, FIRST_PID + 1)->process->name,
			    "server");
	assert_string_equal(tt_tasks_thread(&tasks, 0, 0)->process->name, "swapper");
	tt_tasks_free(&tasks);
}

TEST(entries_leave_memory_once_written_and_stay_in_the_file)
{
	enum {
		COUNT = 50000
	};
	char path[] = "/tmp/ticktally-tasks-XXXXXX";
	assert_non_null(mkdtemp(path));
	char file[64];
	(void)snprintf(file, sizeof(file), "%s/profile.tally", path);
	struct tt_profile *profile = tt_profile_new();
	struct tt_writer *writer = NULL;
	assert_ok(tt_writer_open(file, &writer));
	assert_ok(tt_writer_commit(writer));
	for (uint32_t i = 0; i < COUNT; i++) {
		struct tt_process process = {.pid = i, .name = "brief", .entry = TT_NONE};
		struct tt_thread thread = {.tid = i, .name = "brief", .process = &process};
		assert_ok(tt_thread_enter(profile, &thread));
		assert_int_equal(thread.entry, i);
		if (i % 1000 == 0)
			assert_ok(tt_writer_append(writer, profile));
		assert_in_range(profile->threads.count + profile->processes.count, 0, 40000);
	}
	assert_ok(tt_writer_finish(writer, profile));
	tt_writer_close(writer);
	tt_profile_close(profile);
	assert_ok(tt_profile_open(file, NULL, &profile));
	assert_int_equal(unlink(file) | rmdir(path), 0);
	assert_int_equal(profile->threads.count, COUNT);
	for (uint32_t i = 0; i < COUNT; i++) {
		assert_int_equal(profile->threads.items[i].tid, i);
		assert_int_equal(profile->processes.items[profile->threads.items[i].process].pid,
				 i);
	}
	tt_profile_close(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(processes_that_have_gone_leave_nothing_behind),
		cmocka_unit_test(files_that_nothing_maps_or_hit_are_closed),
		cmocka_unit_test(a_process_has_the_name_of_its_main_thread),
		cmocka_unit_test(entries_leave_memory_once_written_and_stay_in_the_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
