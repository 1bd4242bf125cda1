// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Walks a Ruby stack.
 *
 * This follows rb_ec_partial_backtrace_object() in vm_backtrace.c as far as all Rubies agree. What
 * one version hides or merges is left to the collector.
 */
#include "core/describe.h"
#include "core/line.h"
#include "core/thread.h"
#include "core/walk.h"

/* Added to an iseq's address, this makes a pc that lies in no bytecode and has no line. */
#define NO_PC 2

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

/* See rb_vm_frame_method_entry() in vm_insnhelper.c. Runs inside rprof_peek_begin(). */
static __always_inline enum rprof_mark peek_cme(struct rprof_reader *r, u64 ep, u64 *cme)
{
	u64 flags, me, type;
	u32 hops;

	for (hops = 0; hops <= RPROF_MAX_HOPS; hops++) {
		rprof_peek(r->memory, me, ep + ENV_ME_CREF, fault);
		type = IMEMO_CREF;
		if (me) {
			rprof_peek(r->memory, type, me, fault);
			type &= IMEMO_MASK;
			if (likely(type == IMEMO_MENT))
				goto found;
			if (type != IMEMO_CREF && type != IMEMO_SVAR)
				return RPROF_MARK_INVALID;
		}

		rprof_peek(r->memory, flags, ep, fault);
		if (flags & VM_ENV_FLAG_LOCAL)
			goto local;
		if (unlikely(!r->budget))
			return RPROF_MARK_OVER_BUDGET;
		r->budget--;
		/* The tag in the low bits of this ep falls to rprof_peek()'s alignment. */
		rprof_peek(r->memory, ep, ep + ENV_SPECVAL, fault);
	}
	me = RPROF_CME_UNKNOWN;
	goto found;

local:
	/* Only the local env may hold an svar; see check_method_entry(). */
	if (type == IMEMO_SVAR) {
		rprof_peek(r->memory, me, me + SVAR_CREF_OR_ME, fault);
		if (me) {
			rprof_peek(r->memory, type, me, fault);
			type &= IMEMO_MASK;
			if (type == IMEMO_MENT)
				goto found;
			if (type != IMEMO_CREF)
				return RPROF_MARK_INVALID;
		}
	}
	me = 0;
found:
	*cme = me;
	return RPROF_MARK_NONE;
fault:
	return RPROF_MARK_UNREADABLE;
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
	return peek_cme(r, ep, &place->cme);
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

static u64 read_cme(struct rprof_reader *r, u64 ep)
{
	enum rprof_mark mark;
	u64 cme = 0;

	if (r->failure || !rprof_peek_begin())
		return 0;
	mark = peek_cme(r, ep, &cme);
	rprof_peek_end();
	if (mark)
		rprof_fail_read(r, mark);
	return cme;
}

/* Whether an env's flags are those of a frame that runs bytecode. */
static bool runs_bytecode(u64 flags)
{
	switch (flags & (VM_FRAME_MAGIC_MASK | VM_FRAME_FLAG_CFRAME)) {
	case VM_FRAME_MAGIC_METHOD:
	case VM_FRAME_MAGIC_BLOCK:
	case VM_FRAME_MAGIC_CLASS:
	case VM_FRAME_MAGIC_TOP:
	case VM_FRAME_MAGIC_EVAL:
	case VM_FRAME_MAGIC_RESCUE:
	case VM_FRAME_MAGIC_DUMMY:
		return true;
	default:
		return false;
	}
}

/*
 * Only the innermost frame can be caught half pushed, with parts of an earlier call still in it,
 * and only its pc can be stale, because a JIT writes that just before it calls out.
 * Returns whether the frame is whole and shown.
 */
static bool read_innermost(struct rprof_walker *w, u64 cfp, struct rprof_place *place)
{
	struct rprof_reader *r = &w->reader;
	const struct rprof_layout *l = &r->vm->layout;
	u64 ep = rprof_word(r, cfp + l->cfp_ep);
	u64 flags = rprof_word(r, ep);
	u64 magic = flags & VM_FRAME_MAGIC_MASK;

	place->iseq = rprof_word(r, cfp + l->cfp_iseq);
	place->pc = place->iseq ? rprof_word(r, cfp + l->cfp_pc) : 0;
	if (place->iseq ? !runs_bytecode(flags) : magic != VM_FRAME_MAGIC_CFUNC)
		return false;

	place->cme = read_cme(r, ep);
	if (!place->iseq)
		return true;
	/* During a GC no frame is half pushed, but a compaction updates these two in turn. */
	if (magic == VM_FRAME_MAGIC_METHOD && !w->during_gc &&
	    (!place->cme || rprof_method_iseq(r, place->cme) != place->iseq))
		return false;
	if (place->pc && rprof_pc_in_body(r, rprof_iseq_body(r, place->iseq), place->pc))
		return true;

	place->pc = place->iseq + NO_PC;
	return magic == VM_FRAME_MAGIC_METHOD || magic == VM_FRAME_MAGIC_BLOCK;
}

/*
 * Ruby 2 makes a frame current before it writes a word of it, so for a few instructions the last
 * call at that depth seems to be running again; see vm_push_frame(). Such a frame has run its
 * "leave", which is also how bytecode ends, or has yet to begin. A C frame has no pc, but once it
 * runs, its caller's sp points at its receiver or, if it was called from C, at its env.
 */
static bool is_left_over(struct rprof_reader *r, u64 cfp, const struct rprof_place *place)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 body, code, sp;

	if (place->iseq) {
		body = rprof_iseq_body(r, place->iseq);
		code = rprof_word(r, body + l->body_encoded);
		return place->pc == place->iseq + NO_PC || place->pc == code ||
		       rprof_word(r, place->pc - 8) ==
			       rprof_word(r,
					  code + 8 * (rprof_int(r, body + l->body_words) - 1ULL));
	}

	sp = rprof_word(r, cfp + l->cfp_sizeof + l->cfp_sp);
	return sp != rprof_word(r, cfp + l->cfp_ep) + ENV_ME_CREF &&
	       rprof_word(r, sp) != rprof_word(r, cfp + l->cfp_self);
}

