/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The table of --app: the application's methods, each charged with the libraries that it calls. */
#ifndef RPROF_REPORT_PRINT_APPLICATION_H
#define RPROF_REPORT_PRINT_APPLICATION_H

#include "report/print/methods.h"

/* Whether gems have over half of @event's weight, and the application has led to some of it. */
bool is_mostly_in_gems(const struct profile *profile, uint32_t event);

/* @methods has all of its event's, with or without --app. */
void print_application(const struct method_table *methods);

#endif
