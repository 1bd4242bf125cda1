/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Numbers the distinct values of one field, so that a sample in the page holds only a number. */
#ifndef RPROF_REPORT_HTML_VALUES_H
#define RPROF_REPORT_HTML_VALUES_H

#include "capture/capture.h"

/* More than anybody reads through, and within the 16 bits that the script has for each. */
#define MAX_LISTED_VALUES 10000

/* A zeroed one is empty. */
struct value_list {
	struct listed_value *known;
	char **texts; /* by number */
	uint32_t count;
};

/* Once the list is full, all further values share one number. */
uint32_t value_list_add(struct value_list *list, const struct capture_value *value);
void value_list_free(struct value_list *list);

#endif
