// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The jsonl format: one object a line for each sample and each loss. */
#include <inttypes.h>
#include <stdlib.h>

#include "lib/array.h"
#include "report/export/export.h"
#include "report/print/backtrace.h"
#include "report/profile/value.h"

/* The members of an object that are the same in many, as JSON with no closing brace. */
struct fragments {
	struct capture_text *texts;
	uint32_t count;
};

struct jsonl {
	const struct capture *capture;
	FILE *out;
	struct json *json;
	struct fragments events;
	struct fragments threads;
	struct backtraces *backtraces;
};

static void json_text(struct json *json, const char *key, struct capture_text text)
{
	json_bytes(json, key, text.data, text.len);
}

static void write_frame(FILE *out, const struct capture *capture, struct capture_location location)
{
	const struct capture_function *function = capture_function_of(capture, location.frame);
	struct json *json = json_new(out);

	json_object(json, NULL);
	json_text(json, "label", function->label);
	if (function->ruby_label.data)
		json_text(json, "ruby_label", function->ruby_label);
	json_text(json, "path", capture_function_of(capture, location.place)->path);
	json_int(json, "line", capture->frames[location.place].line);
	json_string(json, "kind", capture_kind_name(function->kind));
	json_object_end(json);
	json_free(json);
}

static void write_event(struct json *json, const struct capture *capture, uint32_t event)
{
	json_text(json, "event", capture->events[event].name);
}

static void write_thread(struct json *json, const struct capture *capture, uint32_t thread)
{
	json_uint(json, "pid", capture->threads[thread].pid);
	json_uint(json, "tid", capture->threads[thread].tid);
	json_text(json, "thread", capture->threads[thread].name);
}

static void put_fragment(struct jsonl *jsonl, struct fragments *fragments, uint32_t id,
			 void (*write)(struct json *, const struct capture *, uint32_t))
{
	while (fragments->count <= id) {
		struct text_stream stream;
		struct json *json;

		text_stream_open(&stream);
		json = json_new(stream.out);
		json_object(json, NULL);
		write(json, jsonl->capture, fragments->count);
		json_free(json);
		text_stream_close(&stream);
		array_append(fragments->texts, fragments->count,
			     ((struct capture_text){ stream.text, stream.len }));
	}
	fwrite_unlocked(fragments->texts[id].data + 1, 1, fragments->texts[id].len - 1, jsonl->out);
}

static void fragments_free(struct fragments *fragments)
{
	for (uint32_t i = 0; i < fragments->count; i++)
		free((void *)fragments->texts[i].data);
	free(fragments->texts);
}

/* Samples come by the million, so their lines are put together from what yajl wrote earlier. */
static void write_sample(struct jsonl *jsonl, const struct capture_entry *entry)
{
	const struct capture_event *event = &jsonl->capture->events[entry->event];
	struct context_fields context;
	FILE *out = jsonl->out;

	putc_unlocked('{', out);
	put_fragment(jsonl, &jsonl->events, entry->event, write_event);
	fprintf(out, ",\"time_ns\":%" PRIu64 ",", entry->time_ns);
	put_fragment(jsonl, &jsonl->threads, entry->thread, write_thread);
	if (entry->context && entry->context->request)
		fprintf(out, ",\"request_number\":%" PRIu64, entry->context->request);
	fprintf(out, ",\"weight\":%" PRIu64 ",\"frames\":[", entry->weight);
	backtrace_print(jsonl->backtraces, entry->node, UINT32_MAX);
	if (!entry->values && !entry->context) {
		fputs_unlocked("],\"fields\":{}}\n", out);
		return;
	}
	fputs_unlocked("],\"fields\":", out);
	json_object(jsonl->json, NULL);
	json_fields(jsonl->json, event, entry->values);
	context_fields(event, entry->context, &context);
	for (uint32_t i = 0; i < context.count; i++)
		json_text(jsonl->json, context.names[i], context.values[i].text);
	json_object_end(jsonl->json);
	putc_unlocked('}', out);
	json_end_line(jsonl->json);
}

/* It has a sample's keys, so that a script needs no special case. */
static void write_loss(struct jsonl *jsonl, const struct capture_entry *entry)
{
	struct json *json = jsonl->json;

	json_object(json, NULL);
	json_string(json, "event", "lost");
	json_uint(json, "time_ns", entry->time_ns);
	json_uint(json, "pid", 0);
	json_uint(json, "tid", 0);
	json_string(json, "thread", NULL);
	json_uint(json, "weight", entry->count);
	json_array(json, "frames");
	json_array_end(json);
	json_object(json, "fields");
	write_event(json, jsonl->capture, entry->event);
	json_text(json, "reason", jsonl->capture->reasons[entry->reason]);
	json_object_end(json);
	json_object_end(json);
	json_end_line(json);
}

void jsonl_entry(struct jsonl *jsonl, const struct capture_entry *entry)
{
	if (entry->lost)
		write_loss(jsonl, entry);
	else
		write_sample(jsonl, entry);
}

void jsonl_request(struct jsonl *jsonl, const struct served *served)
{
	const struct capture_context context = { served->number, served->name, served->id,
						 .trace_id = served->trace_id };
	struct json *json = jsonl->json;
	const char *whole = served_is_whole(served) ? "true" : "false";
	struct context_fields fields;

	json_object(json, NULL);
	json_string(json, "event", "request");
	json_uint(json, "time_ns", served->timing.last_ns);
	write_thread(json, jsonl->capture, served->thread);
	json_uint(json, "request_number", served->number);
	json_uint(json, "weight", served->timing.duration_ns);
	json_array(json, "frames");
	json_array_end(json);
	json_object(json, "fields");
	context_fields(&(struct capture_event){}, &context, &fields);
	for (uint32_t i = 0; i < fields.count; i++)
		json_text(json, fields.names[i], fields.values[i].text);
	json_verbatim(json, "whole", whole, strlen(whole));
	json_object(json, "split");
	for (enum cost cost = 0; cost < NR_COSTS; cost++)
		json_uint(json, cost_names[cost], served->timing.costs[cost]);
	json_object_end(json);
	json_object_end(json);
	json_object_end(json);
	json_end_line(json);
}

struct jsonl *jsonl_new(const struct capture *capture, FILE *out)
{
	struct jsonl *jsonl = xzalloc(sizeof(*jsonl));

	jsonl->capture = capture;
	jsonl->out = out;
	jsonl->json = json_new(out);
	jsonl->backtraces = backtraces_new(capture, out, ",", write_frame);
	return jsonl;
}

void jsonl_free(struct jsonl *jsonl)
{
	if (!jsonl)
		return;
	backtraces_free(jsonl->backtraces);
	fragments_free(&jsonl->events);
	fragments_free(&jsonl->threads);
	json_free(jsonl->json);
	free(jsonl);
}

void export_jsonl(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct jsonl *jsonl = jsonl_new(&profile->capture, report->out);

	for (size_t i = 0; i < profile->journal.count && !ferror(report->out); i++) {
		struct capture_context context;
		const struct capture_entry entry = journal_at(&profile->journal, i, &context);

		jsonl_entry(jsonl, &entry);
	}
	jsonl_free(jsonl);
}
