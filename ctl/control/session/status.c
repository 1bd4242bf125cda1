// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Puts a session's state into words. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/session/status.h"
#include "control/target/losses.h"
#include "lib/text.h"
#include "lib/why.h"

#define SHELL_SAFE "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=.,/@%:"

uint64_t status_records(const struct session *session)
{
	uint64_t records = 0;

	for (uint32_t i = 0; i < session->config->nr_events; i++)
		records += session->targets.recorders[i].tally->records;
	return records;
}

static uint64_t lost(const struct session *session)
{
	const struct rprof_losses *losses = session->counters.events;
	uint64_t count = 0;

	for (uint32_t i = 0; i < session->config->nr_events; i++)
		count += losses_total(&losses[i]);
	return count;
}

static uint64_t elapsed_ns(const struct session *session)
{
	return (session->end_ns ?: now_ns()) - session->start_ns;
}

static size_t nr_skipped(const struct targets *targets)
{
	return targets->nr_skipped < MAX_SKIPPED ? targets->nr_skipped : MAX_SKIPPED;
}

static uint64_t unreadable(const struct recorder *recorder)
{
	return recorder->losses.unreadable + recorder->unreadable;
}

static const char *why_unreadable(const struct recorder *recorder)
{
	return filter_why(recorder->losses.unreadable ? recorder->losses.why : recorder->why);
}

static void describe_event_as_json(const struct recorder *recorder, FILE *out)
{
	const struct rprof_losses *losses = &recorder->losses;

	fputs("{\"event\":", out);
	text_put_json(out, recorder->event->name);
	fprintf(out,
		",\"records\":%llu,\"lost\":{\"ring_full\":%llu,\"nested\":%llu,\"throttled\":%llu}",
		recorder->tally->records, losses->ring_full, losses->nested, losses->throttled);
	fprintf(out, ",\"missed\":%llu,\"unreadable\":%" PRIu64 ",\"unfinished\":%llu",
		losses->missed, unreadable(recorder), recorder->tally->unfinished);
	if (losses->expected)
		fprintf(out, ",\"objects_seen\":%llu,\"objects_counted\":%llu", losses->seen,
			losses->expected);
	fputs(",\"notices\":[", out);
	for (uint32_t i = 0; i < recorder->nr_notices; i++) {
		fputs(i ? "," : "", out);
		text_put_json(out, recorder->notices[i]);
	}
	fputs("]}", out);
}

static void describe_as_json(const struct session *session, const struct target_list *list,
			     FILE *out)
{
	const struct targets *targets = &session->targets;
	const char *comma = "";

	fprintf(out, "{\"id\":%u,\"collector\":%d,\"capture\":", session->id, getpid());
	text_put_json(out, session->file.path);
	fprintf(out, ",\"elapsed_ns\":%" PRIu64 ",\"events\":[", elapsed_ns(session));
	for (uint32_t i = 0; i < session->config->nr_events; i++) {
		fputs(i ? "," : "", out);
		describe_event_as_json(&targets->recorders[i], out);
	}
	fprintf(out, "],\"unfollowed\":%llu,\"targets\":[", session->counters.unfollowed);
	for (size_t i = 0; i < list->count; i++) {
		const struct rprof_target_info *target = &list->targets[i];

		if (target->state == RPROF_TARGET_IGNORED)
			continue;
		fprintf(out, "%s{\"pid\":%u,\"state\":\"%s\",\"ruby\":", comma, target->pid,
			target->vm ? "attached" : "attaching");
		text_put_json(out, targets_ruby_version(targets, target->vm));
		fputc('}', out);
		comma = ",";
	}
	fputs("],\"skipped\":[", out);
	for (size_t i = 0; i < nr_skipped(targets); i++) {
		fprintf(out, "%s{\"pid\":%d,\"reason\":", i ? "," : "", targets->skipped[i].pid);
		text_put_json(out, targets->skipped[i].reason);
		fputc('}', out);
	}
	fputs("]}", out);
}

static void put_skipped(const struct targets *targets, const char *prefix, FILE *out)
{
	for (size_t i = 0; i < nr_skipped(targets); i++) {
		fputs(prefix, out);
		text_put(out, targets->skipped[i].reason);
		fputc('\n', out);
	}
}

static void put_notices(const struct recorder *recorder, const char *prefix, FILE *out)
{
	for (uint32_t i = 0; i < recorder->nr_notices; i++) {
		fputs(prefix, out);
		text_put(out, recorder->event->name);
		fputs(": ", out);
		text_put(out, recorder->notices[i]);
		fputc('\n', out);
	}
}

static void describe_event_as_text(const struct recorder *recorder, FILE *out)
{
	const struct rprof_losses *losses = &recorder->losses;

	fputs("  event    ", out);
	text_put(out, recorder->event->name);
	fprintf(out,
		": %llu records; lost %llu to a full ring, %llu nested, %llu throttled; %llu missed",
		recorder->tally->records, losses->ring_full, losses->nested, losses->throttled,
		losses->missed);
	if (recorder->event->filter.program)
		fprintf(out, "; %" PRIu64 " values unreadable", unreadable(recorder));
	if (unreadable(recorder))
		fprintf(out, " (%s)", why_unreadable(recorder));
	if (recorder->tally->unfinished)
		fprintf(out, "; %llu unfinished", recorder->tally->unfinished);
	if (recorder->losses.expected)
		fprintf(out, "; saw %.1f%% of the VM's count",
			100.0 * recorder->losses.seen / recorder->losses.expected);
	fputc('\n', out);
	put_notices(recorder, "  notice   ", out);
}

