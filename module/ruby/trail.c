// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The walker's hot loops, which pass the frames that have been seen before. */
#include "ruby/trail.h"

_Static_assert(RPROF_ID_SEAM == VM_FRAME_FLAG_FINISH, "the flag is copied as it is");

/* No word of a frame is one of these, nor does a seam make it so. */
#define NO_KEY 0x4e4e4e4e4e4e4e4eULL
#define HIDDEN_KEY 0x68696464656e2e0eULL

/* Places are not used as indices here: UBSAN's check of one is a call, inside rprof_peek_begin(). */
static __always_inline void set_anchor(struct rprof_trail *trail, u64 place, u64 id)
{
	u64 *anchors = trail->anchors + place / 64;

	*anchors &= ~(1ULL << place % 64);
	*anchors |= (u64) !!(id & RPROF_ID_ANCHOR) << place % 64;
}

static __always_inline void set_id(struct rprof_trail *trail, u64 place, u64 id)
{
	u64 *slot = trail->ids + RPROF_MAX_FRAMES - place;

	if (*slot == id)
		return;
	if (unlikely((*slot | id) & RPROF_ID_ANCHOR))
		set_anchor(trail, place, id);
	*slot = id;
	if (likely(place < trail->kept))
		trail->kept = place;
}

static __always_inline void put(struct rprof_trail *trail, u64 place, u64 id)
{
	const bool hidden = id == RPROF_MARK_HIDDEN;

	if (likely(place < RPROF_TRAIL_KEYS))
		*(trail->keys + place) =
			(struct rprof_trail_key){ hidden ? 0 : NO_KEY, HIDDEN_KEY };
	set_id(trail, place, id);
}

void rprof_trail_put(struct rprof_trail *trail, u32 place, u64 id)
{
	put(trail, place, id);
}

void rprof_trail_reach(struct rprof_trail *trail, u32 count)
{
	const u32 from = trail->keyed;

	trail->keyed = max_t(u32, from, min_t(u32, count, RPROF_TRAIL_KEYS));
	memset(trail->keys + from, NO_KEY & 0xff, (trail->keyed - from) * sizeof(*trail->keys));
}

/* A block has no method entry of its own, so a key without one would fit every block. */
static __always_inline struct rprof_trail_key key_of(u64 pc, u64 cme, u64 seam)
{
	return (struct rprof_trail_key){ pc, (cme ?: NO_KEY) ^ seam };
}

static __always_inline void lay(struct rprof_seen *seen, struct rprof_trail_key *key,
				const struct rprof_seen_entry *entry, struct rprof_trail_key own,
				u64 seam)
{
	struct rprof_trail *trail = &seen->trail;
	const u64 place = key - trail->keys;

	*key = own;
	if (unlikely(entry->stamp != seen->era))
		trail->aged = min_t(u32, trail->aged, place);
	set_id(trail, place, entry->id | seam);
}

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
		return likely(place->pc) ? RPROF_MARK_NONE : RPROF_MARK_HIDDEN;
	}
	place->pc = 0;
	if (!rprof_lens_word(v, &flags, *ep))
		return RPROF_MARK_UNREADABLE;
	return (flags & VM_FRAME_MAGIC_MASK) == VM_FRAME_MAGIC_CFUNC ? RPROF_MARK_NONE :
								       RPROF_MARK_HIDDEN;
}

/* Enough for most blocks. These hops are too few to be charged for. */
#define NEAR_HOPS 3
#define FAR_HOPS 6

/* Whether the frame with this @ep has the @cme of a key. Runs inside rprof_peek_begin(). */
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
			return cme == NO_KEY;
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
	return !rprof_peek_cme(v, rprof_lens_address(v, env) - ENV_ME_CREF, &me) &&
	       (me ?: NO_KEY) == cme;
}

