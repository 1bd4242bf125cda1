/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Puts into words why a value was unreadable. */
#ifndef RPROF_LIB_WHY_H
#define RPROF_LIB_WHY_H

#include "lib/base.h"

/* @why is an enum rprof_why. */
const char *filter_why(uint64_t why);

#endif
