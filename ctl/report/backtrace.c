// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeps the text of each frame, and which of them each node has. */
#include <stdlib.h>

#include "report/backtrace.h"
#include "util/array.h"

/* A node's parent and text are repeated here, so that a step outwards waits for memory once. */
struct link {
	uint32_t parent;
	uint32_t len;
	const char *text; /* NULL until it is needed */
};

struct backtraces {
	const struct capture *capture;
	const char *separator;
	void (*spell)(FILE *out, const struct capture *capture, struct capture_location location);
	struct pair_table locations;
	struct capture_text *texts; /* of each location, with the separator */
	uint32_t nr_texts;
	struct link *links; /* of each node */
	uint32_t nr_links;
	char *buffer;
	size_t room;
	struct capture_location frames[CAPTURE_MAX_DEPTH];
};

struct backtraces *backtraces_new(const struct capture *capture, const char *separator,
				  void (*spell)(FILE *out, const struct capture *capture,
						struct capture_location location))
{
	struct backtraces *backtraces = xzalloc(sizeof(*backtraces));

	backtraces->capture = capture;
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
	free(backtraces->buffer);
	free(backtraces);
}

static struct capture_text text_of(struct backtraces *backtraces, struct capture_location location)
{
	const uint32_t index = intern_pair(&backtraces->locations, location.frame, location.place);
	struct text_stream stream;

	if (index < backtraces->nr_texts)
		return backtraces->texts[index];
	text_stream_open(&stream);
	backtraces->spell(stream.out, backtraces->capture, location);
	fputs(backtraces->separator, stream.out);
	text_stream_close(&stream);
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

		backtraces->links[node].text = text.data;
		backtraces->links[node].len = text.len;
	}
}

struct capture_text backtrace_of(struct backtraces *backtraces, uint32_t node, uint32_t max_frames)
{
	size_t len = 0;

	link_stack(backtraces, node);
	for (; node != CAPTURE_ROOT && max_frames--; node = backtraces->links[node].parent) {
		const struct link *link = &backtraces->links[node];

		if (len + link->len > backtraces->room) {
			backtraces->room = 2 * (len + link->len);
			backtraces->buffer = xreallocarray(backtraces->buffer, backtraces->room, 1);
		}
		memcpy(backtraces->buffer + len, link->text, link->len);
		len += link->len;
	}
	if (!len)
		return (struct capture_text){ "", 0 };
	return (struct capture_text){ backtraces->buffer, len - strlen(backtraces->separator) };
}
