/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Runs a session in the foreground, and sees its command out. Both return an exit status. */
#ifndef RPROF_CONTROL_SESSION_FOREGROUND_H
#define RPROF_CONTROL_SESSION_FOREGROUND_H

#include "control/session/report.h"
#include "control/target/config.h"

int foreground_run(const struct config *config);

/* The capture goes to an rprof-report with these arguments, and to no file. */
int foreground_stream(struct config *config, const struct report_args *args);

#endif
