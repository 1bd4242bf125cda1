/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The tables that all threads of a Firefox profile share. */
#ifndef RPROF_REPORT_FIREFOX_TABLES_H
#define RPROF_REPORT_FIREFOX_TABLES_H

#include "report/viewer/document.h"

/* A category's number is its enum origin. */
void firefox_write_categories(struct json *json);

/* The strings start with the name of each event, by its id, and then the name for loss. */
void firefox_write_shared(const struct document *document);

/* Firefox has no node for the empty stack. */
static inline uint32_t firefox_stack(const struct document *document,
				     const struct capture_entry *sample)
{
	return document->stacks.node_of[sample->node] - 1;
}

#endif
