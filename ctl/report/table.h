/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lines up the columns of a table, by the width that a terminal gives each character. */
#ifndef RPROF_REPORT_TABLE_H
#define RPROF_REPORT_TABLE_H

#include <stdio.h>

#include "capture/capture.h"

/* More would scroll the hottest off the screen. A file or a pipe gets them all. */
#define TERMINAL_ROWS 30

/* Each @text is fit for a terminal. */
size_t columns_of(const char *text);
/* Makes room for @text, unless it is very long: that pushes only its own row to the right. */
void widen_column(size_t *columns, const char *text);
/* Prints @text, and the gap to the next column. */
void print_padded(FILE *out, const char *text, size_t columns);

/* The last two columns of a table of methods, and the end of the line. */
void widen_for_method(size_t *columns, const struct capture_function *function);
void print_method(FILE *out, const struct capture_function *function, size_t columns);

/* Says how many of @count rows were left out, if any. */
void print_rest(FILE *out, uint32_t count, uint32_t shown);

/* Whether NO_COLOR and TERM let a terminal have colours. */
bool colour_is_wanted(void);

#endif
