/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The page's tabs: the events of a capture, or those that two have in common. */
#ifndef RPROF_REPORT_HTML_EVENTS_H
#define RPROF_REPORT_HTML_EVENTS_H

#include "report/html/data.h"
#include "report/viewer/document.h"

/* Each writes the members "events", "requests" and "untimed". */
void write_events(const struct document *document);
void write_comparisons(const struct document *document, const struct page *page);

#endif
