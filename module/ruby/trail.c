// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The walker's two hot loops, which pass the frames that have been seen before. */
#include "ruby/trail.h"

_Static_assert(RPROF_ID_SEAM == VM_FRAME_FLAG_FINISH, "the flag is copied as it is");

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

/* With @direct, a control frame's address is one that a plain load can use. */
static __always_inline bool peek_cfp(struct rprof_lens *v, bool direct, u64 *word, u64 address)
{
	if (!direct)
		return rprof_lens_word(v, word, address);
	rprof_peek_plain(v->r->memory, *word, address, fault);
	return true;
fault:
	return false;
}

/* What peek_frame() returns, besides the marks, for a frame that no backtrace shows. */
#define HIDDEN RPROF_NR_MARKS

/* Reads all of a frame but its method entry. Runs inside rprof_peek_begin(). */
static __always_inline enum rprof_mark peek_frame(struct rprof_lens *v, bool direct,
						  struct cfp_layout l, u64 cfp,
						  struct rprof_place *place, u64 *ep)
{
	u64 flags;

	if (!peek_cfp(v, direct, &place->iseq, cfp + l.iseq) ||
	    !peek_cfp(v, direct, ep, cfp + l.ep))
		return RPROF_MARK_UNREADABLE;
	if (likely(place->iseq)) {
		if (!peek_cfp(v, direct, &place->pc, cfp + l.pc))
			return RPROF_MARK_UNREADABLE;
		/* Without a pc it is a dummy, or a block written in C. */
		return likely(place->pc) ? RPROF_MARK_NONE : HIDDEN;
	}
	place->pc = 0;
	if (!rprof_lens_word(v, &flags, *ep))
		return RPROF_MARK_UNREADABLE;
	return (flags & VM_FRAME_MAGIC_MASK) == VM_FRAME_MAGIC_CFUNC ? RPROF_MARK_NONE : HIDDEN;
}

/* Enough for most blocks. These hops are too few to be charged for. */
#define NEAR_HOPS 3

/* Whether the frame with this @ep has the method entry @cme. Runs inside rprof_peek_begin(). */
static __always_inline bool peek_has_cme(struct rprof_lens *v, u64 ep, u64 cme)
{
	const u64 size = sizeof(u64) - ENV_ME_CREF;
	int hops = NEAR_HOPS;
	u64 env, me, flags;

	if (unlikely(!rprof_lens_aim(v, &env, ep + ENV_ME_CREF, size)))
		goto search;
	if (!rprof_lens_near(v, &me, env))
		return false;
	while (unlikely(!me)) {
		if (!rprof_lens_near(v, &flags, env - ENV_ME_CREF))
			return false;
		if (flags & VM_ENV_FLAG_LOCAL)
			return !cme;
		if (!hops--)
			goto search;
		if (!rprof_lens_near(v, &ep, env + ENV_SPECVAL - ENV_ME_CREF))
			return false;
		if (unlikely(!rprof_lens_aim(v, &env, rprof_lens_untag(v, ep) + ENV_ME_CREF, size)))
			goto search;
		if (!rprof_lens_near(v, &me, env))
			return false;
	}
	if (likely(me == cme))
		return true;
search:
	return !rprof_peek_cme(v, rprof_lens_address(v, env) - ENV_ME_CREF, &me) && me == cme;
}

static __always_inline void follow(struct rprof_walker *w, struct rprof_cursor *at,
				   enum rprof_focus focus, bool direct, bool native)
{
	struct rprof_lens lens = { .r = &w->reader, .focus = focus };
	const struct cfp_layout l = cfp_layout(&w->reader);
	struct rprof_seen_entry *step = at->step;
	const u64 stamp = w->stamp;
	struct rprof_place here;
	u64 cfp = at->cfp, ep, flags = 0;
	enum rprof_mark mark;
	u64 *out = at->out;

