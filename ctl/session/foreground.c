// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs a session in the foreground, and sees its command out. */
#include <malloc.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "ruby/binary.h"
#include "session/foreground.h"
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

/* Takes the session's time off -d, and returns whether any is left. */
static bool has_time_left(const struct session *session, struct config *config)
{
	const uint64_t used = now_ns() - session->start_ns;

	if (!config->duration_ns)
		return true;
	if (used >= config->duration_ns)
		return false;
	config->duration_ns -= used;
	return true;
}

/* A signal that comes meanwhile stays blocked, for the new session to take. */
static bool renew(struct session *session, const struct config *config, struct error *err)
{
	const uint64_t end_ns = session->end_ns;

	session_close(session);
	binaries_close();
	malloc_trim(0);
	if (session_open(session, config, err))
		return false;
	say("began session %u, to free memory; nothing was recorded for %llu ms", session->id,
	    (session->start_ns - end_ns) / NSEC_PER_MSEC);
	return true;
}

static int run(struct config *config, struct report_stream *stream)
{
	static struct session session;
	struct error err;
	bool opened = !session_open(&session, config, &err);
	int status = opened ? session_run(&session) : EXIT_FAILED;

	while (!status && session.outgrown && has_time_left(&session, config)) {
		opened = renew(&session, config, &err);
		status = opened ? session_run(&session) : EXIT_FAILED;
	}
	if (!opened)
		launch_cancel(&session.launch);
	/* The reader may have the terminal, so it goes before anything more is said. */
	if (stream) {
		const int reader = report_stream_close(stream);

		status = status ?: reader;
	}
	if (!opened)
		say("%s", err.text);
	else if (config->command)
		await_command(&session);
	if (opened && session.launch.status)
		status = session.launch.status;
	session_close(&session);
	return status;
}

int foreground_run(struct config *config)
{
	return run(config, NULL);
}

int foreground_stream(struct config *config, const struct report_args *args)
{
	static struct report_stream stream;

	if (config->max_mib)
		return complain(
			EXIT_USAGE,
			"--max-size limits a capture's file, and this session has none; use -d");
	config->stream = &stream;
	return report_stream_open(&stream, args) ?: run(config, &stream);
}
