#include "source/values/traceevent.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

struct library {
	void *(*alloc)(void);
	void (*free)(void *tep);
	int (*parse_format)(void *tep, void **event, const char *text, unsigned long size,
			    const char *system);
	struct tt_tep_field **(*event_fields)(void *event);
};

#define BIND(name) (*(void **)&tep->name = dlsym(library, "tep_" #name))

/* It stays loaded. */
static bool load(struct library *tep)
{
	void *library = dlopen("libtraceevent.so.1", RTLD_LAZY | RTLD_LOCAL);
	return library && BIND(alloc) && BIND(free) && BIND(parse_format) && BIND(event_fields);
}

static struct tt_tep_field **parse(const struct library *tep, void *handle, const char *format)
{
	/* Its parser keeps its place in globals. */
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	/* The print format is left out: it is of no use here, and some cannot be parsed. */
	const char *end = strstr(format, "\nprint fmt:") ?: format + strlen(format);
	TT_AUTO_FREE char *text = NULL;
	int length = asprintf(&text, "%.*s\nprint fmt: \"\"\n", (int)(end - format), format);
	if (length < 0)
		return text = NULL, NULL;
	void *event = NULL;
	pthread_mutex_lock(&lock);
	int failure = tep->parse_format(handle, &event, text, (unsigned long)length, "");
	pthread_mutex_unlock(&lock);
	return failure || !event ? NULL : tep->event_fields(event);
}

struct tt_error *tt_tep_each_field(const char *format,
				   bool (*take)(void *context, const struct tt_tep_field *field),
				   void *context)
{
	struct library tep;
	if (!load(&tep))
		return tt_error_remedied(tt_errorf(TT_ERR_UNSUPPORTED, "libtraceevent is missing"),
					 "install libtraceevent1");
	void *handle = tep.alloc();
	TT_TRY_ALLOC(handle);
	TT_AUTO_FREE struct tt_tep_field **fields = parse(&tep, handle, format);
	bool taken = true;
	for (size_t i = 0; taken && fields && fields[i]; i++)
		taken = take(context, fields[i]);
	tep.free(handle);
	TT_TRY_ALLOC(taken);
	return fields ? NULL
		      : tt_error_remedied(tt_errorf(TT_ERR_UNSUPPORTED,
						    "libtraceevent cannot read its format"),
					  "install a newer libtraceevent");
}
