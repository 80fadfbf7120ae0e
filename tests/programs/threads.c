/* Threads that are named plainly, awkwardly and not at all, and that all outlive the first. */
#include <pthread.h>

#include "burn.h"

FRAME static void leaf(void)
{
	BURN(80);
}

FRAME static void *named(void *name)
{
	pthread_setname_np(pthread_self(), name);
	leaf();
	return NULL;
}

FRAME static void *unnamed(void *unused)
{
	leaf();
	return unused;
}

int main(void)
{
	pthread_t thread;
	MUST(!pthread_create(&thread, NULL, named, "reader"));
	MUST(!pthread_create(&thread, NULL, named, "pool worker 2"));
	MUST(!pthread_create(&thread, NULL, named, "a;b\n\033[31mc"));
	MUST(!pthread_create(&thread, NULL, unnamed, NULL));
	pthread_exit(NULL);
}
