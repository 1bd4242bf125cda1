// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A session from start to end, as the collector runs it. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "control/event/queries.h"
#include "control/helper/sites.h"
#include "control/session/control.h"
#include "control/session/handover.h"
#include "control/session/report.h"
#include "control/session/session.h"
#include "control/session/status.h"
#include "control/target/losses.h"
#include "lib/file.h"

/* How much a killed collector can lose. A ring that fills faster rings the doorbell. */
#define DRAIN_NS (250 * NSEC_PER_MSEC)
/* To whoever watches a stream, this is at once. */
#define STREAM_DRAIN_NS (100 * NSEC_PER_MSEC)
/* Between the sync records of a file. */
#define SYNC_NS NSEC_PER_SEC

#define ABANDONED \
	"the module removed the probes, as the collector was stopped or stuck for too long"

#define MAKE_ROOM "make room, or name another file with -o"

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

/* Whether the last order that wrote the capture out could do so. */
static int check_written(struct session *session, struct error *err)
{
	const struct feed *feed = &session->rig.feed;
	const int error = feed->tally.write_error;

	if (feed->failure.text[0])
		return fail(err, "%s", feed->failure.text);
	/* The reader has said why, unless it just had enough. */
	session->reader_gone |= error && session->config->stream;
	if (!error || session->reader_gone)
		return 0;
	session->write_error = error;
	return fail(err, "cannot write %s: %s; " MAKE_ROOM, session->config->capture,
		    strerror(error));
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
	return check_written(session, err);
}

