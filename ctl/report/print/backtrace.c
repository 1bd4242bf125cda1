// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps the text of each frame, and which of them each node has. */
#include <stdlib.h>

#include "lib/array.h"
#include "report/print/backtrace.h"

/* A longer frame is spelled each time: a capture may name one long text in any number of them. */
#define MAX_KEPT_TEXT 1024
#define BUFFER_SIZE 16384

/* A node's parent and text are repeated here, so that a step outwards waits for memory once. */
struct link {
	uint32_t parent;
	uint32_t len; /* 0 for a text that is not kept */
	const char *text; /* NULL until it is needed */
};

struct backtraces {
	const struct capture *capture;
	FILE *out;
	const char *separator;
	void (*spell)(FILE *out, const struct capture *capture, struct capture_location location);
	struct pair_table locations;
	struct capture_text *texts; /* of each location, after the separator; or none */
	uint32_t nr_texts;
	struct link *links; /* of each node */
	uint32_t nr_links;
	char buffer[BUFFER_SIZE]; /* a call of stdio for each frame would take most of the time */
	struct capture_location frames[CAPTURE_MAX_DEPTH];
};

struct backtraces *backtraces_new(const struct capture *capture, FILE *out, const char *separator,
				  void (*spell)(FILE *out, const struct capture *capture,
						struct capture_location location))
{
	struct backtraces *backtraces = xzalloc(sizeof(*backtraces));

	backtraces->capture = capture;
	backtraces->out = out;
	backtraces->separator = separator;
	backtraces->spell = spell;
	return backtraces;
}

void backtraces_free(struct backtraces *backtraces)
{
	for (uint32_t i = 0; i < backtraces->nr_texts; i++)
		free((void *)backtraces->texts[i].data);
	free(backtraces->texts);
	pair_table_free(&backtraces->locations);
	free(backtraces->links);
	free(backtraces);
}

static struct capture_text text_of(struct backtraces *backtraces, struct capture_location location)
{
	const uint32_t index = intern_pair(&backtraces->locations, location.frame, location.place);
	struct text_stream stream;

	if (index < backtraces->nr_texts)
		return backtraces->texts[index];
	text_stream_open(&stream);
	fputs(backtraces->separator, stream.out);
	backtraces->spell(stream.out, backtraces->capture, location);
	text_stream_close(&stream);
	if (stream.len > MAX_KEPT_TEXT) {
		free(stream.text);
		stream = (struct text_stream){};
	}
	array_append(backtraces->texts, backtraces->nr_texts,
		     ((struct capture_text){ stream.text, stream.len }));
	return backtraces->texts[index];
}

/* Afterwards @node has a text, and so has each node outside it. */
static void link_stack(struct backtraces *backtraces, uint32_t node)
{
	const struct capture_location *frame = backtraces->frames;

	while (backtraces->nr_links <= node) {
		const struct link link = {
			.parent = backtraces->capture->nodes.pairs[backtraces->nr_links].first
		};

		array_append(backtraces->links, backtraces->nr_links, link);
	}
	if (backtraces->links[node].text)
		return;
	capture_backtrace(backtraces->capture, node, backtraces->frames);
	for (; node != CAPTURE_ROOT && !backtraces->links[node].text;
	     node = backtraces->links[node].parent) {
		const struct capture_text text = text_of(backtraces, *frame++);

		backtraces->links[node].text = text.data ?: "";
		backtraces->links[node].len = text.len;
	}
}

void backtrace_print(struct backtraces *backtraces, uint32_t innermost, uint32_t max_frames)
{
	size_t len = 0, skipped = strlen(backtraces->separator);
	uint32_t node = innermost, nr_located = 0;
	FILE *out = backtraces->out;

	link_stack(backtraces, innermost);
	for (uint32_t i = 0; node != CAPTURE_ROOT && i < max_frames; i++, skipped = 0) {
		const struct link *link = &backtraces->links[node];

		node = link->parent;
		if (!link->len || len + link->len > BUFFER_SIZE) {
			fwrite_unlocked(backtraces->buffer, 1, len, out);
			len = 0;
			if (ferror(out))
				return;
		}
		if (link->len) {
			memcpy(backtraces->buffer + len, link->text + skipped, link->len - skipped);
			len += link->len - skipped;
			continue;
		}
		if (!nr_located)
			nr_located = capture_backtrace(backtraces->capture, innermost,
						       backtraces->frames);
		fputs(backtraces->separator + skipped, out);
		backtraces->spell(out, backtraces->capture, backtraces->frames[i]);
	}
	fwrite_unlocked(backtraces->buffer, 1, len, out);
}

void backtrace_print_site(struct backtraces *backtraces, uint32_t innermost, uint32_t max_frames,
			  const char *gap)
{
	const struct capture *capture = backtraces->capture;
	uint32_t node = innermost, depth = 0;
	bool has_native = false;

	if (!max_frames || !capture->has_native)
		return;
	for (; node != CAPTURE_ROOT; node = capture->nodes.pairs[node].first, depth++) {
		const struct capture_function *function =
			capture_function_of(capture, capture->nodes.pairs[node].second);

		if (capture_is_ruby_level(function))
			break;
		has_native |= capture_is_native(function);
	}
	if (node == CAPTURE_ROOT || depth < max_frames || !has_native)
		return;
	fputs(depth > max_frames ? gap : "", backtraces->out);
	fputs(backtraces->separator, backtraces->out);
	backtrace_print(backtraces, node, 1);
}
