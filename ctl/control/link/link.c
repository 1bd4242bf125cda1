// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The netlink client: one function for each command in rprof/netlink.h. */
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/link/link.h"
#include "control/link/loader.h"
#include "control/link/siphon.h"
#include "lib/array.h"

/* The kernel sizes a dump's messages by the reader's buffer, up to this. */
#define BUFFER_SIZE 32768

struct link {
	struct mnl_socket *socket;
	uint16_t family;
	uint32_t version;
	struct siphon *siphon; /* once it has been needed */
	atomic_bool rang;

	/* Whoever waits for the socket holds the queue, so that neither thread can starve. */
	pthread_mutex_t queue, lock;
	uint32_t sequence;
};

/* A request is built here, and its replies are read here. */
static __thread char buffer[BUFFER_SIZE] __attribute__((__aligned__(8)));

/* What the thread's last failed request returned, and the module's words for it, if any. */
static __thread struct {
	const struct link *link;
	int ret;
	char why[160];
} refusal;

/* Which attribute of the replies is wanted, and by whom. */
struct reply {
	uint16_t type;
	link_receiver *receive;
	void *data;
};

static struct nlmsghdr *begin(struct link *link, uint8_t cmd, uint16_t flags)
{
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(message, sizeof(*header));

	message->nlmsg_type = link->family;
	message->nlmsg_flags = NLM_F_REQUEST | flags;
	header->cmd = cmd;
	return message;
}

static void deliver(const struct nlmsghdr *message, const struct reply *replies, size_t count)
{
	const struct nlattr *attr;

	mnl_attr_for_each(attr, message, GENL_HDRLEN)
		for (size_t i = 0; i < count; i++)
			if (mnl_attr_get_type(attr) == replies[i].type)
				replies[i].receive(mnl_attr_get_payload(attr),
						   mnl_attr_get_payload_len(attr), replies[i].data);
}

static int refuse(struct link *link, int ret, const char *why)
{
	refusal.link = link;
	refusal.ret = ret;
	snprintf(refusal.why, sizeof(refusal.why), "%s", why);
	return ret;
}

/* An acknowledgement and the end of a dump both start with the result, and may end with a text. */
static int result_of(struct link *link, const struct nlmsghdr *message)
{
	const int ret = *(const int *)mnl_nlmsg_get_payload(message);
	const size_t head = message->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) :
								 sizeof(ret);
	const struct nlattr *attr;

	if (!ret)
		return 0;
	if (message->nlmsg_flags & NLM_F_ACK_TLVS)
		mnl_attr_for_each(attr, message, head)
			if (mnl_attr_get_type(attr) == NLMSGERR_ATTR_MSG)
				return refuse(link, ret, mnl_attr_get_str(attr));
	return refuse(link, ret, "");
}

const char *link_why(const struct link *link, int ret)
{
	if (link == refusal.link && ret == refusal.ret && refusal.why[0])
		return refusal.why;
	return strerror(-ret);
}

/* libmnl's own loop would drop the error that ends a dump. */
static int exchange_locked(struct link *link, const struct reply *replies, size_t count)
{
	struct nlmsghdr *message = (struct nlmsghdr *)buffer;
	const bool has_one_reply = !(message->nlmsg_flags & (NLM_F_ACK | NLM_F_DUMP));

	/* Sequence 0 is the doorbell's. */
	link->sequence = link->sequence + 1 ?: 1;
	message->nlmsg_seq = link->sequence;
	if (mnl_socket_sendto(link->socket, message, message->nlmsg_len) < 0)
		return refuse(link, -errno, "");

	for (;;) {
		int len = mnl_socket_recvfrom(link->socket, buffer, BUFFER_SIZE);

		if (len < 0 && errno != EINTR)
			return refuse(link, -errno, "");
		for (message = (struct nlmsghdr *)buffer; mnl_nlmsg_ok(message, len);
		     message = mnl_nlmsg_next(message, &len)) {
			if (message->nlmsg_seq != link->sequence) {
				link->rang = true;
				continue;
			}
			if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
				return result_of(link, message);
			deliver(message, replies, count);
			if (has_one_reply)
				return 0;
		}
	}
}

