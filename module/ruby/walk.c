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

/* The trail is followed by guesses, whose faults are not charged for. So only this many may fail. */
#define TRAIL_TRIES 128

static __always_inline void put_frame(struct rprof_walker *w, u32 place, u64 cfp, u64 id)
{
	rprof_trail_put(&w->seen->trail, place,
			id & RPROF_ID_HASHED ? id | rprof_seam(w, cfp) : id);
}

/*
 * Returns false, short of @at->end, if the budget or the ring gave out. Only with @windows is the
 * trail followed through veiled pages. If it has just been @followed, that is not tried again.
 */
static __always_inline bool walk_frames(struct rprof_walker *w, struct rprof_cursor *at,
					bool windows, bool followed)
{
	struct rprof_reader *r = &w->reader;
	u32 tries = TRAIL_TRIES;
	struct rprof_place place;
	u64 id;

	for (; at->cfp < at->end; followed = false) {
		if (!r->budget || w->ring_full)
			return false;
		if (likely(at->place < RPROF_TRAIL_KEYS) && !followed) {
			if (rprof_is_wary()) {
				if (windows)
					rprof_follow_veiled_trail(w, at);
			} else if (tries) {
				tries--;
				rprof_follow_trail(w, at);
			}
		}
		if (at->cfp >= at->end || rprof_lay_trail(w, at, &place))
			continue;

		id = r->failure ? rprof_recover(r) : rprof_describe(w, &place);
		if (id == RPROF_MARK_OVER_BUDGET)
			return false;
		put_frame(w, at->place--, at->cfp, id);
		at->cfp += r->vm->layout.cfp_sizeof;
	}
	return true;
}

static bool walk_stretch(struct rprof_walker *w, struct rprof_cursor *at, bool followed)
{
	const struct rprof_cursor start = *at;
	const bool whole = walk_frames(w, at, true, followed);

	if (likely(!rprof_is_wary() || rprof_windows_hold(w->reader.memory)))
		return whole;
	*at = start;
	return walk_frames(w, at, false, false);
}

/* Gives the frame at the cursor the mark, and those outside it down to @place none. */
static void skip_to(struct rprof_walker *w, struct rprof_cursor *at, u32 place)
{
	rprof_trail_put(&w->seen->trail, at->place, RPROF_MARK_OVER_BUDGET);
	while (at->place > place)
		rprof_trail_put(&w->seen->trail, --at->place, RPROF_MARK_HIDDEN);
	at->place--;
}

/* After the budget has given out at the cursor. The stack ends at @end. */
static noinline void walk_outermost(struct rprof_walker *w, struct rprof_cursor *at, u64 end)
{
	const u32 count = w->hurried ? 0 : min_t(u32, at->place, OUTER_FRAMES);

	w->reader.overrun = true;
	skip_to(w, at, count);
	at->cfp = end - (u64)count * w->reader.vm->layout.cfp_sizeof;
	at->end = end;
	if (!count)
		return;
	w->reader.budget = OUTER_BUDGET;
	if (!walk_stretch(w, at, false))
		skip_to(w, at, 0);
}

/* Of a stack that is too deep, the two ends and a mark between them fill all the places. */
static noinline bool walk_ends(struct rprof_walker *w, struct rprof_cursor *at)
{
	const u64 half = (RPROF_MAX_FRAMES / 2 - 1) * (u64)w->reader.vm->layout.cfp_sizeof;
	const u64 end = at->end;

	at->end = at->cfp + half;
	if (!walk_stretch(w, at, false))
		return false;
	rprof_trail_put(&w->seen->trail, at->place--, RPROF_MARK_OMITTED);
	at->cfp = end - half;
	at->end = end;
	return walk_stretch(w, at, false);
}

