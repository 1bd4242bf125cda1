/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A file without a name, for more data than memory should hold. */
#ifndef RPROF_LIB_SCRATCH_H
#define RPROF_LIB_SCRATCH_H

/* Returns -1 and sets errno on failure. */
int scratch_open(void);

/* The message for errno after a failure to @verb one. It lasts until the next call. */
const char *scratch_advice(const char *verb);

#endif
