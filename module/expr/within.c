// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the innermost frame of each method that a program names in within(), all in one search.
 *
 * A condition looks at frame after frame, from the inside, and only as far as it must. That needs
 * no lines and sends nothing. An event that is kept has its stack walked anyway, and a frame's id
 * stands for its method's name. So there the search passes over the ids that it knows to be dull,
 * which takes a few instructions each, and holds for every process and across every GC.
 */
#include "expr/item.h"
#include "ruby/frame.h"
#include "ruby/owner.h"

/* What a look at a frame loads without paying for it. */
#define FRAME_READS 4

/* Beside the bits of some callers, so that there is an answer to remember when there are none. */
#define KNOWN (1ULL << RPROF_MAX_CALLERS)

/* "Foo#bar", "Foo.bar" or, whoever owns it, "bar". */
struct label {
	const char *text;
	u32 len;
	u32 method; /* where "bar" starts */
};

static struct label label_of(struct rprof_machine *m, u32 caller)
{
	const struct rprof_op *op = &m->program->ops[m->program->callers[caller]];
	const char *text = rprof_op_text(m, op);
	u32 at = op->len;

	while (at && text[at - 1] != '#' && text[at - 1] != '.')
		at--;
	rprof_charge(m->reader, 1 + (op->len - at) / 4);
	return (struct label){ text, op->len, at };
}

static noinline u64 compare_methods(struct rprof_machine *m, u64 serial)
{
	struct rprof_item name;
	u64 callers = KNOWN;
	u32 i;

	if (!rprof_set_symbol(m, &name, serial))
		return callers;
	for (i = 0; i < m->program->nr_callers && !m->reader->failure; i++) {
		const struct label label = label_of(m, i);

		if (name.len == label.len - label.method &&
		    rprof_is_named(m, serial, label.text + label.method, name.len))
			callers |= 1ULL << i;
	}
	return rprof_remember_lasting(m, (const char *)m->program, serial, callers);
}

/* The callers that have the name of this method, whatever their owners. */
static u64 namesakes_of(struct rprof_machine *m, u64 cme)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	const u64 serial =
		rprof_id_serial(rprof_load(r, rprof_load(r, cme + l->me_def) + l->def_id));

	return (rprof_recall_lasting(m, (const char *)m->program, serial) ?:
			compare_methods(m, serial)) &
	       ~KNOWN;
}

static noinline u64 compare_owners(struct rprof_machine *m, u64 cme, u64 namesakes)
{
	struct rprof_reader *r = m->reader;
	const struct rprof_owner owner =
		rprof_owner(r, rprof_word(r, cme + rprof_layout(m)->me_owner));
	struct rprof_item name = {};
	u64 callers = KNOWN;

	if (owner.name)
		rprof_set_string(m, &name, RPROF_T_CLASS, owner.name);
	for (; namesakes && !r->failure; namesakes &= namesakes - 1) {
		const u32 i = __builtin_ctzll(namesakes);
		const struct label label = label_of(m, i);

		if (!label.method ||
		    (owner.name && owner.singleton == (label.text[label.method - 1] == '.') &&
		     rprof_spells(m, &name, label.text, label.method - 1)))
			callers |= 1ULL << i;
	}
	return owner.anonymous ? callers :
				 rprof_remember(m, (const char *)m->program, cme, callers);
}

/* A block has its method's entry too, even when that method has long returned. */
static __always_inline bool is_call(u64 flags)
{
	const u64 magic = flags & VM_FRAME_MAGIC_MASK;

	return magic == VM_FRAME_MAGIC_METHOD || magic == VM_FRAME_MAGIC_CFUNC ||
	       flags & VM_FRAME_FLAG_BMETHOD;
}

struct frame {
	u64 flags;
	u64 cme;
	u64 callers; /* those whose method it belongs to, be it only a block in that */
};

/* The check is costly, so it waits until the top frame seems to matter. */
static noinline bool top_is_whole(struct rprof_machine *m)
{
	struct rprof_reader *r = m->reader;
	const enum rprof_mark failure = rprof_recover(r);
	const bool whole = rprof_whole_frames(m->context->walker, m->context->ec).cfp ==
			   m->callers.top;

	if (whole)
		rprof_fail(r, failure);
	else
		m->why = RPROF_WHY_NONE;
	return whole;
}

static void note_frame(struct rprof_callers *all, u64 callers, u64 cfp)
{
	for (; callers; callers &= callers - 1) {
		const u32 i = __builtin_ctzll(callers);

		if (!(all->found >> i & 1) || cfp < all->frames[i])
			all->frames[i] = cfp;
		all->found |= 1ULL << i;
	}
}

