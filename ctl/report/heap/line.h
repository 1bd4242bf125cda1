/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Parses one line of a heap dump, whether Ruby or rprofctl wrote it. */
#ifndef RPROF_REPORT_HEAP_LINE_H
#define RPROF_REPORT_HEAP_LINE_H

#include "report/heap/graph.h"

enum line_text {
	LINE_TYPE,
	LINE_ROOT,
	LINE_DETAIL, /* an imemo's type, or a T_DATA's */
	LINE_NAME,
	LINE_VALUE,
	LINE_FILE,
	LINE_METHOD,
	LINE_NOTE,
	NR_LINE_TEXTS
};

enum line_number {
	LINE_ADDRESS,
	LINE_CLASS,
	LINE_MEMSIZE,
	LINE_LENGTH,
	LINE_LINE,
	LINE_SCANNED,
	LINE_UNKNOWN,
	LINE_SINGLETON,
	LINE_PID,
	LINE_TIME,
	LINE_COMPLETE,
	LINE_OBJECTS,
	NR_LINE_NUMBERS
};

/* More than PATH_MAX. Longer texts are cut. */
#define LINE_TEXT_SIZE 4100

/* What a line lacks is 0, or empty. */
struct dump_line {
	uint64_t numbers[NR_LINE_NUMBERS];
	bool has_generation;
	size_t lengths[NR_LINE_TEXTS];
	char texts[NR_LINE_TEXTS][LINE_TEXT_SIZE];
};

struct line_parser;

/* Each line's references are added to the edges of @graph. */
struct line_parser *line_parser_new(struct graph *graph);
void line_parser_free(struct line_parser *parser);

/* NULL for what is not one JSON object with a type. The result lasts until the next call. */
const struct dump_line *line_parse(struct line_parser *parser, const char *text, size_t len);

#endif
