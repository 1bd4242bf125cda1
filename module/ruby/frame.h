/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Finds a stack's frames, and reads one of them. */
#ifndef RPROF_RUBY_FRAME_H
#define RPROF_RUBY_FRAME_H

#include "ruby/describe.h"
#include "ruby/lens.h"

/* An offset in a control frame has no other bits. */
#define RPROF_CFP_OFFSET_MASK 0xf8

/* Added to an iseq's address, this makes a pc that lies in no bytecode and has no line. */
#define RPROF_NO_PC 2

struct rprof_stack rprof_stack(struct rprof_reader *r, u64 ec);

/* After a fault at the frame @cfp: whether an exiting Ruby has freed the stack of @ec. */
__cold bool rprof_stack_is_freed(struct rprof_reader *r, u64 ec, u64 cfp);

/* Whether the innermost frame is whole, and one that a backtrace shows. */
bool rprof_innermost(struct rprof_walker *w, u64 cfp, struct rprof_place *place);

/* For an innermost frame that is not: whether it stands for a file that is being compiled. */
__cold bool rprof_is_loading(struct rprof_reader *r, u64 cfp, struct rprof_place *place);

/* The stack less an innermost frame that is not shown. */
struct rprof_stack rprof_whole_frames(struct rprof_walker *w, u64 ec);

/* Whether a JIT has taken up the iseq with this @body. */
static inline bool rprof_is_compiled(struct rprof_reader *r, u64 body)
{
	const struct rprof_layout *l = &r->vm->layout;

	return (l->body_zjit != RPROF_ABSENT && rprof_load(r, body + l->body_zjit)) ||
	       (l->body_jit_entry != RPROF_ABSENT &&
		rprof_load(r, body + l->body_jit_entry) >= FIRST_JIT_ADDRESS);
}

/* What a sample adds to the id of the frame at @cfp. */
static inline u64 rprof_seam(struct rprof_walker *w, u64 cfp)
{
	struct rprof_reader *r = &w->reader;
	u64 flags;

	if (likely(!w->native))
		return 0;
	flags = rprof_load(r, rprof_load(r, cfp + r->vm->layout.cfp_ep));
	/* A dummy has the flag, but no call of vm_exec(). */
	if (rprof_recover(r) || (flags & VM_FRAME_MAGIC_MASK) == VM_FRAME_MAGIC_DUMMY)
		return 0;
	return flags & VM_FRAME_FLAG_FINISH;
}

/* The method entry of the frame with this ep: 0 for none, or RPROF_CME_UNKNOWN. */
u64 rprof_cme(struct rprof_reader *r, u64 ep);

/* See rb_vm_frame_method_entry() in vm_insnhelper.c. Runs inside rprof_peek_begin(). */
static __always_inline enum rprof_mark rprof_peek_cme(struct rprof_lens *v, u64 ep, u64 *cme)
{
	u64 flags, me, type;
	u32 hops;

	for (hops = 0; hops <= RPROF_MAX_HOPS; hops++) {
		if (!rprof_lens_word(v, &me, ep + ENV_ME_CREF))
			return RPROF_MARK_UNREADABLE;
		type = IMEMO_CREF;
		if (me) {
			if (!rprof_lens_word(v, &type, me))
				return RPROF_MARK_UNREADABLE;
			type &= IMEMO_MASK;
			if (likely(type == IMEMO_MENT))
				goto found;
			if (type != IMEMO_CREF && type != IMEMO_SVAR)
				return RPROF_MARK_INVALID;
		}

		if (!rprof_lens_word(v, &flags, ep))
			return RPROF_MARK_UNREADABLE;
		if (flags & VM_ENV_FLAG_LOCAL)
			goto local;
		if (unlikely(!v->r->budget))
			return RPROF_MARK_OVER_BUDGET;
		v->r->budget--;
		if (!rprof_lens_word(v, &ep, ep + ENV_SPECVAL))
			return RPROF_MARK_UNREADABLE;
		ep = rprof_lens_untag(v, ep);
	}
	me = RPROF_CME_UNKNOWN;
	goto found;

local:
	/* Only the local env may hold an svar; see check_method_entry(). */
	if (type == IMEMO_SVAR) {
		if (!rprof_lens_word(v, &me, me + SVAR_CREF_OR_ME) ||
		    (me && !rprof_lens_word(v, &type, me)))
			return RPROF_MARK_UNREADABLE;
		type &= IMEMO_MASK;
		if (me && type == IMEMO_MENT)
			goto found;
		if (me && type != IMEMO_CREF)
			return RPROF_MARK_INVALID;
	}
	me = 0;
found:
	*cme = me;
	return RPROF_MARK_NONE;
}

#endif
