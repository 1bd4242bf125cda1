/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Probes the calls of a C function, which one file may define in several versions, or for several CPUs. */
#ifndef RPROF_CONTROL_EVENT_FUNCTION_H
#define RPROF_CONTROL_EVENT_FUNCTION_H

#include "control/event/probe.h"

/* Each call gives one note with @role. RPROF_ROLE_BEGIN has the returns probed too. */
int function_arm(const struct recorder *recorder, const struct image *image, const char *name,
		 enum rprof_role role, struct error *err);

#endif
