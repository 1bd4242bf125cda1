/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Writes the jsonl format a line at a time. */
#ifndef RPROF_REPORT_EXPORT_JSONL_H
#define RPROF_REPORT_EXPORT_JSONL_H

#include "capture/reader.h"

struct jsonl;

/* @capture may go on growing. */
struct jsonl *jsonl_new(const struct capture *capture, FILE *out);
void jsonl_free(struct jsonl *jsonl);

void jsonl_entry(struct jsonl *jsonl, const struct capture_entry *entry);

#endif
