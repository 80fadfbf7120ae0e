/* moving_jit [WORD...]: runs generated x86-64 code that is replaced and moved, and logs it in
 * ./jit-PID.dump through a buffer. The stacks are main;PHASE;NAME[;leaf]:
 *   in_first;alpha   in_reused;beta   in_moved;beta   in_vacated;gamma   in_mapped;delta
 * and only a perf map names delta. The words are:
 *   swapped, tsc, wall   the dump's byte order and clock
 *   unlink, delete       it is deleted at once, or at the end
 *   many, cut            200,000 more loads at one address; gamma's record is cut short
 *   map                  run delta too, and print the map's path
 *   bare                 run epsilon too, which has no frame, where gamma was
 *   early, late          print a line and wait for input, before the phases or after them */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

static const unsigned char code[] = {
	0x55, 0x48, 0x89, 0xe5,	      /* Line 10: push %rbp; mov %rsp, %rbp */
	0x48, 0xff, 0xce, 0x75, 0xfb, /* Line 11: count %rsi down */
	0xff, 0xd7, 0x5d, 0xc3,	      /* Line 12: call *%rdi; pop %rbp; ret */
};

static const unsigned char bare_code[sizeof(code)] = {
	0x90, 0x90, 0x90, 0x90, 0x48, 0xff, 0xce, 0x75, 0xfb, 0xc3, /* The same loop; ret */
};

static char **words;
static FILE *dump;

static bool asked(const char *word)
{
	for (char **given = words; *given; given++)
		if (!strcmp(*given, word))
			return true;
	return false;
}

static void put(int size, uint64_t value)
{
	bool swapped = asked("swapped");
	for (int i = 0; i < size; i++)
		putc_unlocked((int)(value >> 8 * (swapped ? size - 1 - i : i) & 0xff), dump);
}

static void begin_record(unsigned type, size_t size)
{
	struct timespec now;
	clock_gettime(asked("wall") ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now);
	put(4, type);
	put(4, 16 + size);
	put(8, asked("tsc") ? __builtin_ia32_rdtsc()
			    : (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
}

static void put_lines(uintptr_t start)
{
	static const unsigned offsets[] = {0, 4, 9};
	begin_record(2, 16 + 3 * (16 + sizeof("toy.src")));
	put(8, start);
	put(8, 3);
	for (unsigned i = 0; i < 3; i++) {
		put(8, start + offsets[i]);
		put(4, 10 + i);
		put(4, 0);
		fwrite("toy.src", sizeof("toy.src"), 1, dump);
	}
}

/* With no name, it is a move from `old`. */
static void announce(const char *name, const void *old, const void *start)
{
	static uint64_t index;
	begin_record(!name, name ? 41 + strlen(name) : 48);
	put(4, (uint64_t)getpid());
	put(4, (uint64_t)getpid());
	put(8, (uintptr_t)start);
	if (!name)
		put(8, (uintptr_t)old);
	put(8, (uintptr_t)start);
	put(8, sizeof(code));
	put(8, name ? ++index : index);
	if (name)
		fwrite(name, strlen(name) + 1, 1, dump);
}

static void load(const char *name, void *start)
{
	put_lines((uintptr_t)start);
	announce(name, NULL, start);
}

static void open_dump(const char *path)
{
	static char buffer[1 << 20];
	MUST(dump = fopen(path, "w+"));
	setvbuf(dump, buffer, _IOFBF, sizeof(buffer));
	MUST(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED);
	const uint64_t header[] = {0x4a695444, 1, 40, 62, 0, (uint64_t)getpid()};
	for (int i = 0; i < 6; i++)
		put(4, header[i]);
	put(8, 0);
	put(8, asked("tsc"));
}

static void pause_if(const char *word)
{
	if (!asked(word))
		return;
	MUST(!fflush(dump) && puts("waiting") >= 0 && !fflush(stdout));
	getchar();
}

FRAME static void leaf(void){SPIN(100000)}

#define PHASE(name)                                                            \
	FRAME static void name(void *start)                                    \
	{                                                                      \
		REPEAT_FOR(60) {                                               \
			((void (*)(void (*)(void), long))start)(leaf, 100000); \
		}                                                              \
	}
PHASE(in_first) PHASE(in_reused) PHASE(in_moved) PHASE(in_vacated) PHASE(in_mapped) PHASE(in_bare)

	static void write_map(const void *stale, const void *start)
{
	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	if (!map)
		exit(77); /* Another user's process with this pid left its map behind. */
	fprintf(map, "%p %zx gamma\n%p %zx delta\n", stale, sizeof(code), start, sizeof(code));
	MUST(!fclose(map));
	puts(path);
}

int main(int argc, char **argv)
{
	words = argv + (argc > 0);
	char path[64];
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	open_dump(path);
	MUST(!asked("unlink") || !unlink(path));
	char *first = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(first != MAP_FAILED);
	char *second = first + 256, *third = first + 512;
	memcpy(first, code, sizeof(code));
	memcpy(second, code, sizeof(code));
	memcpy(third, code, sizeof(code));
	for (int i = asked("many") ? 200000 : 0; i; i--)
		announce("never run", NULL, first);

	load("alpha", first);
	pause_if("early");
	in_first(first);
	load("beta", first);
	in_reused(first);
	announce(NULL, first, second);
	in_moved(second);
	load("gamma", first);
	in_vacated(first);
	if (asked("map")) {
		write_map(first, third);
		in_mapped(third);
	}
	if (asked("bare")) {
		memcpy(first, bare_code, sizeof(bare_code));
		load("epsilon", first);
		in_bare(first);
	}
	pause_if("late");
	MUST(!fflush(dump));
	MUST(!asked("cut") || !ftruncate(fileno(dump), ftell(dump) - 3));
	MUST(!asked("delete") || !unlink(path));
	return 0;
}
