/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* rprof-report --fleet: the unprivileged half of record --every. */
#ifndef RPROF_REPORT_PUSH_PUSH_H
#define RPROF_REPORT_PUSH_PUSH_H

#include "report/push/protocol.h"
#include "report/push/slice.h"
#include "report/push/spool.h"

/* What lasts from one interval to the next. */
struct pusher {
	const struct protocol *protocol;
	struct spool *spool;
	struct labels labels; /* the user's */
	struct string_table requests; /* the names that have a series */
};

/* @argv starts at --fleet. Returns an exit status. */
int fleet_main(int argc, char **argv);
/* Turns an interval into requests to the server. */
int push_slice(struct pusher *pusher, const struct slice *slice, struct error *err);

#endif
