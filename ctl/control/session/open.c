// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opens a session, and closes it. */
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "control/event/queries.h"
#include "control/helper/sites.h"
#include "control/session/control.h"
#include "control/session/parts.h"
#include "control/session/report.h"
#include "control/target/losses.h"
#include "lib/file.h"

/* The collector needs little time, but needs it before a new Ruby's script starts. */
#define COLLECTOR_NICE (-15)

/* The module's pids are looked up in /proc, and its times are compared with now_ns(). */
static int check_namespaces(struct error *err)
{
	if (!proc_has_our_pids())
		return fail(
			err,
			"/proc does not show this pid namespace; mount one that does, or run rprofctl on the host");
	if (proc_clock_is_shifted())
		return fail(
			err,
			"this time namespace has another clock than the kernel; run rprofctl on the host");
	return 0;
}

/* Takes signals as events from here on. @old is the mask for the command. */
static int catch_signals(struct session *session, sigset_t *old, struct error *err)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGCHLD };
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&set, caught[i]);
	/* A blocked signal arrives even if it is ignored, which would defeat nohup. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	session->signals = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	if (session->signals < 0)
		return fail(err, "cannot catch signals: %m; raise the limit on open files");

	/* Blocked, these two become errors of the write that raised them. */
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	return sigprocmask(SIG_BLOCK, &set, old);
}

static int open_capture(struct session *session, struct error *err)
{
	const struct config *config = session->config;
	/* Somebody is watching a stream, unless it is one that is settled now and then. */
	const struct rprof_plan plan = { session->id, config->native,
					 config->stream && !config->settle_ns };
	struct feed *feed = &session->rig.feed;
	int fd;

	if (config->export && export_file_check(config->export, err))
		return -1;
	if (!config->stream && capture_file_create(&session->file, config->capture, err))
		return -1;
	fd = config->stream ? config->stream->fd : session->file.fd;
	if (session->rig.beside) {
		fd = memfd_create("rprof-successor", MFD_CLOEXEC);
		if (fd < 0)
			return fail(err, "cannot hold a capture: %m; raise this process's limits");
		session->held = fd;
	}
	if (feed_start(feed, queries_serve, &session->targets, err))
		return -1;
	feed_order(feed, RPROF_ORDER_BEGIN, &(struct rprof_order){ .plan = plan }, NULL, fd);
	targets_define_events(&session->targets);

	/* A reader gets nothing of a session that cannot start. */
	if (!config->stream)
		feed_order(feed, RPROF_ORDER_FLUSH, &(struct rprof_order){}, NULL, -1);
	return session_check_written(session, err);
}

static int follow_command(struct session *session, const sigset_t *mask, struct error *err)
{
	char **command = session->config->command;
	int ret;

	if (launch_prepare(&session->launch, command, mask, err))
		return -1;
	setpriority(PRIO_PROCESS, session->launch.pid, session->nice);
	ret = link_follow(session->rig.link, session->launch.pid);
	if (ret)
		return fail(err, "cannot follow %s: %s; try again", command[0],
			    link_why(session->rig.link, ret));
	return 0;
}

/* One event records while the next is armed. */
static int arm(struct session *session, struct error *err)
{
	int ret;

	link_leave(session->rig.link);
	ret = targets_arm(&session->targets, err);
	link_return(session->rig.link);
	session->start_ns = now_ns();
	session->next_drain_ns = session->start_ns + session_drain_period(session);
	return ret;
}

/* Does all that comes before arming. */
static int prepare(struct session *session, const struct config *config, bool beside,
		   struct error *err)
{
	sigset_t mask;

	*session = (struct session){
		.config = config,
		.rig = { .config = config, .beside = beside },
		.targets.rig = &session->rig,
		.succeeded_ns = NEVER,
		.until_ns = NEVER,
		.nice = getpriority(PRIO_PROCESS, 0),
		.file.fd = -1,
		.held = -1,
		.signals = -1,
		.listener = -1,
		.stopper = -1,
		.dumper = -1,
	};
	session->rig.link = link_open(config->all, config->native, &session->id, err);
	if (!session->rig.link || check_namespaces(err))
		return -1;
	setpriority(PRIO_PROCESS, 0, COLLECTOR_NICE);
	if (inspector_start(&session->rig.inspector, err) || frameworks_send(&session->rig, err) ||
	    losses_set_budget(session->rig.link, config, err) ||
	    targets_follow(&session->targets, err) || catch_signals(session, &mask, err) ||
	    open_capture(session, err) || (config->command && follow_command(session, &mask, err)))
		return -1;

	/* Each target's binaries stay open. The command has been forked, and keeps its limit. */
	allow_many_files();
	return 0;
}

int session_open_beside(struct session *session, const struct session *old, struct error *err)
{
	if (prepare(session, old->config, true, err))
		return -1;
	targets_inherit(&session->targets, &old->targets);
	session->nice = old->nice;
	session->deadline_ns = old->deadline_ns;
	return arm(session, err) ?: session_publish(session, err);
}

int session_open(struct session *session, const struct config *config, struct error *err)
{
	if (prepare(session, config, false, err))
		return -1;
	session->listener = control_listen(session->id, err);
	if (session->listener < 0 || arm(session, err))
		return -1;

	session->deadline_ns = config->duration_ns ? session->start_ns + config->duration_ns :
						     NEVER;
	if (config->command && launch_go(&session->launch, config->command, err))
		return -1;

	/* In the foreground, a command has yet to show that there is a Ruby to profile. */
	if (config->command && !config->background)
		return 0;
	return session_publish(session, err);
}

void session_stop_helpers(struct session *session)
{
	link_close(session->rig.link);
	session->rig.link = NULL;
	feed_stop(&session->rig.feed);
	inspector_stop(&session->rig.inspector);
	inspector_stop(&session->rig.namer);
	control_unlisten(session->id, session->listener);
	session->listener = -1;
}

void session_close(struct session *session)
{
	launch_cancel(&session->launch);
	session_stop_helpers(session);
	capture_file_close(&session->file);
	targets_free(&session->targets);
	sites_forget(&session->rig.inspector);
	binaries_close(&session->rig.inspector);
	if (session->held >= 0)
		close(session->held);
	if (session->signals >= 0)
		close(session->signals);
}
