// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The jsonl format: one object a line for each sample, loss and notice. */
#include <stdlib.h>

#include "report/export.h"
#include "report/export/jsonl.h"
#include "report/notices.h"
#include "report/value.h"
#include "util/array.h"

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
	json_uint(json, "weight", entry->weight);
	json_array(json, "frames");
	for (uint32_t i = 0; i < depth; i++)
		write_frame(jsonl, jsonl->backtrace[i]);
	json_array_end(json);
	json_object(json, "fields");
	json_fields(json, event, entry->values);
}

/* Loss and notices have a sample's keys, so that a script needs no special case. */
static void begin_remark(struct jsonl *jsonl, const char *name, uint64_t time_ns, uint64_t weight,
			 uint32_t event)
{
	struct json *json = jsonl->json;

	json_string(json, "event", name);
	json_uint(json, "time_ns", time_ns);
	json_uint(json, "pid", 0);
	json_uint(json, "tid", 0);
	json_string(json, "thread", NULL);
	json_uint(json, "weight", weight);
	json_array(json, "frames");
	json_array_end(json);
	json_object(json, "fields");
	json_text(json, "event",
		  event == CAPTURE_NONE ? (struct capture_text){} :
					  jsonl->capture->events[event].name);
}

/* Closes the fields, and the object around them. */
static void end_line(struct json *json)
{
	json_object_end(json);
	json_object_end(json);
	json_end_line(json);
}

void jsonl_entry(struct jsonl *jsonl, const struct capture_entry *entry)
{
	json_object(jsonl->json, NULL);
	if (entry->lost) {
		begin_remark(jsonl, "lost", entry->time_ns, entry->count, entry->event);
		json_text(jsonl->json, "reason", jsonl->capture->reasons[entry->reason]);
	} else {
		write_sample(jsonl, entry);
	}
	end_line(jsonl->json);
}

void jsonl_notice(struct jsonl *jsonl, const struct capture_notice *notice)
{
	json_object(jsonl->json, NULL);
	begin_remark(jsonl, "notice", notice->time_ns, 0, notice->event);
	json_text(jsonl->json, "text", notice->text);
	end_line(jsonl->json);
}

struct jsonl *jsonl_new(const struct capture *capture, FILE *out)
{
	struct jsonl *jsonl = xzalloc(sizeof(*jsonl));

	jsonl->capture = capture;
	jsonl->json = json_new(out);
	return jsonl;
}

void jsonl_free(struct jsonl *jsonl)
{
	if (!jsonl)
		return;
	for (uint32_t i = 0; i < jsonl->cache.count; i++)
		free((void *)jsonl->cache.objects[i].data);
	free(jsonl->cache.objects);
	pair_table_free(&jsonl->cache.locations);
	json_free(jsonl->json);
	free(jsonl);
}

static int by_time(const void *left, const void *right)
{
	const struct capture_notice *a = *(void *const *)left, *b = *(void *const *)right;

	return compare(a->time_ns, b->time_ns) ?: (a > b) - (a < b);
}

/* The list ends in NULL. */
static const struct capture_notice **notices_by_time(const struct profile *profile)
{
	const struct capture *capture = &profile->capture;
	const struct capture_notice **notices =
		xzalloc((capture->nr_notices + 1) * sizeof(*notices));
	uint32_t count = 0;

	/* Whoever asks for one event counts its lines, and a snapshot is one object a thread. */
	if (profile->selection.event || profile->selection.live ||
	    (capture->nr_events && capture_event_is(capture->events, "snapshot"))) {
		say_notices(profile);
		return notices;
	}
	for (uint32_t i = 0; i < capture->nr_notices; i++) {
		if (profile_shows_notice(profile, &capture->notices[i]))
			notices[count++] = &capture->notices[i];
	}
	qsort(notices, count, sizeof(*notices), by_time);
	return notices;
}

void export_jsonl(const struct report *report)
{
	const struct profile *profile = report->profile;
	const struct capture_notice **notices = notices_by_time(profile), **next = notices;
	struct jsonl *jsonl = jsonl_new(&profile->capture, report->out);

	for (size_t i = 0; i < profile->nr_entries && !ferror(report->out); i++) {
		while (*next && (*next)->time_ns < profile->entries[i].time_ns)
			jsonl_notice(jsonl, *next++);
		jsonl_entry(jsonl, &profile->entries[i]);
	}
	while (*next)
		jsonl_notice(jsonl, *next++);
	jsonl_free(jsonl);
	free(notices);
}
