// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Measures, pads and cuts the cells of tables. */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#include "lib/array.h"
#include "lib/spell.h"
#include "lib/text.h"
#include "report/print/table.h"

#define MAX_COLUMNS 48
#define MAX_LIST_COLUMNS 64U
/* Less of a name says nothing. */
#define MIN_TEXT_COLUMNS 8U
#define MIN_TERMINAL_COLUMNS 20U
#define ELLIPSIS "\u2026"
#define WRAP_INDENT 2

struct cell {
	char *text;
	enum ink ink;
};

static const char *const inks[] = {
	[INK_PLAIN] = "\033[0m", [INK_BOLD] = "\033[1m",  [INK_FAINT] = "\033[2m",
	[INK_RED] = "\033[31m",	 [INK_BLUE] = "\033[34m",
};

bool colour_is_wanted(void)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	return !(no_color && *no_color) && term && strcmp(term, "dumb");
}

struct style style_for(int fd, uint32_t rows, enum sort sort)
{
	struct style style = { .rows = rows ?: ALL_ROWS, .sort = sort };
	struct winsize size;

	if (!isatty(fd))
		return style;
	if (!ioctl(fd, TIOCGWINSZ, &size) && size.ws_col)
		style.columns = MAX(size.ws_col, MIN_TERMINAL_COLUMNS);
	style.rows = rows ?: TERMINAL_ROWS;
	style.shortened = !rows;
	style.coloured = colour_is_wanted();
	return style;
}

uint32_t style_rows(const struct style *style, uint32_t few)
{
	return style->shortened ? MIN(style->rows, few) : style->rows;
}

/* Returns the bytes that fit in *@columns, and sets that to what they take. */
static size_t fit(const char *text, size_t *columns)
{
	const size_t len = strlen(text);
	size_t used = 0, at = 0;

	while (at < len) {
		uint32_t character = (uint8_t)text[at];
		size_t size = 1, width = 1;

		if (character == '\033') {
			/* One of our inks, since a target's escapes have been made visible. */
			size = MIN(strcspn(text + at, "m") + 1, len - at);
			width = 0;
		} else if (character >= 0x80) {
			size = text_decode(text + at, len - at, &character) ?: 1;
			width = abs(wcwidth(character));
		}
		if (used + width > *columns)
			break;
		used += width;
		at += size;
	}
	*columns = used;
	return at;
}

static size_t columns_of(const char *text)
{
	size_t columns = SIZE_MAX;

	fit(text, &columns);
	return columns;
}

size_t bytes_within(const char *text, size_t columns)
{
	return fit(text, &columns);
}

void widen_column(size_t *columns, const char *text)
{
	const size_t needed = columns_of(text);

	if (needed > *columns && needed <= MAX_COLUMNS)
		*columns = needed;
}

void print_padded(FILE *out, const char *text, size_t columns)
{
	const size_t used = columns_of(text);

	fprintf(out, "%s%*s  ", text, used < columns ? (int)(columns - used) : 0, "");
}

/* A name or a path says most at its end, so that keeps two thirds. */
static char *cut_middle(const char *text, size_t columns)
{
	size_t head = columns / 3;
	const size_t head_len = fit(text, &head);
	const size_t dropped = columns_of(text) - (columns - 1 - head);
	size_t tail = bytes_within(text, dropped);

	/* A wide character lies across the cut. */
	if (columns_of(text + tail) > columns - 1 - head)
		tail = bytes_within(text, dropped + 1);
	return xasprintf("%.*s" ELLIPSIS "%s", (int)head_len, text, text + tail);
}

static char *cut_list(const char *text, size_t columns)
{
	const char *comma = memrchr(text, ',', bytes_within(text, columns + 1));

	return comma ? xasprintf("%.*s", (int)(comma - text), text) : cut_middle(text, columns);
}

void table_add_column(struct table *table, struct table_column column)
{
	table->columns[table->nr_columns++] = column;
	table_add(table, "%s", column.title);
	table_set_ink(table, INK_PLAIN);
}

void table_take(struct table *table, char *text)
{
	const struct cell cell = { text, table->columns[table->nr_cells % table->nr_columns].ink };

	array_append(table->cells, table->nr_cells, cell);
}

void table_set_ink(struct table *table, enum ink ink)
{
	table->cells[table->nr_cells - 1].ink = ink;
}

/* When @tight, numbers get only one space more than they need. */
static void measure(const struct table *table, size_t *widths, bool tight)
{
	for (uint32_t i = 0; i < table->nr_columns; i++)
		widths[i] = tight ? 1 : MAX(table->columns[i].width, 1);
	for (size_t at = 0; at < table->nr_cells; at++) {
		const uint32_t i = at % table->nr_columns;

		if (table->style->columns || table->columns[i].width)
			widths[i] = MAX(widths[i], columns_of(table->cells[at].text) +
							   (tight && table->columns[i].width));
		else if (table->columns[i].is_list)
			widths[i] = MAX(widths[i],
					MIN(columns_of(table->cells[at].text), MAX_LIST_COLUMNS));
		else if (i + 1 < table->nr_columns)
			widen_column(&widths[i], table->cells[at].text);
	}
}

