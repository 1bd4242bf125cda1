/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Escapes the names that ObjectSpace.dump_all writes as they are, which makes its lines JSON. */
#ifndef RPROF_REPORT_HEAP_MEND_H
#define RPROF_REPORT_HEAP_MEND_H

#include <stdio.h>

#include "lib/base.h"

/*
 * Whether @line starts an object as Ruby does, with a space after the address. A line that has been
 * mended has none, nor has one that a tool such as jq has written, so no name is escaped twice.
 */
bool is_as_ruby_wrote(const char *line);

/* Writes the start of such a line without that space, and returns the rest. */
const char *mark_as_mended(FILE *out, const char *line);

/* For such a line, with all its newlines: NULL, or a copy to be freed, whose length @len gets. */
char *mend(const char *text, size_t *len);

#endif
