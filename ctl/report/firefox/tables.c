// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes a Firefox profile's strings, functions, frames and stacks, a column at a time. */
#include <stdlib.h>

#include "lib/array.h"
#include "report/firefox/tables.h"
#include "report/viewer/origin.h"

/* Distinct texts, which are in the profile's strings from @base on. */
struct names {
	struct string_table keys;
	struct capture_text *texts;
	uint32_t count;
	uint32_t base;
};

void firefox_write_categories(struct json *json)
{
	json_for_each(origin, json, "categories", NR_ORIGINS) {
		json_object(json, NULL);
		json_string(json, "name", origin_names[origin].title);
		json_string(json, "color", origin_names[origin].colour);
		json_literal(json, "subcategories", "[\"Other\"]");
		json_object_end(json);
	}
}

/* A column whose @length values are all @literal. */
static void fill(struct json *json, const char *key, const char *literal, size_t length)
{
	json_for_each(i, json, key, length)
		json_literal(json, NULL, literal);
}

static void count_from(struct json *json, const char *key, uint32_t first, uint32_t length)
{
	json_for_each(i, json, key, length)
		json_whole(json, first + i);
}

static void begin_table(struct json *json, const char *key, size_t length)
{
	json_object(json, key);
	json_uint(json, "length", length);
}

/* Writes the number of @text, or @none if it is empty. */
static void write_name(struct json *json, struct names *names, struct capture_text text,
		       const char *none)
{
	uint32_t number;

	if (!text.len) {
		json_literal(json, NULL, none);
		return;
	}
	number = intern_string(&names->keys, text.data, text.len);
	if (number == names->count)
		array_append(names->texts, names->count, text);
	json_whole(json, number);
}

/* Ruby passes for JavaScript, so that the viewer's filter on that hides the native frames. */
static void write_functions(const struct document *document, uint32_t first_label,
			    struct names *paths, struct names *gems)
{
	const struct capture_function *const *functions = document->stacks.functions;
	const uint32_t count = document->stacks.nr_functions;
	struct json *json = document->json;

	begin_table(json, "funcTable", count);
	count_from(json, "name", first_label, count);
	json_for_each(i, json, "isJS", count)
		json_truth(json, NULL, functions[i]->kind == CAPTURE_RUBY);
	json_for_each(i, json, "relevantForJS", count)
		json_truth(json, NULL,
			   functions[i]->kind != CAPTURE_NATIVE &&
				   functions[i]->kind != CAPTURE_KERNEL);
	json_for_each(i, json, "source", count)
		write_name(json, paths, functions[i]->path, "null");
	json_for_each(i, json, "resource", count)
		write_name(json, gems, gem_of_function(functions[i]), "-1");
	fill(json, "lineNumber", "null", count);
	fill(json, "columnNumber", "null", count);
	json_object_end(json);
}

static void write_frames(const struct document *document)
{
	const struct used_stacks *stacks = &document->stacks;
	const uint32_t count = stacks->nr_frames;
	struct json *json = document->json;

	begin_table(json, "frameTable", count);
	json_for_each(i, json, "func", count)
		json_whole(json, stacks->frames[i].function);
	json_for_each(i, json, "category", count)
		json_whole(json, origin_of(stacks->functions[stacks->frames[i].function]));
	json_for_each(i, json, "line", count) {
		if (stacks->frames[i].line > 0)
			json_whole(json, stacks->frames[i].line);
		else
			json_literal(json, NULL, "null");
	}
	fill(json, "column", "null", count);
	fill(json, "subcategory", "0", count);
	fill(json, "address", "-1", count);
	fill(json, "inlineDepth", "0", count);
	fill(json, "nativeSymbol", "null", count);
	fill(json, "innerWindowID", "0", count);
	json_object_end(json);
}

static void write_stacks(const struct document *document)
{
	const struct pair *nodes = document->stacks.nodes + CAPTURE_ROOT + 1;
	const uint32_t count = document->stacks.nr_nodes - 1;
	struct json *json = document->json;

	begin_table(json, "stackTable", count);
	json_for_each(i, json, "prefix", count) {
		if (nodes[i].first == CAPTURE_ROOT)
			json_literal(json, NULL, "null");
		else
			json_whole(json, nodes[i].first - 1);
	}
	json_for_each(i, json, "frame", count)
		json_whole(json, nodes[i].second);
	json_object_end(json);
}

/* A gem is a resource, which the viewer can collapse into one frame. */
static void write_places(struct json *json, const struct names *paths, const struct names *gems)
{
	begin_table(json, "sources", paths->count);
	count_from(json, "filename", paths->base, paths->count);
	fill(json, "id", "null", paths->count);
	json_object_end(json);

	begin_table(json, "resourceTable", gems->count);
	count_from(json, "name", gems->base, gems->count);
	fill(json, "lib", "null", gems->count);
	fill(json, "host", "null", gems->count);
	fill(json, "type", "0", gems->count);
	json_object_end(json);

	json_literal(
		json, "nativeSymbols",
		"{\"length\":0,\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[]}");
}

/* Frees @names. */
static void write_names(struct json *json, struct names *names)
{
	for (uint32_t i = 0; i < names->count; i++)
		json_shown(json, NULL, names->texts[i]);
	string_table_free(&names->keys);
	free(names->texts);
}

void firefox_write_shared(const struct document *document)
{
	const struct capture *capture = document->capture;
	const uint32_t first_label = capture->nr_events + 1;
	struct names paths = { .base = first_label + document->stacks.nr_functions }, gems = {};
	struct json *json = document->json;

	json_object(json, "shared");
	write_functions(document, first_label, &paths, &gems);
	gems.base = paths.base + paths.count;
	write_places(json, &paths, &gems);
	write_frames(document);
	write_stacks(document);

	json_array(json, "stringArray");
	for (uint32_t event = 0; event < capture->nr_events; event++)
		json_shown(json, NULL, capture->events[event].name);
	json_string(json, NULL, "lost");
	for (uint32_t i = 0; i < document->stacks.nr_functions; i++)
		json_shown(json, NULL, document->stacks.functions[i]->label);
	write_names(json, &paths);
	write_names(json, &gems);
	json_array_end(json);
	json_object_end(json);
}