static u64 *walk_innermost(struct rprof_walker *w, u64 cfp, u64 *out)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_place place;
	bool shown = read_innermost(w, cfp, &place);
	u64 id;

	/* There, a frame that cannot be read is one whose ep is still to come. */
	if (w->interrupted && r->vm->habits & RPROF_HABIT_EARLY_FRAMES &&
	    (!shown || is_left_over(r, cfp, &place) || r->failure)) {
		rprof_recover(r);
		return out;
	}

	id = rprof_recover(r);
	if (!id && shown) {
		id = rprof_seen_id(w->seen, w->stamp, place.pc, place.cme);
		if (!id)
			id = rprof_describe(w, &place);
	}
	if (id)
		*out++ = id;
	return out;
}

bool rprof_walk_begin(struct rprof_walker *w, u32 cookie)
{
	struct rprof_reader *r = &w->reader;
	u64 gc_flags = 0;

	r->failure = RPROF_MARK_NONE;
	w->ring_full = false;

	/* Unlike rprof_peek(), a copy checks that the current page tables are the task's. */
	rprof_read_bytes(r, &gc_flags, r->vm->gc_flags, sizeof(u8));
	w->stamp = rprof_stamp(cookie, rprof_word(r, r->vm->gc_count), gc_flags & GC_MODE_MASK);
	w->during_gc = gc_flags & r->vm->during_gc_mask;
	return !r->failure;
}

u32 rprof_walk(struct rprof_walker *w, u64 ec, u64 *frames)
{
	struct rprof_reader *r = &w->reader;
	const struct rprof_layout *l = &r->vm->layout;
	const u64 size = l->cfp_sizeof;
	u64 stack = rprof_word(r, ec + l->ec_stack);
	u64 end = stack + 8 * rprof_word(r, ec + l->ec_stack_words);
	u64 cfp = rprof_word(r, ec + l->ec_cfp);
	u64 *out = frames;

	if (w->during_gc && rprof_runs_gc(r, ec))
		*out++ = RPROF_MARK_GC;

	/* A thread or fiber has no stack before it starts and after it ends. */
	if (!r->failure && (!stack || !cfp))
		return out - frames;
	if (cfp < stack || cfp > end || end > RPROF_USER_WORD_MASK || (end - cfp) % size)
		rprof_fail(r, RPROF_MARK_INVALID);
	if (r->failure) {
		*out++ = rprof_recover(r);
		return out - frames;
	}

	/* The outermost frame is a dummy. */
	if (end - cfp <= size)
		return out - frames;
	end -= size;

	out = walk_innermost(w, cfp, out);
	return walk_outer(w, cfp + size, end, out) - frames;
}
