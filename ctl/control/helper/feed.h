/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Feeds the collector: the rprof-report that makes a session's capture, as the caller. */
#ifndef RPROF_CONTROL_HELPER_FEED_H
#define RPROF_CONTROL_HELPER_FEED_H

#include <rprof/collect.h>

#include "control/helper/companion.h"
#include "control/link/link.h"
#include "lib/message.h"

/* Fills in the @reply to a query. The caller owns that process, so its queries are untrusted. */
typedef void query_server(void *data, uint32_t type, const struct rprof_query *query,
			  const char *tail, size_t tail_size, struct parcel *reply);

/* A zeroed one may be stopped. A failure sticks, and later orders do nothing. */
struct feed {
	struct companion process;
	query_server *serve;
	void *data;
	struct rprof_tally tally; /* after the last order */
	struct error failure; /* empty until there is one */

	char *window;
	size_t window_size, used;
	char *spill; /* what a drain has brought beyond the window */
	size_t spilled;
	bool behind; /* the last drain brought a pile */
};

int feed_start(struct feed *feed, query_server *serve, void *data, struct error *err);
/* Returns once it has closed the capture. */
void feed_stop(struct feed *feed);

/* Returns once the order is carried out. */
void feed_send(struct feed *feed, const struct parcel *order);
/* For an order whose tail, if it has one, is @text. @fd may be -1. */
void feed_order(struct feed *feed, enum rprof_order_type type, const struct rprof_order *order,
		const char *text, int fd);
/* What every report must pass on. @event may be SESSION_WIDE. */
#define SESSION_WIDE UINT32_MAX
void feed_notice(struct feed *feed, uint32_t event, uint64_t time_ns, const char *text);

/* Hands on all that the rings hold, unread, and then @step. */
int feed_drain(struct feed *feed, struct link *link, uint64_t time_ns,
	       const struct rprof_step *step, struct error *err);

#endif
