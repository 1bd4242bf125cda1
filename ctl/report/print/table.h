/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lines up the columns of a table, by the width that a terminal gives each character. */
#ifndef RPROF_REPORT_PRINT_TABLE_H
#define RPROF_REPORT_PRINT_TABLE_H

#include "report/profile/calls.h"

/* More would scroll the hottest off the screen. A file or a pipe gets them all. */
#define TERMINAL_ROWS 30

/* Each @text is fit for a terminal. */
/* The length of the longest start of @text that fits. */
size_t bytes_within(const char *text, size_t columns);
/* Makes room for @text, unless it is very long: that pushes only its own row to the right. */
void widen_column(size_t *columns, const char *text);
/* Prints @text, and the gap to the next column. */
void print_padded(FILE *out, const char *text, size_t columns);

struct method_table {
	FILE *out;
	const struct capture *capture;
	const struct capture_event *event;
	uint64_t weight; /* that is 100% */
	const struct method *methods;
	uint32_t count;
	bool of_groups; /* the methods are frames of --group-by, which have no path */
	bool brief; /* shares only */
};

/* Prints the titles of the columns, and a row for each method. */
void print_methods(const struct method_table *table);

/* Says how many of @count rows were left out, if any. */
void print_rest(FILE *out, uint32_t count, uint32_t shown);

/* Whether NO_COLOR and TERM let a terminal have colours. */
bool colour_is_wanted(void);

#endif
