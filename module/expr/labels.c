// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads a record's labels: the request, the trace and the statement that its thread works on.
 *
 * All is read from frames that are on the stack, so nothing that a framework has left behind can
 * name a later request. The ids of a walk show which anchors are there. The outermost that has a
 * key is the request's, and while that key is the same object, its labels are not read again.
 */
#include "expr/clause.h"
#include "ruby/frame.h"
#include "ruby/owner.h"

/* Some twenty searches of a Rack env. */
#define LABEL_BUDGET 16384

/* Whether the frame at @cfp has surely called out, even if the walk's top is one off or half pushed. */
static __always_inline bool is_far_out(const struct rprof_reading *g, u64 cfp)
{
	return cfp > g->context->walker->stack.cfp + 3 * g->r->vm->layout.cfp_sizeof;
}

static u64 whole_top(const struct rprof_reading *g)
{
	return rprof_whole_frames(g->context->walker, g->context->ec).cfp;
}

/* Makes the frame of @where the one that expressions see. */
static __always_inline bool enter(struct rprof_reading *g, const struct rprof_spot *where)
{
	g->m->scope = (struct rprof_scope){ .cfp = where->cfp, .iseq = where->iseq };
	g->m->labeller.last_local.name = 0;
	if (likely(is_far_out(g, where->cfp)))
		g->m->scope.ep = rprof_load(g->r, where->cfp + g->r->vm->layout.cfp_ep);
	else
		rprof_set_scope(g->m, where->cfp, whole_top(g));
	return rprof_went_well(g);
}

static __always_inline const struct rprof_op *key_op(const struct rprof_reading *g, u32 frameworks)
{
	const u32 piece = g->all->frameworks[__builtin_ctz(frameworks)].clauses[RPROF_CLAUSE_KEY];

	return piece ? rprof_start_of(g, &g->all->pieces[piece]) : NULL;
}

/* 0 if the frame has none, as at the very start of its method. */
static u64 read_key(struct rprof_reading *g, const struct rprof_spot *where)
{
	const struct rprof_op *op = key_op(g, where->frameworks);
	struct rprof_item key;
	u32 slot;

	if (!op || !enter(g, where))
		return 0;
	slot = rprof_plain_slot(g->m, op);
	if (slot) {
		key.word = rprof_load(g->r, g->m->scope.ep - slot * sizeof(u64));
		return rprof_went_well(g) && rprof_is_object(key.word) ? key.word : 0;
	}
	return rprof_read_value(g, op, &key) && key.type == RPROF_T_HEAP ? key.word : 0;
}

static __always_inline struct rprof_known_request *known_request(
	const struct rprof_context *context)
{
	const u64 hash = (context->ec + (context->walker->stamp >> 32)) * 0x9e3779b97f4a7c15ULL;
	struct rprof_known_request *known =
		context->machine->labeller.requests + (hash >> (64 - RPROF_REQUEST_BITS));

	rprof_hide(known);
	return known;
}

enum acquaintance {
	REQUEST_NEW,
	REQUEST_AWAITS_NAME,
	REQUEST_KNOWN,
};

/* Unless the request is new, this makes the labels in @known fit for another record of it. */
static __always_inline enum acquaintance revisit(struct rprof_known_request *known,
						 const struct rprof_context *context,
						 u32 frameworks, u64 key)
{
	struct rprof_labels *labels = (struct rprof_labels *)known->labels;
	const struct rprof_seen *seen = context->walker->seen;

	if (labels->key != key || (known->stamp != seen->next && known->stamp != seen->stamp) ||
	    known->frameworks != frameworks || labels->fiber != context->ec)
		return REQUEST_NEW;
	known->stamp = seen->next;
	rprof_drop_statement(labels);
	return known->awaits_name ? REQUEST_AWAITS_NAME : REQUEST_KNOWN;
}

/* The scope is that of @where. */
static __always_inline const struct rprof_labels *update_request(struct rprof_reading *g,
								 const struct rprof_spot *where,
								 struct rprof_known_request *known,
								 enum acquaintance so_far, u64 key)
{
	const struct rprof_walker *w = g->context->walker;
	struct rprof_labels *labels = (struct rprof_labels *)known->labels;
	const bool is_new = so_far == REQUEST_NEW;

