// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The generic netlink family. */
#include <linux/module.h>
#include <linux/security.h>
#include <net/genetlink.h>
#include <net/sock.h>
#include <rprof/alloc.h>
#include <rprof/frameworks.h>
#include <rprof/record.h>

#include "follow.h"
#include "hit/buffers.h"
#include "netlink.h"
#include "session.h"
#include "sources.h"

#define MESSAGE_OVERHEAD (NLMSG_HDRLEN + GENL_HDRLEN + NLA_HDRLEN)

/* An attribute's length has 16 bits, and wraps silently. */
#define MAX_CHUNK SZ_32K

static struct genl_family family;

static const struct nla_policy policy[RPROF_ATTR_MAX + 1] = {
	[RPROF_ATTR_PROTOCOL] = { .type = NLA_U32 },
	[RPROF_ATTR_ALL] = { .type = NLA_FLAG },
	[RPROF_ATTR_NATIVE] = { .type = NLA_FLAG },
	[RPROF_ATTR_PID] = { .type = NLA_U32 },
	[RPROF_ATTR_COOKIE] = { .type = NLA_U32 },
	[RPROF_ATTR_VM] = NLA_POLICY_EXACT_LEN(sizeof(struct rprof_vm)),
	[RPROF_ATTR_EVENT] = NLA_POLICY_MAX(NLA_U32, RPROF_MAX_EVENTS - 1),
	[RPROF_ATTR_SOURCE] = NLA_POLICY_MAX(NLA_U32, RPROF_NR_SOURCE_TYPES - 1),
	[RPROF_ATTR_RATE] = NLA_POLICY_RANGE(NLA_U32, 1, RPROF_MAX_RATE),
	[RPROF_ATTR_SYMBOL] = { .type = NLA_NUL_STRING, .len = RPROF_MAX_SYMBOL },
	[RPROF_ATTR_ADDRESS] = { .type = NLA_U64 },
	[RPROF_ATTR_PENDING] = { .type = NLA_FLAG },
	[RPROF_ATTR_PROGRAM] =
		NLA_POLICY_RANGE(NLA_BINARY, sizeof(struct rprof_program), RPROF_MAX_PROGRAM),
	[RPROF_ATTR_ROLE] = NLA_POLICY_MAX(NLA_U32, RPROF_NR_ROLES - 1),
	[RPROF_ATTR_SLOT] = NLA_POLICY_MAX(NLA_U32, RPROF_MAX_WATCHES - 1),
	[RPROF_ATTR_METHOD] = NLA_POLICY_EXACT_LEN(sizeof(struct rprof_method)),
	[RPROF_ATTR_ALLOC] = NLA_POLICY_EXACT_LEN(sizeof(struct rprof_alloc_config)),
	[RPROF_ATTR_ALLOC_PROBE] = NLA_POLICY_EXACT_LEN(sizeof(struct rprof_alloc_probe)),
	[RPROF_ATTR_POINT] = NLA_POLICY_EXACT_LEN(sizeof(struct rprof_point)),
	[RPROF_ATTR_CALL] = NLA_POLICY_MAX(NLA_U32, RPROF_NR_CALLS - 1),
	[RPROF_ATTR_BUDGET] = NLA_POLICY_EXACT_LEN(sizeof(struct rprof_budget)),
	[RPROF_ATTR_DATA] = NLA_POLICY_RANGE(NLA_BINARY, 1, RPROF_TABLE_PIECE),
	[RPROF_ATTR_SIZE] = NLA_POLICY_MIN(NLA_U32, sizeof(struct rprof_table)),
	[RPROF_ATTR_MAP] = NLA_POLICY_RANGE(NLA_BINARY, sizeof(struct rprof_map),
					    RPROF_MAP_SIZE(RPROF_MAX_REGIONS)),
	[RPROF_ATTR_FRAMEWORKS] = { .type = NLA_BINARY, .len = RPROF_MAX_FRAMEWORKS_SIZE },
};

/* GENL_ADMIN_PERM would ask for CAP_NET_ADMIN alone. */
static bool is_permitted(const struct sk_buff *request, struct netlink_ext_ack *extack)
{
	if (netlink_capable(request, CAP_SYS_ADMIN))
		return true;
	NL_SET_ERR_MSG(extack, "profiling needs root (CAP_SYS_ADMIN outside any user namespace)");
	return false;
}

