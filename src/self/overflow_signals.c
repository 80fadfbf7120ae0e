/* The two deliveries by signal.
 * Signals merge, so one only says that it is time to look. Each event has a small ring to which
 * the kernel adds an empty sample at every overflow, and the handler counts what is new there. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include "arch/context.h"
#include "kernel/ring.h"
#include "self/overflow_chain.h"
#include "self/overflow_handles.h"

enum {
	CODE_TRAP_PERF = 6, /* glibc has no name for this si_code. */
	SHORTEST_CLOCK_PERIOD = 10 * TT_MICROSECOND,
};

static struct tt_ring *ring_of(struct tt_overflow *overflow)
{
	_Static_assert(sizeof(struct tt_ring) <= sizeof(overflow->state), "the ring must fit");
	return (struct tt_ring *)overflow->state;
}

static uint64_t new_overflows(struct tt_ring *ring)
{
	struct perf_event_header header;
	uint64_t position = ring->tail, head = ring->tail = tt_ring_head(ring), samples = 0;
	/* Only a sample is that short. What was overwritten passes for samples too, because the
	 * only other records are rare notes of throttling. */
	if (head - position == sizeof(header) || head - position > ring->size)
		return (head - position) / sizeof(header);
	for (; position < head; position += TT_MAX(header.size, sizeof(header))) {
		memcpy(&header, ring->data + (position & (ring->size - 1)), sizeof(header));
		samples += header.type == PERF_RECORD_SAMPLE;
	}
	return samples;
}

/* `sender` is the handle that the signal names, if any. */
static void serve(const struct tt_delivery *delivery, int signal, struct tt_overflow *sender,
		  const ucontext_t *context)
{
	uintptr_t address = tt_arch_interrupted_address(context);
	for (struct tt_overflow *each = NULL; (each = tt_overflow_next(delivery, each));) {
		if (each->signal != signal || !tt_handle_hold(each))
			continue;
		uint64_t overflows =
			each->role == TT_ROLE_CHILD ? each == sender : new_overflows(ring_of(each));
		if (overflows || each == sender)
			tt_handle_call_back(each, address, overflows);
		tt_handle_drop(each);
	}
}

static void on_trap(int signal, siginfo_t *info, void *context)
{
	struct tt_overflow *sender = NULL;
	if (info->si_code == CODE_TRAP_PERF) {
		uintptr_t data; /* si_perf_data, which follows si_addr. */
		memcpy(&data, (const char *)&info->si_addr + sizeof(void *), sizeof(data));
		for (sender = tt_handles_of_thread(); sender && (uintptr_t)sender != data;)
			sender = sender->next;
		if (!sender && tt_handles_abandoned())
			return;
	}
	serve(&tt_delivery_sigtrap, signal, sender, context);
	if (!sender)
		tt_chain_pass_on(signal, info, context);
}

/* Whether the program has set this descriptor up to signal this thread. If not, the signal is
 * from an event that was closed since, or from a parent's. */
static bool belongs_to_program(int fd, int signal)
{
	int saved = errno;
	struct f_owner_ex owner;
	bool belongs = fcntl(fd, F_GETSIG) == signal && !fcntl(fd, F_GETOWN_EX, &owner) &&
		       (owner.type != F_OWNER_TID || owner.pid == gettid());
	errno = saved;
	return belongs;
}

/* A handle's token is one more than the descriptor that its signals name. */
static bool find_sender(const siginfo_t *info, struct tt_overflow **sender)
{
	if (info->si_code != POLL_IN)
		return false;
	uint64_t token = (uint64_t)info->si_fd + 1;
	struct tt_overflow *invited = NULL;
	for (struct tt_overflow *each = tt_handles_of_thread(); each; each = each->next) {
		if (each->delivery != &tt_delivery_signal || each->signal != info->si_signo)
			continue;
		if (each->token == token && (each->fd >= 0 || each->enabled)) {
			*sender = each;
			return true;
		}
		if (each->role == TT_ROLE_CHILD && each->enabled && !each->token)
			invited = each;
	}
	if (!tt_handles_abandoned() && belongs_to_program(info->si_fd, info->si_signo))
		return false;
	if ((*sender = invited))
		invited->token = token;
	return true;
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	struct tt_overflow *sender = NULL;
	bool ours = find_sender(info, &sender);
	serve(&tt_delivery_signal, signal, sender, context);
	if (!ours)
		tt_chain_pass_on(signal, info, context);
}

