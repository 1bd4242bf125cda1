/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Fills the messages of the two netlink dumps. */
#ifndef RPROF_DRAIN_H
#define RPROF_DRAIN_H

struct genl_family;
struct netlink_callback;
struct rprof_session;
struct sk_buff;

/* Both return a positive number while there is more to come, and 0 at the end. */
int rprof_drain_rings(struct rprof_session *session, const struct genl_family *family,
		      struct sk_buff *skb, struct netlink_callback *cb);
int rprof_drain_targets(struct rprof_session *session, const struct genl_family *family,
			struct sk_buff *skb, struct netlink_callback *cb);

#endif
