// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Messages between rprofctl and the programs that it starts. */
#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/message.h"

union rights {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

int message_send(int socket, const struct parcel *parcel)
{
	struct iovec parts[] = {
		{ (void *)&parcel->type, sizeof(parcel->type) },
		{ (void *)parcel->head, parcel->head_size },
		{ (void *)parcel->tail, parcel->tail_size },
	};
	struct msghdr header = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };
	union rights rights = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };

	if (parcel->fd && *parcel->fd >= 0) {
		memcpy(CMSG_DATA(&rights.header), parcel->fd, sizeof(int));
		header.msg_control = &rights;
		header.msg_controllen = sizeof(rights);
	}
	return sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int message_receive(int socket, struct message *message, int *fd)
{
	struct iovec parts[] = { { &message->type, sizeof(message->type) },
				 { message->bytes, MAX_MESSAGE } };
	union rights rights = {};
	struct msghdr header = {
		.msg_iov = parts,
		.msg_iovlen = ARRAY_SIZE(parts),
		.msg_control = &rights,
		.msg_controllen = fd ? sizeof(rights) : 0,
	};
	ssize_t len;

	do
		len = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
	while (len < 0 && errno == EINTR);
	if (len < (ssize_t)sizeof(message->type) || header.msg_flags & MSG_TRUNC)
		return -1;
	message->len = len - sizeof(message->type);
	message->bytes[message->len] = '\0';
	if (fd)
		*fd = -1;
	if (fd && header.msg_controllen)
		memcpy(fd, CMSG_DATA(&rights.header), sizeof(*fd));
	return 0;
}

const char *message_open(const struct message *message, void *head, size_t size)
{
	if (message->len < size)
		return NULL;
	memcpy(head, message->bytes, size);
	return message->bytes + size;
}
