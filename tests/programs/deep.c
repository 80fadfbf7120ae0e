/* deep DEPTH BYTES [thread]: burns below DEPTH frames of `descend`, each of over BYTES bytes. */
#include <alloca.h>
#include <pthread.h>
#include <string.h>

#include "burn.h"

static long depth, frame_bytes;

FRAME static void leaf(void)
{
	BURN(300);
}

FRAME static void descend(long left)
{
	KEEP(memset(alloca(frame_bytes), 1, frame_bytes));
	if (left > 1)
		descend(left - 1);
	else
		leaf();
}

FRAME static void *top(void *unused)
{
	descend(depth);
	return unused;
}

int main(int argc, char **argv)
{
	MUST(argc > 2);
	depth = NUMBER(argv[1]);
	frame_bytes = NUMBER(argv[2]);
	pthread_t thread;
	if (argc > 3)
		MUST(!pthread_create(&thread, NULL, top, NULL) && !pthread_join(thread, NULL));
	else
		top(NULL);
	return 0;
}