/* Notes the frame at @cfp if it is a caller's. Without @blocks, one that is no call is not read. */
static struct frame visit(struct rprof_machine *m, u64 cfp, bool blocks)
{
	struct rprof_reader *r = m->reader;
	const u64 ep = rprof_load(r, cfp + rprof_layout(m)->cfp_ep);
	struct frame frame = { .flags = rprof_load(r, ep) };
	u64 namesakes = 0;

	if (blocks || is_call(frame.flags))
		frame.cme = rprof_cme(r, ep);
	if (frame.cme > RPROF_CME_UNKNOWN)
		namesakes = namesakes_of(m, frame.cme);
	if (likely(!namesakes && !r->failure) || (cfp == m->callers.top && !top_is_whole(m)))
		return frame;

	frame.callers = namesakes & (rprof_recall(m, (const char *)m->program, frame.cme) ?:
					     compare_owners(m, frame.cme, namesakes));
	if (is_call(frame.flags) && !r->failure)
		note_frame(&m->callers, frame.callers, cfp);
	return frame;
}

/* Whether a walk has an id for it; see peek_frame() in trail.c. Stores its pc. */
static bool is_shown(struct rprof_machine *m, u64 cfp, u64 flags, u64 *pc)
{
	const struct rprof_layout *l = rprof_layout(m);

	*pc = 0;
	if (!rprof_load(m->reader, cfp + l->cfp_iseq))
		return (flags & VM_FRAME_MAGIC_MASK) == VM_FRAME_MAGIC_CFUNC;
	*pc = rprof_load(m->reader, cfp + l->cfp_pc);
	return *pc;
}

/* The product of this and an id gives its place among the dull ones, and what stands there. */
static u64 salt_of(const struct rprof_machine *m)
{
	return rprof_hash(0, (unsigned long)m->program) | 1;
}

static __always_inline u32 place_of(u64 hash)
{
	return hash >> (64 - RPROF_DULL_BITS);
}

static __always_inline bool is_in_place(const struct rprof_machine *m, u64 hash)
{
	return m->dull[place_of(hash)] == (u32)hash;
}

static bool is_dull(const struct rprof_machine *m, u64 hash)
{
	return is_in_place(m, hash) || m->dull[place_of(hash) ^ 1] == (u32)hash;
}

/* Two ids of one stack often have the same place, so the earlier one moves next door. */
static void note_dull(struct rprof_machine *m, u64 hash)
{
	const u32 at = place_of(hash);

	if (m->dull[at])
		m->dull[at ^ 1] = m->dull[at];
	m->dull[at] = hash;
}

/* Goes inwards from @id, and returns the first that is not dull, or else @innermost. */
static noinline const u64 *pass_dull(const struct rprof_machine *m, u64 salt, const u64 *id,
				     const u64 *innermost)
{
	for (;; id--) {
		while (id - innermost >= 4 && is_in_place(m, id[0] * salt) &&
		       is_in_place(m, id[-1] * salt) && is_in_place(m, id[-2] * salt) &&
		       is_in_place(m, id[-3] * salt))
			id -= 4;
		if (id == innermost || !is_dull(m, *id * salt))
			return id;
	}
}

/*
 * Visits the frames inside *@cfp up to the one that has @id, and says whether that is dull. If the
 * cache has forgotten a frame, it could be any, so all the rest are visited.
 */
static bool visit_up_to(struct rprof_machine *m, u64 *cfp, u64 id)
{
	const struct rprof_walker *w = m->context->walker;
	bool lost = false;

	while (*cfp > m->callers.top && rprof_charge(m->reader, 2 * FRAME_READS)) {
		struct frame frame;
		u64 pc, own;

		*cfp -= rprof_layout(m)->cfp_sizeof;
		frame = visit(m, *cfp, true);
		if (lost || *cfp == m->callers.top || !is_shown(m, *cfp, frame.flags, &pc))
			continue;
		own = rprof_seen_get(w->seen, w->stamp, pc, frame.cme).id;
		lost = !own;

		/* The id of a method that define_method has made is that of its block. */
		if (own == (id & ~RPROF_ID_SEAM))
			return !frame.callers && !(frame.flags & VM_FRAME_FLAG_BMETHOD) &&
			       !m->reader->failure && !w->during_gc;
	}
	return false;
}