/* Returns the sender's session, locked. */
static struct rprof_session *sender_session(const struct sk_buff *request,
					    struct netlink_ext_ack *extack)
{
	struct rprof_session *session;

	if (!is_permitted(request, extack))
		return ERR_PTR(-EPERM);

	session = rprof_session_lock(sock_net(request->sk), NETLINK_CB(request).portid);
	if (!session) {
		NL_SET_ERR_MSG(extack, "this socket has no session");
		return ERR_PTR(-ENOTCONN);
	}
	return session;
}

static int reply(struct genl_info *info, int type, const void *data, size_t len)
{
	struct sk_buff *skb = genlmsg_new(nla_total_size(len), GFP_KERNEL);
	void *header;

	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &family, 0, info->genlhdr->cmd);
	if (!header || nla_put(skb, type, len, data)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

/* A doorbell that cannot be sent only delays the collector until its next timed poll. */
static void ring_doorbell(struct net *net, u32 portid)
{
	struct sk_buff *skb = genlmsg_new(0, GFP_KERNEL);
	void *header;

	if (!skb)
		return;
	header = genlmsg_put(skb, 0, 0, &family, 0, RPROF_CMD_DOORBELL);
	if (!header) {
		nlmsg_free(skb);
		return;
	}
	genlmsg_end(skb, header);
	genlmsg_unicast(net, skb, portid);
}

static int refuse_session(struct genl_info *info, int err)
{
	if (err == -EEXIST)
		GENL_SET_ERR_MSG(info, "this socket already has a session");
	else if (err == -EUSERS)
		GENL_SET_ERR_MSG(info, __stringify(RPROF_MAX_SESSIONS) " sessions are running");
	else if (err == -ENODEV)
		GENL_SET_ERR_MSG(info, "the module is being unloaded");
	else if (err == -ENOMEM)
		GENL_SET_ERR_MSG(info, "the kernel has no memory for a ring on each CPU");
	else
		GENL_SET_ERR_MSG(info, "the tracepoints of fork, exec and exit cannot be hooked");
	return err;
}

static int create(struct sk_buff *skb, struct genl_info *info)
{
	struct rprof_session *session;
	int err;

	if (!is_permitted(skb, info->extack))
		return -EPERM;
	if (!info->attrs[RPROF_ATTR_PROTOCOL]) {
		GENL_SET_ERR_MSG(info, "the request names no version");
		return -EINVAL;
	}
	if (nla_get_u32(info->attrs[RPROF_ATTR_PROTOCOL]) != RPROF_PROTOCOL) {
		GENL_SET_ERR_MSG(info, "the module is of another version");
		return -EPROTO;
	}
	/* The kernel's own probe APIs leave this check to their callers. */
	if (security_locked_down(LOCKDOWN_KPROBES)) {
		GENL_SET_ERR_MSG(info, "kernel lockdown forbids probes");
		return -EACCES;
	}

	session = rprof_session_create(genl_info_net(info), info->snd_portid, ring_doorbell,
				       info->attrs[RPROF_ATTR_ALL], info->attrs[RPROF_ATTR_NATIVE]);
	if (IS_ERR(session))
		return refuse_session(info, PTR_ERR(session));
	err = reply(info, RPROF_ATTR_SESSION, &session->id, sizeof(session->id));
	rprof_session_unlock(session);
	return err;
}

static int follow(struct rprof_session *session, struct genl_info *info)
{
	struct task_struct *task = rprof_session_task(session, info);
	int err;

	if (IS_ERR(task))
		return PTR_ERR(task);
	err = rprof_follow(&session->sampler, task);
	if (err == -ENOSPC)
		GENL_SET_ERR_MSG(info, "the session follows too many processes");
	else if (err == -ESRCH)
		GENL_SET_ERR_MSG(info, "the process is exiting, or is a kernel thread");
	put_task_struct(task);
	return err;
}

static int attach(struct rprof_session *session, struct genl_info *info)
{
	const struct nlattr *attr = info->attrs[RPROF_ATTR_VM];
	struct task_struct *task;
	struct rprof_vm vm;
	int err;

	if (rprof_attr_is_missing(info, RPROF_ATTR_COOKIE))
		return -EINVAL;
	if (attr) {
		/* The walker divides by this. All else only ever becomes a user address. */
		nla_memcpy(&vm, attr, sizeof(vm));
		if (!vm.layout.cfp_sizeof || !vm.id) {
			GENL_SET_ERR_MSG(info, "the VM has no id or no frame size");
			return -EINVAL;
		}
	}

	task = rprof_session_task(session, info);
	if (IS_ERR(task))
		return PTR_ERR(task);
	err = rprof_target_attach(&session->sampler.targets, task,
				  nla_get_u32(info->attrs[RPROF_ATTR_COOKIE]), attr ? &vm : NULL);
	if (err == -ESTALE)
		GENL_SET_ERR_MSG(info, "the process no longer waits under that cookie");
	put_task_struct(task);
	return err;
}

static int disarm(struct rprof_session *session, struct genl_info *info)
{
	const struct nlattr *event = info->attrs[RPROF_ATTR_EVENT];

	rprof_sources_disarm(session, event ? BIT(nla_get_u32(event)) : RPROF_ALL_EVENTS);
	return 0;
}

static int poll(struct rprof_session *session, struct genl_info *info)
{
	struct rprof_counters *counters = kzalloc(sizeof(*counters), GFP_KERNEL);
	int err;

	if (!counters)
		return -ENOMEM;
	rprof_session_poll(session, counters);
	err = reply(info, RPROF_ATTR_COUNTERS, counters, sizeof(*counters));
	kfree(counters);
	return err;
}

static int (*const requests[])(struct rprof_session *, struct genl_info *) = {
	[RPROF_CMD_FOLLOW] = follow,
	[RPROF_CMD_ATTACH] = attach,
	[RPROF_CMD_ARM] = rprof_source_arm,
	[RPROF_CMD_DISARM] = disarm,
	[RPROF_CMD_POLL] = poll,
	[RPROF_CMD_PROGRAM] = rprof_session_program,
	[RPROF_CMD_BUDGET] = rprof_governor_budget,
	[RPROF_CMD_TABLE] = rprof_session_table,
	[RPROF_CMD_MAP] = rprof_session_map,
	[RPROF_CMD_FRAMEWORKS] = rprof_session_frameworks,
};

static int request(struct sk_buff *skb, struct genl_info *info)
{
	struct rprof_session *session = sender_session(skb, info->extack);
	int err;

	if (IS_ERR(session))
		return PTR_ERR(session);
	err = requests[info->genlhdr->cmd](session, info);
	rprof_session_unlock(session);
	return err;
}

/* Adds a message with one attribute, and returns where its @len bytes go, or NULL. */
static void *add_message(struct sk_buff *skb, const struct netlink_callback *cb, u8 cmd, int type,
			 size_t len)
{
	struct nlattr *attr;
	void *header;

	header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
			     NLM_F_MULTI, cmd);
	if (!header)
		return NULL;

	attr = nla_reserve(skb, type, len);
	if (!attr) {
		genlmsg_cancel(skb, header);
		return NULL;
	}
	genlmsg_end(skb, header);
	return nla_data(attr);
}

