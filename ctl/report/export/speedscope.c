// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The speedscope format: for each event, a profile of all threads and one of each. */
#include <stdlib.h>

#include "lib/array.h"
#include "report/export/export.h"
#include "report/print/print.h"
#include "report/viewer/document.h"

/* speedscope recurses once a frame: in Chromium, 3,000 work and 10,000 fail the whole file. */
#define MAX_FRAMES 2000
/* The format spells out every sample's stack. This many frames are 300 MB, for a browser tab. */
#define MAX_ORDERED_FRAMES 64000000

/* A frame's function, as it is written in a stack: at the end of @text, before a comma. */
struct spelling {
	char text[15];
	uint8_t len;
};

/* A stack and its weight. */
struct run {
	uint32_t node;
	uint64_t weight;
};

struct speedscope {
	struct document document;
	struct reels reels;
	struct spelling *spellings; /* by frame */
	struct spelling gap; /* of the frame that stands for those left out */
	uint32_t *depths; /* by node */
	bool too_deep; /* some stack is */
	bool ordered; /* by time; otherwise equal stacks are merged */
	struct run *runs; /* of the profile that is being made */
	uint32_t nr_runs;
	uint32_t *run_of; /* by node, while merging: its run plus one, or 0 */
	char line[(MAX_FRAMES + 1) * sizeof(struct spelling)];
};

static struct spelling spell(uint32_t function)
{
	struct spelling spelling = {};
	char text[sizeof(spelling.text)];

	spelling.len = snprintf(text, sizeof(text), "%u,", function);
	memcpy(spelling.text + sizeof(text) - spelling.len, text, spelling.len);
	return spelling;
}

static void write_frames(struct speedscope *scope)
{
	const struct used_stacks *stacks = &scope->document.stacks;
	struct json *json = scope->document.json;

	json_object(json, "shared");
	json_array(json, "frames");
	for (uint32_t i = 0; i < stacks->nr_functions; i++) {
		json_object(json, NULL);
		json_shown(json, "name", stacks->functions[i]->label);
		if (stacks->functions[i]->path.len)
			json_shown(json, "file", stacks->functions[i]->path);
		json_object_end(json);
	}
	if (scope->too_deep)
		json_literal(json, NULL, "{\"name\":\"(frames left out)\"}");
	json_array_end(json);
	json_object_end(json);

	scope->gap = spell(stacks->nr_functions);
	scope->spellings = xreallocarray(NULL, stacks->nr_frames, sizeof(*scope->spellings));
	for (uint32_t i = 0; i < stacks->nr_frames; i++)
		scope->spellings[i] = spell(stacks->frames[i].function);
}

static char *prepend(char *start, const struct spelling *spelling)
{
	memcpy(start - sizeof(spelling->text), spelling->text, sizeof(spelling->text));
	return start - spelling->len;
}

/* Nearly all of the file is written here, from the innermost frame backwards. */
static void write_stack(struct speedscope *scope, uint32_t node)
{
	const struct pair *nodes = scope->document.stacks.nodes;
	char *const end = scope->line + sizeof(scope->line);
	char *start = end;

	if (scope->depths[node] > MAX_FRAMES) {
		for (uint32_t i = 0; i < MAX_FRAMES / 2; i++, node = nodes[node].first)
			start = prepend(start, &scope->spellings[nodes[node].second]);
		start = prepend(start, &scope->gap);
		while (scope->depths[node] >= MAX_FRAMES / 2)
			node = nodes[node].first;
	}
	for (; node != CAPTURE_ROOT; node = nodes[node].first)
		start = prepend(start, &scope->spellings[nodes[node].second]);
	*--start = '[';
	end[-1] = ']';
	json_verbatim(scope->document.json, NULL, start, end - start);
}

static void add_reel(struct speedscope *scope, const struct reel *reel, bool ordered)
{
	struct playback playback = tapes_play(&scope->document.profile->tapes, reel);

	for (size_t i = 0; i < playback.count; i++) {
		const struct run run = {
			.node = scope->document.stacks.node_of[playback.samples[i].node]
		};
		uint32_t *known = &scope->run_of[run.node];

		if (!*known || (ordered && *known != scope->nr_runs)) {
			array_append(scope->runs, scope->nr_runs, run);
			*known = scope->nr_runs;
		}
		scope->runs[*known - 1].weight += playback.samples[i].weight;
	}
	playback_free(&playback);
}

/* Writes the runs that were added, and forgets them. Frees @name. */
static void write_profile(struct speedscope *scope, char *name, enum capture_unit unit)
{
	struct json *json = scope->document.json;
	uint64_t total = 0;

	json_object(json, NULL);
	json_string(json, "type", "sampled");
	json_owned(json, "name", name);
	json_string(json, "unit",
		    unit == CAPTURE_UNIT_NS    ? "nanoseconds" :
		    unit == CAPTURE_UNIT_BYTES ? "bytes" :
						 "none");
	json_array(json, "samples");
	for (uint32_t i = 0; i < scope->nr_runs && !ferror(scope->document.out); i++)
		write_stack(scope, scope->runs[i].node);
	json_array_end(json);
	json_for_each(i, json, "weights", scope->nr_runs) {
		json_whole(json, scope->runs[i].weight);
		total += scope->runs[i].weight;
		scope->run_of[scope->runs[i].node] = 0;
	}
	json_uint(json, "startValue", 0);
	json_uint(json, "endValue", total);
	json_object_end(json);
	scope->nr_runs = 0;
}

