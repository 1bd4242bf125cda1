/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Draws a call tree as an SVG flame graph, for the svg format and for diff. */
#ifndef RPROF_REPORT_EXPORT_FLAME_H
#define RPROF_REPORT_EXPORT_FLAME_H

#include "report/profile/calls.h"

/* The steps of red and of blue: the style sheet has a class for each. */
#define FLAME_STEPS 4

struct flame_key {
	const char *class;
	const char *text;
};

/* @totals and @loss are fit for a terminal, and flame_write() frees them. */
struct flame {
	FILE *out;
	const struct profile *profile;
	const char *title;
	char *totals;
	char *loss; /* or NULL */
	const struct flame_key *legend; /* ends in a zeroed one */

	/* A call's total is its width. The narrowest may lose their function. */
	struct call *calls;
	uint32_t nr_calls;
	uint64_t weight;

	/* These print a frame's class and its figures. @call is NULL for the root. */
	void (*paint)(const struct flame *flame, const struct call *call);
	void (*describe)(const struct flame *flame, const struct call *call);
	/* In a diff, it prints the attributes data-before and data-after; else NULL. */
	void (*sides)(const struct flame *flame, const struct call *call);
	const void *context;
};

void flame_write(const struct flame *flame);

/* Prints @text, which is fit for a terminal, as XML. */
void flame_text(FILE *out, const char *text);

#endif
