// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starts the two programs that lie beside rprofctl. */
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/helper/companion.h"
#include "lib/message.h"
#include "lib/user.h"

#define PROGRAM_FD (MESSAGE_SOCKET + 1)

int companion_open(const char *name, struct error *err)
{
	char self[PATH_MAX] = "", *path;
	int program;

	/* After an upgrade this ends in " (deleted)" and names no file, but its directory holds. */
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0)
		return fail(err, "cannot find %s: %m; mount /proc", name);
	path = xasprintf("%s/%s", dirname(self), name);
	program = open(path, O_PATH | O_CLOEXEC);
	if (program < 0)
		fail(err, "cannot run %s: %m; keep %s beside rprofctl", path, name);
	free(path);
	return program;
}

static void run(int program, int socket, char *const *argv, rlim_t memory)
{
	/* They end when rprofctl hangs up, which after Ctrl-C still has work for them. */
	static const int ignored[] = { SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGXFSZ };
	int null;

	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	/* Either may have the other's number, and the limit on files may leave no other free. */
	dup2(socket, STDIN_FILENO);
	dup2(program, STDOUT_FILENO);
	dup2(STDIN_FILENO, MESSAGE_SOCKET);
	dup3(STDOUT_FILENO, PROGRAM_FD, O_CLOEXEC);
	closefrom(PROGRAM_FD + 1);
	null = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);

	if (memory) {
		struct rlimit limit;

		getrlimit(RLIMIT_AS, &limit);
		limit.rlim_max = limit.rlim_cur = memory < limit.rlim_cur ? memory : limit.rlim_cur;
		setrlimit(RLIMIT_AS, &limit);
	}
	if (memory || !become_caller())
		fexecve(PROGRAM_FD, argv, environ);
}

int companion_start(struct companion *companion, char *const *argv, rlim_t memory,
		    struct error *err)
{
	const int program = companion_open(argv[0], err);
	int ends[2] = { -1, -1 };
	pid_t pid = -1;

	if (program < 0)
		return -1;
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		pid = fork();
	if (!pid) {
		run(program, ends[1], argv, memory);
		_exit(EXIT_NO_PROGRAM);
	}
	if (pid < 0) {
		fail(err, "cannot run %s: %m; raise this process's limits", argv[0]);
		close(ends[0]);
	} else {
		*companion = (struct companion){ pid, ends[0] };
	}
	close(ends[1]);
	close(program);
	return pid < 0 ? -1 : 0;
}

const char *companion_stop(struct companion *companion, bool stuck)
{
	const pid_t pid = companion->pid;
	int status;

	if (!pid)
		return NULL;
	companion->pid = 0;
	/* A child of ours that has yet to exec holds a copy. */
	shutdown(companion->socket, SHUT_RDWR);
	close(companion->socket);
	if (stuck && kill(pid, SIGKILL))
		return "cannot be stopped";
	status = wait_for(pid);
	if (status == EXIT_NO_PROGRAM)
		return "cannot be run";
	if (status == EXIT_NO)
		return "cannot enter its sandbox, for which the kernel needs seccomp";
	return status > 128 ? strsignal(status - 128) : "out of memory";
}
