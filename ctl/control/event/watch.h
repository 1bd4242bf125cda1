/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Arms a hardware watchpoint in a process. */
#ifndef RPROF_CONTROL_EVENT_WATCH_H
#define RPROF_CONTROL_EVENT_WATCH_H

#include "control/target/roster.h"

/* A thread that was being made during the arming lacks it, so it is armed again this much later. */
#define WATCH_AGAIN_NS (200 * NSEC_PER_MSEC)

/* Fails on a machine whose watchpoints do not work. */
int watch_try(struct recorder *recorder, struct error *err);

int watch_arm(const struct recorder *recorder, const struct member *member, struct source source,
	      struct error *err);

#endif
