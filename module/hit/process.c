// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Introduces a process to the collector.
 *
 * Reading its command line and its cgroups from /proc costs as much as a dozen samples, and a session
 * on a busy machine meets hundreds of processes at once. The process itself has both at hand.
 */
#include <linux/cgroup.h>

#include "hit/buffers.h"
#include "hit/process.h"

/* A younger program may yet give itself a title, for which the collector's own look waits a while. */
#define SETTLED_NS NSEC_PER_SEC

static_assert(sizeof(struct rprof_process) + RPROF_MAX_COMMAND <= RPROF_MAX_CODE);

/* The kernel uses none of these numbers twice. */
static u64 hash_cgroups(u64 hash)
{
#ifdef CONFIG_CGROUPS
	const struct css_set *set;
	int i;

	rcu_read_lock();
	set = task_css_set(current->group_leader);
	hash = rprof_hash(hash, cgroup_id(set->dfl_cgrp));
	for (i = 0; i < CGROUP_SUBSYS_COUNT; i++)
		hash = rprof_hash(hash, set->subsys[i]->serial_nr);
	rcu_read_unlock();
#endif
	return hash;
}

void rprof_introduce(struct rprof_hit *hit)
{
	struct rprof_process *process = (struct rprof_process *)hit->cpu->buffers->code;
	const u64 start = READ_ONCE(current->mm->arg_start);
	const u64 len = READ_ONCE(current->mm->arg_end) - start;
	/* A fault here is nothing to put the hit off for. */
	struct rprof_reader r = hit->walker.reader;

	if (hit->time_ns < hit->target->born_ns + SETTLED_NS || !len || len > RPROF_MAX_COMMAND)
		return;
	rprof_read_bytes(&r, process->words, start, len);
	/* Without a NUL, a title goes on in the environment; see get_mm_cmdline() in fs/proc/base.c. */
	if (r.failure || ((const char *)process->words)[len - 1])
		return;

	*process = (struct rprof_process){
		.record = { sizeof(*process) + 8 * RPROF_WORDS(len), RPROF_RECORD_PROCESS },
		.cgroups = hash_cgroups(hit->source->sampler->seed),
		.cookie = hit->target->cookie,
		.command_len = len,
	};
	rprof_ring_write(&hit->cpu->ring, process, process->record.size);
}
