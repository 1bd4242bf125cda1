/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The table of methods, and the columns that other tables have in common with it. */
#ifndef RPROF_REPORT_PRINT_METHODS_H
#define RPROF_REPORT_PRINT_METHODS_H

#include "report/print/table.h"
#include "report/profile/calls.h"

/* With these, the two shares, a label and a path fit 80 columns. */
#define LABEL_COLUMNS 40
#define PATH_COLUMNS 20

struct method_table {
	FILE *out;
	const struct style *style;
	const struct profile *profile;
	uint32_t event; /* whose weight is 100% */
	const struct method *methods;
	uint32_t count;
	bool of_groups; /* the methods are frames of --group-by, which have no path */
	bool brief; /* shares only */
};

/* Prints the titles of the columns, and a row for each method. */
void print_methods(const struct method_table *methods);

/* A percentage and, unless the table is brief, the weight, whose column is @spare. */
void add_share_columns(struct table *table, const struct method_table *methods, const char *title,
		       uint8_t spare);
void add_share(struct table *table, const struct method_table *methods, uint64_t weight);

void add_path_column(struct table *table);
/* The short path of @function, or else its kind. The caller frees it. */
char *describe_path(const struct profile *profile, const struct capture_function *function);

#endif
