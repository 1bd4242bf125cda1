/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* --annotate: a method's source, with the share of each line. */
#ifndef RPROF_REPORT_EXPORT_ANNOTATE_H
#define RPROF_REPORT_EXPORT_ANNOTATE_H

#include "report/export/export.h"

/* Files are looked for under @directory first, unless it is NULL. Returns an exit status. */
int print_annotated(const struct report *report, const char *method, const char *directory);

#endif
