/* Threads that work for the library inside someone else's program. */
#pragma once

#include <pthread.h>

/* As pthread_create, but the thread takes none of the program's signals, only its own faults. */
int tt_thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		    void *context);
