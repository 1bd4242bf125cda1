/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Asks rprofctl for what the sandbox keeps this program from getting itself. */
#ifndef RPROF_INSPECT_SERVE_NEED_H
#define RPROF_INSPECT_SERVE_NEED_H

#include <rprof/inspect.h>
#include <sys/uio.h>

#include "lib/access.h"

/* These return -1 and set errno on failure. If rprofctl has gone, they exit. */
access_fn access_by_need;

/* The file that the question is about. Its path lasts until the next need. */
int need_subject(const char **path);
int need_output(void);

/* See struct copier. */
int need_room(__u64 bytes);
int need_copy(__u64 offset, const struct iovec *ranges, size_t count);

void need_progress(uint32_t done, uint32_t total);
enum rprof_pause_end need_resume(void);
void need_say(const char *text);

#endif