static bool linux_is_at_least(unsigned long major, unsigned long minor)
{
	struct utsname system;
	if (uname(&system))
		return false;
	char *rest;
	unsigned long found = strtoul(system.release, &rest, 10);
	return found != major ? found > major : *rest && strtoul(rest + 1, NULL, 10) >= minor;
}

static struct tt_error *check_period(const struct tt_overflow *overflow, uint64_t period)
{
	if (overflow->attr.type != PERF_TYPE_SOFTWARE ||
	    overflow->attr.config > PERF_COUNT_SW_TASK_CLOCK || period >= SHORTEST_CLOCK_PERIOD)
		return NULL;
	return tt_error_remedied(tt_errorf(TT_ERR_ARGUMENT,
					   "the kernel cannot interrupt every %llu ns of %s",
					   (unsigned long long)period, overflow->name),
				 "choose a period of at least %d", SHORTEST_CLOCK_PERIOD);
}

/* An invited event has no ring here, so a merged signal would hide its overflow. */
static struct tt_error *check_sharing(const struct tt_overflow *overflow,
				      const struct tt_delivery *delivery, int signal)
{
	for (struct tt_overflow *each = NULL; (each = tt_overflow_next(delivery, each));)
		if (each->signal == signal &&
		    (each->role == TT_ROLE_CHILD || overflow->role == TT_ROLE_CHILD))
			return tt_error_remedied(
				tt_errorf(
					TT_ERR_ARGUMENT,
					"an event from a parent cannot share signal %d with another",
					signal),
				"choose TT_DELIVERY_SIGNAL with another signal");
	return NULL;
}

static struct tt_error *sigtrap_suits(const struct tt_overflow *overflow)
{
	if (!linux_is_at_least(5, 13))
		return tt_error_remedied(tt_errorf(TT_ERR_UNSUPPORTED, "sigtrap needs Linux 5.13"),
					 "choose TT_DELIVERY_AUTO");
	/* SIGTRAP ends the process if it comes during an exec or, before 5.19, while blocked. */
	if (!overflow->forced && (!overflow->attr.exclude_kernel || !linux_is_at_least(5, 19)))
		return tt_errorf(TT_ERR_UNSUPPORTED, "sigtrap is not safe for %s", overflow->name);
	return check_sharing(overflow, &tt_delivery_sigtrap, SIGTRAP);
}

/* By default it is one that does nothing to a program that gets it after an exec. */
static int chosen_signal(const struct tt_overflow *overflow)
{
	return overflow->signal ? overflow->signal : SIGURG;
}

static struct tt_error *signal_suits(const struct tt_overflow *overflow)
{
	static const int usable[] = {SIGURG, SIGIO, SIGPROF, SIGVTALRM, SIGALRM, SIGUSR1, SIGUSR2};
	int signal = chosen_signal(overflow);
	bool known = signal >= SIGRTMIN && signal <= SIGRTMAX;
	for (size_t i = 0; i < TT_COUNT(usable); i++)
		known |= signal == usable[i];
	if (!known)
		return tt_error_remedied(
			tt_errorf(TT_ERR_ARGUMENT, "signal %d cannot carry overflows", signal),
			"choose SIGURG, SIGIO, a timer's, a user signal or a real-time one");
	return check_sharing(overflow, &tt_delivery_signal, signal);
}

static struct tt_error *prepare(struct tt_overflow *overflow, int signal,
				tt_signal_handler *handler)
{
	TT_TRY(check_period(overflow, overflow->period));
	overflow->signal = signal;
	overflow->attr.sample_period = overflow->period;
	/* Nobody waits on the ring, and each wake-up costs an interrupt. */
	overflow->attr.watermark = 1;
	overflow->attr.wakeup_watermark = UINT32_MAX;
	overflow->attr.remove_on_exec = linux_is_at_least(5, 13);
	return tt_chain_install(signal, handler);
}

static struct tt_error *sigtrap_prepare(struct tt_overflow *overflow)
{
	overflow->attr.sigtrap = 1;
	overflow->attr.sig_data = (uintptr_t)overflow;
	return prepare(overflow, SIGTRAP, on_trap);
}

static struct tt_error *signal_prepare(struct tt_overflow *overflow)
{
	return prepare(overflow, chosen_signal(overflow), on_signal);
}