/*
 * The loops for plain pages test no load by itself. A word that is not there reads as all ones, which
 * fits no key and is no address, and so its frame is left to rprof_lay_trail().
 *
 * An ep may be 0. The words below that are the last of the address space, which are never mapped.
 */
static __always_inline u64 peek_word(struct rprof_memory *memory, u64 address)
{
	return rprof_peek_bits(memory, address, ~0ULL);
}

static __always_inline u64 peek_pointer(struct rprof_memory *memory, u64 address)
{
	return rprof_peek_bits(memory, address, RPROF_USER_WORD_MASK);
}

/* VM_ENV_FLAG_LOCAL or 0, and anything else for flags that are not there or not sound. */
static __always_inline u64 peek_locality(struct rprof_memory *memory, u64 ep)
{
	return rprof_peek_bits(memory, ep, ~0ULL << 31 | VM_ENV_FLAG_LOCAL);
}

static __always_inline u64 peek_seam(struct rprof_memory *memory, u64 ep, bool native)
{
	return native ? rprof_peek_bits(memory, ep, VM_FRAME_FLAG_FINISH) : 0;
}

/* What may be the method entry of the frame with this @ep. Whatever the cache knows by it, is. */
static __always_inline u64 guess_cme(struct rprof_memory *memory, u64 ep, u64 pc)
{
	u64 me = peek_word(memory, ep + ENV_ME_CREF);
	int hops;

	if (likely(me))
		return me;
	if (!pc)
		goto none;
#pragma GCC unroll 4
	for (hops = 0; hops <= NEAR_HOPS; hops++) {
		rprof_peek_expect_none(memory, ep, 0, VM_ENV_FLAG_LOCAL, none);
		ep = peek_pointer(memory, ep + ENV_SPECVAL);
		me = peek_word(memory, ep + ENV_ME_CREF);
		if (me)
			return me;
	}
none:
	return ~0ULL;
}

/* The same past an svar or a cref, and 0 for none. */
static __always_inline u64 guess_again(struct rprof_memory *memory, u64 ep)
{
	int hops = FAR_HOPS;
	u64 me, type, flags;

	do {
		me = peek_pointer(memory, ep + ENV_ME_CREF);
		if (unlikely(me)) {
			if (me == RPROF_USER_WORD_MASK)
				break;
			type = rprof_peek_bits(memory, me, IMEMO_MASK);
			if (type == IMEMO_SVAR && peek_locality(memory, ep) == VM_ENV_FLAG_LOCAL)
				return peek_word(memory, me + SVAR_CREF_OR_ME);
			if (type != IMEMO_CREF)
				return me;
		}
		flags = peek_locality(memory, ep);
		if (flags)
			return flags == VM_ENV_FLAG_LOCAL ? 0 : ~0ULL;
		ep = peek_pointer(memory, ep + ENV_SPECVAL);
	} while (hops--);
	return ~0ULL;
}

/*
 * Whether a few envs that hold nothing, the first at @ep, lead to one that has the @cme of a key. A block
 * written in C must not: like a C method it has no pc, and it leads to the entry of one.
 */
static __always_inline bool leads_to(struct rprof_memory *memory, u64 ep, u64 cme)
{
	int hops;

#pragma GCC unroll 4
	for (hops = 0; hops <= NEAR_HOPS; hops++) {
		rprof_peek_expect_none(memory, ep, ENV_ME_CREF, ~0ULL, otherwise);
		rprof_peek_expect_none(memory, ep, 0,
				       VM_ENV_FLAG_LOCAL | (hops ? 0 : VM_FRAME_FLAG_CFRAME),
				       otherwise);
		ep = peek_pointer(memory, ep + ENV_SPECVAL);
		rprof_peek_match(memory, ep, ENV_ME_CREF, cme, found);
	}
otherwise:
	return false;
found:
	return true;
}

