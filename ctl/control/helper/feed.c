// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Feeds the collector: the rprof-report that makes a session's capture, as the caller. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "control/helper/feed.h"

/* More than a ring holds at its doorbell. Each further order for a drain costs two switches. */
#define WINDOW_SIZE (512 << 10)
/* While the collector works through less, no ring fills. */
#define PILE_SIZE (1 << 20)

/*
 * The window is a file, to which ulimit -f applies. It is sealed, so the caller cannot cut it. Its pages
 * come cheaper all at once than by a fault each.
 */
static int open_window(struct feed *feed)
{
	const int fd = memfd_create("rprof-window", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	struct rlimit limit;
	void *window = MAP_FAILED;

	getrlimit(RLIMIT_FSIZE, &limit);
	feed->window_size = limit.rlim_cur < WINDOW_SIZE ? limit.rlim_cur & -8 : WINDOW_SIZE;
	if (fd >= 0 && !ftruncate(fd, feed->window_size) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK))
		window =
			mmap(NULL, feed->window_size, PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
	if (window != MAP_FAILED) {
		feed->window = window;
		feed_order(feed, RPROF_ORDER_WINDOW,
			   &(struct rprof_order){ .count = feed->window_size }, NULL, fd);
	}
	if (fd >= 0)
		close(fd);
	return feed->window ? 0 : -1;
}

int feed_start(struct feed *feed, query_server *serve, void *data, struct error *err)
{
	*feed = (struct feed){ .serve = serve, .data = data };
	if (companion_start(&feed->process, (char *[]){ "rprof-report", "--collect", NULL }, 0,
			    err))
		return -1;
	if (open_window(feed))
		return fail(
			err,
			"cannot share memory with rprof-report: %m; raise this process's limits");
	return 0;
}

void feed_stop(struct feed *feed)
{
	companion_stop(&feed->process, false);
	if (feed->window)
		munmap(feed->window, feed->window_size);
	feed->window = NULL;
}

/* Returns 1 for a query that has been served, and 0 for the tally. */
static int hear(struct feed *feed)
{
	static struct message message;
	struct rprof_reply head = {};
	struct parcel reply = { HEAD(&head) };
	struct rprof_query query;
	const char *tail;

	if (message_receive(feed->process.socket, &message, NULL))
		return -1;
	if (message.type == RPROF_TALLY)
		return message_open(&message, &feed->tally, sizeof(feed->tally)) ? 0 : -1;
	tail = message_open(&message, &query, sizeof(query));
	if (!tail)
		return -1;
	feed->serve(feed->data, message.type, &query, tail, message_tail_size(&message, tail),
		    &reply);
	message_send(feed->process.socket, &reply);
	if (reply.fd && *reply.fd >= 0)
		close(*reply.fd);
	return 1;
}

void feed_send(struct feed *feed, const struct parcel *order)
{
	int ret;

	if (!feed->process.pid)
		return;
	ret = message_send(feed->process.socket, order) ?: 1;
	while (ret > 0)
		ret = hear(feed);
	if (ret)
		fail(&feed->failure,
		     "rprof-report ended early (%s), so the capture ends at its last write; start a new session",
		     companion_stop(&feed->process, true));
}

void feed_order(struct feed *feed, enum rprof_order_type type, const struct rprof_order *order,
		const char *text, int fd)
{
	feed_send(feed, &(struct parcel){ type, HEAD(order), text,
					  text ? strnlen(text, MAX_MESSAGE / 2) : 0, &fd });
}

void feed_notice(struct feed *feed, uint32_t event, uint64_t time_ns, const char *text)
{
	feed_order(feed, RPROF_ORDER_NOTICE, &(struct rprof_order){ event, .time_ns = time_ns },
		   text, -1);
}

static size_t fill(struct feed *feed, const char *bytes, size_t len)
{
	const size_t room = feed->window_size - feed->used, part = len < room ? len : room;

	memcpy(feed->window + feed->used, bytes, part);
	feed->used += part;
	return part;
}

/* The collector gets nothing yet: it may ask for what takes long, and the dump has the link. */
static void receive(const void *bytes, size_t len, void *data)
{
	struct feed *feed = data;
	const size_t part = fill(feed, bytes, len);

	if (part == len)
		return;
	feed->spill = xreallocarray(feed->spill, feed->spilled + len - part, 1);
	memcpy(feed->spill + feed->spilled, bytes + part, len - part);
	feed->spilled += len - part;
}

static void hand_on(struct feed *feed, enum rprof_order_type type, struct rprof_order *order)
{
	order->count = feed->used;
	feed_order(feed, type, order, NULL, -1);
	feed->used = 0;
}

/*
 * Working through what has piled up takes long too, so the siphon runs meanwhile. That happens only
 * once in a row: a collector that is simply too slow would else keep our memory full for good.
 */
int feed_drain(struct feed *feed, struct link *link, uint64_t time_ns,
	       const struct rprof_step *step, struct error *err)
{
	struct rprof_order order = { .time_ns = time_ns, .step = *step };
	const int ret = link_drain(link, receive, feed);
	const bool piled_up = feed->spilled > PILE_SIZE;

	if (ret)
		return fail(err, "cannot read from the module: %s; start a new session",
			    link_why(link, ret));
	if (piled_up && !feed->behind)
		link_leave(link);
	for (size_t at = 0; at < feed->spilled;
	     at += fill(feed, feed->spill + at, feed->spilled - at))
		hand_on(feed, RPROF_ORDER_BYTES, &order);
	hand_on(feed, RPROF_ORDER_STEP, &order);
	if (piled_up && !feed->behind)
		link_return(link);

	feed->behind = piled_up;
	free(feed->spill);
	feed->spill = NULL;
	feed->spilled = 0;
	if (feed->tally.garbled)
		return fail(
			err,
			"the module sent a malformed record; build it and rprofctl from one tree");
	return feed->failure.text[0] ? fail(err, "%s", feed->failure.text) : 0;
}
