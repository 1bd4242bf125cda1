/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The markers of a Firefox profile: things that happened, each with its fields and its stack. */
#ifndef RPROF_REPORT_FIREFOX_MARKERS_H
#define RPROF_REPORT_FIREFOX_MARKERS_H

#include "report/viewer/document.h"

void firefox_write_marker_schema(const struct document *document);

/* The markers of @count tracks from @first on and, if @with_loss, one for each loss. */
void firefox_write_markers(const struct document *document, const struct track *first,
			   uint32_t count, bool with_loss);

#endif
