/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A source decides when rprof_sample() is called, and with which fields. Each type is a row of a
 * table. Several share a mechanism: the tick, a uprobe or a watchpoint, which calls their hit().
 */
#ifndef RPROF_SOURCE_H
#define RPROF_SOURCE_H

#include <net/genetlink.h>
#include <rprof/netlink.h>

#include "arch.h"

struct pt_regs;
struct rprof_hit;
struct rprof_program;
struct rprof_session;

/* The first member of each type's own structure. */
struct rprof_source {
	struct rprof_session *session;
	u32 event;
	u32 trap_ns; /* what a hit costs before and after its handler */
	struct rprof_meter __percpu *meter;
	const struct rprof_program *program; /* NULL if the event has none */
	const struct rprof_source_ops *ops;
	struct list_head node;
};

struct rprof_source_ops {
	size_t size;
	enum rprof_trap price; /* for a uprobe, the dearer of the two */
	bool never_exempt; /* the target sets its rate, whatever the user has set for the event */
	/* Returns -EALREADY if the session has this very source. */
	int (*arm)(struct rprof_source *source, struct genl_info *info);
	void (*disarm)(struct rprof_source *source);
	/* For the shared mechanisms. Runs between rprof_hit_begin() and rprof_hit_end(). */
	void (*hit)(struct rprof_hit *hit);
	/* For a uprobe, in place of hit(). It may sleep, and says whether the task is a target. */
	bool (*trap)(const struct rprof_source *source, struct pt_regs *regs);
	/* Optional. Frees what processes have outlived; true if nothing is left to disarm. */
	bool (*prune)(struct rprof_source *source);
	/* Optional. Waits for handlers, once for all disarmed sources of the type. */
	void (*sync)(void);
	/* Optional. Frees what handlers used. */
	void (*release)(struct rprof_source *source);
	/* Optional. Hits that never reached the handler. */
	u64 (*missed)(const struct rprof_source *source);
};

extern const struct rprof_source_ops rprof_cpu_ops, rprof_uprobe_ops, rprof_kprobe_ops,
	rprof_kretprobe_ops, rprof_wall_tick_ops, rprof_switch_ops, rprof_raise_ops, rprof_gc_ops,
	rprof_method_ops, rprof_alloc_ops, rprof_alloc_point_ops;

/* A set of events has a bit for each. */
#define RPROF_ALL_EVENTS GENMASK(RPROF_MAX_EVENTS - 1, 0)

/* These need the session's lock. After disarming, no handler runs. */
int rprof_source_arm(struct rprof_session *session, struct genl_info *info);
void rprof_sources_disarm(struct rprof_session *session, unsigned long events);
void rprof_sources_count(struct rprof_session *session, struct rprof_counters *counters);

#endif
