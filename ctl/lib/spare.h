/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How much memory this process could take without harm to others. */
#ifndef RPROF_LIB_SPARE_H
#define RPROF_LIB_SPARE_H

#include <stdint.h>

/* In bytes: what the machine has available, or less if one of our cgroups is nearer its limit. */
uint64_t spare_memory(void);

#endif
