/* Memory that a measuring process shares with the programs that it starts. They find it through
 * an environment variable, and inherit no descriptor. */
#pragma once

#include "base/error.h"

struct tt_shared {
	void *memory; /* Zeros at first. Its size is sealed, so no program can make it fault. */
	size_t size;
	int fd;
	char setting[96]; /* "VARIABLE=PATH", for tt_child_fork. */
};

struct tt_error *tt_shared_create(struct tt_shared *shared, const char *variable, size_t size);
/* Accepts one that is all zeros. */
void tt_shared_close(struct tt_shared *shared);

/* Maps what `path` leads to, for good. NULL if the path is NULL or leads to anything else. */
void *tt_shared_attach(const char *path, size_t *size);
