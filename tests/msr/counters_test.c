/* tt_counters_* with TT_COUNTERS_MSR, on the made-up machine. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include <ticktally/counters.h>

#include "kernel/topology.h"
#include "msr/machine.h"

static struct machine *machine;
static struct machine_registers found;

static void boot(enum machine_model model)
{
	machine = machine_create(model, OBSTACLE_NONE);
	found = machine->registers;
}

static struct tt_counters *counting(const char *events)
{
	struct tt_counters_opts opts = {sizeof(opts), TT_SCOPE_CPU, 0, TT_COUNTERS_MSR};
	struct tt_counters *counters;
	assert_null(tt_counters_open(events, &opts, &counters));
	assert_null(tt_counters_enable(counters));
	return counters;
}

static void expect_ticks(struct tt_counters *instructions, uint64_t ticks)
{
	uint64_t value;
	assert_null(tt_counters_read(instructions, &value));
	assert_int_equal(value, ticks * 0xc0 * 3);
}

static void expect_restored(void)
{
	assert_true(machine->writes > 0);
	assert_memory_equal(&machine->registers, &found, sizeof(found));
}

static void the_machine_faults_and_counts_only_what_is_wired(void **state)
{
	(void)state;
	uint64_t value;
	boot(MODEL_K10);
	assert_false(machine_rdmsr(machine, 0, 0xc0010200, &value));
	assert_false(machine_wrmsr(machine, 0, 0xc0010000, 1 << 21));
	boot(MODEL_BULLDOZER);
	assert_true(machine_wrmsr(machine, 0, 0xc0010206, 0x430076));
	machine_run(machine, 1);
	assert_true(machine_rdmsr(machine, 0, 0xc0010207, &value));
	assert_int_equal(value, found.counters[BANK_CORE][0][3].count);
}

static void a_set_counts_while_enabled_and_across_wraps(void **state)
{
	(void)state;
	const uint64_t most_of_a_lap = UINT64_C(3) << 37;
	for (enum machine_model model = 0; model < MODELS; model++) {
		boot(model);
		struct tt_counters *counters = counting("instructions");
		machine_run(machine, 5);
		assert_null(tt_counters_disable(counters));
		machine_run(machine, 100);
		expect_ticks(counters, 5);
		assert_null(tt_counters_enable(counters));
		machine_run(machine, 2);
		expect_ticks(counters, 7);
		assert_null(tt_counters_reset(counters));
		for (uint64_t i = 1; i <= 4; i++) {
			machine_run(machine, most_of_a_lap);
			expect_ticks(counters, i * most_of_a_lap);
		}
		tt_counters_close(counters);
		expect_restored();
		assert_int_equal(machine->opens, machine->closes);
	}
}

static void a_counter_that_was_taken_over_fails_the_read(void **state)
{
	(void)state;
	uint64_t value;
	boot(MODEL_K10);
	struct tt_counters *counters = counting("instructions");
	for (uint32_t i = 0; i < 4; i++)
		assert_true(machine_wrmsr(machine, 0, 0xc0010000 + i, 0x5300c0));
	found = machine->registers;
	struct tt_error *error = tt_counters_read(counters, &value);
	assert_non_null(error);
	tt_error_free(error);
	tt_counters_close(counters);
	expect_restored();
}

/* Counts in a child that never closes its set, and ends by a signal or, for 0, by exit. */
static void end_by(int number)
{
	int status;
	pid_t child = fork();
	if (!child) {
		sigset_t none;
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		prctl(PR_SET_DUMPABLE, 0);
		(void)signal(number, SIG_DFL);
		static struct tt_counters *volatile kept;
		kept = counting("cycles,r3,amd_df/event=7/,amd_l3/event=4/");
		machine_run(machine, 9);
		if (number)
			(void)raise(number);
		exit(!kept);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, number);
}

static void every_end_restores_the_registers(void **state)
{
	(void)state;
	const int ends[] = {0,	     SIGHUP,  SIGINT,	 SIGQUIT, SIGILL,    SIGTRAP, SIGABRT,
			    SIGBUS,  SIGFPE,  SIGUSR1,	 SIGSEGV, SIGUSR2,   SIGPIPE, SIGALRM,
			    SIGTERM, SIGXCPU, SIGSTKFLT, SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO,
			    SIGPWR,  SIGSYS,  SIGRTMIN,	 SIGRTMAX};
	for (size_t i = 0; i < sizeof(ends) / sizeof(*ends); i++) {
		boot(MODEL_ZEN4);
		end_by(ends[i]);
		expect_restored();
	}
}

static void a_childs_exit_leaves_its_parents_counters(void **state)
{
	(void)state;
	boot(MODEL_ZEN4);
	struct tt_counters *counters = counting("instructions");
	end_by(0);
	expect_ticks(counters, 9);
	tt_counters_close(counters);
	expect_restored();
}

static void dies_that_the_kernel_hides_are_refused(void **state)
{
	(void)state;
	struct tt_cpuid epyc = {"AuthenticAMD", .signature = 0x800f12, .nodes = 3 << 8};
	struct tt_cpuid ryzen = {"AuthenticAMD", .signature = 0x800f11};
	struct tt_processor one_die = tt_processor_describe(&ryzen);
	struct tt_processor four_dies = tt_processor_describe(&epyc);
	uint64_t unit;
	boot(MODEL_K10); /* Whose /sys shows one die. */
	assert_null(tt_topology_unit(&one_die, 2, TT_BANK_OF_NODE, &unit));
	assert_null(tt_topology_unit(&four_dies, 2, TT_BANK_OF_L3_CACHE, &unit));
	struct tt_error *error = tt_topology_unit(&four_dies, 2, TT_BANK_OF_NODE, &unit);
	assert_non_null(error);
	assert_int_equal(tt_error_kind(error), TT_ERR_REFUSED);
	tt_error_free(error);
	machine_put_file("sys/devices/system/cpu/cpu2/topology/die_cpus_list", "2");
	machine_put_file("sys/devices/system/cpu/cpu2/topology/die_id", "2");
	assert_null(tt_topology_unit(&four_dies, 2, TT_BANK_OF_NODE, &unit));
	assert_int_equal(unit, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_machine_faults_and_counts_only_what_is_wired),
		cmocka_unit_test(a_set_counts_while_enabled_and_across_wraps),
		cmocka_unit_test(a_counter_that_was_taken_over_fails_the_read),
		cmocka_unit_test(every_end_restores_the_registers),
		cmocka_unit_test(a_childs_exit_leaves_its_parents_counters),
		cmocka_unit_test(dies_that_the_kernel_hides_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
