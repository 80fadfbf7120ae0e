#include "plan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

enum {
	DEPTH = 10,
	SURVEY_SLOTS = 1 << 16,
};

/* Addresses are as in the program's file. */
struct stack {
	uintptr_t addresses[DEPTH];
	size_t depth;
};

struct walk {
	uintptr_t first;
	struct stack stack;
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names. */
extern const char __executable_start[], __etext[];
long __real_syscall(long number, ...);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static const char *log_path;
static uintptr_t load_bias;
static struct {
	int number;
	uint64_t nth, hits;
	bool lasting, begun;
	struct stack stack;
} plan;

void log_line(const char *format, ...)
{
	char line[512];
	va_list arguments;
	va_start(arguments, format);
	(void)vsnprintf(line, sizeof(line) - 1, format, arguments);
	va_end(arguments);
	size_t length = strlen(line);
	line[length++] = '\n';
	long fd = __real_syscall(SYS_openat, AT_FDCWD, log_path,
				 O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
	__real_syscall(SYS_write, fd, line, length);
	__real_syscall(SYS_close, fd);
}

static int note_load_bias(struct dl_phdr_info *program, size_t size, void *context)
{
	(void)size;
	(void)context;
	load_bias = program->dlpi_addr;
	return 1;
}

__attribute__((constructor(101))) static void read_plan(void)
{
	dl_iterate_phdr(note_load_bias, NULL);
	log_path = getenv("FAULT_LOG");
	char *at = getenv("FAULT_PLAN");
	if (!at)
		return;
	plan.number = (int)strtol(at, &at, 0);
	plan.nth = strtoull(at, &at, 0);
	plan.lasting = strtol(at, &at, 0);
	while (*at && plan.stack.depth < DEPTH)
		plan.stack.addresses[plan.stack.depth++] = strtoul(at, &at, 0);
}

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *frame, void *context)
{
	struct walk *walk = context;
	struct stack *stack = &walk->stack;
	uintptr_t address = _Unwind_GetIP(frame);
	bool ours = address >= (uintptr_t)__executable_start && address < (uintptr_t)__etext;
	if (ours && (stack->depth || address == walk->first))
		stack->addresses[stack->depth++] = address - load_bias;
	return stack->depth < DEPTH ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static struct stack stack_from(void *caller)
{
	struct walk walk = {.first = (uintptr_t)caller};
	_Unwind_Backtrace(take_frame, &walk);
	return walk.stack;
}

/* How often this has been asked of `key`, which is not 0. */
static uint64_t count_visit(uint64_t key)
{
	static struct {
		uint64_t key, visits;
	} slots[SURVEY_SLOTS];
	for (size_t i = 0; i < SURVEY_SLOTS; i++) {
		size_t at = ((key >> 32) + i) % SURVEY_SLOTS;
		uint64_t found = 0;
		if (__atomic_compare_exchange_n(&slots[at].key, &found, key, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED) ||
		    found == key)
			return __atomic_add_fetch(&slots[at].visits, 1, __ATOMIC_RELAXED);
	}
	abort();
}

/* Logs the 1st, 2nd, 4th... call from each stack. */
static void survey(const char *call, uint64_t possible, struct stack stack)
{
	uint64_t key = possible;
	for (size_t i = 0; i < stack.depth; i++)
		key = (key ^ stack.addresses[i]) * 0x9e3779b97f4a7c15 + (key >> 29);
	uint64_t visits = count_visit(key | 1);
	if (visits & (visits - 1))
		return;
	char text[DEPTH * 20] = "";
	for (size_t i = 0; i < stack.depth; i++)
		(void)sprintf(text + strlen(text), " %#" PRIxPTR, stack.addresses[i]);
	log_line("call %s %#" PRIx64 " %" PRIu64 "%s", call, possible, visits, text);
}

static bool is_due(void *caller)
{
	if (__atomic_load_n(&plan.begun, __ATOMIC_RELAXED))
		return plan.lasting;
	if ((uintptr_t)caller - load_bias != plan.stack.addresses[0])
		return false;
	struct stack stack = stack_from(caller);
	if (memcmp(stack.addresses, plan.stack.addresses, plan.stack.depth * sizeof(uintptr_t)) !=
		    0 ||
	    __atomic_add_fetch(&plan.hits, 1, __ATOMIC_RELAXED) != plan.nth)
		return false;
	__atomic_store_n(&plan.begun, true, __ATOMIC_RELAXED);
	log_line("failed");
	return true;
}

int planned_failure(const char *call, uint64_t possible, void *caller)
{
	if (!log_path || !possible)
		return 0;
	int before = errno;
	if (!plan.number)
		survey(call, possible, stack_from(caller));
	bool fails = plan.number && possible & CAN(plan.number) && is_due(caller);
	int number = plan.number == KERNEL_MEMORY ? ENOMEM : plan.number;
	errno = fails && number != SHORT_COUNT ? number : before;
	return fails ? plan.number : 0;
}
