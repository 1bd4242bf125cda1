// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes the profile for the page: names as JSON, and the long tables packed. */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/base.h"
#include "report/html/data.h"
#include "report/html/packed.h"
#include "report/html/requests.h"
#include "report/print/print.h"
#include "report/profile/value.h"
#include "report/viewer/document.h"
#include "report/viewer/origin.h"

/* A track's samples lie scattered among the others', so each is asked for this many ahead. */
#define PREFETCH 16

/* More than anybody reads through, and within the 16 bits that the script has for each. */
#define MAX_LISTED_VALUES 10000

/* The distinct values of one field, so that a sample in the page holds only a number. */
struct value_list {
	struct string_table keys;
	char **texts; /* by number */
	uint32_t count;
};

/* Of a request's fields, those that have few enough values to list. */
static const enum context_field listed_fields[] = { CONTEXT_REQUEST, CONTEXT_SQL };

#define MAX_COLUMNS (CAPTURE_MAX_FIELDS + ARRAY_SIZE(listed_fields))

/* The fields of one event that the page lists: first its own, then those of requests. */
struct columns {
	uint32_t count;
	uint32_t nr_own;
	uint32_t fields[MAX_COLUMNS];
	struct value_list values[MAX_COLUMNS];
	const struct owners *owners;
};

static void write_methods(const struct document *document)
{
	struct json *json = document->json;

	json_for_each(i, json, "methods", document->stacks.nr_functions) {
		const struct capture_function *function = document->stacks.functions[i];

		json_object(json, NULL);
		json_shown(json, "label", function->label);
		json_shown(json, "path", function->path);
		json_string(json, "origin", origin_names[origin_of(function)].key);
		json_shown(json, "gem", gem_of_function(function));
		if (capture_is_native(function))
			json_truth(json, "native", true);
		json_object_end(json);
	}
}

static void write_stacks(const struct document *document)
{
	const struct used_stacks *stacks = &document->stacks;
	struct text_stream packed;

	begin_table(document->json, "frames", stacks->nr_frames, &packed);
	for (uint32_t i = 0; i < stacks->nr_frames; i++) {
		pack(&packed, stacks->frames[i].function);
		pack(&packed, (uint32_t)stacks->frames[i].line);
	}
	end_table(document->json, &packed);

	/* Most nodes follow their parent at once. */
	begin_table(document->json, "nodes", stacks->nr_nodes, &packed);
	for (uint32_t i = 0; i < stacks->nr_nodes; i++) {
		pack(&packed, i - stacks->nodes[i].first);
		pack(&packed, stacks->nodes[i].second);
	}
	end_table(document->json, &packed);
}

static void write_threads(const struct document *document)
{
	struct json *json = document->json;

	json_for_each(i, json, "threads", document->tracks.nr_threads) {
		const struct capture_thread *thread = document->tracks.threads[i];

		json_object(json, NULL);
		json_uint(json, "pid", thread->pid);
		json_uint(json, "tid", thread->tid);
		json_owned(json, "name", describe_thread(thread));
		json_object_end(json);
	}
}

static void write_processes(const struct document *document)
{
	struct json *json = document->json;

	json_for_each(i, json, "processes", document->tracks.nr_threads) {
		const uint32_t pid = document->tracks.threads[i]->pid;
		const struct capture_process *process;

		if (i && document->tracks.threads[i - 1]->pid == pid)
			continue;
		process = capture_process_of(document->capture, pid);
		json_object(json, NULL);
		json_uint(json, "pid", pid);
		json_shown(json, "command", process->command);
		json_shown(json, "ruby", process->ruby_version);
		json_object_end(json);
	}
}

/* Each value is spelled once. When the list is full, all further ones share one number. */
static uint32_t value_list_add(struct value_list *list, const struct capture_value *value)
{
	char key[2 + CAPTURE_MAX_TEXT];
	struct capture_text payload = { (const char *)&value->integer, sizeof(value->integer) };
	uint32_t number;

	if (capture_value_has_text(value->kind))
		payload = value->text;
	key[0] = value->kind;
	key[1] = value->cut;
	memcpy(key + 2, payload.data ?: "", payload.len);

	if (list->count < MAX_LISTED_VALUES)
		number = intern_string(&list->keys, key, 2 + payload.len);
	else
		number = string_find(&list->keys, key, 2 + payload.len);
	number = MIN(number, MAX_LISTED_VALUES);
	if (number == list->count)
		array_append(list->texts, list->count,
			     number < MAX_LISTED_VALUES ? value_text(value) : xstrdup("(others)"));
	return number;
}

static void pack_values(const struct text_stream *packed, struct columns *columns,
			const struct capture_entry *sample)
{
	static const struct capture_value nil = { .kind = CAPTURE_NIL };
	struct capture_value values[CAPTURE_MAX_FIELDS];
	const uint32_t count = capture_values(sample->values, values);

	for (uint32_t i = 0; i < columns->nr_own; i++) {
		const uint32_t field = columns->fields[i];

		pack(packed,
		     value_list_add(&columns->values[i], field < count ? &values[field] : &nil));
	}
	for (uint32_t i = columns->nr_own; i < columns->count; i++) {
		const struct capture_value value = {
			.kind = CAPTURE_NAME,
			.text = context_text(sample->context, columns->fields[i], NULL),
		};

		pack(packed, value_list_add(&columns->values[i], value.text.data ? &value : &nil));
	}
}

