/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The profile as the page's script takes it; profile.js is the other side. */
#ifndef RPROF_REPORT_HTML_DATA_H
#define RPROF_REPORT_HTML_DATA_H

#include "report/profile/profile.h"

/* Writes one JSON object. */
void html_write_data(FILE *out, const struct profile *profile);

#endif
