/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Tells the user of a method that within() has asked for, and has never found on a stack. */
#ifndef RPROF_CONTROL_TARGET_CALLERS_H
#define RPROF_CONTROL_TARGET_CALLERS_H

#include "control/target/recorder.h"

/* Asks the inspector about such methods now and then. The @last time, it gives the notices. */
void callers_review(struct recorder *recorder, bool last);

#endif
