/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Loads the installed module, or says what stands in the way. */
#ifndef RPROF_CONTROL_LINK_LOADER_H
#define RPROF_CONTROL_LINK_LOADER_H

#include "lib/log.h"

int module_load(struct error *err);

#endif
