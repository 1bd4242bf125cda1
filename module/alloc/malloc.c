// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A block from malloc: uprobes at the start of the allocator's functions.
 *
 * Every call traps, and few are picked, so a hit is begun only for those. To track blocks, free() and
 * the allocator's return instructions are probed too, and a pick is recorded at its return, where
 * its address is known.
 */
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "alloc/alloc.h"
#include "alloc/tap.h"
#include "hit/buffers.h"
#include "source/uprobe.h"

/*
 * A thread needs its place for the length of one call. If another takes it meanwhile, a nested call
 * counts twice, or a pick counts as missed.
 */
#define THREAD_BITS 10

/* How far below the outer call's frame a nested one's lies, and how far from its probe it is made. */
#define MAX_NESTED_STACK 512
#define MAX_NESTED_CODE SZ_16K

/* The latest call of a function that may hand its work on to another, as realloc() to malloc(). */
struct outer_call {
	const struct task_struct *task; /* only ever compared */
	const struct malloc_point *point; /* likewise */
	u64 ip, slot, caller, size;
} ____cacheline_aligned;

/* A call that was picked, and has yet to return. */
struct picked_call {
	const struct task_struct *task;
	u64 slot, size, weight;
	u64 result; /* where the address will be stored, or 0 if it is returned */
};

struct malloc_cpu {
	struct rprof_tap tap;
	/* That of the process @tgid, as long as no target has retired; or NULL. */
	struct rprof_heap *heap;
	u64 retired;
	pid_t tgid;
};

struct rprof_malloc {
	struct rprof_alloc alloc;
	struct malloc_cpu __percpu *cpus;
	struct outer_call *outer;
	struct picked_call *picked;
};

struct malloc_point {
	struct rprof_uprobe uprobe;
	struct rprof_malloc *malloc;
	enum rprof_call call;
	bool frees; /* a block that may be tracked */
};

static struct rprof_malloc *to_malloc(struct rprof_source *source)
{
	return container_of(source, struct rprof_malloc, alloc.source);
}

static struct malloc_point *to_point(const struct rprof_source *source)
{
	return container_of(source, struct malloc_point, uprobe.source);
}

static u32 place_of_thread(void)
{
	return hash_ptr(current, THREAD_BITS);
}

static __always_inline u64 argument(struct pt_regs *regs, unsigned int index)
{
	u64 args[RPROF_NR_ARGS];

	rprof_call_args(regs, args);
	return args[index];
}

/* 0 if it cannot be read. The thread has only just written it. Needs page faults off. */
static __always_inline u64 fresh_word(u64 address)
{
	u64 word;

	if (!rprof_peek_begin())
		return 0;
	rprof_user_load(word, address & RPROF_USER_WORD_MASK, fault);
	rprof_peek_end();
	return word;
fault:
	rprof_peek_end();
	return 0;
}

/* A jump leaves the return address as it was, and a call has one in the allocator's own code. */
static bool is_handed_on(const struct outer_call *outer, u64 slot, u64 caller)
{
	if (slot == outer->slot)
		return caller == outer->caller;
	return outer->slot - slot <= MAX_NESTED_STACK &&
	       caller - outer->ip + MAX_NESTED_CODE <= 2 * MAX_NESTED_CODE;
}

/* Whether the allocator itself makes this call, for one that has been counted. */
static __always_inline bool is_nested(const struct malloc_point *point, struct pt_regs *regs,
				      u64 size)
{
	struct outer_call *outer = &point->malloc->outer[place_of_thread()];
	const bool follows = READ_ONCE(outer->task) == current;
	const bool is_leaf = point->call == RPROF_CALL_MALLOC;
	const u64 slot = user_stack_pointer(regs);
	u64 caller = 0;
	bool alike;

	if (is_leaf && !follows)
		return false;
	alike = follows && outer->size == size && outer->point != point;
	if (!RPROF_CALL_PUSHES) {
		caller = rprof_unsign(rprof_registers_in(regs).link);
	} else if (alike || point->call != RPROF_CALL_REALLOC || !argument(regs, 0)) {
		/* A realloc() that has a block to copy cannot leave by a jump. */
		pagefault_disable();
		caller = fresh_word(slot);
		pagefault_enable();
	}
	if (is_leaf)
		WRITE_ONCE(outer->task, NULL);
	if (alike && is_handed_on(outer, slot, caller))
		return true;
	if (!is_leaf) {
		WRITE_ONCE(outer->task, current);
		outer->point = point;
		outer->ip = instruction_pointer(regs);
		outer->slot = slot;
		outer->caller = caller;
		outer->size = size;
	}
	return false;
}

