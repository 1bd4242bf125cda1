// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes what requests.js reads: the figures of each name, and the time and ids of each request. */
#include <stdlib.h>
#include <sys/param.h>

#include "lib/text.h"
#include "report/html/packed.h"
#include "report/html/requests.h"

/* The ids of this many requests are one string: a browser is slow to make millions of those. */
#define IDS_IN_CHUNK 1024

static void write_name(struct json *json, const struct endpoint *endpoint)
{
	json_object(json, NULL);
	json_shown(json, "name", endpoint->name);
	json_uint(json, "seen", endpoint->seen);
	json_uint(json, "glimpses", endpoint->glimpses);
	json_uint(json, "whole", endpoint->whole.count);
	json_uint(json, "p50", endpoint->whole.p50_ns);
	json_uint(json, "p99", endpoint->whole.p99_ns);
	json_uint(json, "longest", MAX(endpoint->whole.max_ns, endpoint->longest_part_ns));
	json_truth(json, "longer", endpoint->longest_part_ns > endpoint->whole.max_ns);
	json_uint(json, "total", endpoint->total_ns);
	json_for_each(cost, json, "costs", NR_COSTS)
		json_whole(json, endpoint->costs[cost]);
	json_object_end(json);
}

/* A selection of time may have taken only a part of a request. */
static uint64_t since_start(const struct tracks *tracks, uint64_t time_ns)
{
	return MIN(MAX(time_ns, tracks->start_ns), tracks->end_ns) - tracks->start_ns;
}

static void write_times(const struct document *document)
{
	const struct requests *requests = &document->profile->requests;
	FILE *packed;

	begin_table(document, "times", requests->nr_selected);
	packed = begin_numbers(document);
	for (uint32_t i = 0; i < requests->count; i++) {
		const struct served *served = &requests->list[i];
		const uint64_t from_ns = since_start(&document->tracks, served->timing.first_ns);

		if (!served->selected)
			continue;
		pack(packed, 2 * (uint64_t)served->endpoint + served_is_whole(served));
		pack(packed, from_ns);
		pack(packed, since_start(&document->tracks, served->timing.last_ns) - from_ns);
		pack(packed, served->timing.duration_ns);
	}
	end_table(document);
}

static bool is_plain(struct capture_text id)
{
	bool plain = true;

	for (size_t i = 0; i < id.len; i++)
		plain &= (uint8_t)(id.data[i] - ' ') < 0x7f - ' ' && id.data[i] != '"' &&
			 id.data[i] != '\\';
	return plain;
}

/* As a line of a JSON string. json_string() would take a quarter of all the time. */
static void put_id(FILE *out, struct capture_text id)
{
	if (is_plain(id)) {
		fwrite_unlocked(id.data ?: "", 1, id.len, out);
	} else {
		char *shown = text_for_terminal(id.data, id.len);

		for (const char *at = shown; *at; at++) {
			if (*at == '"' || *at == '\\')
				putc_unlocked('\\', out);
			putc_unlocked(*at, out);
		}
		free(shown);
	}
	fputs_unlocked("\\n", out);
}

/* Two lines for each request, from number @first on. Returns the number after the last. */
static uint32_t write_chunk(const struct document *document, uint32_t first)
{
	const struct requests *requests = &document->profile->requests;
	struct text_stream lines;
	uint32_t next = first;

	text_stream_open(&lines);
	putc('"', lines.out);
	for (uint32_t count = 0; next < requests->count && count < IDS_IN_CHUNK; next++) {
		const struct served *served = &requests->list[next];
		const struct capture_context context = { served->number, .id = served->id };
		struct context_digits digits;

		if (!served->selected)
			continue;
		put_id(lines.out, context_text(&context, CONTEXT_REQUEST_ID, &digits));
		put_id(lines.out, served->trace_id);
		count++;
	}
	putc('"', lines.out);
	json_literal(document->json, NULL, text_stream_close(&lines));
	free(lines.text);
	return next;
}

static void write_ids(const struct document *document)
{
	json_uint(document->json, "idsInChunk", IDS_IN_CHUNK);
	json_array(document->json, "ids");
	for (uint32_t next = 0; next < document->profile->requests.count;)
		next = write_chunk(document, next);
	json_array_end(document->json);
}

static void number_owners(struct owners *owners)
{
	const struct requests *requests = &owners->profile->requests;
	uint32_t last = requests->nr_shown;

	for (uint32_t i = 0; i < requests->nr_shown; i++)
		address_intern(&owners->names, (uintptr_t)requests->endpoints[i].name.data);
	owners->of_served = xreallocarray(NULL, requests->count, sizeof(*owners->of_served));
	for (uint32_t i = 0; i < requests->count; i++)
		owners->of_served[i] = requests->list[i].selected ? ++last : 0;
}

void write_requests(const struct document *document, struct owners *owners)
{
	const struct requests *requests = &document->profile->requests;
	struct json *json = document->json;

	*owners = (struct owners){ .profile = document->profile };
	json_truth(json, "untimed", document->capture->has_contexts && !requests->has_wall);
	if (!requests->nr_selected) {
		json_literal(json, "requests", "null");
		return;
	}
	number_owners(owners);
	json_object(json, "requests");
	json_uint(json, "period", requests->period_ns);
	json_for_each(cost, json, "costs", NR_COSTS)
		json_string(json, NULL, cost_names[cost]);
	json_for_each(i, json, "names", requests->nr_shown)
		write_name(json, &requests->endpoints[i]);
	write_times(document);
	write_ids(document);
	json_object_end(json);
}

uint32_t owner_of(const struct owners *owners, uint64_t request, uint64_t name)
{
	const struct requests *requests = &owners->profile->requests;
	const struct served *served = request ? requests_find(requests, request) : NULL;
	uint32_t index;

	if (served && served->selected)
		return owners->of_served[served - requests->list];
	index = address_find(&owners->names, name);
	return index == ADDRESS_UNKNOWN ? 0 : 1 + index;
}

void owners_free(struct owners *owners)
{
	address_table_free(&owners->names);
	free(owners->of_served);
}
