/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads the packed lines that rprof-inspect writes for a query. It is not trusted. */
#ifndef RPROF_REPORT_HEAP_PACKED_H
#define RPROF_REPORT_HEAP_PACKED_H

#include "report/heap/line.h"

#define PACKED_BLOCK_BYTES (1 << 16)

/* Zero all but @fd. */
struct packed_input {
	int fd;
	int error; /* an errno */
	bool ended;
	size_t at, len;
	char bytes[PACKED_BLOCK_BYTES + 2 * PACKED_MAX_MEMBER];
};

/* False at the end of the input, or of what makes sense in it. */
bool line_unpack(struct dump_line *line, struct graph *graph, struct packed_input *in);

#endif
