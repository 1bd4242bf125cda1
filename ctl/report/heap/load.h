/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads a heap dump into a graph, in one pass, and trusts none of it. */
#ifndef RPROF_REPORT_HEAP_LOAD_H
#define RPROF_REPORT_HEAP_LOAD_H

#include "lib/log.h"
#include "report/heap/graph.h"

struct dump_source {
	FILE *in;
	int fd; /* that @in reads */
	const char *name;
	bool live; /* rprofctl is writing it, and tells the user what it has noted */
	bool packed; /* then only @fd is read */
	FILE *copy; /* gets every line, if it is set */
};

enum load_status {
	LOAD_WHOLE,
	LOAD_RECENT, /* all that dump_all(since:) writes: the objects that are young enough */
	LOAD_PART, /* the dump is cut or damaged, and the graph has what could be read */
	LOAD_NOTHING,
};

/* Any status but LOAD_WHOLE has been explained to the user. */
enum load_status graph_load(struct graph *graph, const struct dump_source *source);

#endif
