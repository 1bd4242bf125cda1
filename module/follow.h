/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeps a session's targets in step with fork, exec and exit. */
#ifndef RPROF_FOLLOW_H
#define RPROF_FOLLOW_H

struct rprof_sampler;
struct task_struct;

/* Stopping waits for the hooks that still run. */
int rprof_follow_start(struct rprof_sampler *sampler);
void rprof_follow_stop(struct rprof_sampler *sampler);

/* Makes a running process a target, unless it is one. */
int rprof_follow(struct rprof_sampler *sampler, struct task_struct *task);

#endif
