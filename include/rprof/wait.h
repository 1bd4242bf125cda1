/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a thread can wait for. The kind is the weight of a record with RPROF_ROLE_DEFERRED. */
#ifndef RPROF_WAIT_H
#define RPROF_WAIT_H

enum rprof_wait {
#define STATE(kind, word) kind,
#define BLOCKED STATE
#include <rprof/wait_kinds.h>
	RPROF_NR_WAITS
};

/* The weight of a record with RPROF_ROLE_PARK, if the wait may end on another native thread. */
#define RPROF_PARKED_ROAMS 1

/* The fields of the event wall: state and wait. */
#define RPROF_NR_WAIT_FIELDS 2

#endif
