/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Takes the literals out of a statement. */
#ifndef RPROF_REPORT_COLLECT_SQL_H
#define RPROF_REPORT_COLLECT_SQL_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Returns @sql with a ? for each literal, one for a list of them, and no comments. The caller frees
 * it. With @cut, the statement went on beyond @len, and the result ends in "...".
 */
char *sql_scrub(const char *sql, size_t len, bool cut);

#endif
