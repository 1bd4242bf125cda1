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

	return (struct cfp_layout){ l->cfp_sizeof, l->cfp_pc, l->cfp_iseq, l->cfp_ep };
}

/* What peek_frame() returns, besides the marks, for a frame that no backtrace shows. */
#define HIDDEN RPROF_NR_MARKS

/* Runs inside rprof_peek_begin(). */
static __always_inline enum rprof_mark peek_frame(struct rprof_reader *r, struct cfp_layout l,
						  u64 cfp, struct rprof_place *place)
{
	u64 ep, flags;

	rprof_peek(r->memory, place->iseq, cfp + l.iseq, fault);
	rprof_peek(r->memory, ep, cfp + l.ep, fault);
	if (likely(place->iseq)) {
		/* Without a pc it is a dummy, or a block written in C. */
		rprof_peek(r->memory, place->pc, cfp + l.pc, fault);
		if (!place->pc)
			return HIDDEN;
	} else {
		rprof_peek(r->memory, flags, ep, fault);
		if ((flags & VM_FRAME_MAGIC_MASK) != VM_FRAME_MAGIC_CFUNC)
			return HIDDEN;
		place->pc = 0;
	}
	return rprof_peek_cme(r, ep, &place->cme);
fault:
	return RPROF_MARK_UNREADABLE;
}

/*
 * The hot loop: stores the ids of cached frames from *@cfp on. It stops at @end, or at a frame
 * that needs more work, for which it fills @place or fails the reader.
 */
static u64 *walk_cached(struct rprof_walker *w, u64 *cfp, u64 end, u64 *out,
			struct rprof_place *place)
{
	const struct cfp_layout l = cfp_layout(&w->reader);
	const struct rprof_seen *seen = w->seen;
	enum rprof_mark mark = RPROF_MARK_NONE;
	const u64 stamp = w->stamp;
	struct rprof_place here = {};
	u64 at, id;

	if (!rprof_peek_begin()) {
		rprof_fail(&w->reader, RPROF_MARK_UNREADABLE);
		return out;
	}
	for (at = *cfp; at < end; at += l.size) {
		mark = peek_frame(&w->reader, l, at, &here);
		if (mark == HIDDEN)
			continue;
		if (unlikely(mark))
			break;
		id = rprof_seen_id(seen, stamp, here.pc, here.cme);
		if (unlikely(!id))
			break;
		*out++ = id;
	}
	rprof_peek_end();

	if (at < end && mark)
		rprof_fail_read(&w->reader, mark);
	*place = here;
	*cfp = at;
	return out;
}

/* Leaves *@cfp short of @end if the budget or the ring gave out. */
static u64 *walk_range(struct rprof_walker *w, u64 *cfp, u64 end, u64 *out)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_place place;
	u64 id;

	while (r->budget && !w->ring_full) {
		out = walk_cached(w, cfp, end, out, &place);
		if (*cfp >= end)
			break;
		id = r->failure ? rprof_recover(r) : rprof_describe(w, &place);
		if (id == RPROF_MARK_OVER_BUDGET)
			break;
		*out++ = id;
		*cfp += r->vm->layout.cfp_sizeof;
	}
	return out;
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
		out = walk_outer(w, stack.cfp + r->vm->layout.cfp_sizeof, stack.end, out);
	}
	return out - frames;
}