/* For a frame without a pc. */
static __always_inline bool is_hidden(struct rprof_memory *memory, u64 ep)
{
	const u64 flags = peek_word(memory, ep);

	return (s64)flags >= 0 && (flags & VM_FRAME_MAGIC_MASK) != VM_FRAME_MAGIC_CFUNC;
}

/* A cursor as the two loops for plain pages have it. */
struct pass {
	u64 pcs, eps, iseqs; /* where a frame at the end of the stack would have these */
	u64 size; /* of a frame */
	s64 back; /* from there to the frame that is next */
	struct rprof_trail_key *key; /* of that frame's place */
};

/* Whether the frame that is @back from @pcs and @eps has @key. */
static __always_inline bool has_key(struct rprof_memory *memory, u64 pcs, u64 eps, s64 back,
				    const struct rprof_trail_key *key, bool native)
{
	const u64 pc = key->pc;
	u64 ep, cme;

	rprof_peek_expect(memory, pcs + back, pc, otherwise);
	ep = peek_pointer(memory, eps + back);
	cme = key->cme ^ peek_seam(memory, ep, native);
	rprof_peek_expect(memory, ep + ENV_ME_CREF, cme, further);
	return true;
further:
	if (likely(leads_to(memory, ep, cme)))
		return true;
	/* To keep this, or its address, would take an instruction for each env. */
	rprof_hide(eps);
	ep = peek_pointer(memory, eps + back);
	if (pc)
		return (guess_again(memory, ep) ?: NO_KEY) == cme;
	return key->cme == HIDDEN_KEY && is_hidden(memory, ep);
otherwise:
	return false;
}

/* Passes the frames that have the key of their place: two in a turn, since counting is a third of one. */
static __always_inline void pass_same(struct rprof_walker *w, struct pass *p, bool native)
{
	struct rprof_memory *const memory = w->reader.memory;
	const u64 pcs = p->pcs, eps = p->eps;
	const s64 size = p->size;
	u64 inner_pcs = pcs - size, inner_eps = eps - size;
	struct rprof_trail_key *key = p->key;
	s64 back = p->back + size; /* to the outer of the two */

	if (!rprof_peek_begin())
		return;
	rprof_hide(inner_pcs);
	rprof_hide(inner_eps);
	for (; likely(back < 0); key -= 2, back += 2 * size) {
		if (unlikely(!has_key(memory, inner_pcs, inner_eps, back, key, native)))
			goto out;
		if (unlikely(!has_key(memory, pcs, eps, back, key - 1, native)))
			goto one_more;
	}
	if (back >= size || !has_key(memory, inner_pcs, inner_eps, back, key, native))
		goto out;
one_more:
	key--;
	back += size;
out:
	rprof_hide(back);
	rprof_peek_end();
	p->back = back - size;
	p->key = key;
}

/* Whether @place, which has a guess for its method entry, is what rprof_lay_trail() would read. */
static __always_inline bool is_sound(struct rprof_memory *memory, const struct rprof_place *place)
{
	const u64 cme = place->cme;

	if (!place->pc != !place->iseq || (s64)(place->pc | place->iseq) < 0)
		return false;
	return !cme ||
	       (!(cme & ~RPROF_USER_WORD_MASK) &&
		rprof_peek_bits(memory, cme & rprof_user_word_mask, IMEMO_MASK) == IMEMO_MENT);
}

