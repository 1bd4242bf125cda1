// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Walks a Ruby stack.
 *
 * This follows rb_ec_partial_backtrace_object() in vm_backtrace.c as far as all Rubies agree. What
 * one version hides or merges is left to the collector.
 */
#include "ruby/jit.h"
#include "ruby/thread.h"
#include "ruby/trail.h"
#include "ruby/walk.h"

/* When the budget is spent, this many of the outermost frames get a little more. */
#define OUTER_FRAMES 64
#define OUTER_BUDGET (128 * OUTER_FRAMES)

/* Several times a Rails request, and some 50,000 instructions if all are in the cache. */
#define HURRIED_FRAMES 1024

/*
 * Returns false, short of @at->end, if the budget or the ring gave out. Only with @windows is the
 * trail followed through veiled pages.
 */
static __always_inline bool walk_frames(struct rprof_walker *w, struct rprof_cursor *at,
					bool windows)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_place place;
	bool on_trail = true;
	u64 id;

	while (at->cfp < at->end) {
		if (!r->budget || w->ring_full)
			return false;
		if (on_trail && !rprof_is_wary())
			rprof_follow_trail(w, at);
		else if (on_trail && windows)
			rprof_follow_veiled_trail(w, at);
		on_trail = at->cfp >= at->end || rprof_lay_trail(w, at, &place);
		if (on_trail)
			continue;

		id = r->failure ? rprof_recover(r) : rprof_describe(w, &place);
		if (id == RPROF_MARK_OVER_BUDGET)
			return false;
		*at->out++ = id & RPROF_ID_HASHED ? id | rprof_seam(w, at->cfp) : id;
		at->cfp += r->vm->layout.cfp_sizeof;
		at->step++;
	}
	return true;
}

static bool walk_stretch(struct rprof_walker *w, struct rprof_cursor *at)
{
	const struct rprof_cursor start = *at;
	const bool whole = walk_frames(w, at, true);

	if (likely(!rprof_is_wary() || rprof_windows_hold(w->reader.memory)))
		return whole;
	*at = start;
	return walk_frames(w, at, false);
}

/* Leaves *@cfp short of @end if the budget or the ring gave out. */
static u64 *walk_range(struct rprof_walker *w, u64 *cfp, u64 end, u64 *out)
{
	const u64 size = w->reader.vm->layout.cfp_sizeof;
	struct rprof_cursor at = { .cfp = *cfp, .out = out };
	bool whole = true;

	/* Each stretch ends where the trail does, and the last at the outermost frame. */
	while (whole && at.cfp < end) {
		const u64 count = ((end - at.cfp) / size - 1) % RPROF_TRAIL_LENGTH + 1;

		at.step = &w->seen->trail[RPROF_TRAIL_LENGTH - count];
		at.end = at.cfp + count * size;
		whole = walk_stretch(w, &at);
	}
	*cfp = at.cfp;
	return at.out;
}

/* Walks all from @cfp on or, if that is too deep or too much work, both ends and a mark between. */
static u64 *walk_outer(struct rprof_walker *w, u64 cfp, u64 end, u64 *out)
{
	const u64 size = w->reader.vm->layout.cfp_sizeof;
	const u64 half = (RPROF_MAX_FRAMES / 2 - 1) * size;
	u64 stop = end;

	if (unlikely(w->hurried) && end - cfp > HURRIED_FRAMES * size)
		goto overrun;
	if (end - cfp >= RPROF_MAX_FRAMES * size) {
		stop = cfp + half;
		out = walk_range(w, &cfp, stop, out);
		if (cfp >= stop) {
			*out++ = RPROF_MARK_OMITTED;
			cfp = end - half;
			stop = end;
		}
	}
	if (stop == end)
		out = walk_range(w, &cfp, end, out);
	if (cfp >= end || w->ring_full)
		return out;

overrun:
	/* The mark stands for at least the frame that was not finished. */
	*out++ = RPROF_MARK_OVER_BUDGET;
	w->reader.overrun = true;
	if (w->hurried)
		return out;
	cfp = end - min_t(u64, end - cfp - size, OUTER_FRAMES * size);
	w->reader.budget = OUTER_BUDGET;
	out = walk_range(w, &cfp, end, out);
	if (cfp < end)
		*out++ = RPROF_MARK_OVER_BUDGET;
	return out;
}

/* May move the top of @stack. */
static u64 *walk_innermost(struct rprof_walker *w, struct rprof_stack *stack, u64 *out)
{
	u64 id, pc = RPROF_PC_SAVED;
	struct rprof_place place;
	bool shown;

	if (!w->pc_is_saved && !w->during_gc && rprof_may_be_in_jit(&w->reader, stack->cfp))
		pc = rprof_jit_pc(w, stack);
	shown = rprof_innermost(w, stack->cfp, &place);
	id = rprof_recover(&w->reader);

	if (!id && shown) {
		if (pc != RPROF_PC_SAVED && place.iseq)
			place.pc = pc == RPROF_PC_UNKNOWN ? place.iseq + RPROF_NO_PC : pc;
		id = rprof_seen_id(w->seen, w->stamp, place.pc, place.cme);
		if (!id)
			id = rprof_describe(w, &place);
	}
	if (id)
		*out++ = id & RPROF_ID_HASHED ? id | rprof_seam(w, stack->cfp) : id;
	return out;
}

static noinline u8 copy_byte(struct rprof_reader *r, u64 address)
{
	u64 word = 0;

	rprof_read_bytes(r, &word, address, sizeof(u8));
	return word;
}

bool rprof_walk_begin(struct rprof_walker *w, u32 cookie)
{
	struct rprof_reader *r = &w->reader;
	const struct rprof_vm *vm = r->vm;
	u8 gc_flags;

	r->failure = RPROF_MARK_NONE;
	w->ring_full = false;

	/* In the kernel, the current page tables may not be the task's, which only a copy checks. */
	if (w->from_user)
		gc_flags = RPROF_WORD_PART(rprof_load(r, vm->gc_flags), vm->gc_flags);
	else
		gc_flags = copy_byte(r, vm->gc_flags);
	if (r->failure)
		return false;
	w->stamp = rprof_stamp(cookie, rprof_load(r, vm->gc_count), gc_flags & GC_MODE_MASK);
	w->during_gc = gc_flags & vm->during_gc_mask;
	return !r->failure;
}

u32 rprof_walk(struct rprof_walker *w, u64 ec, u64 *frames)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_stack stack = rprof_stack(r, ec);
	u64 *out = frames;

	if (w->during_gc && rprof_runs_gc(r, ec))
		*out++ = RPROF_MARK_GC;

	if (r->failure) {
		*out++ = rprof_recover(r);
	} else if (stack.cfp < stack.end) {
		out = walk_innermost(w, &stack, out);
		if (unlikely(r->faulted) && rprof_stack_is_freed(r, ec, stack.cfp))
			return 0;
		out = walk_outer(w, stack.cfp + r->vm->layout.cfp_sizeof, stack.end, out);
	}
	return out - frames;
}
