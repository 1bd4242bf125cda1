/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A source decides when rprof_sample() is called. Each type is one file and one row of a table. */
#ifndef RPROF_SOURCE_H
#define RPROF_SOURCE_H

#include <net/genetlink.h>
#include <rprof/netlink.h>

struct rprof_session;

/* The first member of each type's own structure. */
struct rprof_source {
	struct rprof_session *session;
	u32 event;
	const struct rprof_source_ops *ops;
	struct list_head node;
};

struct rprof_source_ops {
	size_t size;
	bool interrupts; /* it can fire at any instruction of a target */
	/* Returns -EALREADY if the session has this very source. */
	int (*arm)(struct rprof_source *source, struct genl_info *info);
	void (*disarm)(struct rprof_source *source);
	/* Optional. Waits for handlers, once for all disarmed sources of the type. */
	void (*sync)(void);
	/* Optional. Frees what handlers used. */
	void (*release)(struct rprof_source *source);
	/* Optional. Hits that never reached the handler. */
	u64 (*missed)(const struct rprof_source *source);
};

extern const struct rprof_source_ops rprof_cpu_ops, rprof_uprobe_ops, rprof_kprobe_ops;

int rprof_cpu_init(void);
void rprof_cpu_exit(void);

/* These need the session's lock. After disarming, no handler runs. */
int rprof_source_arm(struct rprof_session *session, struct genl_info *info);
void rprof_sources_disarm(struct rprof_session *session);
void rprof_sources_count(struct rprof_session *session, struct rprof_counters *counters);

#endif
