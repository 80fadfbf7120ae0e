#include <fcntl.h>
#include <libdeflate.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include "object/kallsyms.h"
#include "symbol/demangle.h"
#include "symbol/naming.h"
#include "unit.h"

TEST(symbols_become_source_names)
{
	static const char *const cases[][2] = {
		{"plain", "plain"},
		{"memcpy@@GLIBC_2.14", "memcpy"},
		{"__GI__IO_file_xsputn", "_IO_file_xsputn"},
		{"work.part.0.isra.12.cold", "work"},
		{"work.constprop.3.lto_priv.0", "work"},
		{"work.llvm.1234567890", "work"},
		{"work._omp_fn.1", "work._omp_fn.1"},
		{"main.run.func1.2", "main.run.func1.2"},
		{"parser.part", "parser.part"},
		{".cold", ".cold"},
		{"_ZN2ns1fEi.cold.1", "ns::f(int)"},
		{"_Z3maxIiET_S0_S0_", "max<int>(int, int)"},
		{"_Znwm@plt", "operator new(unsigned long)@plt"},
		{"_Z1fv._omp_fn.0", "f() [clone ._omp_fn.0]"},
		{"_Znot_mangled", "_Znot_mangled"},
		{"_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE.llvm.42",
		 "core::ptr::drop_in_place<u8>"},
		{"_RNvNtCs1234_5crate6module3run.7", "crate::module::run"},
	};
	TT_CLEANUP(tt_arena_free) struct tt_arena arena = {0};
	for (size_t i = 0; i < TT_COUNT(cases); i++)
		assert_string_equal(tt_readable_name(&arena, cases[i][0]), cases[i][1]);
}

TEST(a_name_that_doubles_with_each_argument_is_cut_short)
{
	char symbol[1024] = "_Z1f1aIiiE";
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		sprintf(symbol + strlen(symbol), "S_IS%c_S%c_E", *digit, *digit);
	TT_CLEANUP(tt_arena_free) struct tt_arena arena = {0};
	const char *name = tt_readable_name(&arena, symbol);
	assert_memory_equal(name, "f(a<int, int>, ", strlen("f(a<int, int>, "));
	assert_string_equal(name + 16 * TT_KIB, "...");
}

TEST(the_start_of_a_zlib_section_unpacks_alone)
{
	size_t size = 2 * TT_MIB;
	uint64_t seed = 1;
	TT_AUTO_FREE uint8_t *plain = malloc(size);
	TT_AUTO_FREE uint8_t *packed = malloc(2 * size);
	/* Noise, which gets stored as it is, takes turns with bytes that pack well. */
	for (size_t i = 0; i < size; i++)
		plain[i] = (uint8_t)(1 + next_random(&seed) % (i >> 18 & 1 ? 255 : 3));
	for (int level = 0; level <= 1; level++) {
		struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
		struct tt_cursor bytes =
			tt_cursor_over(packed, libdeflate_zlib_compress(compressor, plain, size,
									packed, 2 * size));
		libdeflate_free_compressor(compressor);
		for (int round = 0; round < 12; round++) {
			TT_CLEANUP(tt_unpacked_free) struct tt_unpacked out = {0};
			size_t wanted = 1 + next_random(&seed) % (size / 2);
			assert_true(tt_unpack(&out, TT_PACKING_ZLIB, bytes, size, wanted));
			assert_in_range(out.ready, wanted, size - 1);
			assert_int_equal(memcmp(out.data, plain, out.ready), 0);
			assert_true(tt_unpack(&out, TT_PACKING_ZLIB, bytes, size, size));
			assert_int_equal(memcmp(out.data, plain, size), 0);
		}
	}
}

