/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the page is made of: its source files, compiled in, and the profile. */
#ifndef RPROF_REPORT_HTML_DATA_H
#define RPROF_REPORT_HTML_DATA_H

#include "report/profile/profile.h"

/* Each list has a NUL after each file, and one more. */
extern const char html_skeleton[];
extern const char html_styles[];
extern const char html_modules[];

/* One event in two captures. Its texts are fit for a terminal. */
struct comparison {
	uint32_t events[2]; /* before and after */
	double scale; /* what the weights from before are multiplied by */
	double quanta[2], limit; /* see diff/noise.c */
	struct capture_text *ranked; /* labels, those that explain the change first */
	uint32_t nr_ranked;
	char *summary;
	char *loss; /* or NULL */
};

/* With comparisons it shows those, and needs no tapes. */
struct page {
	const struct profile *profile;
	const char *name;
	const struct comparison *comparisons;
	uint32_t nr_comparisons;
};

/* Writes one JSON object, as the page's script takes it; profile.js is the other side. */
void html_write_data(FILE *out, const struct page *page);

#endif