/* A name is the only text that speedscope shows, so it tells of loss too. Frees @threads. */
static char *profile_name(const struct document *document, uint32_t event, char *threads,
			  bool ordered)
{
	char *loss = describe_loss(document->profile, event);
	struct text_stream name;

	text_stream_open(&name);
	print_text(name.out, document->capture->events[event].name);
	fprintf(name.out, ": %s%s%s%s", threads, ordered ? "" : ", not in order of time",
		loss ? "; " : "", loss ?: "");
	free(threads);
	free(loss);
	return text_stream_close(&name);
}

static void write_reel(struct speedscope *scope, const struct reel *reel)
{
	const struct document *document = &scope->document;
	const struct capture_thread *thread = document->tracks.threads[reel->thread];
	char *name = describe_thread(thread);

	add_reel(scope, reel, scope->ordered);
	write_profile(scope,
		      profile_name(document, reel_event(reel),
				   xasprintf("%s (pid %u)", name, thread->pid), scope->ordered),
		      document->capture->events[reel_event(reel)].unit);
	free(name);
}

static void write_event(struct speedscope *scope, uint32_t event)
{
	const struct document *document = &scope->document;
	const struct reel *const reels = scope->reels.list;
	uint32_t threads = 0;

	for (uint32_t i = 0; i < scope->reels.count; i++)
		threads += reel_event(&reels[i]) == event;
	if (threads != 1) {
		char *name = xstrdup(threads ? "all threads" : "no samples");

		for (uint32_t i = 0; i < scope->reels.count; i++) {
			if (reel_event(&reels[i]) == event)
				add_reel(scope, &reels[i], false);
		}
		write_profile(scope, profile_name(document, event, name, !threads),
			      document->capture->events[event].unit);
	}
	for (uint32_t i = 0; i < scope->reels.count; i++) {
		if (reel_event(&reels[i]) == event)
			write_reel(scope, &reels[i]);
	}
}

static uint64_t count_ordered_frames(const struct speedscope *scope, const struct reel *reel)
{
	struct playback playback = tapes_play(&scope->document.profile->tapes, reel);
	uint64_t count = 0;

	for (size_t i = 0; i < playback.count; i++) {
		const uint32_t node = playback.samples[i].node;
		const uint32_t depth = scope->depths[scope->document.stacks.node_of[node]];

		if (!i || node != playback.samples[i - 1].node)
			count += depth < MAX_FRAMES ? depth : MAX_FRAMES;
	}
	playback_free(&playback);
	return count;
}

/* Finds out what speedscope could not open, and tells the user what is done about it. */
static void measure(struct speedscope *scope)
{
	const struct document *document = &scope->document;
	uint64_t frames = 0;

	scope->depths = xzalloc(document->stacks.nr_nodes * sizeof(*scope->depths));
	for (uint32_t node = CAPTURE_ROOT + 1; node < document->stacks.nr_nodes; node++) {
		scope->depths[node] = scope->depths[document->stacks.nodes[node].first] + 1;
		scope->too_deep |= scope->depths[node] > MAX_FRAMES;
	}
	if (scope->too_deep)
		say("speedscope fails on very deep stacks, so those over %s frames lose their middle; html shows them whole",
		    spell_count(MAX_FRAMES).text);

	for (uint32_t i = 0; i < scope->reels.count && frames <= MAX_ORDERED_FRAMES; i++)
		frames += count_ordered_frames(scope, &scope->reels.list[i]);
	scope->ordered = frames <= MAX_ORDERED_FRAMES;
	if (!scope->ordered)
		say("too many samples for speedscope's time order, so equal stacks are merged; to keep it, select fewer with -e, --pid, --from or --to");
}

void export_speedscope(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct speedscope *scope = xzalloc(sizeof(*scope));
	struct json *json;

	document_begin(&scope->document, profile, report->out);
	json = scope->document.json;
	scope->run_of = xzalloc(scope->document.stacks.nr_nodes * sizeof(*scope->run_of));
	scope->reels = reels_list(&profile->tapes, scope->document.tracks.place);
	measure(scope);

	json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(json, "exporter", "rprof");
	json_shown(json, "name", capture_string(profile->name));
	write_frames(scope);

	/* It opens the first profile, and takes a file that has none for a broken one. */
	json_array(json, "profiles");
	if (report->event == CAPTURE_NONE)
		write_profile(scope, xstrdup("no samples"), CAPTURE_UNIT_COUNT);
	else
		write_event(scope, report->event);
	for (uint32_t event = 0; event < profile->capture.nr_events; event++) {
		if (event != report->event && profile_shows(profile, event))
			write_event(scope, event);
	}
	json_array_end(json);

	document_end(&scope->document);
	reels_free(&scope->reels);
	free(scope->spellings);
	free(scope->depths);
	free(scope->runs);
	free(scope->run_of);
	free(scope);
}
