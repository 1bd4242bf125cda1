// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A GC pause: a watchpoint on objspace->flags or, without one, a uprobe at each store to them.
 *
 * gc_enter() sets during_gc there and gc_exit() clears it. Both are inlined and neither has a name
 * in a stripped Ruby, but every build writes that byte, and only a few times in a pause.
 */
#include <linux/ktime.h>

#include "hit/buffers.h"
#include "hit/target.h"
#include "source/uprobe.h"
#include "source/watch.h"

/* enum gc_profile_record_flag, from gc.c. Named and ranked as in GC.latest_gc_info(:gc_by). */
static const struct {
	u32 flag;
	const char *name;
} reasons[] = {
	{ 0x100, "newobj" }, { 0x200, "malloc" },  { 0x400, "method" },
	{ 0x800, "capi" },   { 0x1000, "stress" },
};

struct gc_source {
	struct rprof_watch watch;
	u32 slot;
};

struct gc_store {
	struct rprof_uprobe uprobe;
	struct rprof_point point;
	u32 slot;
};

static const char *phase(const struct rprof_pause *pause, bool new_cycle, u32 mode)
{
	if (new_cycle && mode == GC_MODE_NONE)
		return "full";
	return new_cycle || pause->gc_mode == GC_MODE_MARKING ? "mark" : "sweep";
}

static void read_reason(struct rprof_reader *r, struct rprof_field *major,
			struct rprof_field *reason)
{
	u32 info = r->vm->gc_reason ? rprof_int(r, r->vm->gc_reason) : 0;
	size_t i;

	if (rprof_recover(r) || !r->vm->gc_reason)
		return;
	*major = (struct rprof_field){ RPROF_FIELD_BOOLEAN, .word = info & GPR_FLAG_MAJOR_MASK };
	reason->kind = RPROF_FIELD_NIL;
	for (i = 0; i < ARRAY_SIZE(reasons) && reason->kind == RPROF_FIELD_NIL; i++)
		if (info & reasons[i].flag)
			*reason = (struct rprof_field){ RPROF_FIELD_TEXT, .text = reasons[i].name };
}

/* The stack is still the one that began the pause, and by now its cycle and its cause are known. */
static void record_pause(struct rprof_hit *hit, const struct rprof_pause *pause, u64 count,
			 u32 mode)
{
	const bool new_cycle = (u32)count != pause->gc_count;
	struct rprof_field fields[4] = {
		{ RPROF_FIELD_INTEGER, .word = count },
		{ RPROF_FIELD_TEXT, .text = phase(pause, new_cycle, mode) },
	};

	/* The flag is also raised to keep the GC out, as when finalizers run at exit. */
	if (!new_cycle && pause->gc_mode == GC_MODE_NONE)
		return;
	hit->weight = max_t(s64, hit->time_ns - pause->start_ns, 1);
	hit->walker.pc_is_saved = true;
	read_reason(&hit->walker.reader, &fields[2], &fields[3]);
	rprof_sample_fields(hit, fields, ARRAY_SIZE(fields));
}

/* Begins or ends @pause, by what the flags have become. */
static void take_flags(struct rprof_hit *hit, struct rprof_pause *pause, u32 flags)
{
	struct rprof_reader *r = &hit->walker.reader;
	const u64 count = rprof_word(r, r->vm->gc_count);

	rprof_recover(r);
	hit->time_ns = ktime_get_mono_fast_ns();
	if (hit->walker.during_gc) {
		*pause = (struct rprof_pause){ hit->time_ns, count, flags & GC_MODE_MASK };
	} else {
		record_pause(hit, pause, count, flags & GC_MODE_MASK);
		pause->start_ns = 0;
	}
}

static void gc_hit(struct rprof_hit *hit)
{
	const struct gc_source *gc = container_of(hit->source, struct gc_source, watch.source);
	struct rprof_pause *pause = &hit->target->pauses[gc->slot];
	struct rprof_reader *r = rprof_hit_reader(hit);

	if (r && hit->walker.during_gc != !!pause->start_ns)
		take_flags(hit, pause, rprof_int(r, r->vm->gc_flags));
}

static int gc_arm(struct rprof_source *source, struct rprof_request *request)
{
	container_of(source, struct gc_source, watch.source)->slot = request->slot;
	return rprof_watch_arm(source, request, HW_BREAKPOINT_W);
}

const struct rprof_source_ops rprof_gc_ops = {
	.size = sizeof(struct gc_source),
	.needs = RPROF_NEEDS(PID) | RPROF_NEEDS(ADDRESS) | RPROF_NEEDS(SLOT),
	.arm = gc_arm,
	RPROF_WATCH_OPS,
	.hit = gc_hit,
};

static struct gc_store *to_store(const struct rprof_source *source)
{
	return container_of(source, struct gc_store, uprobe.source);
}

/* The store is yet to be made, and may be to some other structure. */
static void store_hit(struct rprof_hit *hit)
{
	const struct gc_store *store = to_store(hit->source);
	const u32 flags = regs_get_register(hit->regs, 8 * store->point.to);
	struct rprof_pause *pause = &hit->target->pauses[store->slot];
	const struct rprof_reader *r = rprof_hit_reader(hit);
	struct rprof_walker *w = &hit->walker;

	if (!r || regs_get_register(hit->regs, 8 * store->point.reg) != r->vm->objspace ||
	    w->during_gc == !!(flags & r->vm->during_gc_mask))
		return;
	w->during_gc = !w->during_gc;
	w->moving = false;
	if (w->during_gc && pause->start_ns)
		this_cpu_inc(hit->source->sampler->cpus->losses[hit->source->event].missed);
	if (w->during_gc || pause->start_ns)
		take_flags(hit, pause, flags);
}

static int store_arm(struct rprof_source *source, struct rprof_request *request)
{
	to_store(source)->point = request->point;
	to_store(source)->slot = request->slot;
	return rprof_uprobe_arm(source, request);
}

const struct rprof_source_ops rprof_gc_store_ops = {
	.size = sizeof(struct gc_store),
	.needs = RPROF_NEEDS(PID) | RPROF_NEEDS(ADDRESS) | RPROF_NEEDS(SLOT) | RPROF_NEEDS(POINT),
	.price = RPROF_TRAP_STEPPED,
	.arm = store_arm,
	.disarm = rprof_uprobe_disarm,
	.sync = compat_uprobe_sync,
	.release = rprof_uprobe_release,
	.hit = store_hit,
};
