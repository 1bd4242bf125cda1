/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Passes a capture's notices on. */
#ifndef RPROF_REPORT_PRINT_NOTICES_H
#define RPROF_REPORT_PRINT_NOTICES_H

#include "report/profile/profile.h"

/* "EVENT: TEXT", fit for a terminal. The caller frees it. */
char *describe_notice(const struct capture *capture, const struct capture_notice *notice);

/* Describes those that @profile shows, each text once. */
struct string_table list_notices(const struct profile *profile);

/* Prints them as lines that start with "note: ", after an empty line. */
void print_notices(FILE *out, const struct profile *profile);

/* Prints them on stderr, for a format that has no place for them. */
void say_notices(const struct profile *profile);

#endif