	if (is_new) {
		*labels = (struct rprof_labels){ .key = key,
						 .fiber = g->context->ec,
						 .epoch = w->stamp };
		known->frameworks = where->frameworks;
	}
	if (so_far != REQUEST_KNOWN && rprof_read_request(g, where, known, is_new))
		g->m->labeller.kept = NULL;

	known->stamp = w->moving ? 0 : w->seen->next;
	if (unlikely(g->spoiled)) {
		g->m->labeller.kept = NULL;
		known->stamp = 0;
		labels->named = false;
	}
	return labels;
}

static noinline u64 compare_anchor(struct rprof_reading *g, const struct rprof_anchor *anchor,
				   u64 cfp, u64 iseq)
{
	const struct rprof_layout *l = rprof_layout(g->m);
	struct rprof_reader *r = g->r;
	struct rprof_owner owner;
	struct rprof_item name;
	bool same;
	u64 cme;

	cme = rprof_cme(r, rprof_word(r, cfp + l->cfp_ep));
	if (cme <= RPROF_CME_UNKNOWN || rprof_method_iseq(r, cme) != iseq)
		return RPROF_FACT_NO;
	owner = rprof_owner(r, rprof_word(r, cme + l->me_owner));
	if (!owner.name)
		return RPROF_FACT_NO;

	rprof_set_string(g->m, &name, RPROF_T_CLASS, owner.name);
	same = rprof_spells(g->m, &name, anchor->owner, anchor->owner_len);
	if (same) {
		rprof_set_string(g->m, &name, RPROF_T_STRING,
				 rprof_word(r, rprof_iseq_body(r, iseq) + l->body_label));
		same = rprof_spells(g->m, &name, anchor->method, anchor->method_len);
	}
	return rprof_remember_of(g->m, iseq, anchor->owner, iseq,
				 same ? RPROF_FACT_YES : RPROF_FACT_NO);
}

/* Fills in the frame at @place on the trail, and says whether it is a whole one of @anchor. */
static __always_inline bool locate(struct rprof_reading *g, const struct rprof_anchor *anchor,
				   u32 place, struct rprof_spot *where)
{
	const struct rprof_stack stack = g->context->walker->stack;
	const struct rprof_layout *l = &g->r->vm->layout;
	u64 cfp = stack.end - (place + 1ULL) * l->cfp_sizeof, iseq;
	bool same;

	/* Frames that were omitted lie in the middle. */
	if (unlikely(place >= RPROF_MAX_FRAMES / 2) &&
	    stack.end - stack.cfp > (u64)RPROF_MAX_FRAMES * l->cfp_sizeof)
		cfp = stack.cfp + (RPROF_MAX_FRAMES - 1ULL - place) * l->cfp_sizeof;
	if (cfp < stack.cfp || cfp >= stack.end)
		return false;
	iseq = rprof_load(g->r, cfp + l->cfp_iseq);
	same = iseq && (rprof_recall(g->m, anchor->owner, iseq) ?:
				compare_anchor(g, anchor, cfp, iseq)) == RPROF_FACT_YES;
	if (same && unlikely(cfp <= stack.cfp + l->cfp_sizeof))
		same = cfp >= whole_top(g);
	where->cfp = cfp;
	where->iseq = iseq;
	return rprof_went_well(g) && same;
}

static __always_inline const struct rprof_anchor *anchor_at(const struct rprof_frameworks *all,
							    const struct rprof_trail *trail,
							    u32 place)
{
	const u64 id = *rprof_trail_ids(trail, place + 1);

	return &all->anchors[((id >> RPROF_ID_ANCHOR_SHIFT) - 1) % RPROF_MAX_ANCHORS];
}

/* The first place from @from on that has an anchor, or else one that is not on the stack. */
static __always_inline u32 next_anchor(const struct rprof_trail *trail, u32 from)
{
	const u64 *word = trail->anchors + from / 64;
	u64 bits = *word >> from % 64;

	while (!bits) {
		from = (from | 63) + 1;
		if (from >= trail->count)
			return from;
		bits = *++word;
	}
	return from + __builtin_ctzll(bits);
}

static u64 lifetime_of(struct rprof_reading *g, u64 iseq)
{
	const bool old = rprof_is_old(g->r->vm, rprof_load(g->r, iseq));

	return rprof_went_well(g) && old ? g->m->era : g->m->stamp;
}

static __always_inline bool holds(const struct rprof_walker *w, const struct rprof_door *door)
{
	return (likely(door->stamp == w->seen->era) || door->stamp == w->stamp) &&
	       door->loaded == w->loaded.known;
}

