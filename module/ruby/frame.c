// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds a stack's frames, and reads one of them. */
#include "ruby/chain.h"
#include "ruby/frame.h"
#include "ruby/thread.h"

/* With the outermost frame, which is a dummy. */
static __always_inline struct rprof_stack read_stack(struct rprof_chain *c, u64 ec)
{
	const struct rprof_layout *l = &c->vm->layout;
	u64 stack = RPROF_UNTAGGED(rprof_chain_word(c, ec + l->ec_stack));
	u64 end = stack + 8 * rprof_chain_word(c, ec + l->ec_stack_words);
	u64 cfp = RPROF_UNTAGGED(rprof_chain_word(c, ec + l->ec_cfp));

	/* A thread or fiber has no stack before it starts and after it ends. */
	if (!stack || !cfp)
		return (struct rprof_stack){};
	if (cfp < stack || cfp > end || end > RPROF_USER_WORD_MASK - RPROF_CFP_OFFSET_MASK)
		rprof_chain_refuse(c);
	if (rprof_chain_failed(c))
		return (struct rprof_stack){};
	return (struct rprof_stack){ cfp, end };
}

struct rprof_stack rprof_stack(struct rprof_reader *r, u64 ec)
{
	const struct rprof_stack stack = rprof_follow(r, read_stack, ec);
	const u64 size = r->vm->layout.cfp_sizeof, bytes = stack.end - stack.cfp;

	if (unlikely(bytes % size))
		rprof_fail(r, RPROF_MARK_INVALID);
	else if (bytes > size)
		return (struct rprof_stack){ stack.cfp, stack.end - size };
	return (struct rprof_stack){};
}

/*
 * ruby_vm_destruct() frees the main thread, stack first, before it empties the list of threads. A
 * fork that exits in its block still has frames on that stack. The status alone does not tell,
 * as finalizers run on a thread that has ended. Nor does the fault, as their stack may be in swap.
 */
bool rprof_stack_is_freed(struct rprof_reader *r, u64 ec, u64 cfp)
{
	const struct rprof_layout *l = &r->vm->layout;
	bool ended;

	rprof_word(r, cfp + l->cfp_ep);
	if (rprof_recover(r) != RPROF_MARK_UNREADABLE || l->thread_status_bit == RPROF_ABSENT)
		return false;
	ended = rprof_thread_status(r, rprof_word(r, ec + l->ec_thread)) == RPROF_THREAD_KILLED;
	return !rprof_recover(r) && ended &&
	       !rprof_is_swapped_out((cfp + l->cfp_ep) & rprof_user_word_mask);
}

/* GCC would otherwise split it in two, with a call inside rprof_peek_begin(). */
noinline u64 rprof_cme(struct rprof_reader *r, u64 ep)
{
	struct rprof_lens lens = { .r = r, .focus = RPROF_FOCUS_FULL };
	enum rprof_mark mark;
	u64 cme = 0;

	if (r->failure || !rprof_peek_begin())
		return 0;
	mark = rprof_peek_cme(&lens, ep, &cme);
	rprof_peek_end();
	if (mark)
		rprof_fail_read(r, mark);
	return cme;
}

