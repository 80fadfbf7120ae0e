#include "event/libpfm.h"

#include <dlfcn.h>
#include <pthread.h>

static struct tt_pfm pfm;
static bool usable;

#define BIND(name) (*(void **)&pfm.name = dlsym(library, "pfm_" #name))

/* It stays loaded and initialised, because the program may use it too. Each of our libraries has a
 * copy of this file, which is harmless: libpfm4 answers a second initialisation as it did the
 * first. */
static void load(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL);
	usable = library && BIND(initialize) && BIND(strerror) && BIND(get_os_event_encoding) &&
		 BIND(get_pmu_info) && BIND(get_event_next) && BIND(get_event_info) &&
		 BIND(get_event_attr_info) && pfm.initialize() == 0;
}

const struct tt_pfm *tt_pfm_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, load);
	return usable ? &pfm : NULL;
}
