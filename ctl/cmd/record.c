// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* rprofctl record: a session in the foreground. */
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "cmd/options.h"
#include "session/session.h"

/* How long a command gets to end by itself, before the user is told that it has not. */
#define GRACE_MS 1000

/* Returns false if the time is up, or a signal says to stop waiting. */
static bool await_exit(struct session *session, int timeout_ms)
{
	struct pollfd signals = { session->signals, POLLIN, 0 };
	struct signalfd_siginfo info = { .ssi_signo = SIGCHLD };

	while (session->launch.pid && !launch_reap(&session->launch, false)) {
		if (info.ssi_signo != SIGCHLD) {
			session->signalled = true;
			return false;
		}
		if (poll(&signals, 1, timeout_ms) <= 0 || read(signals.fd, &info, sizeof(info)) < 0)
			return false;
	}
	return true;
}

/* The command is never signalled. Ctrl-C reaches it from the terminal, as it would without us. */
static void await_command(struct session *session)
{
	const char *name = session->config->command[0];
	bool ended = await_exit(session, GRACE_MS);

	if (!ended && !session->signalled) {
		say("the capture is complete; waiting for %s to exit", name);
		ended = await_exit(session, -1);
	}
	if (!ended)
		say("%s goes on running, as pid %d", name, session->launch.pid);
}

static int run(int argc, char **argv)
{
	static struct session session;
	static struct config config;
	struct error err;
	int status = parse_session(argc, argv, &config);

	if (status)
		return status;

	if (session_open(&session, &config, &err)) {
		status = complain(EXIT_FAILED, "%s", err.text);
	} else {
		status = session_run(&session);
		if (config.command)
			await_command(&session);
		if (session.launch.status)
			status = session.launch.status;
	}
	session_close(&session);
	return status;
}

const struct command record_command = {
	.name = "record",
	.synopsis = "[OPTIONS] TARGET",
	.summary = "profile until Ctrl-C, -d, or the last target's exit",
	.help = SESSION_HELP
	"\n"
	"Examples:\n"
	"  sudo rprofctl record -p 412 -d 30s -o flame.svg\n"
	"  sudo rprofctl record -e uprobe:rb_make_exception -- bundle exec rspec\n",
	.run = run,
};
