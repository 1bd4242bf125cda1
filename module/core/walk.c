// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Walks a Ruby stack.
 *
 * This follows rb_ec_partial_backtrace_object() in vm_backtrace.c as far as all Rubies agree. What
 * one version hides or merges is left to the collector.
 */
#include "core/frame.h"
#include "core/thread.h"
#include "core/walk.h"

/* When the budget is spent, this many of the outermost frames get a little more. */
#define OUTER_FRAMES 64
#define OUTER_BUDGET (128 * OUTER_FRAMES)

/* The offsets that each frame needs, copied to where the compiler knows that nothing writes. */
struct cfp_layout {
	u64 size, pc, iseq, ep;
};

static __always_inline struct cfp_layout cfp_layout(const struct rprof_reader *r)
{
	const struct rprof_layout *l = &r->vm->layout;

	return (struct cfp_layout){ l->cfp_sizeof, l->cfp_pc & RPROF_CFP_OFFSET_MASK,
				    l->cfp_iseq & RPROF_CFP_OFFSET_MASK,
				    l->cfp_ep & RPROF_CFP_OFFSET_MASK };
}

/* What peek_frame() returns, besides the marks, for a frame that no backtrace shows. */
#define HIDDEN RPROF_NR_MARKS

/* Reads all of a frame but its method entry. Runs inside rprof_peek_begin(). */
static __always_inline enum rprof_mark peek_frame(struct rprof_reader *r, struct cfp_layout l,
						  u64 cfp, struct rprof_place *place, u64 *ep)
{
	u64 flags;

	rprof_peek_known(r->memory, place->iseq, cfp + l.iseq, fault);
	rprof_peek_known(r->memory, *ep, cfp + l.ep, fault);
	if (likely(place->iseq)) {
		/* Without a pc it is a dummy, or a block written in C. */
		rprof_peek_known(r->memory, place->pc, cfp + l.pc, fault);
		return likely(place->pc) ? RPROF_MARK_NONE : HIDDEN;
	}
	place->pc = 0;
	rprof_peek(r->memory, flags, *ep, fault);
	return (flags & VM_FRAME_MAGIC_MASK) == VM_FRAME_MAGIC_CFUNC ? RPROF_MARK_NONE : HIDDEN;
fault:
	return RPROF_MARK_UNREADABLE;
}

/* Enough for most blocks. These hops are too few to be charged for. */
#define NEAR_HOPS 3

/* Whether the frame with this @ep has the method entry @cme. Runs inside rprof_peek_begin(). */
static __always_inline bool peek_has_cme(struct rprof_reader *r, u64 ep, u64 cme)
{
	u64 env = ep, me, flags;
	int hops = NEAR_HOPS;

	rprof_peek(r->memory, me, env + ENV_ME_CREF, fault);
	while (unlikely(!me)) {
		rprof_peek(r->memory, flags, env, fault);
		if (flags & VM_ENV_FLAG_LOCAL || !hops--)
			goto search;
		rprof_peek(r->memory, env, env + ENV_SPECVAL, fault);
		rprof_peek(r->memory, me, env + ENV_ME_CREF, fault);
	}
	if (likely(me == cme))
		return true;
search:
	return !rprof_peek_cme(r, ep, &me) && me == cme;
fault:
	return false;
}

/* How far a walk has come. */
struct cursor {
	u64 cfp, end;
	struct rprof_seen_entry *step; /* the place of @cfp on the trail */
	u64 *out;
};

/*
 * The hot loop: passes the frames that are what the trail says. It has a function of its own so
 * that all it needs fits in registers.
 */
static noinline void follow_trail(struct rprof_walker *w, struct cursor *at)
{
	const struct cfp_layout l = cfp_layout(&w->reader);
	struct rprof_seen_entry *step = at->step;
	const u64 stamp = w->stamp;
	struct rprof_place here;
	u64 cfp = at->cfp, ep;
	enum rprof_mark mark;
	u64 *out = at->out;

	if (!rprof_peek_begin())
		return;
	do {
		mark = peek_frame(&w->reader, l, cfp, &here, &ep);
		if (unlikely(mark == HIDDEN))
			continue;
		if (unlikely(mark || step->address != here.pc || step->stamp != stamp))
			break;
		if (unlikely(!peek_has_cme(&w->reader, ep, step->cme)))
			break;
		*out++ = step->id;
	} while (step++, (cfp += l.size) < at->end);
	rprof_peek_end();

	at->cfp = cfp;
	at->step = step;
	at->out = out;
}