static int exchange(struct link *link, const struct reply *replies, size_t count)
{
	int ret;

	pthread_mutex_lock(&link->queue);
	pthread_mutex_lock(&link->lock);
	pthread_mutex_unlock(&link->queue);
	ret = exchange_locked(link, replies, count);
	pthread_mutex_unlock(&link->lock);
	return ret;
}

struct fixed {
	void *to;
	size_t len;
};

static void receive_fixed(const void *payload, size_t len, void *data)
{
	const struct fixed *fixed = data;

	memcpy(fixed->to, payload, len < fixed->len ? len : fixed->len);
}

#define FIXED_REPLY(type, pointer) \
	((struct reply){ type, receive_fixed, &(struct fixed){ pointer, sizeof(*(pointer)) } })

static int open_socket(struct link *link)
{
	int on = 1;

	pthread_mutex_init(&link->queue, NULL);
	pthread_mutex_init(&link->lock, NULL);
	link->socket = mnl_socket_open2(NETLINK_GENERIC, SOCK_CLOEXEC);
	if (!link->socket || mnl_socket_bind(link->socket, 0, MNL_SOCKET_AUTOPID))
		return -errno;
	/* A doorbell that finds the queue full is no loss: the reader is at work. */
	mnl_socket_setsockopt(link->socket, NETLINK_NO_ENOBUFS, &on, sizeof(on));
	/* A refusal comes with its reason, and without a copy of the request. */
	if (mnl_socket_setsockopt(link->socket, NETLINK_EXT_ACK, &on, sizeof(on)) ||
	    mnl_socket_setsockopt(link->socket, NETLINK_CAP_ACK, &on, sizeof(on)))
		return -errno;
	return 0;
}

static int find_family(struct link *link)
{
	uint16_t family = 0;
	const struct reply replies[] = {
		FIXED_REPLY(CTRL_ATTR_FAMILY_ID, &family),
		FIXED_REPLY(CTRL_ATTR_VERSION, &link->version),
	};
	int ret;

	link->family = GENL_ID_CTRL;
	mnl_attr_put_strz(begin(link, CTRL_CMD_GETFAMILY, NLM_F_ACK), CTRL_ATTR_FAMILY_NAME,
			  RPROF_FAMILY);
	ret = exchange(link, replies, ARRAY_SIZE(replies));
	link->family = family;
	return ret;
}

static enum module_state find_module(struct link *link, bool load, struct error *err)
{
	int ret = open_socket(link) ?: find_family(link);

	if (ret == -ENOENT && load) {
		if (module_load(err))
			return MODULE_MISSING;
		ret = find_family(link);
	}
	if (ret == -ENOENT) {
		fail(err,
		     "the rprof module is not loaded; record loads it if it is installed, or in a build tree run: sudo insmod rprof.ko");
		return MODULE_MISSING;
	}
	if (ret) {
		fail(err,
		     "cannot reach the kernel by netlink: %s; run rprofctl outside any sandbox",
		     strerror(-ret));
		return MODULE_MISSING;
	}
	if (link->version != RPROF_PROTOCOL) {
		fail(err,
		     "the loaded module is of another version (protocol %u, not %d); install both from one release, then unload the old one: sudo rmmod rprof",
		     link->version, RPROF_PROTOCOL);
		return MODULE_MISMATCH;
	}
	return MODULE_LOADED;
}

enum module_state module_state(struct error *err)
{
	struct link *link = xzalloc(sizeof(*link));
	const enum module_state state = find_module(link, false, err);

	link_close(link);
	return state;
}