/* Read-only, so that the kernel overwrites old samples instead of dropping new ones. */
static struct tt_error *map_ring(struct tt_overflow *overflow)
{
	if (overflow->role == TT_ROLE_PARENT)
		return NULL;
	size_t page = (size_t)getpagesize();
	uint8_t *pages = mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, overflow->fd, 0);
	if (pages == MAP_FAILED)
		return tt_ring_refusal(errno);
	*ring_of(overflow) = (struct tt_ring){(void *)pages, pages + page, page};
	/* A page fault in the handler would be counted. */
	(void)*(volatile uint8_t *)pages;
	(void)*(volatile uint8_t *)(pages + page);
	return NULL;
}

static struct tt_error *signal_attach(struct tt_overflow *overflow)
{
	struct f_owner_ex owner = {F_OWNER_TID, overflow->thread};
	overflow->token = (uint64_t)overflow->fd + 1;
	if (fcntl(overflow->fd, F_SETOWN_EX, &owner) ||
	    fcntl(overflow->fd, F_SETSIG, overflow->signal) ||
	    fcntl(overflow->fd, F_SETFL, O_ASYNC))
		return tt_error_system(errno, "cannot direct the signals of %s", overflow->name);
	return map_ring(overflow);
}

static struct tt_error *control(struct tt_overflow *overflow, unsigned long request, void *argument)
{
	if (overflow->role == TT_ROLE_CHILD)
		return tt_error_remedied(tt_errorf(TT_ERR_UNSUPPORTED,
						   "only the parent controls %s", overflow->name),
					 "make this call on the parent's handle");
	if (ioctl(overflow->fd, request, argument))
		return tt_error_system(errno, "cannot control %s", overflow->name);
	return NULL;
}

static bool should_count(const struct tt_overflow *overflow)
{
	return overflow->enabled && !overflow->frozen;
}

static struct tt_error *follow_state(struct tt_overflow *overflow, bool unused)
{
	(void)unused;
	bool counting;
	do { /* A callback may change the state meanwhile. */
		counting = should_count(overflow);
		TT_TRY(control(overflow, counting ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
			       NULL));
	} while (counting != should_count(overflow) && overflow->fd >= 0);
	return NULL;
}

static struct tt_error *enable(struct tt_overflow *overflow, bool enabled)
{
	return overflow->role == TT_ROLE_CHILD ? NULL : follow_state(overflow, enabled);
}

/* A running software event would overflow at once, and then keep the old period for a turn. */
static struct tt_error *set_period(struct tt_overflow *overflow, uint64_t period)
{
	TT_TRY(check_period(overflow, period));
	TT_TRY(control(overflow, PERF_EVENT_IOC_DISABLE, NULL));
	struct tt_error *refusal = control(overflow, PERF_EVENT_IOC_PERIOD, &period);
	struct tt_error *failure = follow_state(overflow, true);
	if (!refusal)
		return failure;
	tt_error_free(failure);
	return refusal;
}

static struct tt_error *count(struct tt_overflow *overflow, uint64_t *value)
{
	if (overflow->role == TT_ROLE_CHILD) {
		*value = overflow->callbacks * overflow->period;
		return NULL;
	}
	ssize_t size = read(overflow->fd, value, sizeof(*value));
	if (size < 0)
		return tt_error_system(errno, "cannot read %s", overflow->name);
	if (!size)
		return tt_error_remedied(
			tt_errorf(TT_ERR_REFUSED, "%s did not get a counter", overflow->name),
			"close other pinned events, or leave out the modifier");
	return NULL;
}

static void release(struct tt_overflow *overflow, bool forked)
{
	if (forked) /* The kernel does not copy the ring. */
		return;
	/* Closing is not enough while a forked child has the descriptor too. */
	if (overflow->fd >= 0)
		ioctl(overflow->fd, PERF_EVENT_IOC_DISABLE, NULL);
	struct tt_ring *ring = ring_of(overflow);
	if (ring->control)
		munmap(ring->control, 2 * ring->size);
}

const struct tt_delivery tt_delivery_sigtrap = {
	.kind = TT_DELIVERY_SIGTRAP,
	.suits = sigtrap_suits,
	.prepare = sigtrap_prepare,
	.attach = map_ring,
	.enable = enable,
	.freeze = follow_state,
	.set_period = set_period,
	.count = count,
	.release = release,
};

const struct tt_delivery tt_delivery_signal = {
	.kind = TT_DELIVERY_SIGNAL,
	.suits = signal_suits,
	.prepare = signal_prepare,
	.attach = signal_attach,
	.enable = enable,
	.freeze = follow_state,
	.set_period = set_period,
	.count = count,
	.release = release,
};
