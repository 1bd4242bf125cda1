/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* One line of a heap dump, whether Ruby or rprofctl wrote it. */
#ifndef RPROF_REPORT_HEAP_LINE_H
#define RPROF_REPORT_HEAP_LINE_H

#include "lib/heap_format.h"
#include "report/heap/graph.h"

/* More than PATH_MAX. Longer texts are cut. */
#define LINE_TEXT_SIZE 4100

/* What a line lacks is 0. Its references are added to the edges of the graph. */
struct dump_line {
	uint64_t numbers[NR_LINE_NUMBERS];
	uint16_t lengths[NR_LINE_TEXTS];
	uint8_t kind; /* of a packed line; see struct packed_object */
	bool has_generation;
	bool may_be_raw; /* if Ruby wrote it, a name may have been misread; see mend.h */
	uint8_t skipped_len; /* these two last from one line to the next, and start as 0 */
	char skipped[128];
	char texts[NR_LINE_TEXTS][LINE_TEXT_SIZE];
};

static inline void line_clear(struct dump_line *line)
{
	/* In two parts, or the compiler takes a string instruction, which is slow to start. */
	memset(line->numbers, 0, LINE_UNKNOWN * sizeof(*line->numbers));
	memset(line->numbers + LINE_UNKNOWN, 0,
	       (NR_LINE_NUMBERS - LINE_UNKNOWN) * sizeof(*line->numbers));
	memset(line->lengths, 0, sizeof(line->lengths));
	line->kind = 0;
	line->has_generation = false;
	line->may_be_raw = false;
}

static inline void line_set_text(struct dump_line *line, enum line_text which, const char *bytes,
				 size_t len)
{
	line->lengths[which] = len < LINE_TEXT_SIZE ? len : LINE_TEXT_SIZE - 1;
	*(char *)mempcpy(line->texts[which], bytes, line->lengths[which]) = '\0';
}

static inline const char *line_text(const struct dump_line *line, enum line_text which)
{
	return line->lengths[which] ? line->texts[which] : "";
}

/* False for what is not one JSON object with a type. @text must be followed by a NUL somewhere. */
bool line_parse(struct dump_line *line, struct graph *graph, const char *text, size_t len);

#endif
