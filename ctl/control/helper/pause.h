/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Holds a process still, in a way that cannot outlast rprofctl and that its parent never sees. */
#ifndef RPROF_CONTROL_HELPER_PAUSE_H
#define RPROF_CONTROL_HELPER_PAUSE_H

#include "control/helper/ruby.h"

struct pause {
	pid_t holder; /* 0 when nothing is held */
	int socket;
};

/* Pauses it outside a GC, if it leaves the GC within some seconds. */
int pause_begin(struct pause *pause, struct inspector *inspector, const struct ruby *ruby,
		struct error *err);

/* Tells whether the process was held all the time. */
bool pause_end(struct pause *pause);

#endif