/* Whether an env's flags are those of a frame that runs bytecode. */
static __always_inline bool runs_bytecode(u64 flags)
{
	switch (__builtin_expect(flags & (VM_FRAME_MAGIC_MASK | VM_FRAME_FLAG_CFRAME),
				 VM_FRAME_MAGIC_METHOD)) {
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

/* The method entry in the env itself, or RPROF_CME_UNKNOWN if it takes a search. */
static __always_inline u64 own_cme(struct rprof_chain *c, u64 ep, u64 flags)
{
	u64 me;

	if (!(flags & VM_ENV_FLAG_LOCAL))
		return RPROF_CME_UNKNOWN;
	me = rprof_chain_word(c, ep + ENV_ME_CREF);
	return !me || (rprof_chain_word(c, me) & IMEMO_MASK) == IMEMO_MENT ? me : RPROF_CME_UNKNOWN;
}

/* What a control frame says, beside its place. */
struct env {
	u64 ep, magic;
};

/* Returns zeroes unless the frame is of a kind that is shown. */
static __always_inline struct env read_frame(struct rprof_chain *c, u64 cfp,
					     struct rprof_place *place)
{
	const struct rprof_layout *l = &c->vm->layout;
	const u64 ep = rprof_chain_word(c, cfp + l->cfp_ep), flags = rprof_chain_word(c, ep);
	const u64 iseq = rprof_chain_word(c, cfp + l->cfp_iseq);
	const u64 magic = flags & VM_FRAME_MAGIC_MASK;

	place->iseq = iseq;
	place->pc = iseq ? rprof_chain_word(c, cfp + l->cfp_pc) : 0;
	if (iseq ? !runs_bytecode(flags) : magic != VM_FRAME_MAGIC_CFUNC)
		return (struct env){};
	place->cme = own_cme(c, ep, flags);
	return (struct env){ ep, magic };
}

static __always_inline bool runs_own_iseq(struct rprof_chain *c, u64 cme, u64 iseq)
{
	return rprof_chain_def_iseq(c, rprof_chain_word(c, cme + c->vm->layout.me_def)) == iseq;
}

static __always_inline bool has_own_pc(struct rprof_chain *c, u64 iseq, u64 pc)
{
	const struct rprof_layout *l = &c->vm->layout;
	const u64 body = rprof_chain_iseq_body(c, iseq);
	const u64 words = (pc - rprof_chain_word(c, body + l->body_encoded)) / 8;

	return words <= rprof_chain_int(c, body + l->body_words) && !rprof_chain_failed(c);
}

enum fit {
	FITS,
	HAS_NO_LINE,
	IS_HALF_PUSHED
};

/* With @as_method, its iseq must be that of its method entry. */
static __always_inline enum fit check_place(struct rprof_chain *c, struct rprof_place place,
					    bool as_method)
{
	if (as_method && (!place.cme || !runs_own_iseq(c, place.cme, place.iseq)))
		return IS_HALF_PUSHED;
	return place.pc && has_own_pc(c, place.iseq, place.pc) ? FITS : HAS_NO_LINE;
}

/*
 * Only the innermost frame can be caught half pushed, with parts of an earlier call still in it,
 * and only its pc can be stale, because a JIT writes that just before it calls out.
 * Returns whether the frame is whole and shown.
 */
static bool read_innermost(struct rprof_walker *w, u64 cfp, struct rprof_place *place)
{
	struct rprof_reader *r = &w->reader;
	const struct env env = rprof_follow(r, read_frame, cfp, place);
	enum fit fit;

	if (!env.magic)
		return false;
	if (place->cme == RPROF_CME_UNKNOWN)
		place->cme = rprof_cme(r, env.ep);
	if (!place->iseq)
		return true;
	if (w->late_pc && place->pc)
		place->pc += 8;
	/* During a GC no frame is half pushed, but a compaction updates its parts in turn. */
	fit = rprof_follow(r, check_place, *place,
			   env.magic == VM_FRAME_MAGIC_METHOD && !w->during_gc);
	if (fit != HAS_NO_LINE)
		return fit == FITS;

	place->pc = place->iseq + RPROF_NO_PC;
	return env.magic == VM_FRAME_MAGIC_METHOD || env.magic == VM_FRAME_MAGIC_BLOCK;
}

/*
 * Ruby 2 makes a frame current before it writes a word of it, so for a few instructions the last
 * call at that depth seems to be running again; see vm_push_frame(). Such a frame has run its
 * "leave", which is also how bytecode ends, or has yet to begin. A C frame has no pc, but once it
 * runs, its caller's sp points at its receiver or, if it was called from C, at its env.
 *
 * That fails for a C method called just after another with as many arguments: for 8 to 16
 * instructions, the earlier one shows.
 */
static noinline bool is_left_over(struct rprof_reader *r, u64 cfp, const struct rprof_place *place)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 body, code, sp;

	if (place->iseq) {
		body = rprof_iseq_body(r, place->iseq);
		code = rprof_word(r, body + l->body_encoded);
		return place->pc == place->iseq + RPROF_NO_PC || place->pc == code ||
		       rprof_word(r, place->pc - 8) ==
			       rprof_word(r,
					  code + 8 * (rprof_int(r, body + l->body_words) - 1ULL));
	}

	sp = rprof_word(r, cfp + l->cfp_sizeof + l->cfp_sp);
	return sp != rprof_word(r, cfp + l->cfp_ep) + ENV_ME_CREF &&
	       rprof_word(r, sp) != rprof_word(r, cfp + l->cfp_self);
}

bool rprof_innermost(struct rprof_walker *w, u64 cfp, struct rprof_place *place)
{
	struct rprof_reader *r = &w->reader;
	bool shown = read_innermost(w, cfp, place);

	/* There, a frame that cannot be read is one whose ep is still to come. */
	if (w->interrupted && r->vm->habits & RPROF_HABIT_EARLY_FRAMES &&
	    (!shown || is_left_over(r, cfp, place) || r->failure)) {
		rprof_recover(r);
		return false;
	}
	return shown;
}

/* From Ruby 3.2 a dummy is pushed for profilers; see rb_vm_push_frame_fname() in vm_insnhelper.c. */
bool rprof_is_loading(struct rprof_reader *r, u64 cfp, struct rprof_place *place)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u64 flags = rprof_word(r, rprof_word(r, cfp + l->cfp_ep));
	const u64 iseq = rprof_word(r, cfp + l->cfp_iseq), pc = rprof_word(r, cfp + l->cfp_pc);

	*place = (struct rprof_place){ .iseq = iseq, .pc = iseq + RPROF_LOADING_PC };
	return !rprof_recover(r) && iseq && !pc &&
	       (flags & (VM_FRAME_MAGIC_MASK | VM_FRAME_FLAG_FINISH)) ==
		       (VM_FRAME_MAGIC_DUMMY | VM_FRAME_FLAG_FINISH);
}

struct rprof_stack rprof_whole_frames(struct rprof_walker *w, u64 ec)
{
	struct rprof_stack stack = rprof_stack(&w->reader, ec);
	struct rprof_place place;

	/* No function is called while a frame is half pushed. */
	if (w->from_user && !w->interrupted)
		return stack;
	if (stack.cfp < stack.end && !rprof_innermost(w, stack.cfp, &place))
		stack.cfp += w->reader.vm->layout.cfp_sizeof;
	return stack;
}
