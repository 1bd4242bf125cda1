/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* heap dump: passes a dump's lines on, with allocation sites if a capture gives them. */
#ifndef RPROF_REPORT_HEAP_COPY_H
#define RPROF_REPORT_HEAP_COPY_H

#include "report/heap/births.h"

/* Both tell whether the last line was that of a dump by rprofctl. */
bool copy_dump(FILE *in, FILE *out);
bool copy_with_sites(FILE *in, FILE *out, bool to_terminal, const struct graph *graph,
		     const struct births *births);

#endif