/* The walk's first id is for the top frame or, if that is not shown, for the next that is. */
static void visit_innermost(struct rprof_machine *m)
{
	const struct rprof_callers *all = &m->callers;
	u64 cfp, pc;

	for (cfp = all->top; cfp < all->end && rprof_charge(m->reader, FRAME_READS);
	     cfp += rprof_layout(m)->cfp_sizeof) {
		const u64 flags = visit(m, cfp, false).flags;

		if (cfp > all->top && is_shown(m, cfp, flags, &pc))
			break;
	}
}

/* Hidden frames are not counted, so an id's frame is at least as far from the outer end as @cfp. */
static void search_by_ids(struct rprof_machine *m)
{
	const struct rprof_context *context = m->context;
	const u64 *innermost = context->frames + (context->frames[0] == RPROF_MARK_GC);
	const u64 *id = context->frames + context->nr_frames - 1;
	const u64 salt = salt_of(m);
	u64 cfp = m->callers.end;

	rprof_charge(m->reader, context->nr_frames / 4);
	while (innermost < id && *innermost == RPROF_MARK_HIDDEN)
		innermost++;
	for (; id > innermost && cfp > m->callers.top && !m->reader->failure; id--) {
		const u64 *next = pass_dull(m, salt, id, innermost);

		cfp -= min_t(u64, (id - next) * rprof_layout(m)->cfp_sizeof, cfp - m->callers.top);
		id = next;
		if (id == innermost)
			break;
		if (*id != RPROF_MARK_HIDDEN && visit_up_to(m, &cfp, *id))
			note_dull(m, *id * salt);
	}
	if (!is_dull(m, *innermost * salt))
		visit_innermost(m);
}

static void begin_search(struct rprof_machine *m, bool is_kept)
{
	const struct rprof_context *context = m->context;
	struct rprof_callers *all = &m->callers;
	const u64 ec = rprof_ec_to_walk(m);
	struct rprof_stack stack = {};

	if (ec)
		stack = rprof_stack(m->reader, ec);
	all->begun = !m->reader->failure;
	all->next = all->top = stack.cfp;
	all->end = stack.end;
	if (all->top >= all->end || !(is_kept || context->walked))
		return;

	rprof_walk_once(m, ec);
	if (context->walker->ring_full || !context->nr_frames ||
	    context->frames[context->nr_frames - 1] == RPROF_MARK_GC)
		return;
	search_by_ids(m);

	/* What failed may lie beyond the frame that is wanted. */
	if (rprof_recover(m->reader)) {
		m->why = RPROF_WHY_NONE;
		all->found = 0;
	} else {
		all->next = all->end;
	}
}

/*
 * Returns the first frame from @cfp on that needs a visit, because it is a call of a method that
 * may have a caller's name, or because it cannot be read.
 */
static noinline u64 pass_strangers(struct rprof_machine *m, u64 cfp, u64 end)
{
	struct rprof_lens lens = { .r = m->reader, .focus = RPROF_FOCUS_FULL };
	const struct rprof_layout *l = rprof_layout(m);
	const u64 stamp = rprof_lasting_stamp(m);
	u64 ep, flags, cme, def, id;

	if (!rprof_peek_begin())
		return cfp;
	for (; cfp < end && lens.r->budget >= FRAME_READS; cfp += l->cfp_sizeof) {
		lens.r->budget -= FRAME_READS;
		if (!rprof_lens_word(&lens, &ep, cfp + l->cfp_ep) ||
		    !rprof_lens_word(&lens, &flags, ep))
			break;
		if (!is_call(flags))
			continue;
		if (rprof_peek_cme(&lens, ep, &cme) || cme <= RPROF_CME_UNKNOWN ||
		    !rprof_lens_word(&lens, &def, cme + l->me_def) ||
		    !rprof_lens_word(&lens, &id, def + l->def_id) ||
		    rprof_recall_at(m, stamp, (const char *)m->program, rprof_id_serial(id)) !=
			    KNOWN)
			break;
	}
	rprof_peek_end();
	return cfp;
}

bool rprof_within(struct rprof_machine *m, const struct rprof_op *op)
{
	struct rprof_callers *all = &m->callers;
	const u64 wanted = 1ULL << op->word;

	if (!all->begun)
		begin_search(m, op - m->program->ops >= m->program->first_output);
	while (!(all->found & wanted) && all->next < all->end && !m->reader->failure) {
		all->next = pass_strangers(m, all->next, all->end);
		if (all->next >= all->end || !rprof_charge(m->reader, FRAME_READS))
			break;
		visit(m, all->next, false);
		if (!m->reader->failure)
			all->next += rprof_layout(m)->cfp_sizeof;
	}

	if (!m->reader->failure)
		m->context->sought |= wanted;
	m->context->found |= all->found;
	return all->found & wanted;
}
