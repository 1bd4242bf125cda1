// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The per-CPU state that handlers work in. */
#include <linux/percpu.h>
#include <linux/vmalloc.h>

#include "hit/buffers.h"

struct rprof_cpu __percpu *rprof_cpus_alloc(void)
{
	struct rprof_cpu __percpu *cpus = alloc_percpu(struct rprof_cpu);
	int i;

	if (!cpus)
		return NULL;

	for_each_possible_cpu(i) {
		struct rprof_cpu *cpu = per_cpu_ptr(cpus, i);

		cpu->buffers = vzalloc_node(sizeof(*cpu->buffers), cpu_to_node(i));
		if (!cpu->buffers) {
			rprof_cpus_free(cpus);
			return NULL;
		}
		cpu->lane = i + 1;
		cpu->ring.data = cpu->buffers->ring;
		cpu->ring.size = RPROF_RING_SIZE;
	}
	return cpus;
}

int rprof_cpus_add_machines(struct rprof_cpu __percpu *cpus)
{
	int i;

	for_each_possible_cpu(i) {
		struct rprof_cpu *cpu = per_cpu_ptr(cpus, i);

		if (!cpu->machine)
			cpu->machine = vzalloc_node(sizeof(*cpu->machine), cpu_to_node(i));
		if (!cpu->machine)
			return -ENOMEM;
	}
	return 0;
}

void rprof_cpus_free(struct rprof_cpu __percpu *cpus)
{
	int i;

	if (!cpus)
		return;
	for_each_possible_cpu(i) {
		vfree(per_cpu_ptr(cpus, i)->buffers);
		vfree(per_cpu_ptr(cpus, i)->machine);
	}
	free_percpu(cpus);
}

void rprof_cpus_count(struct rprof_cpu __percpu *cpus, struct rprof_counters *counters)
{
	int i, event;

	for_each_possible_cpu(i) {
		const struct rprof_losses *losses = per_cpu_ptr(cpus, i)->losses;
		const struct rprof_meter *meters = per_cpu_ptr(cpus, i)->meters;

		for (event = 0; event < RPROF_MAX_EVENTS; event++) {
			counters->events[event].ring_full += READ_ONCE(losses[event].ring_full);
			counters->events[event].nested += READ_ONCE(losses[event].nested);
			counters->events[event].throttled += READ_ONCE(meters[event].usage.skipped);
			counters->events[event].missed += READ_ONCE(losses[event].missed);
			counters->events[event].unreadable += READ_ONCE(losses[event].unreadable);
			counters->events[event].expected += READ_ONCE(losses[event].expected);
			counters->events[event].seen += READ_ONCE(losses[event].seen);
			counters->events[event].sought |= READ_ONCE(losses[event].sought);
			counters->events[event].found |= READ_ONCE(losses[event].found);
			if (READ_ONCE(losses[event].unreadable))
				counters->events[event].why = READ_ONCE(losses[event].why);
		}
	}
}