static int create(struct link *link, bool all, bool native, uint32_t *session, struct error *err)
{
	struct nlmsghdr *message = begin(link, RPROF_CMD_CREATE, NLM_F_ACK);
	int ret;

	mnl_attr_put_u32(message, RPROF_ATTR_PROTOCOL, RPROF_PROTOCOL);
	if (all)
		mnl_attr_put(message, RPROF_ATTR_ALL, 0, "");
	if (native)
		mnl_attr_put(message, RPROF_ATTR_NATIVE, 0, "");

	ret = exchange(link, &FIXED_REPLY(RPROF_ATTR_SESSION, session), 1);
	switch (-ret) {
	case 0:
		return 0;
	case EPERM:
		return fail(err, "%s; run rprofctl with sudo", link_why(link, ret));
	case EACCES:
		return fail(err, "%s; boot without lockdown=confidentiality", link_why(link, ret));
	case EUSERS:
		return fail(err, "%s, which is the limit; end one with: rprofctl stop ID",
			    link_why(link, ret));
	default:
		return fail(err, "cannot start a session: %s; try again", link_why(link, ret));
	}
}

struct link *link_open(bool all, bool native, uint32_t *session, struct error *err)
{
	struct link *link = xzalloc(sizeof(*link));

	if (find_module(link, true, err) == MODULE_LOADED &&
	    !create(link, all, native, session, err))
		return link;
	link_close(link);
	return NULL;
}

void link_close(struct link *link)
{
	if (!link)
		return;
	siphon_free(link->siphon);
	if (link->socket)
		mnl_socket_close(link->socket);
	free(link);
}

int link_fd(const struct link *link)
{
	return mnl_socket_get_fd(link->socket);
}

bool link_rang(struct link *link)
{
	return atomic_exchange(&link->rang, false);
}

bool link_has_rung(const struct link *link)
{
	return link->rang;
}

int link_follow(struct link *link, pid_t pid)
{
	mnl_attr_put_u32(begin(link, RPROF_CMD_FOLLOW, NLM_F_ACK), RPROF_ATTR_PID, pid);
	return exchange(link, NULL, 0);
}

int link_attach(struct link *link, pid_t pid, uint32_t cookie, const struct rprof_vm *vm)
{
	struct nlmsghdr *message = begin(link, RPROF_CMD_ATTACH, NLM_F_ACK);

	mnl_attr_put_u32(message, RPROF_ATTR_PID, pid);
	mnl_attr_put_u32(message, RPROF_ATTR_COOKIE, cookie);
	if (vm)
		mnl_attr_put(message, RPROF_ATTR_VM, sizeof(*vm), vm);
	return exchange(link, NULL, 0);
}

/* Ends @message with an attribute that may be too large for it, and sends it. */
static int exchange_with(struct link *link, struct nlmsghdr *message, uint16_t type,
			 const void *data, size_t size)
{
	if (!mnl_attr_put_check(message, BUFFER_SIZE, type, size, data))
		return refuse(link, -E2BIG, "");
	return exchange(link, NULL, 0);
}

int link_program(struct link *link, uint32_t event, const void *program, size_t size)
{
	struct nlmsghdr *message = begin(link, RPROF_CMD_PROGRAM, NLM_F_ACK);

	mnl_attr_put_u32(message, RPROF_ATTR_EVENT, event);
	return exchange_with(link, message, RPROF_ATTR_PROGRAM, program, size);
}

int link_frameworks(struct link *link, const void *frameworks, size_t size)
{
	return exchange_with(link, begin(link, RPROF_CMD_FRAMEWORKS, NLM_F_ACK),
			     RPROF_ATTR_FRAMEWORKS, frameworks, size);
}

int link_budget(struct link *link, const struct rprof_budget *budget)
{
	mnl_attr_put(begin(link, RPROF_CMD_BUDGET, NLM_F_ACK), RPROF_ATTR_BUDGET, sizeof(*budget),
		     budget);
	return exchange(link, NULL, 0);
}

int link_table(struct link *link, uint32_t size, const void *piece, size_t len)
{
	struct nlmsghdr *message = begin(link, RPROF_CMD_TABLE, NLM_F_ACK);

	if (size)
		mnl_attr_put_u32(message, RPROF_ATTR_SIZE, size);
	return exchange_with(link, message, RPROF_ATTR_DATA, piece, len);
}

