#include "kernel/child.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/shortage.h"

/* A signal sent to the whole process group has reached the child already. Nothing tells us so,
 * but waiting gives it time to end before it gets a second one. */
#define RELAY_DELAY (100 * TT_MILLISECOND)

static const int relayed_signals[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};

static struct tt_error *stand_in_for(struct tt_child *child)
{
	sigset_t taken;
	sigemptyset(&taken);
	for (size_t i = 0; i < TT_COUNT(relayed_signals); i++) {
		struct sigaction action;
		if (sigaction(relayed_signals[i], NULL, &action) == 0 &&
		    action.sa_handler != SIG_IGN)
			sigaddset(&taken, relayed_signals[i]);
	}
	/* These two become errors of the write that raised them. */
	sigaddset(&taken, SIGXFSZ);
	sigaddset(&taken, SIGPIPE);
	child->signal_fd = signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK);
	if (child->signal_fd < 0)
		return tt_error_system(errno, "cannot watch for signals");
	sigprocmask(SIG_BLOCK, &taken, &child->old_mask);
	/* Where SIGCHLD is ignored, the kernel discards the exit status. */
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &child->old_sigchld);
	return NULL;
}

static void restore_signals(const struct tt_child *child)
{
	if (child->signal_fd < 0)
		return;
	sigaction(SIGCHLD, &child->old_sigchld, NULL);
	sigprocmask(SIG_SETMASK, &child->old_mask, NULL);
}

static bool silence(int *gate)
{
	/* The parent may have had one of the three closed. */
	int moved =
		*gate > STDERR_FILENO ? *gate : fcntl(*gate, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	int null = moved < 0 ? -1 : open("/dev/null", O_RDWR);
	if (null < 0)
		return false;
	*gate = moved;
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	if (null > STDERR_FILENO)
		close(null);
	return true;
}

static void note_launch(struct tt_launch *launch)
{
	/* The first uses of the clock and of this page take faults that are not the command's. */
	launch->usage.ru_maxrss = (long)tt_clock_read(CLOCK_THREAD_CPUTIME_ID) + (long)tt_now();
	getrusage(RUSAGE_SELF, &launch->usage);
	launch->time = tt_now();
}

static _Noreturn void exec_when_released(const struct tt_child *child, int gate, char *const argv[],
					 unsigned flags, char *setting)
{
	bool ready = (!setting || putenv(setting) == 0) &&
		     (!(flags & TT_CHILD_SILENT) || silence(&gate));
	child->launch->failure = ready ? 0 : errno;
	char go;
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		restore_signals(child);
		note_launch(child->launch);
		if (ready) {
			child->launch->tried_exec = true;
			execvp(argv[0], argv);
			child->launch->failure = errno;
		}
	}
	close(gate); /* A tracer may hold up the exit. */
	_exit(127);
}

