/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What top knows, and the table that it makes of it. */
#ifndef RPROF_REPORT_TOP_BOARD_H
#define RPROF_REPORT_TOP_BOARD_H

#include "report/print/table.h"
#include "report/profile/calls.h"

/* Long enough for 1% to be ten samples at the default rate, and short enough to follow a change. */
#define WINDOW_SECONDS 10

enum board_order {
	BY_SELF,
	BY_TOTAL,
	BY_NAME,
	NR_BOARD_ORDERS
};

enum board_view {
	OF_METHODS,
	OF_GROUPS,
	NR_BOARD_VIEWS
};

/* The lines of a table that come before its methods; the last has the titles of the columns. */
#define BOARD_HEADING_LINES 4

struct board {
	struct profile *profile;
	const struct capture_span *span;

	/* What the user has picked. */
	uint32_t event;
	uint32_t pid; /* 0 for all */
	uint32_t thread; /* CAPTURE_NONE for all */
	enum board_order order;
	bool all_time;
	enum board_view view;

	struct shape groups; /* has only the fields of --group-by, or else request */

	struct recent *recent;
	size_t nr_recent;
	size_t room;
	struct pair_table sources; /* (event, thread) */
	struct sums sums[NR_BOARD_VIEWS]; /* (source, node), since @since_ns */
	uint64_t since_ns;

	/* As of the last board_update(). */
	struct method *methods;
	uint32_t nr_methods;
	char *totals;
};

/* Takes --group-by out of the shape of @profile, for a view of its own. */
void board_init(struct board *board, struct profile *profile, const struct capture_span *span);
void board_free(struct board *board);

void board_add(struct board *board, struct capture_entry *entry);
/* Forgets all samples so far. */
void board_clear(struct board *board);

/* @step is 1 or -1. After the last process or thread come all of them. */
void board_next_process(struct board *board, int step);
void board_next_thread(struct board *board, int step);
void board_next_event(struct board *board);

/* Makes the table anew, from what has arrived and what is picked. */
void board_update(struct board *board);
void board_sort(struct board *board);

/* Prints the heading, and the style's number of methods from @first on. */
void board_print(const struct board *board, FILE *out, uint32_t first, const struct style *style);

#endif