/* Lets later records find their key at @where without a search, for as long as that frame runs. */
static void note_door(struct rprof_reading *g, const struct rprof_spot *where, u32 place)
{
	const struct rprof_walker *w = g->context->walker;
	const struct rprof_trail *trail = &w->seen->trail;
	const struct rprof_op *op = key_op(g, where->frameworks);
	const u32 slot = rprof_plain_slot(g->m, op);

	if (slot && place == next_anchor(trail, 0) && place < 63 && !w->moving &&
	    !(anchor_at(g->all, trail, place)->frameworks & w->loaded.known & ~g->all->keyed))
		g->m->labeller.door = (struct rprof_door){
			.stamp = lifetime_of(g, where->iseq),
			.iseq = where->iseq,
			.place = place,
			.back = (place + 1) * g->r->vm->layout.cfp_sizeof,
			.loaded = w->loaded.known,
			.frameworks = where->frameworks,
			.name = rprof_short_name(g->m, op),
			.below_ep = slot * sizeof(u64),
		};
}

/* What lies inside the first anchor that has a key, such as a job that is run inline, is part of it. */
static noinline void seek_request(struct rprof_reading *g, const struct rprof_trail *trail,
				  u32 keyed)
{
	struct rprof_spot here;
	u32 place;
	u64 key;

	for (place = next_anchor(trail, 0); place < trail->count;
	     place = next_anchor(trail, place + 1)) {
		const struct rprof_anchor *anchor = anchor_at(g->all, trail, place);

		here.frameworks = anchor->frameworks & keyed;
		if (!here.frameworks)
			continue;
		key = locate(g, anchor, place, &here) ? read_key(g, &here) : 0;
		if (key) {
			struct rprof_known_request *known = known_request(g->context);

			note_door(g, &here, place);
			g->context->labels = update_request(
				g, &here, known, revisit(known, g->context, here.frameworks, key),
				key);
		}
		return;
	}
}

/* Makes @passing the frame at @place, if frameworks without a key read there. */
static noinline void try_passing(struct rprof_reading *g, const struct rprof_trail *trail,
				 u32 place, struct rprof_spot *passing)
{
	const struct rprof_walker *w = g->context->walker;
	const struct rprof_anchor *anchor = anchor_at(g->all, trail, place);
	struct rprof_spot here = { .frameworks = anchor->frameworks & w->loaded.known &
						 ~g->all->keyed };

	if (!here.frameworks || !locate(g, anchor, place, &here))
		return;
	*passing = here;
	if (place + 1 < trail->count && place < trail->keyed && !w->moving &&
	    trail->keys[place].pc <= RPROF_USER_WORD_MASK)
		g->m->labeller.passage = (struct rprof_door){
			.stamp = lifetime_of(g, here.iseq),
			.pc = trail->keys[place].pc,
			.iseq = here.iseq,
			.loaded = w->loaded.known,
			.frameworks = here.frameworks,
		};
}

/* Of the frameworks without a key, only the innermost anchor from @place on counts. */
static __always_inline void seek_passing(struct rprof_reading *g, const struct rprof_trail *trail,
					 u32 place, u32 loaded)
{
	const struct rprof_door *passage = &g->m->labeller.passage;
	const struct rprof_walker *w = g->context->walker;
	struct rprof_spot passing = {};

	for (; place < trail->count; place = next_anchor(trail, place + 1)) {
		if (trail->count < RPROF_TRAIL_KEYS && place + 3 < trail->count &&
		    trail->keys[place].pc == passage->pc && holds(w, passage))
			passing = (struct rprof_spot){
				w->stack.end - (place + 1ULL) * g->r->vm->layout.cfp_sizeof,
				passage->iseq, passage->frameworks
			};
		else
			try_passing(g, trail, place, &passing);
	}
	if (passing.cfp && enter(g, &passing))
		rprof_read_passing(g, &passing);
	if (loaded & g->all->anywhere) {
		g->m->scope = (struct rprof_scope){};
		g->m->labeller.last_local.name = 0;
		rprof_read_over(g, &(struct rprof_spot){ .frameworks = loaded & g->all->anywhere });
	}
}

/* The frames inside the door are many, so that it has surely called out, and few enough to have keys. */
static __always_inline bool is_door_there(const struct rprof_walker *w,
					  const struct rprof_door *door)
{
	const struct rprof_trail *trail = &w->seen->trail;

	return holds(w, door) && !w->moving && door->place + 5 < trail->count &&
	       trail->count < RPROF_TRAIL_KEYS &&
	       __builtin_ctzll(trail->anchors[0] | 1ULL << 63) == (int)door->place;
}

