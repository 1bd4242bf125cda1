/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Messages between rprofctl and the programs that it starts, on a SOCK_SEQPACKET socket.
 *
 * The two sides take turns, so a send never has to wait, and a peer that does not read holds up nobody.
 */
#ifndef RPROF_LIB_MESSAGE_H
#define RPROF_LIB_MESSAGE_H

#include "lib/base.h"

/* Where a program that rprofctl has started finds its socket. */
#define MESSAGE_SOCKET 3
/* The largest is a program with the tids of every thread that the module can defer. */
#define MAX_MESSAGE (128 << 10)

struct parcel {
	uint64_t type;
	const void *head;
	size_t head_size;
	const void *tail;
	size_t tail_size;
	const int *fd; /* stays the sender's; NULL or -1 for none */
};

#define HEAD(pointer) .head = (pointer), .head_size = sizeof(*(pointer))
#define TEXT_TAIL(text) .tail = (text), .tail_size = strlen(text)

struct message {
	size_t len; /* of the bytes */
	uint64_t type;
	char bytes[MAX_MESSAGE + 1]; /* a NUL follows them */
};

/* Both return -1 on failure, as when the peer has gone. Without @fd, no descriptor is let in. */
int message_send(int socket, const struct parcel *parcel);
int message_receive(int socket, struct message *message, int *fd);

/* Copies the head, and returns the tail. Returns NULL if the message is too short for that. */
const char *message_open(const struct message *message, void *head, size_t size);

static inline size_t message_tail_size(const struct message *message, const char *tail)
{
	return message->bytes + message->len - tail;
}

#endif