/*
 * Passes the frames that are in the cache and puts them on the trail, until it meets the trail
 * again. Returns false at one that needs more work, for which it fills @place or fails the reader.
 */
static noinline bool lay_trail(struct rprof_walker *w, struct cursor *at, struct rprof_place *place)
{
	const struct cfp_layout l = cfp_layout(&w->reader);
	enum rprof_mark mark = RPROF_MARK_NONE;
	struct rprof_seen_entry *step = at->step;
	const u64 stamp = w->stamp;
	struct rprof_place here = {};
	u64 cfp = at->cfp, ep, id;
	bool met = false;

	if (!rprof_peek_begin()) {
		rprof_fail(&w->reader, RPROF_MARK_UNREADABLE);
		return false;
	}
	for (; cfp < at->end && !met; cfp += l.size, step++) {
		mark = peek_frame(&w->reader, l, cfp, &here, &ep);
		if (mark == HIDDEN)
			continue;
		if (likely(!mark))
			mark = rprof_peek_cme(&w->reader, ep, &here.cme);
		if (unlikely(mark))
			break;
		id = rprof_seen_id(w->seen, stamp, here.pc, here.cme);
		if (unlikely(!id))
			break;
		*at->out++ = id;
		met = step->id == id && step->stamp == stamp;
		*step = (struct rprof_seen_entry){ here.pc, here.cme, stamp, id };
	}
	rprof_peek_end();

	at->cfp = cfp;
	at->step = step;
	if (met || cfp >= at->end)
		return true;
	if (mark)
		rprof_fail_read(&w->reader, mark);
	*place = here;
	return false;
}

/* Returns false, short of @at->end, if the budget or the ring gave out. */
static bool walk_stretch(struct rprof_walker *w, struct cursor *at)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_place place;
	bool on_trail = true;
	u64 id;

	while (at->cfp < at->end) {
		if (!r->budget || w->ring_full)
			return false;
		if (on_trail)
			follow_trail(w, at);
		on_trail = at->cfp >= at->end || lay_trail(w, at, &place);
		if (on_trail)
			continue;

		id = r->failure ? rprof_recover(r) : rprof_describe(w, &place);
		if (id == RPROF_MARK_OVER_BUDGET)
			return false;
		*at->out++ = id;
		at->cfp += r->vm->layout.cfp_sizeof;
		at->step++;
	}
	return true;
}

/* Leaves *@cfp short of @end if the budget or the ring gave out. */
static u64 *walk_range(struct rprof_walker *w, u64 *cfp, u64 end, u64 *out)
{
	const u64 size = w->reader.vm->layout.cfp_sizeof;
	struct cursor at = { .cfp = *cfp, .out = out };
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

	/* The mark stands for at least the frame that was not finished. */
	*out++ = RPROF_MARK_OVER_BUDGET;
	cfp = end - min_t(u64, end - cfp - size, OUTER_FRAMES * size);
	w->reader.budget = OUTER_BUDGET;
	out = walk_range(w, &cfp, end, out);
	if (cfp < end)
		*out++ = RPROF_MARK_OVER_BUDGET;
	return out;
}

static u64 *walk_innermost(struct rprof_walker *w, u64 cfp, u64 *out)
{
	struct rprof_place place;
	bool shown = rprof_innermost(w, cfp, &place);
	u64 id = rprof_recover(&w->reader);

	if (!id && shown) {
		id = rprof_seen_id(w->seen, w->stamp, place.pc, place.cme);
		if (!id)
			id = rprof_describe(w, &place);
	}
	if (id)
		*out++ = id;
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
	const struct rprof_stack stack = rprof_stack(r, ec);
	u64 *out = frames;

	if (w->during_gc && rprof_runs_gc(r, ec))
		*out++ = RPROF_MARK_GC;

	if (r->failure) {
		*out++ = rprof_recover(r);
	} else if (stack.cfp < stack.end) {
		out = walk_innermost(w, stack.cfp, out);
		if (unlikely(r->faulted) && rprof_stack_is_freed(r, ec, stack.cfp))
			return 0;
		out = walk_outer(w, stack.cfp + r->vm->layout.cfp_sizeof, stack.end, out);
	}
	return out - frames;
}