static const char kallsyms[] = "0000000000000000 A per_cpu_start\n"
			       "0000000000100000 T _stext\n"
			       "0000000000100000 T startup\n"
			       "0000000000100100 t helper\n"
			       "0000000000100200 T _etext\n"
			       "0000000000200000 D data\n"
			       "0000000000300100 t helper\t[ext4]\n"
			       "0000000000300000 t first.cold\t[ext4]\n"
			       "0000000000300200 d table\t[ext4]\n"
			       "0000000000301000 T helper\t[xfs]\n"
			       "0000000000001000 t bpf_prog_6deef7357e7b4530_count\t[bpf]\n";

static const struct {
	uint64_t address;
	const char *function, *module;
} kernel_places[] = {
	{0x1000ff, "startup", "[kernel]"},
	{0x100100, "helper", "[kernel]"},
	{0x100210, "[kernel]+0x100210", "[kernel]"},
	{0x300010, "first", "[ext4]"},
	{0x300110, "helper", "[ext4]"},
	{0x300120, "helper", "[ext4]"},
	{0x300210, "[kernel]+0x300210", "[kernel]"},
	{0x301000, "helper", "[xfs]"},
	{0x900000, "[kernel]+0x900000", "[kernel]"},
	{0, "[kernel]", "[kernel]"},
	{0x1010, "bpf_prog_6deef7357e7b4530_count", "[bpf]"},
};

static struct tt_profile *name_kernel_places(const char *listing, size_t first, size_t end)
{
	TT_AUTO_CLOSE int fd = memfd_create("kallsyms", 0);
	assert_int_equal(write(fd, listing, strlen(listing)), strlen(listing));
	char path[64];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	struct tt_profile *profile = tt_profile_new();
	struct tt_module kernel = {TT_MODULE_KERNEL, tt_profile_string(profile, "[kernel]"),
				   tt_boot_id()};
	assert_true(tt_vector_push(&profile->modules, kernel));
	for (size_t i = first; i < end; i++)
		tt_profile_frame(profile, 1, kernel_places[i].address);
	assert_ok(tt_name_frames(profile, &(struct tt_naming){.kallsyms = path}));
	return profile;
}

static void assert_kernel_places(size_t first, size_t end)
{
	TT_CLEANUP(tt_profile_closep)
	struct tt_profile *profile = name_kernel_places(kallsyms, first, end);
	for (size_t i = first; i < end; i++) {
		uint32_t location = profile->frames.items[i - first].first_location;
		const struct tt_function *function =
			&profile->functions.items[profile->locations.items[location].function];
		assert_string_equal(tt_profile_text(profile, function->name),
				    kernel_places[i].function);
		assert_string_equal(
			tt_profile_text(profile, profile->modules.items[function->module].path),
			kernel_places[i].module);
	}
	assert_in_range(profile->modules.count, 2, 5);
	assert_int_equal(profile->warnings.count, 0);
}

TEST(kernel_symbols_are_found_in_any_order)
{
	assert_kernel_places(0, TT_COUNT(kernel_places));
	for (size_t i = 0; i < TT_COUNT(kernel_places); i++)
		assert_kernel_places(i, i + 1);
}

static void put_listing(int folder, const char *name, const char *text)
{
	TT_AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT, 0600);
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
}

TEST(an_unloaded_module_does_not_take_the_name_before_it)
{
	char folder[] = "/tmp/ticktally-kernel-XXXXXX", path[64];
	assert_non_null(mkdtemp(folder));
	TT_AUTO_CLOSE int fd = open(folder, O_PATH);
	put_listing(fd, "kallsyms", kallsyms);
	put_listing(fd, "modules", "xfs 4096 1 - Live 0x301000\next4 4200 1 - Live 0x300000 (E)\n");
	snprintf(path, sizeof(path), "%s/kallsyms", folder);
	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = tt_profile_new();
	struct tt_module kernel = {TT_MODULE_KERNEL, tt_profile_string(profile, "[kernel]"),
				   tt_boot_id()};
	assert_true(tt_vector_push(&profile->modules, kernel));
	tt_profile_frame(profile, 1, 0x301fff);
	tt_profile_frame(profile, 1, 0x302000);
	assert_ok(tt_name_frames(profile, &(struct tt_naming){.kallsyms = path}));
	assert_int_equal(unlinkat(fd, "kallsyms", 0) | unlinkat(fd, "modules", 0) | rmdir(folder),
			 0);
	static const char *const expected[] = {"helper", "[kernel]+0x302000"};
	for (size_t i = 0; i < TT_COUNT(expected); i++) {
		uint32_t location = profile->frames.items[i].first_location;
		uint32_t function = profile->locations.items[location].function;
		assert_string_equal(
			tt_profile_text(profile, profile->functions.items[function].name),
			expected[i]);
	}
}

