#include "object/shield.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

/* The handler may take it: it runs for a thread's own fault, and no holder reads a mapping. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct tt_shield *shields;
static struct sigaction displaced;
static bool installed;

static bool fill_with_zeros(uintptr_t address)
{
	pthread_mutex_lock(&lock);
	const struct tt_shield *shield = shields;
	while (shield && address - (uintptr_t)shield->data >= shield->size)
		shield = shield->next;
	uintptr_t page = address & -(uintptr_t)getpagesize();
	bool filled = shield &&
		      mmap((void *)page, (uintptr_t)shield->data + shield->size - page, PROT_READ,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
	if (filled)
		*shield->was_cut = true;
	pthread_mutex_unlock(&lock);
	return filled;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	int saved = errno;
	bool handled = info->si_code == BUS_ADRERR && fill_with_zeros((uintptr_t)info->si_addr);
	errno = saved;
	if (handled || (displaced.sa_handler == SIG_IGN && info->si_code <= 0))
		return;
	bool is_fatal = displaced.sa_handler == SIG_DFL || displaced.sa_handler == SIG_IGN;
	/* A crash handler that runs once counts on the signal's second coming to end the process.
	 */
	if (is_fatal || (unsigned)displaced.sa_flags & SA_RESETHAND)
		(void)signal(number, SIG_DFL);
	if (is_fatal)
		(void)raise(number);
	else if (displaced.sa_flags & SA_SIGINFO)
		displaced.sa_sigaction(number, info, context);
	else
		displaced.sa_handler(number);
}

void tt_shield_raise(struct tt_shield *shield)
{
	struct sigaction ours = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
	pthread_mutex_lock(&lock);
	installed = installed || sigaction(SIGBUS, &ours, &displaced) == 0;
	shield->next = shields;
	shield->link = &shields;
	if (shields)
		shields->link = &shield->next;
	shields = shield;
	pthread_mutex_unlock(&lock);
}

/* A handler that came after ours may call it, so ours then stays as it is. */
static void uninstall(void)
{
	struct sigaction found;
	if (sigaction(SIGBUS, NULL, &found) == 0 && found.sa_sigaction == on_bus_error)
		installed = sigaction(SIGBUS, &displaced, NULL) < 0;
	else if (found.sa_handler == SIG_DFL)
		installed = false;
}

void tt_shield_lower(struct tt_shield *shield)
{
	if (!shield->data)
		return;
	pthread_mutex_lock(&lock);
	*shield->link = shield->next;
	if (shield->next)
		shield->next->link = shield->link;
	if (!shields)
		uninstall();
	pthread_mutex_unlock(&lock);
	*shield = (struct tt_shield){0};
}