/* For a frame that the first guess has not found. Returns whether it could pass that. */
static __always_inline bool pass_unusual(struct rprof_walker *w, const struct pass *p, bool native)
{
	struct rprof_memory *const memory = w->reader.memory;
	const u64 pc = peek_word(memory, p->pcs + p->back);
	const u64 ep = peek_pointer(memory, p->eps + p->back);
	const u64 seam = peek_seam(memory, ep, native);
	struct rprof_seen *const seen = w->seen;
	struct rprof_place here = { .iseq = peek_word(memory, p->iseqs + p->back) };
	const struct rprof_seen_entry *entry;
	u64 id = RPROF_MARK_HIDDEN;

	/* A JIT leaves any pc in the frame of a C method. With that method, it is still a good key. */
	here.pc = here.iseq ? pc : 0;
	if (here.pc || !is_hidden(memory, ep)) {
		here.cme = guess_again(memory, ep);
		entry = rprof_seen_find(seen, w->stamp, here.pc, here.cme);
		if (entry) {
			lay(seen, p->key, entry, key_of(pc, here.cme, seam), seam);
			return true;
		}
		if (!is_sound(memory, &here))
			return false;
		rprof_peek_end();
		id = rprof_describe(w, &here) | seam;
		rprof_peek_resume();
		if (!(id & RPROF_ID_HASHED))
			return false;
	}
	put(&seen->trail, p->key - seen->trail.keys, id);
	return true;
}

/*
 * Passes the frames that are in the cache. Returns true at one that may be on the trail, as may those
 * outside it.
 */
static __always_inline bool pass_usual(struct rprof_walker *w, struct pass *p, bool native)
{
	struct rprof_seen *const seen = w->seen;
	struct rprof_memory *const memory = w->reader.memory;
	struct rprof_trail *const trail = &seen->trail;
	struct rprof_trail_key *key = p->key;
	u64 *slot = trail->ids + RPROF_MAX_FRAMES - (key - trail->keys), *changed = NULL;
	const u64 pcs = p->pcs, eps = p->eps, process = w->stamp >> 32 << 32;
	s64 back = p->back;
	bool met = false;

	do {
		const struct rprof_seen_entry *entry;
		u64 pc, ep, cme, seam, id;

		rprof_peek_plain(memory, pc, pcs + back, out);
		if (unlikely(key->pc == pc) && (pc || key->cme == HIDDEN_KEY)) {
			met = true;
			break;
		}
		ep = peek_pointer(memory, eps + back);
		cme = guess_cme(memory, ep, pc);
		seam = peek_seam(memory, ep, native);
		entry = *(seen->sets + rprof_seen_set(process, pc, cme));
		if (unlikely(!rprof_seen_has_key(entry, pc, cme)) &&
		    !rprof_seen_has_key(++entry, pc, cme))
			break;
		if (unlikely(entry->stamp != seen->era)) {
			if (entry->stamp != w->stamp)
				break;
			trail->aged = min_t(u32, trail->aged, key - trail->keys);
		}
		id = entry->id | seam;
		if (*slot != id) {
			if (unlikely((*slot | id) & RPROF_ID_ANCHOR))
				set_anchor(trail, key - trail->keys, id);
			*slot = id;
			changed = slot;
		}
		*key = (struct rprof_trail_key){ pc, cme ^ seam };
	} while (key--, slot++, likely((back += p->size) < 0));
out:
	if (changed)
		trail->kept = min_t(u32, trail->kept, trail->ids + RPROF_MAX_FRAMES - changed);
	p->back = back;
	p->key = key;
	return met;
}

/* Passes frames that are not on the trail. Returns false at one that needs more care. */
static __always_inline bool pass_changed(struct rprof_walker *w, struct pass *p, bool native)
{
	bool passed = true;

	/* Its pc may be right, but it must not be met again. */
	*p->key = (struct rprof_trail_key){ NO_KEY, NO_KEY };
	if (!rprof_peek_begin())
		return false;
	while (!pass_usual(w, p, native) && p->back < 0) {
		passed = pass_unusual(w, p, native);
		if (!passed)
			break;
		p->key--;
		p->back += p->size;
		if (p->back >= 0 || rprof_is_wary())
			break;
	}
	rprof_peek_end();
	return passed;
}

static noinline bool pass_changed_frames(struct rprof_walker *w, struct pass *p)
{
	return unlikely(w->native) ? pass_changed(w, p, true) : pass_changed(w, p, false);
}

