/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a thread can wait for. The kind is the weight of a record with RPROF_ROLE_DEFERRED. */
#ifndef RPROF_WAIT_H
#define RPROF_WAIT_H

/* Each kind, with the state of a thread that is not blocked, or else with its wait. */
#define RPROF_WAITS(STATE, BLOCKED)                                          \
	STATE(RPROF_WAIT_NONE, "running")                                    \
	STATE(RPROF_WAIT_CPU, "preempted")                                   \
	STATE(RPROF_WAIT_GVL, "gvl")                                         \
	BLOCKED(RPROF_WAIT_LOCK, "lock")                                     \
	BLOCKED(RPROF_WAIT_IO, "io")                                         \
	BLOCKED(RPROF_WAIT_SLEEP, "sleep")                                   \
	/* Waits that some Rubies go about in the manner of another kind. */ \
	BLOCKED(RPROF_WAIT_AUTOLOAD, "lock")                                 \
	BLOCKED(RPROF_WAIT_CHILD, "io")                                      \
	BLOCKED(RPROF_WAIT_RESOLVER, "io")                                   \
	BLOCKED(RPROF_WAIT_PARKED, "io")                                     \
	BLOCKED(RPROF_WAIT_RACTOR, "sleep")

#define RPROF_WAIT_KIND(kind, word) kind,

enum rprof_wait {
	RPROF_WAITS(RPROF_WAIT_KIND, RPROF_WAIT_KIND) RPROF_NR_WAITS
};

/* The fields of the event wall: state and wait. */
#define RPROF_NR_WAIT_FIELDS 2

#endif
