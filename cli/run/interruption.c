#include "run/interruption.h"

#include "command.h"

volatile sig_atomic_t interruption;
void (*upon_interruption)(void);

static void note_interruption(int signal)
{
	interruption = signal;
	if (upon_interruption)
		upon_interruption();
}

void catch_interruptions(bool has_command)
{
	static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
	for (size_t i = 0; i < COUNT(signals); i++) {
		struct sigaction action;
		sigaction(signals[i], NULL, &action);
		/* A command inherits what is ignored. Without one, `kill -INT` is how a script
		 * stops a background job, for which the shell ignores it. */
		if (action.sa_handler != SIG_IGN || (signals[i] == SIGINT && !has_command))
			sigaction(signals[i],
				  &(struct sigaction){.sa_handler = note_interruption,
						      .sa_flags = SA_RESTART},
				  NULL);
	}
}
