// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The jsonl format: one object a line for each sample and each loss. */
#include <stdlib.h>

#include "report/export.h"
#include "util/array.h"
#include "util/json.h"

/* Nearly all of the output is the same few frames, so each is turned into JSON once. */
struct frame_cache {
	struct pair_table locations;
	struct capture_text *objects;
	uint32_t count;
};

struct jsonl {
	const struct capture *capture;
	struct json *json;
	struct frame_cache cache;
	struct capture_location backtrace[CAPTURE_MAX_DEPTH];
};

static void json_text(struct json *json, const char *key, struct capture_text text)
{
	json_bytes(json, key, text.data, text.len);
}

static struct capture_text render_frame(const struct capture *capture,
					struct capture_location location)
{
	const struct capture_function *function = capture_function_of(capture, location.frame);
	struct text_stream stream;
	struct json *json;

	text_stream_open(&stream);
	json = json_new(stream.out);
	json_object(json, NULL);
	json_text(json, "label", function->label);
	json_text(json, "path", capture_function_of(capture, location.place)->path);
	json_int(json, "line", capture->frames[location.place].line);
	json_string(json, "kind", capture_kind_name(function->kind));
	json_object_end(json);
	json_free(json);
	text_stream_close(&stream);
	return (struct capture_text){ stream.text, stream.len };
}

static void write_frame(struct jsonl *jsonl, struct capture_location location)
{
	struct frame_cache *cache = &jsonl->cache;
	const uint32_t index = intern_pair(&cache->locations, location.frame, location.place);

	if (index == cache->count)
		array_append(cache->objects, cache->count, render_frame(jsonl->capture, location));
	json_verbatim(jsonl->json, NULL, cache->objects[index].data, cache->objects[index].len);
}

static void write_sample(struct jsonl *jsonl, const struct capture_entry *entry)
{
	const struct capture_event *event = &jsonl->capture->events[entry->event];
	const struct capture_thread *thread = &jsonl->capture->threads[entry->thread];
	const uint32_t depth = capture_backtrace(jsonl->capture, entry->node, jsonl->backtrace);
	struct json *json = jsonl->json;

	json_text(json, "event", event->name);
	json_uint(json, "time_ns", entry->time_ns);
	json_uint(json, "pid", thread->pid);
	json_uint(json, "tid", thread->tid);
	json_text(json, "thread", thread->name);
	json_uint(json, "weight", event->weight);
	json_array(json, "frames");
	for (uint32_t i = 0; i < depth; i++)
		write_frame(jsonl, jsonl->backtrace[i]);
	json_array_end(json);
	json_object(json, "fields");
	json_object_end(json);
}

/* It has a sample's keys, so that a script needs no special case. */
static void write_loss(struct jsonl *jsonl, const struct capture_entry *entry)
{
	struct json *json = jsonl->json;

	json_string(json, "event", "lost");
	json_uint(json, "time_ns", entry->time_ns);
	json_uint(json, "pid", 0);
	json_uint(json, "tid", 0);
	json_string(json, "thread", NULL);
	json_uint(json, "weight", entry->count);
	json_array(json, "frames");
	json_array_end(json);
	json_object(json, "fields");
	json_text(json, "event", jsonl->capture->events[entry->event].name);
	json_text(json, "reason", jsonl->capture->reasons[entry->reason]);
	json_object_end(json);
}

void export_jsonl(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct jsonl *jsonl = xzalloc(sizeof(*jsonl));

	jsonl->capture = &profile->capture;
	jsonl->json = json_new(report->out);
	for (size_t i = 0; i < profile->nr_entries && !ferror(report->out); i++) {
		const struct capture_entry *entry = &profile->entries[i].entry;

		json_object(jsonl->json, NULL);
		if (entry->lost)
			write_loss(jsonl, entry);
		else
			write_sample(jsonl, entry);
		json_object_end(jsonl->json);
		json_end_line(jsonl->json);
	}

	for (uint32_t i = 0; i < jsonl->cache.count; i++)
		free((void *)jsonl->cache.objects[i].data);
	free(jsonl->cache.objects);
	pair_table_free(&jsonl->cache.locations);
	json_free(jsonl->json);
	free(jsonl);
}