/* Returns the key in the frame at the door, with that frame and its *@ep; or else 0. */
static __always_inline u64 pass_door(const struct rprof_walker *w, const struct rprof_door *door,
				     u64 *cfp, u64 *ep)
{
	const struct rprof_layout *l = &w->reader.vm->layout;
	u64 key = 0;

	if (unlikely(!is_door_there(w, door)) || rprof_is_wary() || !rprof_peek_begin())
		return 0;
	*cfp = w->stack.end - door->back;
	/* The ep lies beside the iseq, and a key that is not there reads as no object. */
	*ep = rprof_peek_bits(w->reader.memory, *cfp + (l->cfp_ep & RPROF_CFP_OFFSET_MASK),
			      RPROF_USER_WORD_MASK);
	rprof_peek_expect(w->reader.memory, *cfp + (l->cfp_iseq & RPROF_CFP_OFFSET_MASK),
			  door->iseq, elsewhere);
	key = rprof_peek_bits(w->reader.memory, (*ep - door->below_ep) & rprof_user_word_mask,
			      ~0ULL);
elsewhere:
	rprof_peek_end();
	return key;
}

static __always_inline void begin_reading(struct rprof_reading *g)
{
	struct rprof_walker *w = g->context->walker;
	struct rprof_machine *m = g->m;

	rprof_machine_begin(m, g->context, rprof_program_of(g->all), g->r);
	m->labelling = true;
	m->stamp = w->stamp;
	m->era = w->seen->era;
	m->labeller.last_hash.value = 0;
	if (!w->hurried)
		g->r->budget = LABEL_BUDGET;
}

/* For a record whose key is not at the door. */
static noinline void search_labels(struct rprof_context *context)
{
	struct rprof_walker *w = context->walker;
	struct rprof_reading g = { context, context->machine, &w->reader, w->frameworks, false };
	const struct rprof_trail *trail = &w->seen->trail;
	u32 budget;

	if (!w->stack.end) {
		rprof_machine_begin(g.m, context, rprof_program_of(g.all), g.r);
		rprof_walk_once(g.m, context->ec);
		w->stack = rprof_stack(g.r, context->ec);
		rprof_went_well(&g);
	}
	budget = g.r->budget;
	begin_reading(&g);
	seek_request(&g, trail, w->loaded.known & g.all->keyed);
	seek_passing(&g, trail, next_anchor(trail, 0), w->loaded.known);
	g.r->budget = budget;
}

void rprof_label(struct rprof_context *context)
{
	struct rprof_walker *w = context->walker;
	struct rprof_machine *m = context->machine;
	const struct rprof_door *door = &m->labeller.door;
	struct rprof_reading g __uninitialized;
	struct rprof_known_request *known;
	enum acquaintance so_far;
	u64 key, cfp = 0, ep = 0;
	u32 inside, budget;
	bool has_more;

	if (context->labelled)
		return;
	context->labelled = true;
	if (!w || !w->loaded.known || !context->ec)
		return;
	key = likely(w->stack.end) ? pass_door(w, door, &cfp, &ep) : 0;
	if (unlikely(!rprof_is_object(key))) {
		search_labels(context);
		return;
	}

	known = known_request(context);
	so_far = revisit(known, context, door->frameworks, key);
	context->labels = (struct rprof_labels *)known->labels;
	inside = next_anchor(&w->seen->trail, door->place + 1);
	has_more = inside < w->seen->trail.count || w->loaded.known & w->frameworks->anywhere;
	if (so_far == REQUEST_KNOWN && !has_more)
		return;

	g = (struct rprof_reading){ context, m, &w->reader, w->frameworks, false };
	budget = g.r->budget;
	begin_reading(&g);
	if (so_far != REQUEST_KNOWN) {
		m->scope = (struct rprof_scope){ .cfp = cfp, .iseq = door->iseq, .ep = ep };
		m->labeller.last_local = (struct rprof_plain_local){ door->name, key };
		update_request(&g, &(struct rprof_spot){ cfp, door->iseq, door->frameworks }, known,
			       so_far, key);
	}
	if (has_more)
		seek_passing(&g, &w->seen->trail, inside, w->loaded.known);
	g.r->budget = budget;
}