int link_map(struct link *link, pid_t pid, uint32_t cookie, const struct rprof_map *map)
{
	struct nlmsghdr *message = begin(link, RPROF_CMD_MAP, NLM_F_ACK);

	mnl_attr_put_u32(message, RPROF_ATTR_PID, pid);
	mnl_attr_put_u32(message, RPROF_ATTR_COOKIE, cookie);
	return exchange_with(link, message, RPROF_ATTR_MAP, map, RPROF_MAP_SIZE(map->nr_regions));
}

int link_arm(struct link *link, uint32_t event, const struct source *source)
{
	struct nlmsghdr *message = begin(link, RPROF_CMD_ARM, NLM_F_ACK);

	if (source->symbol && strlen(source->symbol) > RPROF_MAX_SYMBOL)
		return refuse(link, -ENOENT, "the name is too long for a symbol");
	mnl_attr_put_u32(message, RPROF_ATTR_EVENT, event);
	mnl_attr_put_u32(message, RPROF_ATTR_SOURCE, source->type);
	mnl_attr_put_u32(message, RPROF_ATTR_ROLE, source->role);
	mnl_attr_put_u32(message, RPROF_ATTR_SLOT, source->slot);
	mnl_attr_put_u32(message, RPROF_ATTR_PID, source->pid);
	mnl_attr_put_u64(message, RPROF_ATTR_ADDRESS, source->address);
	if (source->rate)
		mnl_attr_put_u32(message, RPROF_ATTR_RATE, source->rate);
	if (source->symbol)
		mnl_attr_put_strz(message, RPROF_ATTR_SYMBOL, source->symbol);
	if (source->extra_size)
		mnl_attr_put(message, source->extra_type, source->extra_size, source->extra);
	return exchange(link, NULL, 0);
}

int link_disarm_event(struct link *link, uint32_t event)
{
	mnl_attr_put_u32(begin(link, RPROF_CMD_DISARM, NLM_F_ACK), RPROF_ATTR_EVENT, event);
	return exchange(link, NULL, 0);
}

int link_disarm(struct link *link)
{
	begin(link, RPROF_CMD_DISARM, NLM_F_ACK);
	return exchange(link, NULL, 0);
}

int link_poll(struct link *link, struct rprof_counters *counters)
{
	begin(link, RPROF_CMD_POLL, 0);
	return exchange(link, &FIXED_REPLY(RPROF_ATTR_COUNTERS, counters), 1);
}

static int read_rings(struct link *link, link_receiver *receive, void *data)
{
	begin(link, RPROF_CMD_DRAIN, NLM_F_DUMP);
	return exchange(link, &(struct reply){ RPROF_ATTR_DATA, receive, data }, 1);
}

int link_drain(struct link *link, link_receiver *receive, void *data)
{
	if (link->siphon)
		siphon_drain(link->siphon, receive, data);
	return read_rings(link, receive, data);
}

void link_leave(struct link *link)
{
	link->siphon = link->siphon ?: siphon_new(link, read_rings);
	if (link->siphon)
		siphon_set_running(link->siphon, true);
}

void link_return(struct link *link)
{
	if (link->siphon)
		siphon_set_running(link->siphon, false);
}

static void receive_target(const void *payload, size_t len, void *data)
{
	struct rprof_target_info info = {};
	struct target_list *list = data;

	receive_fixed(payload, len, &(struct fixed){ &info, sizeof(info) });
	array_append(list->targets, list->count, info);
}

int link_targets(struct link *link, bool pending_only, struct target_list *list)
{
	struct nlmsghdr *message = begin(link, RPROF_CMD_TARGETS, NLM_F_DUMP);

	*list = (struct target_list){};
	if (pending_only)
		mnl_attr_put(message, RPROF_ATTR_PENDING, 0, "");
	return exchange(link, &(struct reply){ RPROF_ATTR_TARGET, receive_target, list }, 1);
}
