// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes the profile for the page: names as JSON, and the long tables packed. */
#include <stdlib.h>

#include "report/html/events.h"
#include "report/html/packed.h"
#include "report/print/print.h"
#include "report/viewer/origin.h"

/* What short_path() has left out at the start, without the "<internal:" that RubyGems adds. */
static struct capture_text base_of(struct capture_text path, struct capture_text rest)
{
	const char *root = path.len ? memchr(path.data, '/', rest.data - path.data) : NULL;

	return root ? (struct capture_text){ root, rest.data - root } : (struct capture_text){};
}

static void write_method(const struct document *document, const struct capture_function *function)
{
	const struct capture_text path = short_path(&document->profile->roots, function->path);
	struct json *json = document->json;

	json_object(json, NULL);
	json_shown(json, "label", function->label);
	json_shown(json, "base", base_of(function->path, path));
	json_shown(json, "path", path);
	json_string(json, "origin", origin_names[origin_of(function)].key);
	json_shown(json, "gem", gem_of_function(function));
	if (capture_is_native(function))
		json_truth(json, "native", true);
	json_object_end(json);
}

/*
 * Returns the method of each function, which the caller frees. With @by_label, namesakes are one
 * method, and it has the path of the capture that was read last.
 */
static uint32_t *write_methods(const struct document *document, bool by_label)
{
	const struct used_stacks *stacks = &document->stacks;
	uint32_t *method_of = xreallocarray(NULL, stacks->nr_functions, sizeof(*method_of));
	const struct capture_function **methods = NULL;
	struct string_table labels = {};
	uint32_t count = 0;

	for (uint32_t i = 0; i < stacks->nr_functions; i++) {
		const struct capture_function *function = stacks->functions[i];
		const struct capture_text label = function->label;

		method_of[i] = by_label ? intern_string(&labels, label.data ?: "", label.len) : i;
		if (method_of[i] == count)
			array_append(methods, count, function);
		methods[method_of[i]] = function;
	}
	json_for_each(i, document->json, "methods", count)
		write_method(document, methods[i]);
	string_table_free(&labels);
	free(methods);
	return method_of;
}

static void write_stacks(const struct document *document, const uint32_t *method_of)
{
	const struct used_stacks *stacks = &document->stacks;
	FILE *packed;

	begin_table(document, "frames", stacks->nr_frames);
	packed = begin_numbers(document);
	for (uint32_t i = 0; i < stacks->nr_frames; i++) {
		pack(packed, method_of[stacks->frames[i].function]);
		pack(packed, (uint32_t)stacks->frames[i].line);
	}
	end_table(document);

	/* Most nodes follow their parent at once. */
	begin_table(document, "nodes", stacks->nr_nodes);
	packed = begin_numbers(document);
	for (uint32_t i = 0; i < stacks->nr_nodes; i++) {
		pack(packed, i - stacks->nodes[i].first);
		pack(packed, stacks->nodes[i].second);
	}
	end_table(document);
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

/* Each text once, with the type of the event that it is about. */
static void write_notices(const struct document *document)
{
	const struct capture *capture = document->capture;
	struct string_table written = {};
	struct json *json = document->json;

	json_array(json, "notices");
	for (uint32_t i = 0; i < capture->nr_notices; i++) {
		const struct capture_notice *notice = &capture->notices[i];
		const uint32_t known = written.count;
		char *text = describe_notice(capture, notice);

		if (profile_shows_notice(document->profile, notice) &&
		    intern_text(&written, text) == known) {
			json_object(json, NULL);
			json_string(json, "text", text);
			if (notice->event != CAPTURE_NONE)
				json_shown(json, "type", capture->events[notice->event].type);
			json_object_end(json);
		}
		free(text);
	}
	json_array_end(json);
	string_table_free(&written);
}

void html_write_data(FILE *out, const struct page *page)
{
	struct document document;
	uint32_t *method_of;
	struct json *json;

	document_begin(&document, page->profile, out);
	json = document.json;
	json_shown(json, "name", capture_string(page->name));
	json_uint(json, "started", document_unix_ms(&document));
	json_uint(json, "duration", document.tracks.end_ns - document.tracks.start_ns);
	json_truth(json, "incomplete", page->profile->incomplete);
	write_notices(&document);
	write_processes(&document);
	write_threads(&document);
	method_of = write_methods(&document, page->nr_comparisons);
	write_stacks(&document, method_of);
	free(method_of);
	if (page->nr_comparisons)
		write_comparisons(&document, page);
	else
		write_events(&document);
	document_end(&document);
}