static void write_track(const struct document *document, const struct track *track,
			struct columns *columns)
{
	uint64_t time_ns = document->tracks.start_ns;
	struct text_stream packed;
	uint32_t owner = 0;

	begin_table(document->json, NULL, track->nr_samples, &packed);
	json_uint(document->json, "thread", track->thread);
	for (size_t i = 0; i < track->nr_samples; i++) {
		const struct capture_entry *sample = track->samples[i];
		/* 0 repeats the last weight. */
		uint64_t weight = 0;

		if (i + PREFETCH < track->nr_samples)
			__builtin_prefetch(track->samples[i + PREFETCH]);
		if (!i || sample->weight != track->samples[i - 1]->weight)
			weight = sample->weight + 1 ?: UINT64_MAX;
		pack(&packed, sample->time_ns - time_ns);
		pack(&packed, weight);
		pack(&packed, document->stacks.node_of[sample->node]);
		if (columns->count)
			pack_values(&packed, columns, sample);
		if (columns->owners->of_served) {
			const uint32_t last = owner;

			owner = owner_of(columns->owners, sample);
			pack(&packed, owner == last ? 0 : 1 + owner);
		}
		time_ns = sample->time_ns;
	}
	end_table(document->json, &packed);
}

/* Whether some sample of @event has @field, and the event has no field of that name. */
static bool has_context_field(const struct profile *profile, uint32_t event,
			      enum context_field field)
{
	if (!profile->capture.has_contexts ||
	    capture_field(&profile->capture.events[event], context_field_names[field]) >= 0)
		return false;
	for (size_t i = 0; i < profile->nr_entries; i++) {
		const struct capture_entry *entry = &profile->entries[i];

		if (entry->event == event && context_text(entry->context, field, NULL).data)
			return true;
	}
	return false;
}

static void write_samples(const struct document *document, const struct owners *owners, uint32_t id)
{
	const struct capture_event *event = &document->capture->events[id];
	const bool of_objects = capture_event_is(event, "alloc") || capture_event_is(event, "free");
	struct json *json = document->json;
	struct columns columns = { .owners = owners };

	for (uint32_t field = 0; field < event->nr_fields; field++) {
		if (!of_objects || !capture_text_is(event->fields[field], "address"))
			columns.fields[columns.count++] = field;
	}
	columns.nr_own = columns.count;
	for (size_t i = 0; i < ARRAY_SIZE(listed_fields); i++) {
		if (has_context_field(document->profile, id, listed_fields[i]))
			columns.fields[columns.count++] = listed_fields[i];
	}

	json_array(json, "tracks");
	for (uint32_t i = 0; i < document->tracks.count && !ferror(document->out); i++) {
		if (document->tracks.list[i].event == id)
			write_track(document, &document->tracks.list[i], &columns);
	}
	json_array_end(json);

	json_for_each(i, json, "fields", columns.count) {
		json_object(json, NULL);
		json_shown(json, "name",
			   i < columns.nr_own ?
				   event->fields[columns.fields[i]] :
				   capture_string(context_field_names[columns.fields[i]]));
		json_array(json, "values");
		for (uint32_t value = 0; value < columns.values[i].count; value++)
			json_owned(json, NULL, columns.values[i].texts[value]);
		json_array_end(json);
		json_object_end(json);
		string_table_free(&columns.values[i].keys);
		free(columns.values[i].texts);
	}
}

static void write_loss(const struct document *document, uint32_t event)
{
	const struct profile *profile = document->profile;

	json_owned(document->json, "loss", describe_loss(profile, event));
	json_array(document->json, "lossTimes");
	for (size_t i = 0; profile->totals[event].lost && i < profile->nr_entries; i++) {
		const struct capture_entry *entry = &profile->entries[i];

		if (entry->lost && entry->event == event)
			json_whole(document->json, entry->time_ns - document->tracks.start_ns);
	}
	json_array_end(document->json);
}

static void write_event(const struct document *document, const struct owners *owners, uint32_t id)
{
	const struct capture_event *event = &document->capture->events[id];
	struct json *json = document->json;

	json_object(json, NULL);
	json_shown(json, "name", event->name);
	json_shown(json, "type", event->type);
	json_string(json, "unit", event->unit == CAPTURE_UNIT_NS ? "ns" : unit_name(event));
	json_truth(json, "lasts", event_lasts(event));
	write_loss(document, id);
	write_samples(document, owners, id);
	json_object_end(json);
}

void html_write_data(FILE *out, const struct profile *profile)
{
	struct string_table notices = list_notices(profile);
	struct document document;
	struct owners owners;
	struct json *json;

	document_begin(&document, profile, out);
	json = document.json;
	json_shown(json, "name", capture_string(profile->name));
	json_uint(json, "started", document_unix_ms(&document));
	json_uint(json, "duration", document.tracks.end_ns - document.tracks.start_ns);
	json_truth(json, "incomplete", profile->incomplete);
	json_for_each(i, json, "notices", notices.count)
		json_string(json, NULL, notices.strings[i]);
	string_table_free(&notices);

	write_processes(&document);
	write_threads(&document);
	write_methods(&document);
	write_stacks(&document);
	write_requests(&document, &owners);
	json_for_each(event, json, "events", profile->capture.nr_events) {
		if (profile_shows(profile, event))
			write_event(&document, &owners, event);
	}
	owners_free(&owners);
	document_end(&document);
}