struct ring_cursor {
	unsigned int next_cpu;
	unsigned int cpu;
	u64 left;
};

/* This and the next return a positive number while there is more to come, and 0 at the end. */
/*
 * Each ring is read as far as it was full when its turn came. So a dump always ends, and the
 * records of two CPUs never mix, although a record may span messages.
 */
static int drain_rings(struct rprof_session *session, struct sk_buff *skb,
		       struct netlink_callback *cb)
{
	struct ring_cursor *at = (struct ring_cursor *)cb->ctx;

	BUILD_BUG_ON(sizeof(*at) > sizeof(cb->ctx));
	lockdep_assert_held(&session->lock);

	for (;;) {
		int room = min_t(int, skb_tailroom(skb) - MESSAGE_OVERHEAD, MAX_CHUNK);
		struct rprof_ring *ring;
		size_t len;
		void *data;

		while (!at->left) {
			at->cpu = cpumask_next(at->next_cpu - 1, cpu_possible_mask);
			if (at->cpu >= nr_cpu_ids)
				return 0;
			at->next_cpu = at->cpu + 1;
			at->left =
				rprof_ring_used(&per_cpu_ptr(session->sampler.cpus, at->cpu)->ring);
		}
		if (room < 8)
			return skb->len;

		/* A socket that reuses a port can leave a cursor with another's session. */
		ring = &per_cpu_ptr(session->sampler.cpus, at->cpu)->ring;
		if (at->left > rprof_ring_used(ring))
			return -ESTALE;

		len = min_t(u64, at->left, round_down(room, 8));
		data = add_message(skb, cb, RPROF_CMD_DRAIN, RPROF_ATTR_DATA, len);
		if (!data)
			return -EMSGSIZE;
		rprof_ring_read(ring, data, len);
		at->left -= len;
	}
}

