/* Runs generated x86-64 code that keeps a frame pointer and is named in /tmp/perf-PID.map, as
 * main;run_generated;NAME;leaf. Prints the map's path. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "burn.h"

static const unsigned char code[] = {
	0x55,		  /* push %rbp */
	0x48, 0x89, 0xe5, /* mov %rsp, %rbp */
	0x48, 0xff, 0xce, /* 1: dec %rsi */
	0x75, 0xfb,	  /* jnz 1b */
	0xff, 0xd7,	  /* call *%rdi */
	0x5d,		  /* pop %rbp */
	0xc3,		  /* ret */
};

FRAME static void leaf(void){SPIN(200000)}

FRAME static void run_generated(void (*generated)(void (*)(void), long))
{
	REPEAT_FOR(250) {
		generated(leaf, 200000);
	}
}

int main(void)
{
	void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(memory != MAP_FAILED);
	memcpy(memory, code, sizeof(code));
	MUST(!mprotect(memory, 4096, PROT_READ | PROT_EXEC));

	char path[64];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "w");
	if (!map)
		return 77; /* Another user's process with this pid left its map behind. */
	fprintf(map, "%lx %zx JS:*hot loop.js:1\n", (unsigned long)memory, sizeof(code));
	MUST(!fclose(map));
	puts(path);
	run_generated(memory);
	return 0;
}
