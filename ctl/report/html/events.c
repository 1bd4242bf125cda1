// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes each event's samples by thread or, for a diff, their sums by stack. */
#include <stdlib.h>

#include "report/html/events.h"
#include "report/html/packed.h"
#include "report/html/requests.h"
#include "report/print/print.h"

static void begin_event(const struct document *document, uint32_t id)
{
	const struct capture_event *event = &document->capture->events[id];
	struct json *json = document->json;

	json_object(json, NULL);
	json_shown(json, "name", event->name);
	json_shown(json, "type", event->type);
	json_string(json, "unit", event->unit == CAPTURE_UNIT_NS ? "ns" : unit_name(event));
}

static void write_track(const struct document *document, const struct owners *owners,
			const struct reel *reel)
{
	const struct tapes *tapes = &document->profile->tapes;
	const struct sheet *sheet = &tapes->sheets[reel->sheet];
	struct playback playback = tapes_play(tapes, reel);
	struct taped last = { .time_ns = document->tracks.start_ns };
	FILE *packed;
	uint32_t owner = 0;

	begin_table(document, NULL, playback.count);
	json_uint(document->json, "thread", reel->thread);
	packed = begin_numbers(document);
	for (size_t i = 0; i < playback.count; last = playback.samples[i++]) {
		const struct taped *sample = &playback.samples[i];
		const uint16_t *values =
			playback.values + (size_t)sample->position * sheet->nr_lists;
		const uint32_t name = playback.names[sample->position], last_owner = owner;

		pack(packed, sample->time_ns - last.time_ns);
		/* 0 repeats the last weight, and the last owner. */
		pack(packed, i && sample->weight == last.weight ? 0 :
			     sample->weight + 1			?:
								  UINT64_MAX);
		pack(packed, document->stacks.node_of[sample->node]);
		for (uint32_t list = 0; list < sheet->nr_lists; list++) {
			if (!sheet->lists[list].blank)
				pack(packed, values[list]);
		}
		if (!owners->of_served)
			continue;
		if (!i || sample->request != last.request || name != playback.names[last.position])
			owner = owner_of(owners, sample->request, tapes->names.addresses[name]);
		pack(packed, owner == last_owner ? 0 : 1 + owner);
	}
	playback_free(&playback);
	end_table(document);
}

static void write_tracks(const struct document *document, const struct owners *owners,
			 uint32_t sheet)
{
	struct reels reels = reels_list(&document->profile->tapes, document->tracks.place);

	json_array(document->json, "tracks");
	for (uint32_t i = 0; i < reels.count && !ferror(document->out); i++) {
		if (reels.list[i].sheet == sheet)
			write_track(document, owners, &reels.list[i]);
	}
	json_array_end(document->json);
	reels_free(&reels);
}

static void write_fields(struct json *json, const struct sheet *sheet)
{
	json_array(json, "fields");
	for (uint32_t i = 0; i < sheet->nr_lists; i++) {
		const struct value_list *list = &sheet->lists[i];

		if (list->blank)
			continue;
		json_object(json, NULL);
		json_shown(json, "name", list->name);
		json_for_each(value, json, "values", list->count)
			json_string(json, NULL, list->texts[value]);
		json_object_end(json);
	}
	json_array_end(json);
}

static void write_loss(const struct document *document, uint32_t event)
{
	const struct profile *profile = document->profile;

	json_owned(document->json, "loss", describe_loss(profile, event));
	json_array(document->json, "lossTimes");
	for (size_t i = 0; profile->totals[event].lost && i < profile->nr_entries; i++) {
		const struct capture_entry *entry = &profile->entries[i];

		if (entry->event == event)
			json_whole(document->json, entry->time_ns - document->tracks.start_ns);
	}
	json_array_end(document->json);
}

static void write_event(const struct document *document, const struct owners *owners, uint32_t id,
			bool idle)
{
	struct json *json = document->json;

	begin_event(document, id);
	json_truth(json, "idle", idle);
	json_truth(json, "lasts", event_lasts(&document->capture->events[id]));
	write_loss(document, id);
	write_tracks(document, owners, sheet_of(id, idle));
	write_fields(json, &document->profile->tapes.sheets[sheet_of(id, idle)]);
	json_object_end(json);
}

void write_events(const struct document *document)
{
	const struct profile *profile = document->profile;
	struct owners owners;

	write_requests(document, &owners);
	json_for_each(event, document->json, "events", profile->capture.nr_events) {
		if (profile_shows(profile, event))
			write_event(document, &owners, event, false);
		if (profile->tapes.sheets[sheet_of(event, true)].samples)
			write_event(document, &owners, event, true);
	}
	owners_free(&owners);
}

static void write_sums(const struct document *document, uint32_t event)
{
	const struct sums *sums = &document->profile->samples;
	FILE *packed;
	uint32_t count = 0;

	for (uint32_t i = 0; i < sums->keys.count; i++)
		count += sums->keys.pairs[i].first == event;
	begin_table(document, NULL, count);
	packed = begin_numbers(document);
	for (uint32_t i = 0; i < sums->keys.count; i++) {
		if (sums->keys.pairs[i].first != event)
			continue;
		pack(packed, document->stacks.node_of[sums->keys.pairs[i].second]);
		pack(packed, sums->amounts[i].weight);
	}
	end_table(document);
}

static void json_real(struct json *json, const char *key, double number)
{
	char *text = xasprintf("%.17g", number);

	json_literal(json, key, text);
	free(text);
}

void write_comparisons(const struct document *document, const struct page *page)
{
	struct json *json = document->json;

	json_truth(json, "untimed", false);
	json_literal(json, "requests", "null");
	json_for_each(i, json, "events", page->nr_comparisons) {
		const struct comparison *comparison = &page->comparisons[i];

		begin_event(document, comparison->events[1]);
		json_object(json, "diff");
		json_string(json, "summary", comparison->summary);
		json_real(json, "scale", comparison->scale);
		json_real(json, "limit", comparison->limit);
		json_for_each(side, json, "quanta", ARRAY_SIZE(comparison->quanta))
			json_real(json, NULL, comparison->quanta[side]);
		json_for_each(rank, json, "ranking", comparison->nr_ranked)
			json_shown(json, NULL, comparison->ranked[rank]);
		json_object_end(json);
		json_string(json, "loss", comparison->loss);
		json_for_each(side, json, "sums", ARRAY_SIZE(comparison->events))
			write_sums(document, comparison->events[side]);
		json_object_end(json);
	}
}