/* Numbers lie one space apart, and text two. A width of 0 is that of a column that has gone. */
static size_t line_width(const struct table *table, const size_t *widths, bool at_least)
{
	size_t sum = 0;

	for (uint32_t i = 0; i < table->nr_columns; i++) {
		const struct table_column *column = &table->columns[i];

		if (widths[i] && column->width)
			sum += widths[i] + !!sum;
		else if (widths[i])
			sum += (at_least ? MIN(widths[i], column->enough) : widths[i]) + 2;
	}
	return sum;
}

static bool drop_spare(const struct table *table, size_t *widths)
{
	uint32_t chosen = 0, highest = 0;

	for (uint32_t i = 0; i < table->nr_columns; i++) {
		if (widths[i] && table->columns[i].spare > highest) {
			highest = table->columns[i].spare;
			chosen = i;
		}
	}
	if (highest)
		widths[chosen] = 0;
	return highest;
}

/* Takes one from the column of text that has the most beyond what is enough for it. */
static bool narrow(const struct table *table, size_t *widths)
{
	size_t *chosen = NULL;
	double most = 0;

	for (uint32_t i = 0; i < table->nr_columns; i++) {
		const struct table_column *column = &table->columns[i];
		const double plenty = (double)widths[i] / (column->enough ?: 1);

		if (!column->width && widths[i] > MIN_TEXT_COLUMNS && plenty > most) {
			most = plenty;
			chosen = &widths[i];
		}
	}
	if (chosen)
		--*chosen;
	return chosen;
}

static void fit_columns(const struct table *table, size_t *widths)
{
	const size_t room = table->style->columns;

	if (line_width(table, widths, true) > room)
		measure(table, widths, true);
	for (uint32_t i = 0; i < table->nr_columns; i++)
		widths[i] = MIN(widths[i], room);
	while (line_width(table, widths, true) > room && drop_spare(table, widths))
		;
	while (line_width(table, widths, false) > room && narrow(table, widths))
		;
}

/* *@gap has the spaces that are due, which are printed only if something follows. */
static void print_cell(const struct table *table, FILE *out, const struct table_column *column,
		       struct cell cell, size_t width, size_t *gap)
{
	const bool inked = table->style->coloured && cell.ink;
	size_t used = columns_of(cell.text);
	char *shorter = NULL;

	if (table->style->columns && used > width) {
		shorter = (column->is_list ? cut_list : cut_middle)(cell.text, width);
		used = columns_of(shorter);
	}
	if (*cell.text) {
		fprintf(out, "%*s%s%*s%s%s", (int)*gap, "", inked ? inks[cell.ink] : "",
			column->width ? (int)(width - used) : 0, "", shorter ?: cell.text,
			inked ? inks[INK_PLAIN] : "");
		*gap = column->width ? 0 : width - MIN(used, width);
	} else {
		*gap += width;
	}
	free(shorter);
}

static void print_row(const struct table *table, FILE *out, const struct cell *cells,
		      const size_t *widths)
{
	const bool bold = table->style->coloured && cells == table->cells;
	bool first = true;
	size_t gap = 0;

	fputs(bold ? inks[INK_BOLD] : "", out);
	for (uint32_t i = 0; i < table->nr_columns; i++) {
		if (!widths[i])
			continue;
		gap += table->columns[i].width ? !first : 2;
		first = false;
		print_cell(table, out, &table->columns[i], cells[i], widths[i], &gap);
	}
	fprintf(out, "%s\n", bold ? inks[INK_PLAIN] : "");
}

void table_print(struct table *table, FILE *out)
{
	size_t widths[MAX_TABLE_COLUMNS];

	measure(table, widths, false);
	if (table->style->columns)
		fit_columns(table, widths);
	for (size_t at = 0; at < table->nr_cells && !ferror(out); at += table->nr_columns)
		print_row(table, out, table->cells + at, widths);
	for (size_t at = 0; at < table->nr_cells; at++)
		free(table->cells[at].text);
	free(table->cells);
}

void print_rest(FILE *out, uint32_t count, uint32_t shown)
{
	if (shown < count)
		fprintf(out, "and %s more; -n %u gets them all\n", spell_count(count - shown).text,
			count);
}

static void print_wrapped(FILE *out, const char *line, size_t columns)
{
	for (size_t indent = 0; *line; indent = WRAP_INDENT) {
		size_t len = bytes_within(line, columns - indent);
		const char *space = line[len] ? memrchr(line, ' ', len + 1) : NULL;

		len = space ? (size_t)(space - line) : len;
		fprintf(out, "%*s%.*s\n", (int)indent, "", (int)len, line);
		line += len + strspn(line + len, " ");
	}
}

void print_fitted(FILE *out, const struct style *style, void (*print)(FILE *out, const void *what),
		  const void *what)
{
	struct text_stream all;

	if (!style->columns) {
		print(out, what);
		return;
	}
	text_stream_open(&all);
	print(all.out, what);
	for (char *rest = text_stream_close(&all); rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		if (columns_of(line) <= style->columns)
			fprintf(out, "%s\n", line);
		else if (*line != ' ' && *line != '\033')
			print_wrapped(out, line, style->columns);
		else
			fprintf(out, "%.*s" ELLIPSIS "%s\n",
				(int)bytes_within(line, style->columns - 1), line,
				strchr(line, '\033') ? inks[INK_PLAIN] : "");
	}
	free(all.text);
}
