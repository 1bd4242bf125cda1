// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Passes a dump's lines on, with allocation sites if a capture gives them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "lib/heap_format.h"
#include "lib/json.h"
#include "lib/text.h"
#include "report/heap/copy.h"
#include "report/heap/mend.h"

#define LAST_LINE ROOT_LINE "\"" DUMP_LAST_ROOT "\""
#define LINE_END "}\n"
#define BLOCK_BYTES (1 << 18)
/* More than the last line has. */
#define TAIL_BYTES 2048

static bool starts_with(const char *line, const char *prefix)
{
	return !strncmp(line, prefix, strlen(prefix));
}

/* Ruby and rprofctl both start an object's line with its address. */
static const struct birth *birth_on_line(const struct graph *graph, const struct births *births,
					 const char *line, size_t len)
{
	const char *text = line + strlen(OBJECT_LINE);
	uint64_t address;

	if (!starts_with(line, OBJECT_LINE) || strcmp(line + len - strlen(LINE_END), LINE_END) ||
	    !address_parse(text, strcspn(text, "\""), &address) || strstr(line, ", \"file\":"))
		return NULL;
	return birth_of(births, graph_object(graph, address));
}

static void put_text(FILE *out, const char *key, const char *text)
{
	struct json *json = json_new(out);

	fprintf(out, ", \"%s\":", key);
	json_string(json, NULL, text);
	json_free(json);
}

static void put_birth(FILE *out, const struct birth *birth)
{
	put_text(out, "file", birth->file);
	fprintf(out, ", \"line\":%" PRId32, birth->line);
	put_text(out, "method", birth->method);
	fprintf(out, ", \"generation\":%" PRIu32 LINE_END, birth->generation);
}

/* Ruby writes the names of classes and files as they are. */
static void show_line(FILE *out, const char *line, size_t len)
{
	const bool ends = line[len - 1] == '\n';
	char *text = text_for_terminal(line, len - ends);

	fprintf(out, "%s%s", text, ends ? "\n" : "");
	free(text);
}

bool copy_with_sites(FILE *in, FILE *out, bool to_terminal, const struct graph *graph,
		     const struct births *births)
{
	char *line = NULL;
	bool ended = false;
	size_t room = 0;
	ssize_t len;

	while (!ferror(out) && (len = getline(&line, &room, in)) > 0) {
		const struct birth *birth = birth_on_line(graph, births, line, len);
		const char *end = line + len - (birth ? strlen(LINE_END) : 0), *rest = line;

		if (birth && !graph->pid && is_as_ruby_wrote(line))
			rest = mark_as_mended(out, line);
		if (to_terminal)
			show_line(out, rest, end - rest);
		else
			fwrite(rest, 1, end - rest, out);
		if (birth)
			put_birth(out, birth);
		ended = starts_with(line, LAST_LINE);
	}
	free(line);
	return ended;
}

bool copy_dump(FILE *in, FILE *out)
{
	static char block[TAIL_BYTES + BLOCK_BYTES];
	size_t len;

	/* The bytes before a block are the last that came before it. */
	while (!ferror(out) && (len = fread(block + TAIL_BYTES, 1, BLOCK_BYTES, in))) {
		fwrite(block + TAIL_BYTES, 1, len, out);
		memmove(block, block + len, TAIL_BYTES);
	}
	return memmem(block, TAIL_BYTES, "\n" LAST_LINE, strlen("\n" LAST_LINE));
}