/*
 * The throttle skips no pick, as that would give its bytes to another stack or to none. The picks get
 * rarer and heavier instead, the less credit the meter has left.
 */
static void pay(struct rprof_malloc *malloc, struct rprof_hit *hit)
{
	struct rprof_meter *meter = this_cpu_ptr(hit->source->meter);
	struct rprof_tap *tap = &this_cpu_ptr(malloc->cpus)->tap;

	hit->pace = READ_ONCE(meter->pace);
	if (!hit->pace)
		return;
	rprof_tap_thin(tap, rprof_meter_strain(meter, hit->began));
	if (tap->large > tap->period)
		WRITE_ONCE(meter->usage.skipped, meter->usage.skipped + 1);
}

/* Returns whether the collector will have the record. */
static noinline bool record(struct rprof_malloc *malloc, struct pt_regs *regs, u64 address,
			    u64 size, u64 weight)
{
	/* In the order of ctl/control/event/malloc.c. */
	struct rprof_field fields[] = {
		{ address ? RPROF_FIELD_ADDRESS : RPROF_FIELD_NIL, .word = address },
		{ RPROF_FIELD_INTEGER, .word = size },
		{ RPROF_FIELD_NIL },
	};
	struct rprof_field *generation = &fields[ARRAY_SIZE(fields) - 1];
	const struct rprof_source *source = &malloc->alloc.source;
	struct rprof_reader *r;
	struct rprof_hit hit;
	u64 lost_before;
	bool written;

	if (!rprof_hit_begin(&hit, source, current, regs))
		return false;
	pay(malloc, &hit);
	r = rprof_hit_reader(&hit);
	if (r) {
		generation->word = rprof_word(r, r->vm->gc_count);
		generation->kind = rprof_recover(r) ? RPROF_FIELD_UNREADABLE : RPROF_FIELD_INTEGER;
	}
	hit.walker.pc_is_saved = true;
	hit.weight = weight;
	hit.key = address;
	lost_before = hit.cpu->losses[source->event].ring_full;
	written = rprof_sample_fields(&hit, fields, ARRAY_SIZE(fields)) &&
		  hit.cpu->losses[source->event].ring_full == lost_before;
	rprof_hit_end(&hit);
	return written;
}

static __always_inline u64 size_of(enum rprof_call call, struct pt_regs *regs)
{
	u64 size;

	if (call == RPROF_CALL_REALLOC)
		return argument(regs, 1);
	if (call <= RPROF_CALL_NEW)
		return argument(regs, 0);
	if (call == RPROF_CALL_CALLOC)
		return check_mul_overflow(argument(regs, 0), argument(regs, 1), &size) ? 0 : size;
	return call == RPROF_CALL_POSIX_MEMALIGN ? argument(regs, 2) : argument(regs, 1);
}

/* The bytes that the call stands for, or 0. */
static __always_inline u64 weigh(const struct malloc_point *point, struct pt_regs *regs)
{
	struct rprof_tap *tap = &this_cpu_ptr(point->malloc->cpus)->tap;
	const u64 size = size_of(point->call, regs);

	/* No allocator has more to give than the address space. */
	if (size > RPROF_USER_WORD_MASK || is_nested(point, regs, size))
		return 0;
	if (unlikely(tap->thinned) && !__this_cpu_read(point->uprobe.source.meter->pace))
		rprof_tap_restore(tap);
	return rprof_tap_take(tap, size);
}