static void describe_as_text(const struct session *session, const struct target_list *list,
			     FILE *out)
{
	fprintf(out, "session %u: running for %.1f s, collector %d, %s", session->id,
		elapsed_ns(session) / 1e9, getpid(), session->file.path ? "capture " : "streaming");
	text_put(out, session->file.path ?: "");
	fputc('\n', out);

	for (uint32_t i = 0; i < session->config->nr_events; i++)
		describe_event_as_text(&session->targets.recorders[i], out);
	for (size_t i = 0; i < list->count; i++) {
		const struct rprof_target_info *target = &list->targets[i];
		const char *version = targets_ruby_version(&session->targets, target->vm);

		if (target->state == RPROF_TARGET_IGNORED)
			continue;
		fprintf(out, "  target   %u: %s", target->pid, version ? "Ruby " : "attaching");
		text_put(out, version ?: "");
		fputc('\n', out);
	}
	put_skipped(&session->targets, "  skipped  ", out);
	if (session->counters.unfollowed)
		fprintf(out, "  %llu processes could not be followed\n",
			session->counters.unfollowed);
}

char *status_describe(const struct session *session, bool as_json)
{
	struct target_list list;
	struct text_stream text;

	link_targets(session->rig.link, false, &list);
	text_stream_open(&text);
	if (as_json)
		describe_as_json(session, &list, text.out);
	else
		describe_as_text(session, &list, text.out);
	free(list.targets);
	return text_stream_close(&text);
}

static void put_shell_word(FILE *out, const char *word)
{
	if (!word[strspn(word, SHELL_SAFE)]) {
		fputs(word, out);
		return;
	}
	fputc('\'', out);
	for (; *word; word++)
		*word == '\'' ? fputs("'\\''", out) : fputc(*word, out);
	fputc('\'', out);
}

static void put_shortfalls(const struct session *session, FILE *out)
{
	if (lost(session))
		fprintf(out,
			"lost %" PRIu64
			" records; lower -F, raise -c, or probe a function that is called less often\n",
			lost(session));

	for (uint32_t i = 0; i < session->config->nr_events; i++) {
		const struct recorder *recorder = &session->targets.recorders[i];
		const struct event *event = recorder->event;
		char *missed = losses_describe_missed(recorder);

		if (missed)
			fprintf(out, "%s: %s\n", event->name, missed);
		free(missed);
		if (unreadable(recorder))
			fprintf(out, "%s: %" PRIu64 " values could not be read (%s)%s\n",
				event->name, unreadable(recorder), why_unreadable(recorder),
				event->nr_conditions ?
					"; an event whose --if meets one is dropped" :
					"");
		if (session->config->background)
			put_notices(recorder, "", out);
	}
	if (session->counters.unfollowed)
		fprintf(out, UNFOLLOWED "\n", session->counters.unfollowed);
	if (session->config->background)
		put_skipped(&session->targets, "skipped: ", out);
}

char *status_conclude(const struct session *session, bool exported)
{
	const struct config *config = session->config;
	/* Whoever stops a session may be in another directory. */
	const char *capture = session->stopper >= 0 || session->file.mishap ? session->file.path :
									      config->capture;
	struct text_stream text;

	text_stream_open(&text);
	put_shortfalls(session, text.out);
	if (config->stream)
		return text_stream_close(&text);
	if (session->file.mishap)
		fprintf(text.out, "%s\n", session->file.mishap);
	fprintf(text.out, "wrote %" PRIu64 " records of %.1f s to %s\n", status_records(session),
		elapsed_ns(session) / 1e9, capture);

	if (config->export && exported) {
		fprintf(text.out, "wrote %s\n", config->export);
	} else if (session->file.is_regular) {
		if (config->export)
			fprintf(text.out, "could not write %s\n", config->export);
		fputs("for a flame graph, run: rprofctl dump ", text.out);
		if (strcmp(capture, DEFAULT_CAPTURE)) {
			put_shell_word(text.out, capture);
			fputc(' ', text.out);
		}
		fputs("-o flame.svg\n", text.out);
	}
	return text_stream_close(&text);
}

void status_show_count(struct session *session)
{
	if (session->config->background || session->config->stream || !isatty(STDERR_FILENO))
		return;
	session->counting = true;
	fprintf(stderr,
		"\rrprofctl: %" PRIu64 " records, %" PRIu64 " lost, %.0f s; Ctrl-C stops\033[K\r",
		status_records(session), lost(session), elapsed_ns(session) / 1e9);
}

void status_clear_count(struct session *session)
{
	if (session->counting)
		fputs("\033[K", stderr);
	session->counting = false;
}
