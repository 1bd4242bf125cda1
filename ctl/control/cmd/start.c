// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl start: a session in the background. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "control/cmd/cmd.h"
#include "control/cmd/options.h"
#include "control/session/session.h"
#include "lib/user.h"

/* Lets go of the caller's terminal and pipes, so that $(rprofctl start) returns. */
static void detach_streams(void)
{
	const int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	close(null);
}

/*
 * Nor may the collector hold any other descriptor of the caller's, such as a lock or a pipe that
 * somebody reads to its end. Its own are closed on exec, and the inherited ones are not.
 */
static void close_inherited(void)
{
	struct pid_list fds = proc_descriptors(getpid());

	for (size_t i = 0; i < fds.count; i++)
		if (fds.pids[i] > STDERR_FILENO && !fcntl(fds.pids[i], F_GETFD))
			close(fds.pids[i]);
	free(fds.pids);
}

/* Until the session is armed, its errors go straight to the caller's stderr. */
static int run_collector(const struct config *config, int ready)
{
	static struct session session;
	struct error err;
	int status = EXIT_FAILED;

	setsid();
	if (session_open(&session, config, &err)) {
		say("%s", err.text);
	} else {
		detach_streams();
		close_inherited();
		/* If the caller is gone, nobody knows of the session, and it must not linger. */
		if (write(ready, &session.id, sizeof(session.id)) == sizeof(session.id) &&
		    !close(ready))
			status = session_run(&session);
	}
	session_close(&session);
	return status;
}

static int run(int argc, char **argv)
{
	static struct config config;
	int status = parse_session(argc, argv, &config, NULL);
	pid_t collector = -1;
	int ready[2];
	uint32_t id;

	if (status || config.explain)
		return status;
	config.background = true;

	if (!pipe2(ready, O_CLOEXEC))
		collector = fork();
	if (collector < 0)
		return complain(EXIT_FAILED,
				"cannot start the collector: %m; raise this process's limits");
	if (!collector) {
		close(ready[0]);
		_exit(run_collector(&config, ready[1]));
	}

	close(ready[1]);
	if (read(ready[0], &id, sizeof(id)) != sizeof(id)) {
		wait_for(collector);
		return EXIT_FAILED;
	}
	printf("%u\n", id);
	return EXIT_DONE;
}

const struct command start_command = {
	.name = "start",
	.synopsis = "[OPTIONS] TARGET",
	.summary = "the same in the background; prints the session's id once it is armed",
	.help = SESSION_HELP OUTPUT_HELP
	"\n"
	"Example:\n"
	"  sudo rprofctl start -p 412; sleep 30; sudo rprofctl stop; rprofctl dump\n",
	.run = run,
};
