/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Tries each kind of trap on rprofctl itself. A hypervisor can make one cost ten times as much as
 * on bare metal, or swallow it. Each trial is made once in a process, when it is first needed.
 */
#ifndef RPROF_CONTROL_LINK_TRIAL_H
#define RPROF_CONTROL_LINK_TRIAL_H

#include <rprof/netlink.h>

#include "lib/base.h"

/* What a hit costs outside its handler, in ns. */
uint32_t trial_price(enum rprof_trap trap);

/* Whether rprof has no use for this processor's, or the kernel takes one that then never fires. */
bool trial_watchpoints_are_dead(void);

/* Functions that do nothing. A uprobe on the first is emulated, and one on the second stepped. */
void trial_emulated(void);
void trial_stepped(void);

#endif