/* Walks all but the innermost frame of @stack. Returns how many places they take. */
static u32 walk_outer(struct rprof_walker *w, struct rprof_stack stack)
{
	const u64 size = w->reader.vm->layout.cfp_sizeof;
	const u64 depth = (stack.end - stack.cfp) / size - 1;
	const u32 count = min_t(u64, depth, RPROF_MAX_FRAMES - 1);
	struct rprof_trail *trail = &w->seen->trail;
	struct rprof_cursor at __uninitialized;
	bool followed;

	if (unlikely(w->hurried) && depth > HURRIED_FRAMES) {
		w->reader.overrun = true;
		rprof_trail_put(trail, 0, RPROF_MARK_OVER_BUDGET);
		return 1;
	}
	if (count > trail->keyed)
		rprof_trail_reach(trail, count);
	at = (struct rprof_cursor){ stack.cfp + size, stack.end, count - 1 };
	/* Most walks need no more than this. */
	followed = likely(count - 1 < RPROF_TRAIL_KEYS && !rprof_is_wary());
	if (followed && rprof_follow_trail(w, &at))
		return count;
	if (!(likely(depth == count) ? walk_stretch(w, &at, followed) : walk_ends(w, &at)) &&
	    !w->ring_full)
		walk_outermost(w, &at, stack.end);
	return count;
}

static noinline u64 walk_unshown(struct rprof_walker *w, u64 cfp)
{
	struct rprof_place place;

	return rprof_is_loading(&w->reader, cfp, &place) ? rprof_describe(w, &place) : 0;
}

/* Returns its id, or a mark. May move the top of @stack. */
static u64 walk_innermost(struct rprof_walker *w, struct rprof_stack *stack)
{
	u64 id, pc = RPROF_PC_SAVED;
	struct rprof_place place __uninitialized;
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
	} else if (!id) {
		id = walk_unshown(w, stack->cfp);
	}
	return id ?: RPROF_MARK_HIDDEN;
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
	u64 gc_count, phase;
	u8 gc_flags;

	r->failure = RPROF_MARK_NONE;
	w->ring_full = false;
	w->last_owner.class = 0;

	/* In the kernel, the current page tables may not be the task's, which only a copy checks. */
	if (w->from_user)
		gc_flags = rprof_load_int(r, vm->gc_flags);
	else
		gc_flags = copy_byte(r, vm->gc_flags);
	if (r->failure)
		return false;
	gc_count = rprof_load(r, vm->gc_count);
	if (r->failure)
		return false;
	/* Another thread may be collecting, so nothing that the stamp vouches for is read before it. */
	rprof_read_barrier();
	phase = rprof_stamp(cookie, gc_count, gc_flags & GC_MODE_MASK);
	w->during_gc = gc_flags & vm->during_gc_mask;
	if (phase != w->seen->phase)
		rprof_seen_advance(w->seen, r, phase, gc_count, gc_flags & GC_MODE_MASK);
	w->stamp = w->seen->stamp;
	/* Only a minor GC has an era and a phase. */
	w->moving = w->during_gc &&
		    (w->seen->era == w->stamp || (gc_flags & GC_MODE_MASK) == GC_MODE_NONE);
	return true;
}

u32 rprof_walk_trail(struct rprof_walker *w, u64 ec)
{
	struct rprof_trail *trail = &w->seen->trail;
	struct rprof_reader *r = &w->reader;
	struct rprof_stack stack = rprof_stack(r, ec);
	const bool collects = w->during_gc && rprof_runs_gc(r, ec);
	u32 count = 0;

	if (r->failure) {
		rprof_trail_put(trail, count++, rprof_recover(r));
	} else if (stack.cfp < stack.end) {
		const u64 innermost = walk_innermost(w, &stack);

		if (unlikely(r->faulted) && rprof_stack_is_freed(r, ec, stack.cfp))
			return trail->count = 0;
		count = walk_outer(w, stack);
		put_frame(w, count++, stack.cfp, innermost);
	} else if (r->vm->starting_ns && rprof_is_starting(r, ec)) {
		rprof_trail_put(trail, count++, RPROF_MARK_STARTING);
	}
	if (collects)
		rprof_trail_put(trail, count++, RPROF_MARK_GC);
	w->stack = stack;
	return trail->count = count;
}

u32 rprof_walk(struct rprof_walker *w, u64 ec, u64 *frames)
{
	const u32 count = rprof_walk_trail(w, ec);
	const u64 *ids = rprof_trail_ids(&w->seen->trail, count);
	u32 i, shown = 0;

	for (i = 0; i < count; i++)
		if (ids[i] != RPROF_MARK_HIDDEN)
			frames[shown++] = ids[i];
	return shown;
}