TEST(hidden_kernel_addresses_give_a_warning_and_no_names)
{
	TT_CLEANUP(tt_profile_closep)
	struct tt_profile *profile = name_kernel_places("0000000000000000 T _stext\n"
							"0000000000000000 t helper\t[ext4]\n",
							0, 1);
	assert_string_equal(tt_profile_text(profile, profile->functions.items[0].name),
			    "[kernel]+0x1000ff");
	assert_int_equal(profile->warnings.count, 1);
	assert_non_null(strstr(tt_profile_text(profile, profile->warnings.items[0]),
			       "kernel.kptr_restrict=0"));
}

struct progress {
	pthread_t thread;
	uint64_t done, total;
	bool wrong;
};

static void note_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
	struct progress *seen = context;
	seen->wrong |= !*task || done < seen->done || !pthread_equal(seen->thread, pthread_self());
	seen->done = done;
	seen->total = total;
}

static uint64_t offset_of_entry(const struct tt_elf *elf)
{
	uint64_t address = 0, offset = 0;
	while (elf && offset < elf->size && address != elf->entry)
		tt_elf_address_of(elf, ++offset, &address);
	return offset;
}

TEST(held_images_name_modules_whose_files_are_gone)
{
	TT_CLEANUP(tt_elf_closep) struct tt_elf *shared = NULL;
	TT_CLEANUP(tt_elf_closep) struct tt_elf *single = NULL;
	assert_ok(tt_elf_open("/proc/self/exe", &shared));
	assert_ok(tt_elf_open("/proc/self/exe", &single));
	struct tt_elf *images[] = {NULL, shared, single, shared, NULL};
	TT_CLEANUP(tt_profile_closep) struct tt_profile *profile = tt_profile_new();
	for (uint32_t i = 1; i < TT_COUNT(images); i++) {
		struct tt_module module = {TT_MODULE_FILE,
					   tt_profile_string(profile, "/gone/program")};
		assert_true(tt_vector_push(&profile->modules, module));
		tt_profile_frame(profile, i, images[i] ? offset_of_entry(shared) : 0x10);
	}
	struct progress seen = {pthread_self()};
	assert_ok(tt_name_frames(
		profile, &(struct tt_naming){images, TT_COUNT(images), note_progress, &seen}));
	tt_vector_each(frame, &profile->frames) {
		uint32_t function = profile->locations.items[frame->first_location].function;
		assert_string_equal(
			tt_profile_text(profile, profile->functions.items[function].name),
			images[frame->module] ? "_start" : "program+0x10");
	}
	assert_int_equal(profile->warnings.count, 1);
	assert_true(profile->named && !seen.wrong && seen.done == 4 && seen.total == 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(symbols_become_source_names),
		cmocka_unit_test(a_name_that_doubles_with_each_argument_is_cut_short),
		cmocka_unit_test(the_start_of_a_zlib_section_unpacks_alone),
		cmocka_unit_test(kernel_symbols_are_found_in_any_order),
		cmocka_unit_test(an_unloaded_module_does_not_take_the_name_before_it),
		cmocka_unit_test(hidden_kernel_addresses_give_a_warning_and_no_names),
		cmocka_unit_test(held_images_name_modules_whose_files_are_gone),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