static int drain_targets(struct rprof_session *session, struct sk_buff *skb,
			 struct netlink_callback *cb)
{
	bool pending = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, RPROF_ATTR_PENDING);
	xa_mark_t filter = pending ? RPROF_PENDING_MARK : XA_PRESENT;
	struct xarray *table = &session->sampler.targets.table;
	const struct rprof_target *target;
	unsigned long tgid = cb->args[0];

	rcu_read_lock();
	for (target = xa_find(table, &tgid, ULONG_MAX, filter); target;
	     target = xa_find_after(table, &tgid, ULONG_MAX, filter)) {
		struct rprof_target_info *info;

		info = add_message(skb, cb, RPROF_CMD_TARGETS, RPROF_ATTR_TARGET, sizeof(*info));
		if (!info)
			break;
		*info = (struct rprof_target_info){
			.pid = target->pid,
			.cookie = target->cookie,
			.state = target->state,
			.vm = target->shared ? target->shared->vm.id : 0,
			.wants_map = READ_ONCE(target->wants_map),
			.stirs = READ_ONCE(target->stirs),
			.hints = READ_ONCE(target->hints),
			.parking = READ_ONCE(target->parking),
		};
	}
	rcu_read_unlock();

	cb->args[0] = tgid;
	return target ? skb->len : 0;
}

static int dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct rprof_session *session = sender_session(cb->skb, cb->extack);
	const struct genlmsghdr *header = nlmsg_data(cb->nlh);
	int ret;

	if (IS_ERR(session))
		return PTR_ERR(session);
	if (header->cmd == RPROF_CMD_DRAIN)
		ret = drain_rings(session, skb, cb);
	else
		ret = drain_targets(session, skb, cb);
	rprof_session_unlock(session);
	return ret;
}

static const struct genl_small_ops ops[] = {
	{ .cmd = RPROF_CMD_CREATE, .doit = create },
	{ .cmd = RPROF_CMD_FOLLOW, .doit = request },
	{ .cmd = RPROF_CMD_ATTACH, .doit = request },
	{ .cmd = RPROF_CMD_ARM, .doit = request },
	{ .cmd = RPROF_CMD_DISARM, .doit = request },
	{ .cmd = RPROF_CMD_POLL, .doit = request },
	{ .cmd = RPROF_CMD_PROGRAM, .doit = request },
	{ .cmd = RPROF_CMD_TARGETS, .dumpit = dump },
	{ .cmd = RPROF_CMD_DRAIN, .dumpit = dump },
	{ .cmd = RPROF_CMD_BUDGET, .doit = request },
	{ .cmd = RPROF_CMD_TABLE, .doit = request },
	{ .cmd = RPROF_CMD_MAP, .doit = request },
	{ .cmd = RPROF_CMD_FRAMEWORKS, .doit = request },
};

static struct genl_family family __ro_after_init = {
	.name = RPROF_FAMILY,
	.version = RPROF_PROTOCOL,
	.module = THIS_MODULE,
	.maxattr = RPROF_ATTR_MAX,
	.policy = policy,
	.small_ops = ops,
	.n_small_ops = ARRAY_SIZE(ops),
	.netnsok = true,
	.parallel_ops = true,
};

static int socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	if (event == NETLINK_URELEASE && socket->protocol == NETLINK_GENERIC)
		rprof_session_close(socket->net, socket->portid);
	return NOTIFY_DONE;
}

static struct notifier_block socket_notifier = { .notifier_call = socket_event };

int __init rprof_netlink_init(void)
{
	int err = netlink_register_notifier(&socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		netlink_unregister_notifier(&socket_notifier);
	return err;
}

void rprof_netlink_exit(void)
{
	genl_unregister_family(&family);
	netlink_unregister_notifier(&socket_notifier);
}