struct tt_error *tt_child_fork(struct tt_child *child, char *const argv[], unsigned flags,
			       char *setting)
{
	*child = (struct tt_child){.name = argv[0], .gate = -1, .exit_fd = -1, .signal_fd = -1};
	if (flags & TT_CHILD_STAND_IN)
		TT_TRY(stand_in_for(child));
	void *shared = mmap(NULL, sizeof(*child->launch), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return tt_error_system(errno, "cannot start %s", argv[0]);
	child->launch = shared;
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return tt_error_system(errno, "cannot start %s", argv[0]);
	TT_AUTO_CLOSE int ours = ends[0];
	TT_AUTO_CLOSE int theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return tt_error_system(errno, "cannot start %s", argv[0]);
	if (pid == 0) {
		close(ours);
		exec_when_released(child, theirs, argv, flags, setting);
	}
	child->pid = pid;
	child->gate = tt_take_fd(&ours);
	child->exit_fd = (int)syscall(SYS_pidfd_open, pid, 0);
	return NULL;
}

struct tt_error *tt_child_release(struct tt_child *child)
{
	TT_AUTO_CLOSE int gate = tt_take_fd(&child->gate);
	/* EPIPE means that it was killed while it waited, which its status will tell. */
	if (send(gate, "", 1, MSG_NOSIGNAL) < 0 && errno != EPIPE) {
		child->gate = tt_take_fd(&gate);
		return tt_error_system(errno, "cannot start %s", child->name);
	}
	/* Its end closes at the exec, or once that has failed. */
	TEMP_FAILURE_RETRY(read(gate, &(char){0}, 1));
	int failure = child->launch->failure;
	if (!failure)
		return NULL;
	tt_child_wait(child);
	if (!child->launch->tried_exec || tt_shortage_note(failure))
		return tt_error_system(failure, "cannot start %s", child->name);
	if (failure == ENOENT)
		return tt_error_remedied(
			tt_errorf(TT_ERR_NO_COMMAND, "%s: command not found", child->name), "%s",
			strchr(child->name, '/')
				? "check its path, and that its interpreter is installed"
				: "check its spelling and its interpreter; a program in this folder needs ./ in front");
	char text[128];
	return tt_error_remedied(tt_errorf(TT_ERR_CANNOT_RUN, "cannot run %s: %s", child->name,
					   strerror_r(failure, text, sizeof(text))),
				 "check that it is a program, and executable (`chmod +x`)");
}

void tt_child_poll_fds(const struct tt_child *child, struct pollfd fds[TT_CHILD_POLL_COUNT])
{
	fds[0] = (struct pollfd){.fd = child->exit_fd, .events = POLLIN};
	fds[1] = (struct pollfd){.fd = child->signal_fd, .events = POLLIN};
}

static void take_signals(struct tt_child *child)
{
	struct signalfd_siginfo info;
	while (child->signal_fd >= 0 &&
	       read(child->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		int number = (int)info.ssi_signo;
		if (number == SIGINT || number == SIGQUIT || number == SIGTERM || number == SIGHUP)
			child->interruption = number;
		/* The terminal's keys signal the whole foreground group. A child that has made a
		 * group of its own, as `timeout` does, would have led that one without us. */
		if (info.ssi_code == SI_KERNEL && number != SIGHUP) {
			if (!child->ended && child->pid > 0 && getpgid(child->pid) == child->pid)
				killpg(child->pid, number);
			continue;
		}
		if ((number == SIGTERM || number == SIGHUP) && !child->dismissed_at)
			child->dismissed_at = tt_now();
		sigaddset(&child->to_relay, number);
		if (!child->relay_at)
			child->relay_at = tt_now() + RELAY_DELAY;
	}
}

static void reap(struct tt_child *child, int flags)
{
	/* A wait also reports the stops that the tracer source causes, so look before taking. */
	siginfo_t info = {0};
	if (!child->ended && flags & WNOHANG &&
	    waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	    (!info.si_pid || info.si_code == CLD_TRAPPED))
		return;
	if (!child->ended)
		child->ended = TEMP_FAILURE_RETRY(wait4(child->pid, &child->wait_status, flags,
							&child->usage)) != 0;
}

void tt_child_attend(struct tt_child *child)
{
	reap(child, WNOHANG);
	take_signals(child);
	if (child->ended || !child->relay_at || tt_now() < child->relay_at)
		return;
	for (size_t i = 0; i < TT_COUNT(relayed_signals); i++)
		if (sigismember(&child->to_relay, relayed_signals[i]))
			kill(child->pid, relayed_signals[i]);
	sigemptyset(&child->to_relay);
	child->relay_at = 0;
}

void tt_child_wait(struct tt_child *child)
{
	struct pollfd fds[TT_CHILD_POLL_COUNT];
	tt_child_poll_fds(child, fds);
	while (!child->ended) {
		poll(fds, TT_CHILD_POLL_COUNT, child->exit_fd < 0 ? 1 : 100);
		tt_child_attend(child);
	}
}

/* A caller that runs one command after another must not miss a Ctrl-C between them. */
static void pass_to_handler(int number)
{
	struct sigaction action;
	if (number && sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
		(void)raise(number);
}

void tt_child_close(struct tt_child *child)
{
	if (!child->name)
		return;
	if (child->gate >= 0) {
		tt_closep(&child->gate);
		reap(child, 0);
	}
	/* Signals that came after the child's end have nobody left to end. */
	child->interruption = 0;
	take_signals(child);
	restore_signals(child);
	pass_to_handler(child->interruption);
	tt_closep(&child->signal_fd);
	tt_closep(&child->exit_fd);
	if (child->launch)
		munmap(TT_TAKE(child->launch), sizeof(*child->launch));
	child->name = NULL;
}
