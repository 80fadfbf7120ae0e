/* Wakes the recorder when a process maps code, so that it can open the file before anyone deletes
 * it. The sampling rings cannot: they wake for any record, or by bytes, and each wake-up costs the
 * measured program some microseconds. */
#pragma once

#include "kernel/ring.h"

struct tt_doorbell {
	int fd; /* Poll this. It is -1 where there were no descriptors or locked memory to spare. */
	void *ring;
};

struct tt_doorbell tt_doorbell_open(pid_t pid, int cpu);
void tt_doorbell_close(struct tt_doorbell *doorbell);