	if (!rprof_peek_begin())
		return;
	do {
		/* Or the compiler counts in two registers. */
		rprof_hide(cfp);
		mark = peek_frame(&lens, direct, l, cfp, &here, &ep);
		if (unlikely(mark == HIDDEN))
			continue;
		if (unlikely(mark || step->address != here.pc || step->stamp != stamp))
			break;
		if (unlikely(!peek_has_cme(&lens, ep, step->cme)))
			break;
		if (native && unlikely(!rprof_lens_word(&lens, &flags, ep)))
			break;
		*out++ = step->id | (flags & VM_FRAME_FLAG_FINISH);
	} while (step++, (cfp += l.size) < at->end);
	rprof_peek_end();

	at->cfp = cfp;
	at->step = step;
	at->out = out;
}

static noinline void follow_with_seams(struct rprof_walker *w, struct rprof_cursor *at)
{
	follow(w, at, RPROF_FOCUS_PLAIN, true, true);
}

void rprof_follow_trail(struct rprof_walker *w, struct rprof_cursor *at)
{
	if (unlikely(w->native))
		follow_with_seams(w, at);
	else
		follow(w, at, RPROF_FOCUS_PLAIN, true, false);
}

/* The cursor points into a window. */
static noinline void follow_in_page(struct rprof_walker *w, struct rprof_cursor *at)
{
	if (unlikely(w->native))
		follow(w, at, RPROF_FOCUS_WINDOWS, true, true);
	else
		follow(w, at, RPROF_FOCUS_WINDOWS, true, false);
}

static noinline void follow_across_pages(struct rprof_walker *w, struct rprof_cursor *at)
{
	follow(w, at, RPROF_FOCUS_WINDOWS, false, w->native);
}

void rprof_follow_veiled_trail(struct rprof_walker *w, struct rprof_cursor *at)
{
	const struct cfp_layout l = cfp_layout(&w->reader);
	const u64 reach = max_t(u64, l.pc, max_t(u64, l.iseq, l.ep)) + sizeof(u64);
	struct rprof_memory *memory = w->reader.memory;
	const u64 end = at->end;

	do {
		const u64 page = at->cfp & -(u64)RPROF_WINDOW_SIZE;
		const u64 stop = min_t(u64, end, page + RPROF_WINDOW_SIZE - reach + 1);
		u64 window;

		if (at->cfp >= stop) {
			at->end = at->cfp + 1;
			follow_across_pages(w, at);
			continue;
		}
		if (!rprof_window_find(memory, page, &window))
			window = rprof_window_open(memory, page);
		if (!window)
			break;
		at->cfp += window - page;
		at->end = stop + window - page;
		follow_in_page(w, at);
		at->cfp -= window - page;
		at->end = stop;
	} while (at->cfp >= at->end && at->cfp < end);
	at->end = end;
}

bool rprof_lay_trail(struct rprof_walker *w, struct rprof_cursor *at, struct rprof_place *place)
{
	const struct cfp_layout l = cfp_layout(&w->reader);
	struct rprof_lens lens = { .r = &w->reader, .focus = RPROF_FOCUS_FULL };
	enum rprof_mark mark = RPROF_MARK_NONE;
	struct rprof_seen_entry *step = at->step;
	const u64 stamp = w->stamp;
	struct rprof_place here = {};
	u64 cfp = at->cfp, ep, id, flags = 0;
	bool met = false;

	if (!rprof_peek_begin()) {
		rprof_fail(&w->reader, RPROF_MARK_UNREADABLE);
		return false;
	}
	for (; cfp < at->end && !met; cfp += l.size, step++) {
		mark = peek_frame(&lens, false, l, cfp, &here, &ep);
		if (mark == HIDDEN)
			continue;
		if (likely(!mark))
			mark = rprof_peek_cme(&lens, ep, &here.cme);
		if (unlikely(mark))
			break;
		id = rprof_seen_id(w->seen, stamp, here.pc, here.cme);
		if (unlikely(!id || (w->native && !rprof_lens_word(&lens, &flags, ep))))
			break;
		*at->out++ = id | (flags & VM_FRAME_FLAG_FINISH);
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
