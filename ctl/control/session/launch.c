// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starts the user's command in two steps, so that it is followed from its exec on. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/session/launch.h"
#include "lib/user.h"

static void run(int socket, char **command, const sigset_t *mask)
{
	int error;
	char go;

	if (read(socket, &go, 1) != 1)
		return;
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (!become_caller())
		execvp(command[0], command);
	error = errno;
	send(socket, &error, sizeof(error), MSG_NOSIGNAL);
}

int launch_prepare(struct launch *launch, char **command, const sigset_t *mask, struct error *err)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail(err, "cannot start %s: %m; raise the limit on open files", command[0]);

	pid = fork();
	if (!pid) {
		close(ends[0]);
		run(ends[1], command, mask);
		_exit(EXIT_FAILED);
	}
	if (pid < 0) {
		fail(err, "cannot start %s: %m; raise the limit on processes", command[0]);
		close(ends[0]);
	} else {
		*launch = (struct launch){ .pid = pid, .socket = ends[0] };
	}
	close(ends[1]);
	return pid < 0 ? -1 : 0;
}

int launch_go(struct launch *launch, char **command, struct error *err)
{
	int error = 0;

	if (send(launch->socket, "", 1, MSG_NOSIGNAL) < 0 ||
	    recv(launch->socket, &error, sizeof(error), MSG_WAITALL) < 0)
		error = errno;
	if (error)
		return fail(err, "cannot run %s: %s; check its name, or give its full path",
			    command[0], strerror(error));
	close(launch->socket);
	launch->socket = -1;
	return 0;
}

void launch_cancel(struct launch *launch)
{
	if (!launch->pid || launch->socket < 0)
		return;
	close(launch->socket);
	wait_for(launch->pid);
	launch->pid = 0;
}

bool launch_reap(struct launch *launch)
{
	siginfo_t info = {};

	if (!launch->pid || waitid(P_PID, launch->pid, &info, WEXITED | WNOHANG | WNOWAIT) ||
	    !info.si_pid)
		return false;
	launch->status = wait_for(launch->pid);
	launch->pid = 0;
	return true;
}
