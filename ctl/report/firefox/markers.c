// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes a thread's markers, and the schema that tells the viewer how to show them. */
#include <stdlib.h>

#include "lib/array.h"
#include "report/firefox/markers.h"
#include "report/firefox/tables.h"
#include "report/print/print.h"
#include "report/profile/value.h"
#include "report/viewer/origin.h"

enum marker_phase {
	PHASE_INSTANT,
	PHASE_INTERVAL
};

/* Keys are numbered, since a field's own name could be one that the viewer reserves. */
static struct number numbered(const char *prefix, uint32_t number)
{
	struct number key;

	snprintf(key.text, sizeof(key.text), "%s%u", prefix, number);
	return key;
}

static void write_schema(struct json *json, const char *name, const struct capture_text *fields,
			 uint32_t nr_fields)
{
	struct text_stream label;

	json_object(json, NULL);
	json_string(json, "name", name);
	json_literal(json, "display", "[\"marker-chart\",\"marker-table\",\"timeline-overview\"]");
	text_stream_open(&label);
	json_for_each(i, json, "fields", nr_fields) {
		fprintf(label.out, "%s{marker.data.field%zu}", i ? ", " : "", i);
		json_object(json, NULL);
		json_string(json, "key", numbered("field", i).text);
		json_shown(json, "label", fields[i]);
		/* The viewer offers to leave these out when a profile is shared. */
		json_string(json, "format", "sanitized-string");
		json_object_end(json);
	}
	json_owned(json, "tableLabel", text_stream_close(&label));
	json_object_end(json);
}

void firefox_write_marker_schema(const struct document *document)
{
	static const struct capture_text loss[] = { { "samples", 7 },
						    { "event", 5 },
						    { "reason", 6 } };

	json_array(document->json, "markerSchema");
	write_schema(document->json, "lost", loss, ARRAY_SIZE(loss));
	for (uint32_t id = 0; id < document->capture->nr_events; id++) {
		const struct capture_event *event = &document->capture->events[id];

		if (profile_shows(document->profile, id) && is_rare(event))
			write_schema(document->json, numbered("event", id).text, event->fields,
				     event->nr_fields);
	}
	json_array_end(document->json);
}

static void write_data(const struct document *document, const struct capture_entry *entry)
{
	struct capture_value values[CAPTURE_MAX_FIELDS];
	struct json *json = document->json;
	uint32_t count;

	json_object(json, NULL);
	if (entry->lost) {
		json_string(json, "type", "lost");
		json_string(json, "field0", spell_count(entry->count).text);
		json_shown(json, "field1", document->capture->events[entry->event].name);
		json_shown(json, "field2", document->capture->reasons[entry->reason]);
	} else {
		json_string(json, "type", numbered("event", entry->event).text);
		count = capture_values(entry->values, values);
		for (uint32_t i = 0; i < count; i++)
			json_owned(json, numbered("field", i).text, value_text(&values[i]));
		json_object(json, "cause");
		json_uint(json, "stack", firefox_stack(document, entry));
		json_object_end(json);
	}
	json_object_end(json);
}

static bool is_interval(const struct document *document, const struct capture_entry *entry)
{
	return !entry->lost && event_lasts(&document->capture->events[entry->event]);
}

static enum origin category_of(const struct document *document, const struct capture_entry *entry)
{
	if (entry->lost)
		return ORIGIN_UNKNOWN;
	return capture_event_is(&document->capture->events[entry->event], "gc") ? ORIGIN_GC :
										  ORIGIN_APP;
}

void firefox_write_markers(const struct document *document, const struct track *first,
			   uint32_t count, bool with_loss)
{
	const struct profile *profile = document->profile;
	const struct capture_entry **markers = NULL;
	struct json *json = document->json;
	size_t nr_markers = 0;

	for (uint32_t t = 0; t < count; t++) {
		if (!is_rare(&document->capture->events[first[t].event]))
			continue;
		for (size_t i = 0; i < first[t].nr_samples; i++)
			array_append(markers, nr_markers, first[t].samples[i]);
	}
	for (size_t i = 0; with_loss && i < profile->nr_entries; i++) {
		if (profile->entries[i].lost)
			array_append(markers, nr_markers, &profile->entries[i]);
	}

	json_object(json, "markers");
	json_uint(json, "length", nr_markers);
	json_for_each(i, json, "name", nr_markers)
		json_whole(json,
			   markers[i]->lost ? document->capture->nr_events : markers[i]->event);
	json_for_each(i, json, "phase", nr_markers)
		json_whole(json,
			   is_interval(document, markers[i]) ? PHASE_INTERVAL : PHASE_INSTANT);
	json_for_each(i, json, "startTime", nr_markers)
		json_ms(json, NULL, document_start_of(document, markers[i]));
	json_for_each(i, json, "endTime", nr_markers)
		json_ms(json, NULL, markers[i]->time_ns - document->tracks.start_ns);
	json_for_each(i, json, "category", nr_markers)
		json_whole(json, category_of(document, markers[i]));
	json_array(json, "data");
	for (size_t i = 0; i < nr_markers && !ferror(document->out); i++)
		write_data(document, markers[i]);
	json_array_end(json);
	json_object_end(json);
	free(markers);
}
