/* Files that are cut while they are mapped, or that pass a stated limit. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <zstd.h>

#include "object/elf.h"
#include "object/jitdump.h"
#include "object/lines.h"
#include "process/loads.h"
#include "unit.h"

#define GIB ((off_t)1 << 30)

static int file_of(const void *start, size_t length, off_t size)
{
	int fd = memfd_create("test", 0);
	assert_int_equal(write(fd, start, length), length);
	assert_int_equal(ftruncate(fd, size), 0);
	return fd;
}

static struct tt_elf *map_binary(int *fd)
{
	struct tt_elf *elf = NULL;
	*fd = file_of("\177ELF\2\1", 6, (off_t)TT_MIB);
	assert_ok(tt_elf_open(tt_handle_path(*fd).text, &elf));
	return elf;
}

TEST(a_binary_that_is_cut_reads_as_zeros_and_counts_as_damaged)
{
	struct sigaction before, after;
	sigaction(SIGBUS, NULL, &before);
	TT_AUTO_CLOSE int fd = -1;
	struct tt_elf *elf = map_binary(&fd);
	assert_false(elf->damaged);
	assert_int_equal(ftruncate(fd, 0), 0);
	assert_int_equal(((const volatile uint8_t *)elf->data)[TT_MIB / 2], 0);
	assert_int_equal(((const volatile uint8_t *)elf->data)[0], 0);
	assert_true(elf->damaged);
	tt_elf_close(elf);
	sigaction(SIGBUS, NULL, &after);
	assert_ptr_equal(after.sa_handler, before.sa_handler);
}

static void exit_with(int number)
{
	_exit(number);
}

static void return_once(int number)
{
	static volatile sig_atomic_t calls;
	if (calls++)
		_exit(number);
}

static int status_after_own_fault(void (*handler)(int), int flags)
{
	pid_t child = fork();
	if (!child) {
		int fd;
		struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
		setrlimit(RLIMIT_CORE, &(struct rlimit){0});
		sigaction(SIGBUS, &action, NULL);
		map_binary(&fd);
		const volatile char *own =
			mmap(NULL, 1, PROT_READ, MAP_PRIVATE, file_of("", 0, 0), 0);
		_exit(*own);
	}
	int status = 0;
	waitpid(child, &status, 0);
	return status;
}

TEST(the_programs_own_bus_errors_go_where_they_did)
{
	assert_int_equal(WTERMSIG(status_after_own_fault(SIG_DFL, 0)), SIGBUS);
	assert_int_equal(WEXITSTATUS(status_after_own_fault(exit_with, 0)), SIGBUS);
	assert_int_equal(WTERMSIG(status_after_own_fault(return_once, (int)SA_RESETHAND)), SIGBUS);
}

static void assert_kind(struct tt_error *error, enum tt_error_kind kind)
{
	assert_non_null(error);
	assert_int_equal(tt_error_kind(error), kind);
	tt_error_free(error);
}

TEST(a_perf_map_past_its_limit_is_refused_unread)
{
	TT_AUTO_CLOSE int fd = file_of("1 1 name\n", 9, 2 * GIB + 1);
	struct tt_input input = {fd};
	assert_int_equal(fstat(fd, &input.status), 0);
	assert_kind(tt_read_lines(&input, "map", NULL, NULL), TT_ERR_LIMIT);
}

static const uint32_t dump_header[10] = {0x4a695444, 1, sizeof(dump_header)};

static long peak_kib(void)
{
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

TEST(a_dump_takes_memory_only_for_its_records)
{
	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = tt_profile_new();
	TT_AUTO_CLOSE int huge = file_of(dump_header, sizeof(dump_header), 4 * GIB + 1);
	assert_kind(tt_list_dump(&(struct tt_listing){profile}, huge), TT_ERR_LIMIT);
	long before = peak_kib();
	TT_AUTO_CLOSE int holes = file_of(dump_header, sizeof(dump_header), GIB / 2);
	assert_kind(tt_list_dump(&(struct tt_listing){profile}, holes), TT_ERR_MALFORMED);
	/* ASan's own notes on the block are an eighth of it. */
	assert_in_range(peak_kib() - before, 0, GIB / 4 / 1024);
}

static bool loads_name_of(size_t length)
{
	size_t size = 56 + length + 1;
	TT_AUTO_FREE uint32_t *record = calloc(1, size);
	record[1] = (uint32_t)size;
	memset(record + 14, 'n', length);
	struct tt_jitdump dump = {tt_cursor_over(record, size)};
	return tt_jitdump_next(&dump, &(struct tt_jitdump_code){0});
}

TEST(a_load_with_too_long_a_name_is_left_out)
{
	assert_true(loads_name_of(64 * TT_KIB - 1));
	assert_false(loads_name_of(64 * TT_KIB));
}

static bool unpacks_zeros(size_t size)
{
	void *zeros = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint8_t packed[8192];
	size_t length = ZSTD_compress(packed, sizeof(packed), zeros, size, 1);
	assert_false(ZSTD_isError(length));
	munmap(zeros, size);
	TT_CLEANUP(tt_unpacked_free) struct tt_unpacked out = {0};
	return tt_unpack(&out, TT_PACKING_ZSTD, tt_cursor_over(packed, length), size, size);
}

TEST(a_large_section_that_packs_too_well_is_refused)
{
	assert_true(unpacks_zeros(32 * TT_MIB));
	assert_false(unpacks_zeros(32 * TT_MIB + 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_binary_that_is_cut_reads_as_zeros_and_counts_as_damaged),
		cmocka_unit_test(the_programs_own_bus_errors_go_where_they_did),
		cmocka_unit_test(a_perf_map_past_its_limit_is_refused_unread),
		cmocka_unit_test(a_dump_takes_memory_only_for_its_records),
		cmocka_unit_test(a_load_with_too_long_a_name_is_left_out),
		cmocka_unit_test(a_large_section_that_packs_too_well_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
