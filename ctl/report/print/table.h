/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lines up the columns of a table, by the width that a terminal gives each character. */
#ifndef RPROF_REPORT_PRINT_TABLE_H
#define RPROF_REPORT_PRINT_TABLE_H

#include "lib/base.h"

/* More would scroll the hottest off the screen. A file or a pipe gets them all. */
#define TERMINAL_ROWS 30
#define ALL_ROWS UINT32_MAX
/* The table of requests has the most. */
#define MAX_TABLE_COLUMNS 16

enum sort {
	SORT_UNSAID,
	SORT_SELF,
	SORT_TOTAL,
};

/* How tables look. */
struct style {
	uint32_t rows; /* the most of each */
	uint32_t columns; /* of the terminal; 0 if lines may have any length */
	enum sort sort;
	bool shortened; /* @rows is the terminal's and not the user's, so a table may have fewer */
	bool coloured;
};

/* For the output @fd. @rows is that of -n, or 0. */
struct style style_for(int fd, uint32_t rows, enum sort sort);
/* The rows of a table that is not the main one, and has only @few on a terminal. */
uint32_t style_rows(const struct style *style, uint32_t few);

/* Whether NO_COLOR and TERM let a terminal have colours. */
bool colour_is_wanted(void);

enum ink {
	INK_PLAIN,
	INK_BOLD,
	INK_FAINT,
	INK_RED,
	INK_BLUE,
};

struct table_column {
	const char *title;
	uint8_t width; /* of numbers, which are set flush right; 0 for text */
	uint8_t enough; /* of text: spare columns go before it is cut to less */
	uint8_t spare; /* when it goes on a narrow terminal: the highest first, and 0 never */
	bool is_list; /* it loses its last items, and not its middle */
	enum ink ink;
};

/* The caller sets @style and zeroes the rest, then adds all columns, then the cells row by row. */
struct table {
	const struct style *style;
	struct table_column columns[MAX_TABLE_COLUMNS];
	uint32_t nr_columns;
	struct cell *cells;
	size_t nr_cells;
};

void table_add_column(struct table *table, struct table_column column);
/* Frees @text. Here and below, each text is fit for a terminal. */
void table_take(struct table *table, char *text);
#define table_add(table, ...) table_take(table, xasprintf(__VA_ARGS__))
/* Of the last cell. */
void table_set_ink(struct table *table, enum ink ink);
/* Prints the titles and the rows, and frees them. */
void table_print(struct table *table, FILE *out);

/* Says how many of @count rows were left out, if any. */
void print_rest(FILE *out, uint32_t count, uint32_t shown);

/* The length of the longest start of @text that fits. */
size_t bytes_within(const char *text, size_t columns);
/* Makes room for @text, unless it is very long: that pushes only its own row to the right. */
void widen_column(size_t *columns, const char *text);
/* Prints @text, and the gap to the next column. */
void print_padded(FILE *out, const char *text, size_t columns);

/*
 * Calls @print, and fits what it prints to the style's width. A sentence is wrapped. A row, which
 * starts with a space, is cut.
 */
void print_fitted(FILE *out, const struct style *style, void (*print)(FILE *out, const void *what),
		  const void *what);

#endif