static noinline void take_pick(const struct malloc_point *point, struct pt_regs *regs, u64 weight)
{
	struct rprof_malloc *malloc = point->malloc;
	struct picked_call *picked = &malloc->picked[place_of_thread()];
	const u64 size = size_of(point->call, regs);

	if (!malloc->alloc.config.tracks) {
		record(malloc, regs, 0, size, weight);
		return;
	}
	if (xchg(&picked->task, current))
		rprof_alloc_count(&malloc->alloc, malloc->alloc.source.event, missed, 1);
	picked->slot = user_stack_pointer(regs);
	picked->size = size;
	picked->weight = weight;
	picked->result = point->call == RPROF_CALL_POSIX_MEMALIGN ? argument(regs, 0) : 0;
	this_cpu_inc(malloc->alloc.source.meter->usage.hits);
}

static __always_inline bool ends_pick(const struct rprof_malloc *malloc, struct pt_regs *regs)
{
	const struct picked_call *picked = &malloc->picked[place_of_thread()];

	return READ_ONCE(picked->task) == current && picked->slot == user_stack_pointer(regs);
}

static noinline void take_return(const struct malloc_point *point, struct pt_regs *regs)
{
	struct rprof_malloc *malloc = point->malloc;
	struct picked_call *place = &malloc->picked[place_of_thread()];
	const struct picked_call picked = *place;
	u64 address = point->call == RPROF_CALL_FILL ? argument(regs, 0) : regs_return_value(regs);

	/* This fails if the copy may be another thread's in part. Pairs with take_pick()'s xchg(). */
	if (cmpxchg(&place->task, current, NULL) != current)
		return;
	if (picked.result) {
		pagefault_disable();
		address = (int)address ? 0 : fresh_word(picked.result);
		pagefault_enable();
	}
	if (address && record(malloc, regs, address, picked.size, picked.weight))
		rprof_track_block(&malloc->alloc, address);
}

/* The current process's heap, if it tracks @address. @recent is that process's too. */
static __always_inline struct rprof_heap *tracker_of(struct rprof_malloc *malloc,
						     const struct rprof_recent *recent, u64 address)
{
	struct malloc_cpu *cpu = this_cpu_ptr(malloc->cpus);
	struct rprof_heap *heap = cpu->heap;
	bool tracked;

	/* A heap ends only in an exec or an exit, which then retires its target. */
	if (unlikely(!heap || cpu->tgid != recent->tgid || cpu->retired != recent->retired)) {
		heap = xa_load(&malloc->alloc.heaps, recent->tgid);
		cpu->heap = heap;
		cpu->tgid = recent->tgid;
		cpu->retired = recent->retired;
		if (!heap)
			return NULL;
	}
	raw_spin_lock(&heap->lock);
	tracked = rprof_blocks_have(heap->blocks, address);
	raw_spin_unlock(&heap->lock);
	return tracked ? heap : NULL;
}

/* Decides with interrupts off, and then does what may sleep. Most hits have nothing to do. */
static bool point_trap(const struct rprof_source *source, struct pt_regs *regs)
{
	const struct malloc_point *point = to_point(source);
	struct rprof_malloc *malloc = point->malloc;
	const enum rprof_call call = point->call;
	const struct rprof_target *target;
	struct rprof_heap *tracker = NULL;
	struct rprof_recent *recent;
	u64 weight = 0;

	local_irq_disable();
	recent = &this_cpu_ptr(source->sampler->cpus)->recent;
	target = rprof_recent_target(&source->sampler->targets, recent, current);
	if (unlikely(!target || target->state == RPROF_TARGET_IGNORED)) {
		local_irq_enable();
		return false;
	}
	if (point->frees)
		tracker = tracker_of(malloc, recent, argument(regs, 0));
	if (call < RPROF_CALL_FREE)
		weight = weigh(point, regs);
	local_irq_enable();

	/* Before realloc() runs: once it has, another thread may get the old address. */
	if (unlikely(tracker))
		rprof_track_free(&malloc->alloc, tracker, argument(regs, 0));
	if (unlikely(weight))
		take_pick(point, regs, weight);
	else if (call > RPROF_CALL_FREE && unlikely(ends_pick(malloc, regs)))
		take_return(point, regs);
	else if (
		likely(!tracker)) /* No hit has billed the trap, beside which the rest is nothing. */
		this_cpu_inc(source->meter->usage.hits);
	return true;
}

