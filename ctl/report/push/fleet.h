/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* rprof-report --fleet: the unprivileged half of record --every. */
#ifndef RPROF_REPORT_PUSH_FLEET_H
#define RPROF_REPORT_PUSH_FLEET_H

/* @argv starts at --fleet. Returns an exit status. */
int fleet_main(int argc, char **argv);

#endif
