#include "commands/top/rescue.h"

#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "command.h"

static struct termios modes;
static char farewell[256];
static size_t farewell_length;
static volatile sig_atomic_t armed;

static void restore_and_end(int signal)
{
	/* A job in the background does not own the terminal. */
	pid_t owner = tcgetpgrp(STDOUT_FILENO);
	if (armed && (owner < 0 || owner == getpgrp())) {
		tcflush(STDOUT_FILENO, TCIFLUSH); /* Unread keys were not meant for the shell. */
		tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
		armed = write(STDOUT_FILENO, farewell, farewell_length) < 0;
	}
	raise(signal);
}

void rescue_install(void)
{
	static const int signals[] = {SIGINT,  SIGTERM, SIGHUP,	 SIGQUIT, SIGSEGV, SIGBUS,
				      SIGILL,  SIGFPE,	SIGABRT, SIGTRAP, SIGSYS,  SIGPIPE,
				      SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
	/* The crash may be an overflow of the stack. */
	static char spare_stack[64 << 10];
	stack_t stack;
	if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
		sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof(spare_stack)}, NULL);
	tcgetattr(STDOUT_FILENO, &modes);
	struct sigaction action = {.sa_handler = restore_and_end,
				   .sa_flags = (int)(SA_RESETHAND | SA_ONSTACK)};
	for (size_t i = 0; i < COUNT(signals); i++) {
		struct sigaction before;
		if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(signals[i], &action, NULL);
	}
}

void rescue_add(const char *sequence)
{
	for (const char *at = sequence; at && *at && farewell_length < sizeof(farewell); at++) {
		const char *end_of_delay = strncmp(at, "$<", 2) == 0 ? strchr(at, '>') : NULL;
		if (end_of_delay)
			at = end_of_delay;
		else
			farewell[farewell_length++] = *at;
	}
}

void rescue_arm(bool needed)
{
	armed = needed;
}
