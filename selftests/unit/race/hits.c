// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Has the Ractors of one process allocate, sweep and fork at once, under the alloc event. A last CPU
 * is the governor, the reaper and the collector.
 */
#include "cpus.h"

#include "hit/buffers.h"
#include "hit/process.h"
#include "ruby/thread.h"
#include "hits.h"
#include "base/hook.h"
#include "session.h"
#include "alloc/alloc.h"
#include "source/uprobe.h"
#include "source/watch.h"
#include "sources.h"

#define NR_RACTORS (nr_cpu_ids - 1)
#define TGID 1
#define PAGE_BYTES 16384
#define NR_SLOTS 128

enum {
	ALLOC,
	FREE
};

/* In the target. A Ractor's one word is its ec, its thread and itself; its page follows. */
#define GC_FLAGS 64
#define GC_COUNT 72
#define ALLOCATED 80
#define RACTOR(cpu) (128 + 64 * (cpu))

static const struct rprof_allocator allocator = {
	.page_bytes = PAGE_BYTES,
	.page_slot_size = RPROF_ABSENT,
	.page_freelist = 16,
	.page_free_slots = 24,
	.counter = ALLOCATED - GC_FLAGS,
};

static struct rprof_session session;
static struct rprof_source *points[RPROF_NR_POINT_KINDS];
static const struct rprof_hook *hooks[RPROF_NR_TRACEPOINTS];
static void *hooked[RPROF_NR_TRACEPOINTS];
static struct mm_struct *const mm = (struct mm_struct *)user_memory;

/* The rest of the module. No stack is walked, and the event has no program. */

bool rprof_attr_is_missing(struct genl_info *info, enum rprof_attr attribute)
{
	return !info->attrs[attribute];
}

int rprof_hooks_add(const struct rprof_hook *added, size_t count, void *data)
{
	for (; count; count--, added++) {
		hooks[added->tracepoint] = added;
		hooked[added->tracepoint] = data;
	}
	return 0;
}

void rprof_hooks_remove(const struct rprof_hook *removed, size_t count, void *data)
{
}

int rprof_uprobe_arm(struct rprof_source *source, struct rprof_request *request)
{
	return 0;
}

void rprof_uprobe_disarm(struct rprof_source *source)
{
}

void rprof_uprobe_release(struct rprof_source *source)
{
}

int rprof_watch_reserve(unsigned int count)
{
	return 0;
}

void rprof_watch_unreserve(unsigned int count)
{
}

void rprof_sources_disarm(struct rprof_session *own, unsigned long events)
{
	abort();
}

bool rprof_filter(const struct rprof_program *program, struct rprof_context *context)
{
	abort();
}

void rprof_label(struct rprof_context *context)
{
	abort();
}

bool rprof_walk_begin(struct rprof_walker *w, u32 cookie)
{
	return true;
}

u32 rprof_walk_trail(struct rprof_walker *w, u64 ec)
{
	return 0;
}

u32 rprof_unwind(struct rprof_unwinder *u, struct rprof_native_trail *trail, u64 *addresses,
		 u32 max)
{
	abort();
}

u64 rprof_find_ec(struct rprof_reader *r, u64 thread_pointer)
{
	return thread_pointer;
}

u64 rprof_ec_variable(struct rprof_reader *r, u64 thread_pointer)
{
	return thread_pointer;
}

u64 rprof_thread_pointer_of(struct rprof_reader *r, u64 thread)
{
	return thread;
}

enum rprof_thread_status rprof_thread_status(struct rprof_reader *r, u64 thread)
{
	return RPROF_THREAD_RUNNABLE;
}

u32 rprof_thread_name(struct rprof_reader *r, u64 ec, u64 *to)
{
	return 0;
}

void rprof_introduce(struct rprof_hit *hit)
{
}

/* The target. */

static unsigned long least_pages;
static bool enough;
static atomic_t running;

static void pass(enum rprof_point_kind kind, u64 subject)
{
	take_call();
	if (points[kind])
		assert(points[kind]->ops->trap(points[kind], &(struct pt_regs){ { subject } }));
}

static void switch_to(struct task_struct *next)
{
	void (*probe)(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int state);

	if (hooks[RPROF_TP_sched_switch]) {
		probe = hooks[RPROF_TP_sched_switch]->probe;
		local_irq_disable();
		probe(hooked[RPROF_TP_sched_switch], false, current, next, 0);
		local_irq_enable();
	}
	current = next;
	take_call();
}

/* The child inherits the picks and the tracked slots, and exits. */
static void fork_child(void)
{
	void (*forks)(void *data, struct task_struct *parent, struct task_struct *child) =
		hooks[RPROF_TP_sched_process_fork]->probe;
	void (*exits)(void *data, struct task_struct *task) =
		hooks[RPROF_TP_sched_process_exit]->probe;
	struct task_struct child = { .tgid = TGID + 1 + this_cpu,
				     .signal = &(struct signal_struct){} };
	struct task_struct *parent = current;

	forks(hooked[RPROF_TP_sched_process_fork], parent, &child);
	switch_to(&child);
	exits(hooked[RPROF_TP_sched_process_exit], &child);
	switch_to(parent);
}

static void fill_and_sweep(u64 page, u64 first)
{
	const u64 end = first + NR_SLOTS * RPROF_BASE_SLOT;
	u64 slot;

	for (slot = first; slot < end; slot += RPROF_BASE_SLOT)
		WRITE_ONCE(user_memory[(slot + RBASIC_KLASS) / 8], slot + RPROF_BASE_SLOT);
	pass(RPROF_POINT_REFILL, page);

	for (slot = first; slot < end; slot += RPROF_BASE_SLOT) {
		user_write(slot, T_OBJECT);
		user_write(slot + RBASIC_KLASS, page);
		__atomic_add_fetch(&user_memory[ALLOCATED / 8], 1, __ATOMIC_RELAXED);
		pass(RPROF_POINT_BIRTH, slot);
	}
	fork_child();
	sched_yield();

	for (slot = first; slot < end; slot += RPROF_BASE_SLOT)
		WRITE_ONCE(user_memory[slot / 8], 0);
	pass(RPROF_POINT_SWEPT, page);
}

