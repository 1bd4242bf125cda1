// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asks rprofctl for what the sandbox keeps this program from getting itself. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "inspect/serve/need.h"
#include "lib/message.h"

#define PROGRESS_NS (100 * NSEC_PER_MSEC)

static struct message message;
static const char *granted; /* the tail of the last grant */

/* Returns the descriptor that came with the grant, or else its result. */
static int need_with(uint32_t type, const struct rprof_need *what, const void *tail, size_t size)
{
	struct rprof_grant grant;
	int fd;

	if (message_send(MESSAGE_SOCKET, &(struct parcel){ type, HEAD(what), tail, size }) ||
	    message_receive(MESSAGE_SOCKET, &message, &fd))
		exit(EXIT_FAILURE);
	granted = message_open(&message, &grant, sizeof(grant));
	if (grant.result < 0) {
		errno = -grant.result;
		return -1;
	}
	if (type >= ACCESS_READ && type != RPROF_NEED_SUBJECT && type != RPROF_NEED_OUTPUT &&
	    type != RPROF_NEED_ROOM)
		return grant.result;
	/* The kernel drops a descriptor for which there is no room. */
	if (fd < 0)
		errno = EMFILE;
	return fd;
}

static int need(uint32_t type, const struct rprof_need *what, const char *name)
{
	return need_with(type, what, name, strlen(name));
}

int access_by_need(enum access kind, pid_t pid, const char *name, void *data, size_t size)
{
	struct rprof_need what = { .pid = pid };
	int ret;

	if (kind == ACCESS_CACHE)
		memcpy(&what.layout, data, sizeof(what.layout));
	ret = need(kind, &what, name);
	if (ret <= 0 || kind < ACCESS_READ)
		return ret;
	ret = (size_t)ret < size ? (size_t)ret : size;
	memcpy(data, granted, ret);
	return ret;
}

int need_subject(const char **path)
{
	const int fd = need(RPROF_NEED_SUBJECT, &(struct rprof_need){}, "");

	*path = granted;
	return fd;
}

int need_output(void)
{
	return need(RPROF_NEED_OUTPUT, &(struct rprof_need){}, "");
}

void need_progress(uint32_t done, uint32_t total)
{
	static uint64_t next_ns;

	if (now_ns() < next_ns)
		return;
	need(RPROF_NEED_PROGRESS, &(struct rprof_need){ .done = done, .total = total }, "");
	next_ns = now_ns() + PROGRESS_NS;
}

enum rprof_pause_end need_resume(void)
{
	return need(RPROF_NEED_RESUME, &(struct rprof_need){}, "");
}

int need_room(__u64 bytes)
{
	return need(RPROF_NEED_ROOM, &(struct rprof_need){ .bytes = bytes }, "");
}

int need_copy(__u64 offset, const struct iovec *ranges, size_t count)
{
	return need_with(RPROF_NEED_COPY, &(struct rprof_need){ .bytes = offset }, ranges,
			 count * sizeof(*ranges));
}

void need_say(const char *text)
{
	need(RPROF_NEED_SAY, &(struct rprof_need){}, text);
}
