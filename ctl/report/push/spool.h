/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Requests that wait in memory, and the thread that sends them. */
#ifndef RPROF_REPORT_PUSH_SPOOL_H
#define RPROF_REPORT_PUSH_SPOOL_H

#include "report/push/http.h"

struct spool;

/* Holds up to @limit bytes. Returns an exit status, and prints why. */
int spool_start(const struct server *server, size_t limit, struct spool **spool);

/* Never waits: a full spool drops its oldest, first of those put off. It frees @body. */
void spool_add(struct spool *spool, void *body, size_t size);

/* Gives what is left a few seconds, and says how all went. Returns an exit status. */
int spool_finish(struct spool *spool);

#endif
