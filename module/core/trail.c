// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The walker's two hot loops, which pass the frames that have been seen before. */
#include "core/trail.h"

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

/* How a loop deals with veiled pages. It is a constant in each, so that it costs no test. */
enum sight {
	SIGHT_FULL, /* each load finds its own way */
	SIGHT_PLAIN, /* the loop stops at one */
	SIGHT_WINDOWS, /* its cfp is in a window already, and its envs are read through another */
};

struct envs {
	struct rprof_window window;
	bool torn; /* an earlier one did not hold */
};

struct view {
	struct rprof_reader *r;
	enum sight sight;
	struct envs *envs; /* for SIGHT_WINDOWS */
};

static noinline bool move_window(struct rprof_reader *r, struct envs *envs, u64 address)
{
	envs->torn |= !rprof_window_holds(&envs->window);
	return rprof_window_move(r->memory, &envs->window, address);
}

#define peek_cfp(v, word, address, fault)                                       \
	do {                                                                    \
		if ((v)->sight == SIGHT_FULL)                                   \
			rprof_peek_known((v)->r->memory, word, address, fault); \
		else                                                            \
			rprof_peek_plain((v)->r->memory, word, address, fault); \
	} while (0)

/* Runs inside rprof_peek_begin(). */
static __always_inline bool peek_env(struct view *v, u64 *word, u64 address)
{
	address &= rprof_user_word_mask;
	if (v->sight == SIGHT_WINDOWS) {
		if (unlikely(address - v->envs->window.page >= RPROF_WINDOW_SIZE)) {
			bool moved;

			rprof_peek_end();
			moved = move_window(v->r, v->envs, address);
			rprof_peek_resume();
			if (!moved)
				return false;
		}
		address = v->envs->window.at + (address - v->envs->window.page);
	}
	peek_cfp(v, *word, address, fault);
	return true;
fault:
	return false;
}

/* What peek_frame() returns, besides the marks, for a frame that no backtrace shows. */
#define HIDDEN RPROF_NR_MARKS

/* Reads all of a frame but its method entry. Runs inside rprof_peek_begin(). */
static __always_inline enum rprof_mark peek_frame(struct view *v, struct cfp_layout l, u64 cfp,
						  struct rprof_place *place, u64 *ep)
{
	u64 flags;

	peek_cfp(v, place->iseq, cfp + l.iseq, fault);
	peek_cfp(v, *ep, cfp + l.ep, fault);
	if (likely(place->iseq)) {
		/* Without a pc it is a dummy, or a block written in C. */
		peek_cfp(v, place->pc, cfp + l.pc, fault);
		return likely(place->pc) ? RPROF_MARK_NONE : HIDDEN;
	}
	place->pc = 0;
	if (!peek_env(v, &flags, *ep))
		goto fault;
	return (flags & VM_FRAME_MAGIC_MASK) == VM_FRAME_MAGIC_CFUNC ? RPROF_MARK_NONE : HIDDEN;
fault:
	return RPROF_MARK_UNREADABLE;
}

/* Enough for most blocks. These hops are too few to be charged for. */
#define NEAR_HOPS 3

/* Whether the frame with this @ep has the method entry @cme. Runs inside rprof_peek_begin(). */
static __always_inline bool peek_has_cme(struct view *v, u64 ep, u64 cme)
{
	u64 env = ep, me, flags;
	int hops = NEAR_HOPS;

	if (!peek_env(v, &me, env + ENV_ME_CREF))
		return false;
	while (unlikely(!me)) {
		if (!peek_env(v, &flags, env))
			return false;
		if (flags & VM_ENV_FLAG_LOCAL || !hops--)
			goto search;
		if (!peek_env(v, &env, env + ENV_SPECVAL) || !peek_env(v, &me, env + ENV_ME_CREF))
			return false;
	}
	if (likely(me == cme))
		return true;
search:
	return !rprof_peek_cme(v->r, ep, &me) && me == cme;
}

static __always_inline void follow(struct rprof_walker *w, struct view *v, struct rprof_cursor *at)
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
		mark = peek_frame(v, l, cfp, &here, &ep);
		if (unlikely(mark == HIDDEN))
			continue;
		if (unlikely(mark || step->address != here.pc || step->stamp != stamp))
			break;
		if (unlikely(!peek_has_cme(v, ep, step->cme)))
			break;
		*out++ = step->id;
	} while (step++, (cfp += l.size) < at->end);
	rprof_peek_end();

	at->cfp = cfp;
	at->step = step;
	at->out = out;
}

void rprof_follow_trail(struct rprof_walker *w, struct rprof_cursor *at)
{
	struct view view = { .r = &w->reader, .sight = SIGHT_PLAIN };

	follow(w, &view, at);
}

/* Goes as far as the page of the first frame does. */
void rprof_follow_veiled_trail(struct rprof_walker *w, struct rprof_cursor *at)
{
	const struct cfp_layout l = cfp_layout(&w->reader);
	const u64 reach = (l.pc | l.iseq | l.ep) + sizeof(u64);
	struct envs envs = {};
	struct view view = { &w->reader, SIGHT_WINDOWS, &envs };
	struct rprof_cursor part = *at;
	struct rprof_window frames;
	u64 shift;

	if (!rprof_window_move(w->reader.memory, &frames, at->cfp))
		return;
	part.end = min_t(u64, at->end, frames.page + RPROF_WINDOW_SIZE - reach + 1);
	if (part.cfp >= part.end)
		return;

	shift = frames.at - frames.page;
	part.cfp += shift;
	part.end += shift;
	follow(w, &view, &part);
	if (!envs.torn && rprof_window_holds(&envs.window) && rprof_window_holds(&frames))
		*at = (struct rprof_cursor){ part.cfp - shift, at->end, part.step, part.out };
}

bool rprof_lay_trail(struct rprof_walker *w, struct rprof_cursor *at, struct rprof_place *place)
{
	const struct cfp_layout l = cfp_layout(&w->reader);
	struct view view = { .r = &w->reader, .sight = SIGHT_FULL };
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
		mark = peek_frame(&view, l, cfp, &here, &ep);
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
