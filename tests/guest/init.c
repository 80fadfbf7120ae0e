/* A guest's first process: runs the jobs in /jobs, prints a verdict on each, and powers off.
 * A job is one line of words parted by tabs: a user's id, any NAME=VALUE settings, a program and
 * its arguments. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
	MOST_WORDS = 64
};

static void mount_at(const char *path, const char *type)
{
	if ((mkdir(path, 0755) && errno != EEXIST) || mount(type, path, type, 0, NULL))
		err(1, "cannot mount %s", path);
}

static void set(const char *path, const char *value)
{
	int fd = open(path, O_WRONLY);
	if (fd < 0 || write(fd, value, strlen(value)) < 0 || close(fd))
		err(1, "cannot set %s", path);
}

static void prepare(void)
{
	mount_at("/proc", "proc");
	mount_at("/sys", "sysfs");
	mount_at("/dev", "devtmpfs");
	mount_at("/tmp", "tmpfs");
	/* Linux's own default; Debian's refuses every event to ordinary users. */
	set("/proc/sys/kernel/perf_event_paranoid", "2");
#ifdef __aarch64__
	set("/proc/sys/kernel/perf_user_access", "1");
#endif
	if (setenv("PATH", "/bin", 1) || setenv("HOME", "/tmp", 1) || chdir("/tmp") ||
	    setenv("TICKTALLY_EMULATED", "1", 1) || !freopen("/dev/null", "r", stdin))
		err(1, "cannot prepare the jobs' surroundings");
}

static void become(char *job, int output)
{
	uid_t user = (uid_t)strtoul(strsep(&job, "\t"), NULL, 10);
	while (job && job[strcspn(job, "=\t")] == '=')
		putenv(strsep(&job, "\t"));
	char *words[MOST_WORDS + 1] = {0};
	for (int i = 0; job && i < MOST_WORDS; i++)
		words[i] = strsep(&job, "\t");
	if (job || !words[0])
		errx(126, "a job needs from 1 to %d words", MOST_WORDS);
	if (dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0 ||
	    setgroups(0, NULL) || setgid(user) || setuid(user))
		err(126, "cannot become user %u", user);
	execvp(words[0], words);
	err(127, "%s", words[0]);
}

/* Returns the status as a shell gives it. The job writes to a pipe, as it would on the host. */
static int run(char *job)
{
	int ends[2], status;
	pid_t child;
	if (pipe2(ends, O_CLOEXEC) || (child = fork()) < 0)
		err(1, "cannot start a job");
	if (!child)
		become(job, ends[1]);
	close(ends[1]);
	char text[4096];
	for (ssize_t size; (size = read(ends[0], text, sizeof(text))) > 0;)
		fwrite(text, 1, (size_t)size, stdout);
	close(ends[0]);
	if (waitpid(child, &status, 0) < 0)
		err(1, "cannot wait for a job");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(void)
{
	if (getpid() != 1)
		errx(1, "this changes the kernel's settings, so it runs only as a guest's init");
	setvbuf(stdout, NULL, _IONBF, 0);
	prepare();
	FILE *jobs = fopen("/jobs", "re");
	if (!jobs)
		err(1, "/jobs");
	setvbuf(jobs, NULL, _IONBF, 0); /* Or a child that exits would move our place in it. */
	char job[4096];
	for (int number = 0; fgets(job, sizeof(job), jobs); number++) {
		job[strcspn(job, "\n")] = 0;
		printf("\n@@ job %d\n", number);
		printf("\n@@ verdict %d: %d\n", number, run(job));
	}
	tcdrain(STDOUT_FILENO);
	return reboot(RB_POWER_OFF);
}
