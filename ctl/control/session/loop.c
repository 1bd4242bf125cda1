// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A session's loop: attaches and drains what is due, and waits for clients and signals. */
#include <poll.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "control/session/control.h"
#include "control/session/handover.h"
#include "control/session/parts.h"
#include "control/session/report.h"
#include "control/session/status.h"

/* Returns whether to go on. */
static bool take_signals(struct session *session)
{
	struct signalfd_siginfo info;
	bool go_on = true;

	while (read(session->signals, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo != SIGCHLD) {
			go_on = false;
			session->signalled = info.ssi_code != SI_KERNEL;
		}
	}
	return go_on;
}

static int answer(struct session *session, int client, enum control_request request,
		  struct error *err)
{
	char *text;

	if (request == CONTROL_STOP) {
		session->stopper = client;
		return 0;
	}
	if (!session->rig.inspecting &&
	    (session_poll(session, err) || session_drain(session, request == CONTROL_SYNC, err))) {
		control_answer(client, EXIT_FAILED, err->text);
		return -1;
	}
	text = request == CONTROL_SYNC ? NULL :
					 status_describe(session, request == CONTROL_STATUS_JSON);
	control_answer(client, EXIT_DONE, text ?: "");
	free(text);
	return 0;
}

static int serve(struct session *session, struct error *err)
{
	enum control_request request;
	const int client = control_accept(session->listener, &request);

	if (client >= 0 && request == CONTROL_SYNC && session->rig.inspecting)
		session->dumper = client;
	else if (client >= 0)
		return answer(session, client, request, err);
	return 0;
}

/* Returns 1 to go on, 0 to end the session, and -1 on failure. */
static int sleep_until(struct session *session, uint64_t when, struct error *err)
{
	struct pollfd fds[] = {
		{ session->signals, POLLIN, 0 },
		{ session->listener, POLLIN, 0 },
		{ link_fd(session->rig.link), POLLIN, 0 },
		{ session->config->stream ? session->config->stream->fd : -1, 0, 0 },
	};
	const uint64_t now = now_ns(), wait = when > now ? when - now : 0;
	const struct timespec timeout = { wait / NSEC_PER_SEC, wait % NSEC_PER_SEC };

	if (session->stopper >= 0)
		return 0;
	if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) <= 0)
		return 1;
	if (fds[0].revents && !take_signals(session))
		return 0;
	if (fds[1].revents && serve(session, err))
		return -1;
	session->reader_gone |= !!fds[3].revents;
	return session->stopper < 0 && !session->reader_gone;
}

/* A daemon that the command left behind keeps the session going, which needs saying. */
static void watch_command(struct session *session)
{
	struct error err;

	if (launch_reap(&session->launch) && !session_poll(session, &err) &&
	    session->counters.targets && !session->config->background) {
		status_clear_count(session);
		say("%s has exited; following the processes that it left, until they exit or Ctrl-C",
		    session->config->command[0]);
	}
}

/*
 * No time is made complete, since the inspector may yet bring notes of it. A failure comes again at
 * the next drain, which then ends the session.
 */
static void drain_meanwhile(void *data)
{
	struct session *session = data;
	struct error err;

	session->rig.inspecting = true;
	link_return(session->rig.link);
	if (!session_poll(session, &err) && !session_hand_on(session, 0, 0, &err) &&
	    session->stopper < 0 && session->dumper < 0)
		serve(session, &err);
	link_leave(session->rig.link);
	session->rig.inspecting = false;
}

/* Attaching can take seconds: in the kernel, for which there is the siphon, or in the inspector. */
static uint64_t tend(struct session *session)
{
	struct inspector *inspector = &session->rig.inspector;
	struct error err;
	uint64_t next;

	inspector->meanwhile = drain_meanwhile;
	inspector->data = session;
	link_leave(session->rig.link);
	roster_hear(&session->targets.roster, session->counters.news);
	next = targets_tend(&session->targets, session->counters.pending);
	link_return(session->rig.link);
	inspector->meanwhile = NULL;
	if (session->dumper >= 0)
		answer(session, session->dumper, CONTROL_SYNC, &err);
	session->dumper = -1;
	return next;
}

int session_step(struct session *session, uint64_t *wake, struct error *err)
{
	uint64_t due_ns;
	bool rang;

	*wake = NEVER;
	if (session_poll(session, err))
		return -1;
	if (session->counters.rulings.abandoned_ns)
		return 0;
	due_ns = tend(session);
	*wake = earliest(due_ns, session->next_drain_ns);
	if (session->targets.ready && session_publish(session, err))
		return -1;

	watch_command(session);
	if (!session->counters.targets && !session->config->all)
		return 0;
	rang = link_rang(session->rig.link);
	if (!rang && now_ns() < session->next_drain_ns)
		return 1;

	if (session_drain(session, false, err))
		return -1;
	/* The rings are drained once more at the end, so a capture can pass its limit. */
	session->full = capture_file_size(&session->file) >> 20 >= session_max_mib(session);
	status_show_count(session);
	session->next_drain_ns = now_ns() + session_drain_period(session);
	due_ns = earliest(due_ns, roster_due(&session->targets.roster));
	/* It may have rung since the poll, amid other answers, and is silent until the next. */
	rang |= link_has_rung(session->rig.link);
	*wake = rang ? 0 : earliest(due_ns, session->next_drain_ns);
	return !session->full;
}

int session_collect(struct session *session, struct error *err)
{
	int go_on = 1;
	uint64_t wake;

	/* A successor has had its rings kept empty until now. */
	link_return(session->rig.link);
	while (go_on > 0 && now_ns() < session->deadline_ns) {
		go_on = session_step(session, &wake, err);
		if (go_on <= 0)
			break;
		wake = earliest(wake, handover_tend(session));
		if (session->outgrown)
			return 0;
		go_on = sleep_until(session, earliest(wake, session->deadline_ns), err);
	}
	handover_cancel(session);
	return go_on < 0 ? -1 : 0;
}