static int publish(struct session *session, struct error *err)
{
	if (capture_file_publish(&session->file, err))
		return -1;
	session->published = true;
	return 0;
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

static uint64_t drain_period(const struct session *session)
{
	return session->config->stream ? STREAM_DRAIN_NS : DRAIN_NS;
}

/* One event records while the next is armed. */
static int arm(struct session *session, struct error *err)
{
	int ret;

	link_leave(session->rig.link);
	ret = targets_arm(&session->targets, err);
	link_return(session->rig.link);
	session->start_ns = now_ns();
	session->next_drain_ns = session->start_ns + drain_period(session);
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
	if (inspector_start(&session->rig.inspector, err) ||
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
	return arm(session, err) ?: publish(session, err);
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
	return publish(session, err);
}

static int poll_module(struct session *session, struct error *err)
{
	int ret;

	session->polled_ns = now_ns();
	ret = link_poll(session->rig.link, &session->counters);
	if (ret)
		return fail(err, "lost the module's session: %s; start a new one",
			    link_why(session->rig.link, ret));
	/* No wait is to be drawn out over the time in which nothing was seen. */
	session->polled_ns = session->counters.rulings.abandoned_ns ?: session->polled_ns;
	return 0;
}

/* Has the collector take all that the rings hold, and the losses that the counters show. */
static int step(struct session *session, uint64_t time_ns, uint32_t flags, struct error *err)
{
	struct targets *targets = &session->targets;
	struct recorder *const end = targets->recorders + session->config->nr_events;
	struct rprof_step step = { flags, 0, targets->roster.started_ns, session->succeeded_ns,
				   session->until_ns };

	for (struct recorder *recorder = targets->recorders; recorder < end; recorder++) {
		const uint32_t event = recorder->event->index;

		losses_note(recorder, &session->counters);
		step.removed |= (uint32_t) !!session->counters.rulings.events[event].removed
				<< event;
	}
	if (feed_drain(&session->rig.feed, session->rig.link, time_ns, &step, err))
		return -1;
	if (targets->unnamed.text[0])
		recorder_notice(targets->recorders, "some native frames have no names: %s",
				targets->unnamed.text);
	targets->unnamed.text[0] = '\0';
	for (struct recorder *recorder = targets->recorders; recorder < end; recorder++)
		if (flags & RPROF_STEP_SETTLE && recorder->event->type->settle)
			recorder->event->type->settle(recorder, time_ns, flags & RPROF_STEP_LAST);
	return 0;
}

/* Makes the capture complete up to the last poll; with @settle, for waits under way too. */
static int drain(struct session *session, bool settle, struct error *err)
{
	const struct config *config = session->config;
	const uint64_t time = session->polled_ns;
	uint32_t flags = 0;

	if (settle || (config->settle_ns && time >= session->settled_ns + config->settle_ns)) {
		flags |= RPROF_STEP_SETTLE;
		session->settled_ns = time;
	}
	if (config->stream || time >= session->synced_ns + SYNC_NS) {
		flags |= RPROF_STEP_SYNC;
		session->synced_ns = time;
	}
	roster_refresh(&session->targets.roster);
	if (capture_file_check(&session->file, session->id, err) || step(session, time, flags, err))
		return -1;
	/* A dump is to have the notices that came of settling. */
	if (settle)
		feed_order(&session->rig.feed, RPROF_ORDER_FLUSH, &(struct rprof_order){}, NULL,
			   -1);
	return check_written(session, err);
}

int session_settle_at(struct session *session, uint64_t time_ns, struct error *err)
{
	if (poll_module(session, err))
		return -1;
	session->polled_ns = time_ns;
	return drain(session, true, err);
}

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
	    (poll_module(session, err) || drain(session, request == CONTROL_SYNC, err))) {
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

static uint64_t earliest(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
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

	if (launch_reap(&session->launch, false) && !poll_module(session, &err) &&
	    session->counters.targets && !session->config->background) {
		status_clear_count(session);
		say("%s has exited; following the processes that it left, until they exit or Ctrl-C",
		    session->config->command[0]);
	}
}

static uint32_t max_mib(const struct session *session)
{
	return session->config->max_mib ?: DEFAULT_CAPTURE_MIB;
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
	if (!poll_module(session, &err) && !step(session, 0, 0, &err) && session->stopper < 0 &&
	    session->dumper < 0)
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
	*wake = NEVER;
	if (poll_module(session, err))
		return -1;
	if (session->counters.rulings.abandoned_ns)
		return 0;
	*wake = earliest(tend(session), session->next_drain_ns);
	if (session->targets.ready && publish(session, err))
		return -1;

	watch_command(session);
	if (!session->counters.targets && !session->config->all)
		return 0;
	if (!link_rang(session->rig.link) && now_ns() < session->next_drain_ns)
		return 1;

	if (drain(session, false, err))
		return -1;
	session->full = capture_file_size(&session->file) >> 20 >= max_mib(session);
	status_show_count(session);
	session->next_drain_ns = now_ns() + drain_period(session);
	/* A doorbell that came amid other answers has left the socket empty: poll again. */
	*wake = 0;
	return !session->full;
}

static int collect(struct session *session, struct error *err)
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

/* Whether the session found what it was started for, or at least something. */
static bool is_worth_keeping(const struct session *session)
{
	const struct targets *targets = &session->targets;

	return session->published || targets->ready ||
	       (targets->saw_ruby && !targets->nr_skipped) ||
	       (targets->nr_vms && status_records(session));
}

static void note_full(struct session *session)
{
	char *text = xasprintf(
		"the capture reached its limit of %u MiB, so recording stopped; raise --max-size",
		max_mib(session));

	feed_notice(&session->rig.feed, SESSION_WIDE, session->end_ns, text);
	if (session->config->background)
		control_leave_word(session->id, text);
	free(text);
}

/* Removes the probes, and leaves the counters as they are to be written. */
static int stop_recording(struct session *session, struct error *err)
{
	/* Each event gets a last look at each process, so that no change goes unsaid. */
	roster_finish(&session->targets.roster);
	session->end_ns = earliest(now_ns(), session->deadline_ns);
	if (session->successor) {
		if (poll_module(session, err))
			return -1;
		handover_cut(session);
	}
	link_disarm(session->rig.link);
	/* What is lost after the cut is the successor's to count. */
	return session->successor ? 0 : poll_module(session, err);
}

static int finish(struct session *session, struct error *err)
{
	uint32_t flags = RPROF_STEP_SETTLE | RPROF_STEP_LAST;
	uint64_t abandoned_ns;

	if (stop_recording(session, err) ||
	    (!session->write_error && capture_file_check(&session->file, session->id, err)))
		return -1;
	abandoned_ns = session->counters.rulings.abandoned_ns;
	session->end_ns = earliest(session->end_ns, abandoned_ns ?: NEVER);
	if (!session->targets.roster.members && !session->config->all)
		flags |= RPROF_STEP_DESERTED;
	if (step(session, session->end_ns, flags, err))
		return -1;
	losses_conclude(session->targets.recorders, &session->counters, session->end_ns);
	if (session->full)
		note_full(session);
	if (abandoned_ns)
		feed_notice(&session->rig.feed, SESSION_WIDE, abandoned_ns, ABANDONED);
	feed_order(&session->rig.feed, RPROF_ORDER_END,
		   &(struct rprof_order){ .time_ns = abandoned_ns || session->successor ?
							     session->end_ns :
							     now_ns() },
		   NULL, -1);
	if (check_written(session, err) || (is_worth_keeping(session) && publish(session, err)))
		return -1;
	if (abandoned_ns)
		return fail(err, ABANDONED "; what came before is kept; start a new session");
	return session->successor ? handover_finish(session, err) : 0;
}

static int fail_with_account(struct session *session, struct error *err)
{
	const struct rprof_order order = { .time_ns = session->end_ns };
	struct feed *feed = &session->rig.feed;
	__u64 lost[RPROF_MAX_EVENTS];

	for (uint32_t i = 0; i < RPROF_MAX_EVENTS; i++)
		lost[i] = losses_total(&session->targets.recorders[i].losses);
	feed_send(feed, &(struct parcel){ RPROF_ORDER_SALVAGE, HEAD(&order), lost, sizeof(lost) });
	return fail(err,
		    "cannot write %s: %s; it holds %llu records, and %s %llu as lost; " MAKE_ROOM,
		    session->config->capture, strerror(session->write_error),
		    feed->tally.salvaged.records,
		    feed->tally.salvaged.noted ? "counts" : "has no room to count",
		    feed->tally.salvaged.lost);
}

/* After a failed write the rings are drained all the same, so that every hit is counted. */
static int collect_and_finish(struct session *session, struct error *err)
{
	int ret = collect(session, err);
	struct error lost;

	if (!ret || session->write_error)
		ret = finish(session, err);
	if (session->write_error && session->published && session->file.is_regular)
		ret = fail_with_account(session, err);
	if (!session->published)
		return ret;

	/* What a failed session keeps must be where it says, too. */
	if (capture_file_locate(&session->file, session->id, &lost))
		return fail(err, "%s", lost.text);
	if (ret && session->file.mishap) {
		lost = *err;
		fail(err, "%s; the file is now %s", lost.text, session->file.path);
	}
	return ret;
}

static int export(const struct session *session)
{
	const struct config *config = session->config;

	if (!config->export || !session->file.is_regular)
		return EXIT_DONE;
	return report_run(&(struct report){ .name = config->capture,
					    .format = config->format,
					    .output = config->export },
			  session->file.fd);
}

/* Says how a session that has a capture went, here and to whoever stopped it. */
static int conclude(struct session *session)
{
	const int status = export(session);
	char *text = status_conclude(session, !status);

	if (!session->config->background) {
		if (status_records(session) && session->file.is_regular)
			report_run(&(struct report){ .name = session->config->capture,
						     .summary = true },
				   session->file.fd);
		say_lines(text);
	}
	if (session->stopper < 0 && session->config->background && session->file.mishap)
		control_leave_word(session->id, text);
	capture_file_close(&session->file);
	if (session->stopper >= 0)
		control_answer(session->stopper, status ? EXIT_FAILED : EXIT_DONE, text);
	free(text);
	return status;
}

static void explain_no_capture(const struct session *session, struct error *err)
{
	const char *command = session->config->command[0];

	if (session->counters.targets || session->end_ns == session->deadline_ns)
		fail(err,
		     "the session ended before a Ruby had started under %s, so there is no capture; record for longer",
		     command);
	else
		fail(err,
		     "no Ruby ran under %s, so there is no capture; give a command that starts CRuby",
		     command);
}

/* A reader of the stream goes on until the collector has closed it. */
static void stop_helpers(struct session *session)
{
	link_close(session->rig.link);
	session->rig.link = NULL;
	feed_stop(&session->rig.feed);
	inspector_stop(&session->rig.inspector);
	inspector_stop(&session->rig.namer);
	control_unlisten(session->id, session->listener);
	session->listener = -1;
}

int session_run(struct session *session)
{
	const struct targets *targets = &session->targets;
	int status = EXIT_FAILED;
	struct error err;
	const int ret = collect_and_finish(session, &err);

	/* Whoever waits for the end may unload the module next. */
	status_clear_count(session);
	stop_helpers(session);
	/* A report can take minutes, in which it must not have the targets' CPU. */
	if (!session->successor)
		setpriority(PRIO_PROCESS, 0, session->nice);

	if (!ret && session->published)
		return conclude(session) ?:
			       targets->nr_skipped && !targets->ready && !session->config->all;

	if (!ret && !targets->nr_skipped) {
		explain_no_capture(session, &err);
		status = EXIT_DONE;
	}
	/* A Ruby that was skipped has had its line. */
	if (ret || !targets->nr_skipped)
		say("%s", err.text);
	if (session->stopper >= 0)
		control_answer(session->stopper, status, ret ? err.text : "");
	else if (ret && session->config->background)
		control_leave_word(session->id, err.text);
	return status;
}

void session_close(struct session *session)
{
	launch_cancel(&session->launch);
	stop_helpers(session);
	capture_file_close(&session->file);
	targets_free(&session->targets);
	sites_forget(&session->rig.inspector);
	binaries_close(&session->rig.inspector);
	if (session->held >= 0)
		close(session->held);
	if (session->signals >= 0)
		close(session->signals);
}
