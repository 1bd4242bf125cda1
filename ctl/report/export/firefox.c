// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The firefox format: the "processed profile" that profiler.firefox.com opens. */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/base.h"
#include "report/export/export.h"
#include "report/firefox/markers.h"
#include "report/firefox/tables.h"
#include "report/print/print.h"

/* The first in which threads share their stacks. The viewer upgrades every older version. */
#define PROCESSED_VERSION 60
/* That of Firefox's own raw format at the time, which the viewer asks for all the same. */
#define GECKO_VERSION 33

/*
 * A sample there is a moment, so a long wait is cut into pieces: each at most this part of the
 * profile, about a pixel. A thread gains at most this many samples.
 */
#define PIECES 2000

struct pieces {
	uint64_t start;
	uint64_t step;
	uint64_t count;
};

/* What is a thread to the viewer: one thread's samples of one event, which may be none. */
struct row {
	uint32_t thread; /* its place */
	uint32_t event;
	struct playback playback;
};

struct firefox {
	struct document document;
	uint64_t interval_ns;
	uint64_t piece_ns;
	bool sampled[CAPTURE_MAX_EVENTS]; /* whether the event gets tracks with a call tree */
	uint32_t nr_sampled;
	uint32_t nr_written; /* of the viewer's threads */
	struct pair_table tids; /* that those have */
};

/* Markers are enough for the rarer events, unless nothing else would give a call tree. */
static void choose_sampled(struct firefox *firefox)
{
	const struct profile *profile = firefox->document.profile;
	const struct capture *capture = &profile->capture;
	bool only_markers = true;

	for (uint32_t id = 0; id < capture->nr_events; id++)
		only_markers &= !profile->totals[id].samples || is_rare(&capture->events[id]);
	for (uint32_t id = 0; id < capture->nr_events; id++) {
		const struct capture_event *event = &capture->events[id];

		if (!profile->totals[id].samples || (is_rare(event) && !only_markers))
			continue;
		firefox->sampled[id] = true;
		firefox->nr_sampled++;
		if (!firefox->interval_ns && event->unit == CAPTURE_UNIT_NS && !is_rare(event))
			firefox->interval_ns = event->weight;
	}
	firefox->interval_ns = firefox->interval_ns ?: NSEC_PER_MSEC;
}

/* Frees @text. */
static void write_note(struct json *json, const char *label, char *text)
{
	json_object(json, NULL);
	json_string(json, "label", label);
	json_string(json, "format", "string");
	json_owned(json, "value", text);
	json_object_end(json);
}

static void write_notes(const struct document *document)
{
	const struct profile *profile = document->profile;
	struct string_table notices = list_notices(profile);
	struct json *json = document->json;

	json_array(json, "extra");
	json_object(json, NULL);
	json_string(json, "label", "rprof");
	json_array(json, "entries");
	for (uint32_t event = 0; event < profile->capture.nr_events; event++) {
		if (!profile_shows(profile, event))
			continue;
		write_note(json, "Event", describe_samples(profile, event));
		if (profile->totals[event].lost)
			write_note(json, "Loss", describe_loss(profile, event));
	}
	if (profile->incomplete)
		write_note(json, "Note", xstrdup("the capture is damaged or unfinished"));
	for (uint32_t i = 0; i < notices.count; i++)
		write_note(json, "Note", xstrdup(notices.strings[i]));
	json_array_end(json);
	json_object_end(json);
	json_array_end(json);
	string_table_free(&notices);
}

