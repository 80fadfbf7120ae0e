/* Stands in for src/kernel/msr.c: the device and the system files of the made-up machine. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernel/msr.h"
#include "msr/machine.h"

enum {
	FIRST_HANDLE = 1 << 20 /* No file descriptor is as high. */
};

static void require(bool holds, const char *what)
{
	if (holds)
		return;
	perror(what);
	abort();
}

const char *tt_msr_system_root(void)
{
	const char *root = getenv("FAKE_MACHINE");
	require(root, "FAKE_MACHINE is not set");
	return root;
}

static int open_file(const char *name)
{
	char path[PATH_MAX];
	(void)snprintf(path, sizeof(path), "%s/%s", tt_msr_system_root(), name);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		(void)mkdir(path, 0755);
	}
	int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
	require(file >= 0, path);
	return file;
}

void machine_put_file(const char *name, const char *text)
{
	int file = open_file(name);
	require(!ftruncate(file, 0) && dprintf(file, "%s\n", text) > 0, name);
	close(file);
}

/* Linux calls each group of Zen 4's cores a die, and may not tell apart the nodes of an older
 * package. */
static void describe_cpu(enum machine_model model, int cpu)
{
	const char *own = (const char *[]){"0", "1", "2", "3"}[cpu];
	const char *files[][2] = {
		{"topology/physical_package_id", model == MODEL_ZEN4 && cpu >= 2 ? "1" : "0"},
		{"topology/die_id", model == MODEL_ZEN4 ? own : "0"},
		{"topology/package_cpus_list", model != MODEL_ZEN4 ? "0-3"
					       : cpu < 2	   ? "0-1"
								   : "2-3"},
		{"topology/die_cpus_list", model == MODEL_ZEN4 ? own : "0-3"},
		{"cache/index0/level", "1"},
		{"cache/index0/shared_cpu_list", own},
		{"cache/index1/level", "2"},
		{"cache/index1/shared_cpu_list", own},
		{"cache/index2/level", "3"},
		{"cache/index2/shared_cpu_list", cpu < 2 ? "0-1" : "2-3"},
	};
	for (size_t i = 0; i < sizeof(files) / sizeof(*files); i++) {
		char name[128];
		(void)snprintf(name, sizeof(name), "sys/devices/system/cpu/cpu%d/%s", cpu,
			       files[i][0]);
		machine_put_file(name, files[i][1]);
	}
}

struct machine *machine_get(void)
{
	static struct machine *machine;
	if (machine)
		return machine;
	int file = open_file("registers");
	require(!ftruncate(file, sizeof(*machine)), "ftruncate");
	machine = mmap(NULL, sizeof(*machine), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	require(machine != MAP_FAILED, "mmap");
	close(file);
	return machine;
}

struct machine *machine_create(enum machine_model model, enum machine_obstacle obstacle)
{
	struct machine *machine = memset(machine_get(), 0, sizeof(*machine));
	machine->model = model;
	machine->obstacle = obstacle;
	machine_power_on(machine);
	machine_put_file("sys/devices/system/cpu/online", "0-3");
	for (int cpu = 0; cpu < MACHINE_CPUS; cpu++)
		describe_cpu(model, cpu);
	machine_put_file("sys/kernel/security/lockdown",
			 obstacle == OBSTACLE_LOCKDOWN ? "none [integrity] confidentiality"
						       : "[none] integrity confidentiality");
	machine_put_file("sys/module/msr/parameters/allow_writes",
			 obstacle == OBSTACLE_WRITES_OFF ? "off" : "default");
	return machine;
}

bool tt_msr_cpuid(struct tt_cpuid *cpuid)
{
	*cpuid = machine_cpuid(machine_get());
	return true;
}

int tt_msr_open(int cpu)
{
	struct machine *machine = machine_get();
	if (machine->obstacle == OBSTACLE_NO_DRIVER || cpu < 0 || cpu >= MACHINE_CPUS)
		return -ENOENT;
	if (machine->obstacle == OBSTACLE_NO_CAPABILITY)
		return -EPERM;
	machine->opens++;
	return FIRST_HANDLE + cpu;
}

static int cpu_of(int handle)
{
	require(handle >= FIRST_HANDLE && handle < FIRST_HANDLE + MACHINE_CPUS, "not a handle");
	return handle - FIRST_HANDLE;
}

int tt_msr_read(int handle, uint32_t address, uint64_t *value)
{
	struct machine *machine = machine_get();
	if (machine->obstacle == OBSTACLE_NO_REGISTERS)
		return EIO;
	return machine_rdmsr(machine, cpu_of(handle), address, value) ? 0 : EIO;
}

int tt_msr_write(int handle, uint32_t address, uint64_t value)
{
	struct machine *machine = machine_get();
	unsigned position = machine->writes++;
	require(position < MACHINE_LOG, "the log of writes is full");
	machine->log[position] = (struct machine_write){cpu_of(handle), address, value};
	switch (machine->obstacle) {
	case OBSTACLE_LOCKDOWN:
	case OBSTACLE_WRITES_OFF:
		return EPERM;
	case OBSTACLE_WRITES_IGNORED:
		return 0;
	case OBSTACLE_NO_REGISTERS:
		return EIO;
	default:
		return machine_wrmsr(machine, cpu_of(handle), address, value) ? 0 : EIO;
	}
}

void tt_msr_close(int handle)
{
	(void)cpu_of(handle);
	machine_get()->closes++;
}
