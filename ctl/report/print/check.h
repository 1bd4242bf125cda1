/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Refuses a selection that names what the capture does not have, so that a typo gives no zero. */
#ifndef RPROF_REPORT_PRINT_CHECK_H
#define RPROF_REPORT_PRINT_CHECK_H

#include "report/profile/profile.h"

/* These return an exit status, and have printed any error. */
int check_selection(const struct profile *profile);
int check_method(const struct profile *profile, const struct pattern *pattern);
/* Whether the captures called @name, which were read last, have the requests that @option needs. */
int check_requests(const struct profile *profile, const char *name, const char *option);

/* The names of the capture's events, for a message, or NULL. The caller frees them. */
char *event_names(const struct profile *profile);

#endif
