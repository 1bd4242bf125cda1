/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What rprof-report does with heap dumps. An int is an exit status, and its error is printed. */
#ifndef RPROF_REPORT_HEAP_HEAP_H
#define RPROF_REPORT_HEAP_HEAP_H

#include "report/heap/load.h"
#include "report/job/job.h"

/* rprof-report heap QUERY ...; argv[0] is "heap". */
int heap_main(int argc, char **argv);

/* Whether either input of a diff starts as a heap dump does. */
bool is_heap_diff(const struct job *job);
int heap_diff(struct job *job);

/* Of two @sources, the earlier first. With a @top of 0, tables have their usual length. */
int heap_compare(FILE *out, const struct dump_source *sources, uint32_t top);

#endif