static struct rprof_malloc *malloc_of(const struct list_head *sources, u32 event)
{
	struct rprof_source *source;

	list_for_each_entry(source, sources, node)
		if (source->ops == &rprof_malloc_ops && source->event == event)
			return to_malloc(source);
	return NULL;
}

static int point_arm(struct rprof_source *source, struct rprof_request *request)
{
	struct malloc_point *point = to_point(source);

	point->call = request->call;
	point->malloc = malloc_of(request->siblings, source->event);
	if (!point->malloc) {
		request->refusal = "the probe's event is not armed";
		return -EINVAL;
	}
	point->frees = point->malloc->alloc.config.tracks &&
		       (point->call == RPROF_CALL_FREE || point->call == RPROF_CALL_REALLOC);
	return rprof_uprobe_arm(source, request);
}

const struct rprof_source_ops rprof_malloc_point_ops = {
	.size = sizeof(struct malloc_point),
	.needs = RPROF_NEEDS(PID) | RPROF_NEEDS(ADDRESS) | RPROF_NEEDS(CALL),
	.price = RPROF_TRAP_STEPPED,
	.never_exempt = true,
	.arm = point_arm,
	.disarm = rprof_uprobe_disarm,
	.sync = compat_uprobe_sync,
	.release = rprof_uprobe_release,
	.trap = point_trap,
};

static void free_tables(struct rprof_malloc *malloc)
{
	free_percpu(malloc->cpus);
	kvfree(malloc->outer);
	kvfree(malloc->picked);
}

static int malloc_arm(struct rprof_source *source, struct rprof_request *request)
{
	const struct rprof_alloc_config *config = &request->alloc;
	struct rprof_malloc *malloc = to_malloc(source);
	int cpu, err = -ENOMEM;

	if (malloc_of(request->siblings, source->event))
		return -EALREADY;
	if (!config->period || config->period > RPROF_MAX_PERIOD || config->watchpoints ||
	    config->free_event >= RPROF_MAX_EVENTS) {
		request->refusal = "the period or the number of watchpoints is out of range";
		return -ERANGE;
	}
	malloc->alloc.config = *config;
	malloc->cpus = alloc_percpu(struct malloc_cpu);
	malloc->outer = kvcalloc(1 << THREAD_BITS, sizeof(*malloc->outer), GFP_KERNEL);
	malloc->picked = kvcalloc(1 << THREAD_BITS, sizeof(*malloc->picked), GFP_KERNEL);
	if (malloc->cpus && malloc->outer && malloc->picked)
		err = config->tracks ? rprof_heaps_start(&malloc->alloc) : 0;
	if (err) {
		free_tables(malloc);
		return err;
	}
	for_each_possible_cpu(cpu)
		rprof_tap_init(&per_cpu_ptr(malloc->cpus, cpu)->tap, config->period,
			       get_random_u64());
	return 0;
}

/* The event's uprobes use all of this until they are gone, so it stays until the release. */
static void malloc_disarm(struct rprof_source *source)
{
}

static void malloc_release(struct rprof_source *source)
{
	struct rprof_malloc *malloc = to_malloc(source);

	if (malloc->alloc.config.tracks)
		rprof_heaps_stop(&malloc->alloc);
	free_tables(malloc);
}

const struct rprof_source_ops rprof_malloc_ops = {
	.size = sizeof(struct rprof_malloc),
	.needs = RPROF_NEEDS(ALLOC),
	.never_exempt = true,
	.arm = malloc_arm,
	.disarm = malloc_disarm,
	.release = malloc_release,
};
