/* Causes known numbers of faults and system calls, in functions that are named after them. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define PAGES 24

static size_t page;

static inline __attribute__((always_inline)) void touch(volatile char *memory, size_t pages)
{
	for (size_t i = pages; i--;)
		memory[i * page] = 1;
}

static char *map(int fd, char *place, size_t pages)
{
	char *memory =
		mmap(place, pages * page, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0) | (place ? MAP_FIXED : 0), fd, 0);
	if (memory == MAP_FAILED)
		exit(1);
	madvise(memory, pages * page, MADV_NOHUGEPAGE);
	return memory;
}

#define TOUCHER(name)                        \
	APART static void name(char *memory) \
	{                                    \
		touch(memory, PAGES);        \
	}
TOUCHER(in_first_heap)
TOUCHER(in_later_heap)
TOUCHER(in_file)
TOUCHER(in_childs_file)
TOUCHER(in_replacement)

APART static void in_stack(void)
{
	touch(__builtin_alloca(8 * page * PAGES), 8 * PAGES);
}

static void use_mappings(void)
{
	in_first_heap(sbrk((intptr_t)(PAGES * page)));
	in_later_heap(sbrk((intptr_t)(PAGES * page)));
	in_stack();
	int fd = open("data file", O_RDWR | O_CREAT, 0600);
	if (ftruncate(fd, (off_t)(PAGES * page)))
		exit(1);
	char *file = map(fd, NULL, PAGES);
	if (!fork()) {
		in_childs_file(file);
		_exit(0);
	}
	wait(NULL);
	in_file(file);
	in_replacement(map(-1, file, PAGES));
}

APART static void *fault_often(void *unused)
{
	touch(map(-1, NULL, 2000), 2000);
	return unused;
}

static void use_threads(void)
{
	pthread_t threads[4];
	for (size_t i = 0; i < 4; i++)
		pthread_create(&threads[i], NULL, fault_often, NULL);
	for (size_t i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	page = (size_t)getpagesize();
	if (argc < 2)
		use_mappings();
	else if (strcmp(argv[1], "threads") == 0)
		use_threads();
	else
		for (int i = 0; i < 50; i++)
			syscall(SYS_close, -77L);
	return 0;
}
