// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The product's own ring and cache, in an object of their own, as they are in rprof.ko. */
#include "base/ring.c"
#include "ruby/seen.c"
