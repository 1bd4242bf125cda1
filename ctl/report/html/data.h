/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the page is made of: its source files, compiled in, and the profile. */
#ifndef RPROF_REPORT_HTML_DATA_H
#define RPROF_REPORT_HTML_DATA_H

#include "report/profile/profile.h"

/* Each list has a NUL after each file, and one more. */
extern const char html_skeleton[];
extern const char html_styles[];
extern const char html_modules[];

/* Writes one JSON object, as the page's script takes it; profile.js is the other side. */
void html_write_data(FILE *out, const struct profile *profile);

#endif