static void *ractor(void *cpu)
{
	const u64 self = RACTOR((long)cpu), page = self + 8, body = (1 + (long)cpu) * PAGE_BYTES;
	const u64 first = body - body % RPROF_BASE_SLOT + 2 * RPROF_BASE_SLOT;
	struct task_struct task = { .pid = self, .tgid = TGID, .mm = mm, .comm = "ruby" };

	this_cpu = (long)cpu;
	switch_to(&task);
	user_write(self, self);
	user_write(body, page);
	user_write(page + allocator.page_freelist - 8, first);
	user_write(page + allocator.page_freelist, first);
	user_write(page + allocator.page_free_slots, NR_SLOTS);

	for (unsigned long i = 0; i < least_pages || !READ_ONCE(enough); i++)
		fill_and_sweep(page, first);
	atomic_sub(1, &running);
	return NULL;
}

/* The session. */

static void begin_session(unsigned int percent)
{
	const struct rprof_vm vm = { .id = 1, .gc_flags = GC_FLAGS, .gc_count = GC_COUNT };
	const struct rprof_target target = { .mm = mm, .pid = TGID, .cookie = 1, .recorded = true };
	const struct task_struct process = { .tgid = TGID };

	session.sampler.pid_ns = &init_pid_ns;
	session.sampler.cpus = rprof_cpus_alloc();
	session.governor.budget.percent = percent;
	session.sampler.requests = 1;
	/* The collector needs no waking. */
	rprof_doorbell_press(&session.sampler.doorbell);
	mutex_init(&session.lock);
	rprof_targets_init(&session.sampler.targets);
	assert(!rprof_target_set(&session.sampler.targets, &process, &target));
	assert(!rprof_target_attach(&session.sampler.targets, &process, target.cookie, &vm));
	assert(!rprof_governor_start(&session));
}

static struct rprof_source *arm(const struct rprof_source_ops *ops, struct rprof_request request)
{
	struct rprof_source *source = zeroed(ops->size);

	*source = (struct rprof_source){ .sampler = &session.sampler,
					 .event = ALLOC,
					 .meter = &session.sampler.cpus->meters[ALLOC],
					 .ops = ops,
					 .node = session.sources };
	request.siblings = &session.sources;
	assert(!ops->arm(source, &request));
	session.sources.next = &source->node;
	return source;
}

static struct rprof_alloc *arm_alloc(unsigned int period)
{
	const bool watched = period >= RPROF_MIN_WATCHED_PERIOD;
	const struct rprof_alloc_config config = { period, watched ? RPROF_MAX_AIMS : 0, true,
						   FREE };

	arm(&rprof_alloc_ops, (struct rprof_request){ .alloc = config });
	for (u32 kind = watched ? RPROF_POINT_REFILL : RPROF_POINT_BIRTH; kind <= RPROF_POINT_SWEPT;
	     kind++)
		points[kind] =
			arm(&rprof_alloc_point_ops,
			    (struct rprof_request){ .probe = { { kind }, allocator, true } });
	return rprof_alloc_of(&session.sources, ALLOC);
}

static void collect(struct tally *tally)
{
	struct rprof_counters counters = {};
	u64 words[RPROF_MAX_SAMPLE_HEAD / 8];
	struct rprof_sample sample;
	int cpu;

	WRITE_ONCE(session.sampler.requests, session.sampler.requests + 1);
	for_each_possible_cpu(cpu) {
		struct rprof_ring *ring = &per_cpu_ptr(session.sampler.cpus, cpu)->ring;

		for (u64 left = rprof_ring_used(ring); left; left -= sample.record.size) {
			rprof_ring_read(ring, &sample, sizeof(sample));
			rprof_ring_read(ring, words, sample.record.size - sizeof(sample));
			tally->records += !sample.bare;
			tally->notes += sample.bare;
		}
	}
	rprof_cpus_count(session.sampler.cpus, &counters);
	tally->alloc = counters.events[ALLOC];
	tally->free = counters.events[FREE];
}

struct tally run_ractors(unsigned int period, unsigned int budget_percent, unsigned long pages)
{
	static struct task_struct collector;
	pthread_t threads[NR_RACTORS];
	struct rprof_alloc *alloc;
	struct tally tally = {};

	this_cpu = NR_RACTORS;
	current = &collector;
	least_pages = pages;
	assert(!rprof_lookouts_init());
	begin_session(budget_percent);
	alloc = arm_alloc(period);

	atomic_add(NR_RACTORS, &running);
	for (long cpu = 0; cpu < NR_RACTORS; cpu++)
		if (pthread_create(&threads[cpu], NULL, ractor, (void *)cpu))
			abort();
	while (atomic_read(&running)) {
		usleep(1000);
		flush_work(&session.governor.work.work);
		flush_work(&alloc->reaper);
		collect(&tally);
		if (tally.records && (!budget_percent || tally.alloc.throttled))
			WRITE_ONCE(enough, true);
	}
	for (long cpu = 0; cpu < NR_RACTORS; cpu++)
		assert(!pthread_join(threads[cpu], NULL));

	collect(&tally);
	rprof_alloc_ops.release(&alloc->source);
	tally.objects = user_memory[ALLOCATED / 8];
	tally.forks = tally.objects / NR_SLOTS;
	tally.nodes = atomic_read(&alloc->nodes);
	return tally;
}
