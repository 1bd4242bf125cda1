/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* uthash, with allocation that cannot fail. */
#ifndef RPROF_UTIL_HASH_H
#define RPROF_UTIL_HASH_H

#include "util/base.h"

#define uthash_malloc(size) xzalloc(size)
#include <uthash.h>

#endif