static void write_meta(const struct firefox *firefox)
{
	const struct document *document = &firefox->document;
	const char *name = document->profile->name;
	struct json *json = document->json;

	json_object(json, "meta");
	json_uint(json, "version", GECKO_VERSION);
	json_uint(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_shown(json, "product", capture_string(name));
	json_string(json, "importedFrom", "rprof");
	json_ms(json, "interval", firefox->interval_ns);
	json_uint(json, "startTime", document_unix_ms(document));
	json_uint(json, "profilingStartTime", 0);
	json_ms(json, "profilingEndTime",
		document->tracks.end_ns - document->tracks.start_ns + firefox->interval_ns);
	json_uint(json, "processType", 0);
	json_uint(json, "stackwalk", 1);
	json_truth(json, "symbolicated", true);
	json_truth(json, "symbolicationNotSupported", true);
	json_truth(json, "sourceCodeIsNotOnSearchfox", true);
	json_truth(json, "keepProfileThreadOrder", true);
	firefox_write_categories(json);
	firefox_write_marker_schema(document);
	write_notes(document);
	json_object_end(json);
}

static struct capture_entry sample_at(const struct row *row, size_t i)
{
	const struct taped *sample = &row->playback.samples[i];

	return (struct capture_entry){ .time_ns = sample->time_ns,
				       .weight = sample->weight,
				       .node = sample->node,
				       .event = row->event };
}

/* Times must not go back, so a sample that overlaps the one before it starts at that one's end. */
static struct pieces cut(const struct firefox *firefox, const struct row *row, size_t i)
{
	const struct document *document = &firefox->document;
	const struct capture_entry sample = sample_at(row, i);
	const uint64_t end = sample.time_ns - document->tracks.start_ns;
	const uint64_t earliest = i ? sample_at(row, i - 1).time_ns - document->tracks.start_ns : 0;
	struct pieces pieces = { document_start_of(document, &sample), 0, 1 };

	pieces.start = MAX(pieces.start, earliest);
	if (pieces.start < end && capture_event_is(&document->capture->events[row->event], "wall"))
		pieces.count = (end - pieces.start - 1) / firefox->piece_ns + 1;
	pieces.step = (end - pieces.start) / pieces.count;
	return pieces;
}

static void write_weights(const struct firefox *firefox, const struct row *row)
{
	const struct profile *profile = firefox->document.profile;
	struct json *json = firefox->document.json;
	enum capture_unit unit;

	if (!row->playback.count || profile_has_ticks(profile, row->event)) {
		json_string(json, "weightType", "samples");
		json_literal(json, "weight", "null");
		return;
	}
	unit = profile->capture.events[row->event].unit;
	json_string(json, "weightType",
		    unit == CAPTURE_UNIT_NS    ? "tracing-ms" :
		    unit == CAPTURE_UNIT_BYTES ? "bytes" :
						 "samples");
	json_for_each(i, json, "weight", row->playback.count) {
		uint64_t left = sample_at(row, i).weight;

		for (uint64_t pieces = cut(firefox, row, i).count; pieces; pieces--) {
			if (unit == CAPTURE_UNIT_NS)
				json_ms(json, NULL, left / pieces);
			else
				json_whole(json, left / pieces);
			left -= left / pieces;
		}
	}
}

static void write_samples(const struct firefox *firefox, const struct row *row)
{
	struct json *json = firefox->document.json;
	uint64_t length = 0;

	json_object(json, "samples");
	json_for_each(i, json, "stack", row->playback.count) {
		const struct capture_entry sample = sample_at(row, i);

		for (uint64_t left = cut(firefox, row, i).count; left; left--, length++)
			json_whole(json, firefox_stack(&firefox->document, &sample));
	}
	json_for_each(i, json, "time", row->playback.count) {
		const struct pieces pieces = cut(firefox, row, i);

		for (uint64_t piece = 0; piece < pieces.count; piece++)
			json_ms(json, NULL, pieces.start + piece * pieces.step);
	}
	write_weights(firefox, row);
	json_uint(json, "length", length);
	json_object_end(json);
}

/* The viewer tells threads apart by tid alone, so all but the first with a tid get a suffix. */
static void write_identity(struct firefox *firefox, const struct row *row)
{
	const struct document *document = &firefox->document;
	const struct capture_thread *thread = document->tracks.threads[row->thread];
	const uint32_t known = firefox->tids.count;
	const struct capture_process *process = capture_process_of(document->capture, thread->pid);
	struct json *json = document->json;
	char *name = describe_thread(thread);
	struct text_stream title;

	text_stream_open(&title);
	fputs(name, title.out);
	if (firefox->nr_sampled > 1 && row->playback.count) {
		fputs(": ", title.out);
		print_text(title.out, document->capture->events[row->event].name);
	}
	json_owned(json, "name", text_stream_close(&title));
	free(name);

	json_owned(json, "pid", xasprintf("%u", thread->pid));
	if (thread->tid && intern_pair(&firefox->tids, thread->tid, 0) == known)
		json_uint(json, "tid", thread->tid);
	else
		json_owned(json, "tid", xasprintf("%u.%u", thread->tid, firefox->nr_written));
	/* A main thread would go by its process's name, which then would hide its event. */
	json_truth(json, "isMainThread", false);
	if (process->command.len)
		json_shown(json, "processName", process->command);
}

/* Ends the object that has the thread's identity. Its markers are those of @count @tracks. */
static void finish_thread(struct firefox *firefox, const struct row *row,
			  const struct track *tracks, uint32_t count)
{
	struct json *json = firefox->document.json;

	json_string(json, "processType", "default");
	json_uint(json, "processStartupTime", 0);
	json_literal(json, "processShutdownTime", "null");
	json_uint(json, "registerTime", 0);
	json_literal(json, "unregisterTime", "null");
	json_literal(json, "pausedRanges", "[]");
	json_truth(json, "showMarkersInTimeline", true);
	write_samples(firefox, row);
	firefox_write_markers(&firefox->document, tracks, count, !firefox->nr_written++);
	json_object_end(json);
}

static void write_row(struct firefox *firefox, const struct row *row, const struct track *markers,
		      uint32_t count)
{
	json_object(firefox->document.json, NULL);
	write_identity(firefox, row);
	finish_thread(firefox, row, markers, count);
}

/* Each of a thread's sampled reels is a row. Its first row has its markers, and may have no more. */
static void write_threads(struct firefox *firefox)
{
	const struct tapes *tapes = &firefox->document.profile->tapes;
	const struct tracks *tracks = &firefox->document.tracks;
	struct reels reels = reels_list(tapes, tracks->place);
	uint32_t reel = 0, track = 0;

	for (uint32_t thread = 0; thread < tracks->nr_threads && !ferror(firefox->document.out);
	     thread++) {
		const uint32_t before = firefox->nr_written;
		const struct track *markers = NULL;
		uint32_t count = 0;

		for (; track < tracks->count && tracks->list[track].thread == thread; track++)
			markers = &tracks->list[track - count++];
		for (; reel < reels.count && reels.list[reel].thread == thread; reel++) {
			struct row row = { thread, reel_event(&reels.list[reel]), {} };

			if (!firefox->sampled[row.event])
				continue;
			row.playback = tapes_play(tapes, &reels.list[reel]);
			write_row(firefox, &row, markers,
				  firefox->nr_written == before ? count : 0);
			playback_free(&row.playback);
		}
		if (firefox->nr_written == before)
			write_row(firefox, &(struct row){ .thread = thread }, markers, count);
	}
	reels_free(&reels);
}

/* The viewer refuses a profile that has no thread. */
static void write_placeholder(struct firefox *firefox)
{
	struct json *json = firefox->document.json;

	json_object(json, NULL);
	json_string(json, "name", "no samples");
	json_string(json, "pid", "0");
	json_uint(json, "tid", 0);
	json_truth(json, "isMainThread", false);
	finish_thread(firefox, &(struct row){}, NULL, 0);
}

void export_firefox(const struct report *report)
{
	struct firefox firefox = {};
	const struct tracks *tracks = &firefox.document.tracks;
	struct json *json;

	document_begin(&firefox.document, report->profile, report->out);
	json = firefox.document.json;
	choose_sampled(&firefox);
	firefox.piece_ns =
		MAX((tracks->end_ns - tracks->start_ns) / PIECES + 1, firefox.interval_ns);

	write_meta(&firefox);
	json_literal(json, "libs", "[]");
	firefox_write_shared(&firefox.document);
	json_array(json, "threads");
	write_threads(&firefox);
	if (!tracks->nr_threads)
		write_placeholder(&firefox);
	json_array_end(json);
	document_end(&firefox.document);
	pair_table_free(&firefox.tids);
}
