// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs a session to its end, finishes its capture, and says how it went. */
#include <stdlib.h>
#include <string.h>

#include "control/session/control.h"
#include "control/session/handover.h"
#include "control/session/parts.h"
#include "control/session/report.h"
#include "control/session/status.h"
#include "control/target/losses.h"

#define ABANDONED \
	"the module removed the probes, as the collector was stopped or stuck for too long"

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
		session_max_mib(session));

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
		if (session_poll(session, err))
			return -1;
		handover_cut(session);
	}
	link_disarm(session->rig.link);
	/* What is lost after the cut is the successor's to count. */
	return session->successor ? 0 : session_poll(session, err);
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
	if (session_hand_on(session, session->end_ns, flags, err))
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
	if (session_check_written(session, err) ||
	    (is_worth_keeping(session) && session_publish(session, err)))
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
	int ret = session_collect(session, err);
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

int session_run(struct session *session)
{
	const struct targets *targets = &session->targets;
	int status = EXIT_FAILED;
	struct error err;
	const int ret = collect_and_finish(session, &err);

	/* Whoever waits for the end may unload the module next. */
	status_clear_count(session);
	session_stop_helpers(session);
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
