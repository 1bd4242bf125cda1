/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How an option names methods. */
#ifndef RPROF_REPORT_PROFILE_PATTERN_H
#define RPROF_REPORT_PROFILE_PATTERN_H

#include <regex.h>

#include "capture/capture.h"

/*
 * "total", "Cart#total" and "Shop::Cart#total" all name that method, and the blocks in it. A C++
 * function may be named without its parameters. A * stands for any text, and /.../ is a regular
 * expression.
 */
struct pattern {
	const char *text; /* NULL if the option was not given */
	regex_t *regex; /* NULL for a plain name */
};

/* @text is not copied. Returns an exit status, and has printed any error. */
int pattern_parse(struct pattern *pattern, const char *option, const char *text);
void pattern_free(struct pattern *pattern);

bool method_matches(const struct capture_function *function, const struct pattern *pattern);

#endif
