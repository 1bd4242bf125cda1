/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Asks rprofctl for what only it can know, while one of its orders is carried out. */
#ifndef RPROF_REPORT_COLLECT_QUERY_H
#define RPROF_REPORT_COLLECT_QUERY_H

#include <rprof/collect.h>

#include "lib/access.h"

struct reply {
	struct rprof_reply head;
	const char *tail; /* it ends in a NUL, and lasts until the next query */
	size_t tail_size;
	int fd; /* or -1 */
};

/* If rprofctl has gone, these exit. */
struct reply query(enum rprof_collector_message type, const struct rprof_query *what,
		   const void *tail, size_t tail_size);

/* For a verdict on a process. Each is asked once until query_forget(). */
enum rprof_verdict query_about(enum rprof_collector_message type, uint32_t pid, uint32_t cookie);
uint64_t query_starting(uint32_t pid, uint32_t cookie);
void query_forget(void);

/* Reads files of /proc, which may be hidden from the caller. */
access_fn access_by_query;

#endif
