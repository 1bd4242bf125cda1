// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fills the messages of the two netlink dumps. */
#include <net/genetlink.h>

#include "drain.h"
#include "hit/buffers.h"
#include "session.h"

#define MESSAGE_OVERHEAD (NLMSG_HDRLEN + GENL_HDRLEN + NLA_HDRLEN)

/* An attribute's length has 16 bits, and wraps silently. */
#define MAX_CHUNK SZ_32K

/* Adds a message with one attribute, and returns where its @len bytes go, or NULL. */
static void *add_message(const struct genl_family *family, struct sk_buff *skb,
			 const struct netlink_callback *cb, u8 cmd, int type, size_t len)
{
	struct nlattr *attr;
	void *header;

	header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, family,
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

/*
 * Each ring is read as far as it was full when its turn came. So a dump always ends, and the
 * records of two CPUs never mix, although a record may span messages.
 */
int rprof_drain_rings(struct rprof_session *session, const struct genl_family *family,
		      struct sk_buff *skb, struct netlink_callback *cb)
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
		data = add_message(family, skb, cb, RPROF_CMD_DRAIN, RPROF_ATTR_DATA, len);
		if (!data)
			return -EMSGSIZE;
		rprof_ring_read(ring, data, len);
		at->left -= len;
	}
}

int rprof_drain_targets(struct rprof_session *session, const struct genl_family *family,
			struct sk_buff *skb, struct netlink_callback *cb)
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

		info = add_message(family, skb, cb, RPROF_CMD_TARGETS, RPROF_ATTR_TARGET,
				   sizeof(*info));
		if (!info)
			break;
		*info = (struct rprof_target_info){
			.pid = target->pid,
			.cookie = target->cookie,
			.state = target->state,
			.vm = target->shared ? target->shared->vm.id : 0,
		};
	}
	rcu_read_unlock();

	cb->args[0] = tgid;
	return target ? skb->len : 0;
}
