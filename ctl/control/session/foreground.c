// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs a session in the foreground, and sees its command out. */
#include <poll.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "control/session/foreground.h"
#include "control/session/handover.h"

/* How long a command gets to end by itself, before the user is told that it has not. */
#define GRACE_MS 1000

/* Returns false if the time is up, or a signal says to stop waiting. */
static bool await_exit(struct session *session, int timeout_ms)
{
	struct pollfd signals = { session->signals, POLLIN, 0 };
	struct signalfd_siginfo info = { .ssi_signo = SIGCHLD };

	while (session->launch.pid && !launch_reap(&session->launch)) {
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

/*
 * Replaces *@current with its successor or, if none could run beside it, with a new session. A
 * signal that comes meanwhile stays blocked, for that to take.
 */
static bool renew(struct session **current, struct error *err)
{
	struct session *old = *current, *next = old->successor;
	const uint64_t end_ns = old->end_ns, deadline_ns = old->deadline_ns;
	const struct config *config = old->config;

	session_close(old);
	if (next) {
		free(old);
		*current = next;
		say("began session %u, to free memory; it ran beside the last for %llu ms",
		    next->id, (end_ns - next->start_ns) / NSEC_PER_MSEC);
		return true;
	}

	if (session_open(old, config, err))
		return false;
	old->deadline_ns = deadline_ns;
	say("began session %u, to free memory; nothing was recorded for %llu ms", old->id,
	    (old->start_ns - end_ns) / NSEC_PER_MSEC);
	return true;
}

static bool goes_on(const struct session *session)
{
	return session->successor || (session->outgrown && now_ns() < session->deadline_ns);
}

int foreground_run(const struct config *config)
{
	struct session *session = xzalloc(sizeof(*session));
	struct error err;
	bool opened = !session_open(session, config, &err);
	int status = opened ? session_run(session) : EXIT_FAILED;

	while (!status && goes_on(session)) {
		opened = renew(&session, &err);
		status = opened ? session_run(session) : EXIT_FAILED;
	}
	handover_cancel(session);
	if (!opened)
		launch_cancel(&session->launch);
	/* The reader may have the terminal, so it goes before anything more is said. */
	if (config->stream) {
		const int reader = report_stream_close(config->stream);

		status = status ?: reader;
	}
	if (!opened)
		say("%s", err.text);
	else if (config->command)
		await_command(session);
	if (opened && session->launch.status)
		status = session->launch.status;
	session_close(session);
	free(session);
	return status;
}

int foreground_stream(struct config *config, const struct report_args *args)
{
	static struct report_stream stream;

	if (config->max_mib)
		return complain(
			EXIT_USAGE,
			"--max-size limits a capture's file, and this session has none; use -d");
	config->stream = &stream;
	return report_stream_open(&stream, args) ?: foreground_run(config);
}
