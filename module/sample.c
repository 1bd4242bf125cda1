// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The one sampling function, and the per-CPU state that it works in. */
#include <linux/sched/task_stack.h>
#include <linux/timekeeping.h>
#include <linux/vmalloc.h>

#include "core/thread.h"
#include "sample.h"
#include "session.h"
#include "source/source.h"

/*
 * The reads that one sample may spend on new frames and on EP chains: enough for about 4,000
 * frames never seen before. This is what bounds the time with interrupts off.
 */
#define READ_BUDGET 262144

/* Early enough that a collector that is slow to wake still finds room. */
#define DOORBELL_LEVEL (RPROF_RING_SIZE / 4)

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
		cpu->ring.data = cpu->buffers->ring;
		cpu->ring.size = RPROF_RING_SIZE;
	}
	return cpus;
}

void rprof_cpus_free(struct rprof_cpu __percpu *cpus)
{
	int i;

	if (!cpus)
		return;
	for_each_possible_cpu(i)
		vfree(per_cpu_ptr(cpus, i)->buffers);
	free_percpu(cpus);
}

void rprof_cpus_count(struct rprof_cpu __percpu *cpus, struct rprof_counters *counters)
{
	int i, event;

	for_each_possible_cpu(i) {
		const struct rprof_losses *losses = per_cpu_ptr(cpus, i)->losses;

		for (event = 0; event < RPROF_MAX_EVENTS; event++) {
			counters->events[event].ring_full += READ_ONCE(losses[event].ring_full);
			counters->events[event].nested += READ_ONCE(losses[event].nested);
			counters->events[event].missed += READ_ONCE(losses[event].missed);
		}
	}
}

static u32 task_name(u64 *to)
{
	/* Another thread may be renaming this one, so the NUL is not relied on. */
	u32 len = strnlen(current->comm, TASK_COMM_LEN);

	memset(to, 0, TASK_COMM_LEN);
	memcpy(to, current->comm, len);
	return len;
}

static u32 native_stack(struct pt_regs *regs, u64 *addresses)
{
	u32 nr = 0;

	if (regs && !user_mode(regs))
		nr = rprof_kernel_stack(regs, addresses, RPROF_MAX_NATIVE - 1);
	addresses[nr] = instruction_pointer(task_pt_regs(current));
	return nr + 1;
}

/* Fills in what follows the sample's header. */
static void fill_stack(struct rprof_walker *w, const struct rprof_target *target,
		       struct rprof_sample *sample, bool native, struct pt_regs *regs)
{
	enum rprof_mark mark = RPROF_MARK_ATTACHING;
	u64 *words = sample->words;
	u64 ec = 0;

	if (target->shared) {
		w->reader.vm = &target->shared->vm;
		sample->vm = target->shared->vm.id;
		/* In the middle of an exit or an exec, the Ruby is already gone. */
		if (current->mm == target->mm && rprof_walk_begin(w, target->cookie))
			ec = rprof_find_ec(&w->reader, rprof_thread_pointer());
		mark = rprof_recover(&w->reader);
	}

	if (ec)
		sample->name_len = rprof_thread_name(&w->reader, ec, words);
	if (!sample->name_len)
		sample->name_len = task_name(words);
	words += RPROF_WORDS(sample->name_len);

	if (native)
		sample->nr_native = native_stack(regs, words);
	words += sample->nr_native;

	if (ec)
		sample->nr_frames = rprof_walk(w, ec, words);
	else if (mark)
		words[sample->nr_frames++] = mark;
	words += sample->nr_frames;

	sample->record.size = (u8 *)words - (u8 *)sample;
}

static enum rprof_outcome record(const struct rprof_source *source, struct rprof_cpu *cpu,
				 const struct rprof_target *target, struct pt_regs *regs,
				 bool may_postpone)
{
	struct rprof_sample *sample = (struct rprof_sample *)cpu->buffers->sample;
	struct rprof_session *session = source->session;
	struct rprof_walker walker = {
		.reader.budget = READ_BUDGET,
		.seen = &cpu->buffers->seen,
		.ring = &cpu->ring,
		.scratch = (struct rprof_code *)cpu->buffers->code,
		.seed = session->seed,
		.interrupted = source->ops->interrupts && regs && user_mode(regs),
	};

	*sample = (struct rprof_sample){
		.record.type = RPROF_RECORD_SAMPLE,
		.time_ns = ktime_get_mono_fast_ns(),
		.pid = target->pid,
		.tid = task_pid_nr_ns(current, session->pid_ns),
		.cookie = target->cookie,
		.event = source->event,
	};

	pagefault_disable();
	fill_stack(&walker, target, sample, session->native, regs);
	pagefault_enable();
	if (may_postpone && walker.reader.faulted)
		return RPROF_POSTPONED;

	if (walker.ring_full || !rprof_ring_write(&cpu->ring, sample, sample->record.size))
		this_cpu_inc(session->cpus->losses[source->event].ring_full);
	if (rprof_ring_used(&cpu->ring) >= DOORBELL_LEVEL)
		rprof_session_ring(session);
	return RPROF_TAKEN;
}

enum rprof_outcome rprof_sample(const struct rprof_source *source, struct pt_regs *regs,
				bool may_postpone)
{
	enum rprof_outcome outcome = RPROF_TAKEN;
	struct rprof_session *session = source->session;
	const struct rprof_target *target;
	struct rprof_cpu *cpu;
	unsigned long flags;

	rcu_read_lock();
	target = rprof_target_of(&session->targets, current);
	if (!target || target->state == RPROF_TARGET_IGNORED) {
		rcu_read_unlock();
		return RPROF_NO_TARGET;
	}

	/* With interrupts off a tick waits its turn, and only a kprobe can nest. */
	local_irq_save(flags);
	cpu = this_cpu_ptr(session->cpus);
	if (unlikely(cpu->busy)) {
		this_cpu_inc(session->cpus->losses[source->event].nested);
	} else {
		cpu->busy = true;
		barrier();
		outcome = record(source, cpu, target, regs, may_postpone);
		barrier();
		cpu->busy = false;
	}
	local_irq_restore(flags);
	rcu_read_unlock();
	return outcome;
}
