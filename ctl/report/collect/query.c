// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asks rprofctl for what only it can know. */
#include <stdlib.h>
#include <string.h>

#include "lib/array.h"
#include "lib/intern.h"
#include "lib/message.h"
#include "report/collect/query.h"

static struct address_table asked;
static struct rprof_reply *answers; /* by the number of what was asked */

struct reply query(enum rprof_collector_message type, const struct rprof_query *what,
		   const void *tail, size_t tail_size)
{
	static struct message message;
	struct reply reply;

	if (message_send(MESSAGE_SOCKET, &(struct parcel){ type, HEAD(what), tail, tail_size }) ||
	    message_receive(MESSAGE_SOCKET, &message, &reply.fd))
		exit(EXIT_FAILURE);
	reply.tail = message_open(&message, &reply.head, sizeof(reply.head));
	reply.tail_size = message_tail_size(&message, reply.tail);
	return reply;
}

static struct rprof_reply ask_once(enum rprof_collector_message type, uint32_t pid, uint32_t cookie)
{
	const struct rprof_query what = { .who = { .pid = pid, .cookie = cookie } };
	uint32_t count = asked.count;
	const uint32_t number = address_intern(&asked, (uint64_t)type << 32 | cookie);

	if (number == count)
		array_append(answers, count, query(type, &what, NULL, 0).head);
	return answers[number];
}

enum rprof_verdict query_about(enum rprof_collector_message type, uint32_t pid, uint32_t cookie)
{
	return ask_once(type, pid, cookie).verdict;
}

uint64_t query_starting(uint32_t pid, uint32_t cookie)
{
	return ask_once(RPROF_QUERY_WANTED, pid, cookie).starting_ns;
}

void query_forget(void)
{
	if (asked.count)
		address_table_free(&asked);
}

int access_by_query(enum access kind, pid_t pid, const char *name, void *data, size_t size)
{
	const struct reply reply = query(RPROF_QUERY_READ, &(struct rprof_query){ .who.pid = pid },
					 name, strlen(name));

	size = reply.tail_size < size ? reply.tail_size : size;
	memcpy(data, reply.tail, size);
	return size;
}