bool rprof_follow_trail(struct rprof_walker *w, struct rprof_cursor *at)
{
	const struct cfp_layout l = cfp_layout(&w->reader);
	struct pass p = { at->end + l.pc, at->end + l.ep,    at->end + l.iseq,
			  l.size,	  at->cfp - at->end, w->seen->trail.keys + at->place };

	do {
		if (unlikely(w->native))
			pass_same(w, &p, true);
		else
			pass_same(w, &p, false);
	} while (p.back < 0 && pass_changed_frames(w, &p) && p.back < 0);

	at->cfp = at->end + p.back;
	at->place = p.key - w->seen->trail.keys;
	return p.back >= 0;
}

static __always_inline void follow_windows(struct rprof_walker *w, struct rprof_cursor *at,
					   bool direct, bool native)
{
	struct rprof_lens lens = { .r = &w->reader, .focus = RPROF_FOCUS_WINDOWS };
	const struct rprof_trail_key *key = w->seen->trail.keys + at->place;
	const struct cfp_layout l = cfp_layout(&w->reader);
	u64 cfp = at->cfp, ep, flags = 0;
	struct rprof_place here;

	if (!rprof_peek_begin())
		return;
	do {
		rprof_hide(cfp);
		if (unlikely(peek_frame(&lens, direct, l, cfp, &here, &ep) || key->pc != here.pc))
			break;
		if (native && unlikely(!rprof_lens_word(&lens, &flags, ep)))
			break;
		if (unlikely(!peek_has_cme(&lens, ep, key->cme ^ (flags & VM_FRAME_FLAG_FINISH))))
			break;
	} while (key--, (cfp += l.size) < at->end);
	rprof_peek_end();

	at->cfp = cfp;
	at->place = key - w->seen->trail.keys;
}

/* The cursor points into a window. */
static noinline void follow_in_page(struct rprof_walker *w, struct rprof_cursor *at)
{
	if (unlikely(w->native))
		follow_windows(w, at, true, true);
	else
		follow_windows(w, at, true, false);
}

static noinline void follow_across_pages(struct rprof_walker *w, struct rprof_cursor *at)
{
	follow_windows(w, at, false, w->native);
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
	struct rprof_trail *trail = &w->seen->trail;
	enum rprof_mark mark = RPROF_MARK_NONE;
	const struct rprof_seen_entry *entry;
	struct rprof_place here = {};
	struct rprof_trail_key own, *key;
	u64 ep, seam = 0;
	bool met = false;

	if (!rprof_peek_begin()) {
		rprof_fail(&w->reader, RPROF_MARK_UNREADABLE);
		return false;
	}
	for (; at->cfp < at->end && !met; at->cfp += l.size, at->place--) {
		mark = peek_frame(&lens, false, l, at->cfp, &here, &ep);
		if (mark == RPROF_MARK_HIDDEN) {
			met = at->place < RPROF_TRAIL_KEYS;
			put(trail, at->place, mark);
			continue;
		}
		if (likely(!mark))
			mark = rprof_peek_cme(&lens, ep, &here.cme);
		if (unlikely(mark))
			break;
		entry = rprof_seen_find(w->seen, w->stamp, here.pc, here.cme);
		if (unlikely(!entry || (w->native && !rprof_lens_word(&lens, &seam, ep))))
			break;
		seam &= VM_FRAME_FLAG_FINISH;
		if (unlikely(at->place >= RPROF_TRAIL_KEYS)) {
			set_id(trail, at->place, entry->id | seam);
			met = at->place == RPROF_TRAIL_KEYS;
			continue;
		}
		own = key_of(here.pc, here.cme, seam);
		key = trail->keys + at->place;
		met = !rprof_is_wary() || (key->pc == own.pc && key->cme == own.cme);
		lay(w->seen, key, entry, own, seam);
	}
	rprof_peek_end();

	if (met || at->cfp >= at->end)
		return true;
	if (mark)
		rprof_fail_read(&w->reader, mark);
	*place = here;
	return false;
}
