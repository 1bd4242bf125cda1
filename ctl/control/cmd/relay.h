/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What dump and diff share: they open captures, and leave all the rest to rprof-report. */
#ifndef RPROF_CONTROL_CMD_RELAY_H
#define RPROF_CONTROL_CMD_RELAY_H

#include "lib/options.h"

/*
 * Runs rprof-report with the options that were given, and with the captures that were named.
 * The command is argv[0]; only dump has a default capture. Returns an exit status.
 */
int relay(int argc, char **argv);

/* Whether a session is still writing the capture in @fd. If so, it puts in all that it has. */
bool catch_up(int fd);

#endif
