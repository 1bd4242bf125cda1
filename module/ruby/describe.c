// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Gives a frame its id, and sends its line and names when they are new.
 *
 * An id enters the cache only once its record is in the ring, and a failure is never cached.
 */
#include "ruby/anchor.h"
#include "ruby/code.h"
#include "ruby/line.h"

/* What looking at a place is charged. */
#define PLACE_READS 8

/* What the objects of a place say of themselves. */
struct standing {
	struct rprof_method method;
	u64 body; /* of an iseq that runs, or 0 */
	u32 proof;
	bool old;
};

u64 rprof_method_iseq(struct rprof_reader *r, u64 cme)
{
	return rprof_chain_def_iseq(rprof_slow_chain(r), rprof_word(r, cme + r->vm->layout.me_def));
}

/*
 * Ruby never reuses a definition's serial. While it and the owner are the same, so are the
 * method's names and all the bytecode that the definition keeps alive, however many GCs have run.
 */
static __always_inline u32 method_proof(struct rprof_chain *c, struct rprof_method method)
{
	const u32 offset = c->vm->layout.def_serial;

	if (offset == RPROF_ABSENT)
		return 0;
	return rprof_chain_word(c, method.def + offset) + rprof_hash(0, method.owner);
}

static __always_inline struct standing read_standing(struct rprof_chain *c,
						     const struct rprof_place *place)
{
	const struct rprof_layout *l = &c->vm->layout;
	const u64 iseq = place->iseq, cme = place->cme;
	struct standing it = {};
	u64 ages = ~0ULL;

	/* An iseq that has moved is no failure yet, as the proof may do without it. */
	if (unlikely(rprof_is_loading_place(place))) {
		ages = 0;
	} else if (iseq) {
		ages = iseq & RUBY_IMMEDIATE_MASK ? 0 : rprof_chain_word(c, iseq);
		if (likely((ages & IMEMO_MASK) == IMEMO_ISEQ))
			it.body = rprof_chain_word(c, iseq + l->iseq_body);
	}
	if (rprof_has_cme(place)) {
		ages &= rprof_chain_word(c, cme);
		it.method.def = rprof_chain_word(c, cme + l->me_def);
		it.method.owner = rprof_chain_word(c, cme + l->me_owner);
		it.proof = method_proof(c, it.method);
	}
	it.old = rprof_is_old(c->vm, ages);
	return it;
}

/* Whether @iseq is the method's own or nested in it. Code from eval dies on its own. */
static __always_inline bool kept_by_method(struct rprof_chain *c, u64 iseq, u64 def)
{
	const struct rprof_layout *l = &c->vm->layout;
	const u64 method = rprof_chain_def_iseq(c, def);

	while (method && iseq && iseq != method && rprof_chain_turn(c, 4)) {
		const u64 body = rprof_chain_iseq_body(c, iseq);

		if (rprof_chain_int(c, body + l->body_type) == ISEQ_TYPE_EVAL)
			return false;
		iseq = rprof_chain_word(c, body + l->body_parent);
	}
	return method && iseq == method;
}

static __always_inline bool still_holds(struct rprof_walker *w, struct rprof_memo memo,
					const struct standing *it)
{
	if (!memo.fresh && (!memo.proof || memo.proof != it->proof))
		return false;
	return !memo.anonymous ||
	       (rprof_known_owner(w, it->method.owner)->anonymous && !w->reader.failure);
}

/* Its id, the second word, is 0 so far. */
static __always_inline u64 hash_code(u64 seed, const struct rprof_code *code)
{
	const u64 size = code->record.size, words = size / sizeof(u64) - 1;

	return RPROF_ID_HASHED |
	       rprof_hash_pairs(seed, rprof_hash(seed, size), &code->id + words % 2, words / 2);
}

/*
 * Sends @record, unless this CPU has sent just that before: under the same key, as @sent shows, or under
 * another, as for a forked worker or another pc on the line.
 */
static __always_inline bool announce(struct rprof_walker *w, const struct rprof_record *record,
				     size_t size, u64 id, u64 sent)
{
	u64 *const known = w->sent ? &w->sent->ids[(id >> 8) % RPROF_SENT_IDS] : &sent;

	if (id == sent || id == *known)
		return !w->ring_full;
	if (rprof_ring_write(w->ring, record, size))
		*known = id;
	else
		w->ring_full = true;
	return !w->ring_full;
}

/* Brings @memo up to date with the code at @place. */
static __always_inline bool refresh_code(struct rprof_walker *w, const struct rprof_place *place,
					 const struct standing *it, struct rprof_memo *memo)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_code *code = w->scratch;
	const u64 sent = memo->id;

	memo->anonymous = rprof_read_code(w, place, it->body, it->method);
	memo->proof = it->proof;
	if (it->proof && place->iseq &&
	    !rprof_follow(r, kept_by_method, place->iseq, it->method.def))
		memo->proof = 0;
	if (r->failure)
		return false;

	code->id = hash_code(w->seed, code) & ~RPROF_ID_ANCHOR;
	if (code->id == (sent & ~RPROF_ID_ANCHOR))
		code->id = sent;
	else if (w->frameworks)
		code->id |= rprof_recognise(w, code);
	memo->id = code->id;
	return announce(w, &code->record, code->record.size, code->id, sent);
}

/* Brings @memo up to date with the frame at @place. */
static __always_inline bool refresh_frame(struct rprof_walker *w, const struct rprof_place *place,
					  const struct standing *it, struct rprof_memo *memo)
{
	const u64 key = place->iseq | RPROF_SEEN_CODE, sent = memo->id;
	struct rprof_memo code = rprof_seen_get(w->seen, w->stamp, key, place->cme);
	struct rprof_reader *r = &w->reader;
	const bool held = still_holds(w, code, it);
	struct rprof_frame frame __uninitialized;
	u64 id, function = 0;
	s32 line = 0;

	if (!held && !refresh_code(w, place, it, &code))
		return false;
	if (!code.fresh || !held)
		rprof_seen_put(w->seen, w->stamp, key, place->cme, code, it->old);

	if (likely(it->body))
		line = rprof_line(r, it->body, place->pc);
	else if (place->iseq && !rprof_is_loading_place(place))
		rprof_fail(r, RPROF_MARK_INVALID);
	else if (!place->iseq && w->native)
		function = rprof_word(r, it->method.def + r->vm->layout.def_iseq);
	if (r->failure)
		return false;

	/* No code has both. */
	id = rprof_hash(code.id, function + line) & ~(RPROF_ID_SEAM | RPROF_ID_ANCHOR);
	id |= RPROF_ID_HASHED | (code.id & RPROF_ID_ANCHOR);
	memo->id = id;
	memo->proof = code.proof;
	memo->anonymous = code.anonymous;
	frame = (struct rprof_frame){
		{ sizeof(frame), RPROF_RECORD_FRAME }, id, code.id, line, function
	};
	return announce(w, &frame.record, sizeof(frame), id, sent);
}

u64 rprof_describe(struct rprof_walker *w, const struct rprof_place *place)
{
	struct rprof_reader *r = &w->reader;
	struct rprof_memo memo __uninitialized;
	struct standing it __uninitialized;

	rprof_charge(r, PLACE_READS);
	it = rprof_follow(r, read_standing, place);
	if (r->failure)
		return rprof_recover(r);

	memo = rprof_seen_get(w->seen, w->stamp, place->pc, place->cme);
	if (!still_holds(w, memo, &it) && !refresh_frame(w, place, &it, &memo))
		return rprof_recover(r);
	rprof_seen_put(w->seen, w->stamp, place->pc, place->cme, memo, it.old);
	return memo.id;
}
