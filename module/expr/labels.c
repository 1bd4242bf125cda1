// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads a record's labels: the request, the trace and the statement that its thread works on.
 *
 * All is read from frames that are on the stack, so nothing that a framework has left behind can
 * name a later request. The ids of a walk show which anchors are there. The outermost that has a
 * key is the request's, and while that key is the same object, its labels are not read again.
 */
#include "expr/item.h"
#include "ruby/frame.h"
#include "ruby/owner.h"

/* Some twenty searches of a Rack env. */
#define LABEL_BUDGET 16384

/* A frame, and the frameworks that read there. */
struct site {
	u64 cfp;
	u32 frameworks;
};

struct reading {
	struct rprof_context *context;
	struct rprof_machine *m;
	struct rprof_reader *r;
	const struct rprof_frameworks *all;
	u32 loaded;
	bool spoiled; /* a page was missing, or the budget spent, so another time may tell more */

	struct rprof_stack stack;
	u64 cfp; /* of the last anchor that was found */
	u32 index; /* and its place among the ids */
};

/* Returns whether all went well. */
static bool recover(struct reading *g)
{
	const enum rprof_mark failure = rprof_recover(g->r);

	g->spoiled |= failure && failure != RPROF_MARK_INVALID;
	g->m->why = RPROF_WHY_NONE;
	return !failure;
}

/* The innermost whole frame, or 0 if @cfp has surely called out, even under a half pushed one. */
static u64 top_near(struct reading *g, u64 cfp)
{
	if (likely(cfp > g->stack.cfp + 2 * rprof_layout(g->m)->cfp_sizeof))
		return 0;
	return rprof_whole_frames(g->context->walker, g->context->ec).cfp;
}

/* Makes the frame at @cfp, or for 0 the innermost, the one that expressions see. */
static bool enter(struct reading *g, u64 cfp)
{
	g->m->scope.cfp = 0;
	if (cfp)
		rprof_set_scope(g->m, cfp, top_near(g, cfp));
	return recover(g);
}

static bool evaluate(struct reading *g, const struct rprof_piece *piece, struct rprof_item *value)
{
	rprof_evaluate(g->m, rprof_program_of(g->all)->ops + piece->op, value);
	return recover(g);
}

static bool add_piece(struct reading *g, const struct rprof_piece *piece, enum rprof_clause clause,
		      struct rprof_spelled *out)
{
	struct rprof_item value;
	u32 len;

	if (!evaluate(g, piece, &value))
		return false;
	rprof_open(g->m, &value, NULL);
	if (!recover(g) || !rprof_is_text(value.type) ||
	    (value.type == RPROF_T_CLASS && !value.len))
		return false;

	len = min_t(u32, value.len, RPROF_MAX_TEXT);
	if (!value.text)
		rprof_read_bytes(g->r, g->m->pattern, value.word, len);
	out->cut |= len < value.len;
	return recover(g) && rprof_spell(out, piece->spelling, clause,
					 value.text ?: (const char *)g->m->pattern, len);
}

/* Spells the first value that a framework of @where has for @clause. Returns its length, or 0. */
static u32 read_clause(struct reading *g, struct site where, enum rprof_clause clause,
		       struct rprof_spelled *out)
{
	u32 left, tried = 0;

	for (left = where.frameworks; left; left &= left - 1) {
		const u32 first = g->all->frameworks[__builtin_ctz(left)].clauses[clause];
		const struct rprof_piece *piece = &g->all->pieces[first];
		bool whole;

		/* Frameworks that say the same share their pieces. */
		if (!first || first == tried)
			continue;
		tried = first;
		out->len = 0;
		out->cut = false;
		while ((whole = add_piece(g, piece, clause, out)) && !piece->last)
			piece++;
		if (whole && out->len)
			return out->len;
	}
	return 0;
}

static u32 read_text(struct reading *g, struct site where, enum rprof_clause clause, void *to,
		     u32 room)
{
	return read_clause(g, where, clause, &(struct rprof_spelled){ .text = to, .room = room });
}

/* A span means nothing in another trace than its own, so both ids come from one place. */
static void read_trace(struct reading *g, struct site where, struct rprof_labels *labels)
{
	char *text = g->m->labeller.text;

	if (read_text(g, where, RPROF_CLAUSE_TRACE_ID, text, RPROF_TRACE_ID_LEN + 2) !=
	    RPROF_TRACE_ID_LEN)
		return;
	memcpy(labels->trace_id, text, RPROF_TRACE_ID_LEN);
	if (read_text(g, where, RPROF_CLAUSE_SPAN_ID, text, RPROF_SPAN_ID_LEN + 2) !=
	    RPROF_SPAN_ID_LEN)
		memset(text, 0, RPROF_SPAN_ID_LEN);
	memcpy(labels->span_id, text, RPROF_SPAN_ID_LEN);
}

/* No byte of an earlier label may go along in a record. */
static void pad(struct rprof_labels *labels)
{
	const u32 len = labels->name_len + labels->id_len + labels->sql_len;

	memset(labels->text + len, 0, -len % 8);
}

/* An id is often made later than its request begins, so it is read again when the name comes. */
static void read_request(struct reading *g, struct site where, struct rprof_known_request *known,
			 bool is_new)
{
	struct rprof_labels *labels = (struct rprof_labels *)known->labels;
	char *text = g->m->labeller.text;
	u32 len = read_text(g, where, RPROF_CLAUSE_REQUEST, text, RPROF_MAX_REQUEST_NAME);

	if (!len && !is_new)
		return;
	known->awaits_name = !len && where.frameworks & g->all->naming;
	labels->named = !known->awaits_name;
	if (len)
		memcpy(labels->text, text, len);
	else
		len = read_text(g, where, RPROF_CLAUSE_FALLBACK, labels->text,
				RPROF_MAX_REQUEST_NAME);
	labels->name_len = len;
	labels->id_len = read_text(g, where, RPROF_CLAUSE_REQUEST_ID, labels->text + len,
				   RPROF_MAX_REQUEST_ID);
	pad(labels);
	if (is_new)
		read_trace(g, where, labels);
}

/* NULL if the frame has no key, as at the very start of its method. */
static const struct rprof_labels *find_request(struct reading *g, struct site where)
{
	const struct rprof_framework *first = &g->all->frameworks[__builtin_ctz(where.frameworks)];
	const u32 piece = first->clauses[RPROF_CLAUSE_KEY];
	const struct rprof_walker *w = g->context->walker;
	const u64 ec = g->context->ec;
	struct rprof_known_request *known =
		&g->m->labeller
			 .requests[rprof_hash(w->stamp >> 32, ec) >> (64 - RPROF_REQUEST_BITS)];
	struct rprof_labels *labels = (struct rprof_labels *)known->labels;
	struct rprof_item key;
	bool is_new;

	if (!piece || !enter(g, where.cfp) || !evaluate(g, &g->all->pieces[piece], &key) ||
	    key.type != RPROF_T_HEAP)
		return NULL;
	is_new = known->stamp != w->stamp || known->frameworks != where.frameworks ||
		 labels->key != key.word || labels->fiber != ec;
	if (is_new) {
		*labels = (struct rprof_labels){ .key = key.word, .fiber = ec, .epoch = w->stamp };
		known->frameworks = where.frameworks;
	}
	if (is_new || known->awaits_name)
		read_request(g, where, known, is_new);

	/* A compaction moves things without a new stamp. */
	known->stamp = g->spoiled || w->during_gc ? 0 : w->stamp;
	labels->named &= !g->spoiled;
	return labels;
}

static noinline u64 compare_anchor(struct reading *g, const struct rprof_anchor *anchor, u64 cfp,
				   u64 iseq)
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
	return rprof_remember(g->m, anchor->owner, iseq, same ? RPROF_FACT_YES : RPROF_FACT_NO);
}

static bool is_anchor(struct reading *g, const struct rprof_anchor *anchor, u64 cfp)
{
	const u64 iseq = rprof_load(g->r, cfp + rprof_layout(g->m)->cfp_iseq);
	bool same = iseq && (rprof_recall(g->m, anchor->owner, iseq) ?:
				     compare_anchor(g, anchor, cfp, iseq)) == RPROF_FACT_YES;

	if (same && unlikely(cfp == g->stack.cfp))
		same = top_near(g, cfp) == cfp;
	return recover(g) && same;
}

/* The frame of the id at @index, or 0. Each frame that a walk hides puts it one further in. */
static u64 locate(struct reading *g, const struct rprof_anchor *anchor, u32 index)
{
	const u64 size = rprof_layout(g->m)->cfp_sizeof;
	u64 cfp;

	if (!g->cfp) {
		g->stack = rprof_stack(g->r, g->context->ec);
		g->cfp = g->stack.end;
	}
	for (cfp = g->cfp - (g->index - index) * size;
	     cfp >= g->stack.cfp && cfp < g->stack.end && rprof_charge(g->r, 1); cfp -= size) {
		if (is_anchor(g, anchor, cfp)) {
			g->cfp = cfp;
			g->index = index;
			return cfp;
		}
	}
	recover(g);
	return 0;
}

/* How many of the @count innermost ids are left, when those outside the next anchor are dropped. */
static u32 up_to_anchor(const u64 *ids, u32 count)
{
	const u64 *at = ids + count;

	while (at >= ids + 8 &&
	       !((at[-1] | at[-2] | at[-3] | at[-4] | at[-5] | at[-6] | at[-7] | at[-8]) &
		 RPROF_ID_ANCHOR))
		at -= 8;
	while (at > ids && !(at[-1] & RPROF_ID_ANCHOR))
		at--;
	return at - ids;
}

/* Lays what a framework without a key says over the labels so far. */
static noinline void read_passing(struct reading *g, struct site where)
{
	struct rprof_labels *labels = (struct rprof_labels *)g->m->labeller.labels;
	const struct rprof_labels *old = g->context->labels;
	struct rprof_spelled sql = { .room = RPROF_MAX_SQL };
	u32 left, has_sql = 0;

	if (!enter(g, where.cfp))
		return;
	if (!old)
		*labels = (struct rprof_labels){};
	else if (old != labels)
		memcpy(labels, old, rprof_labels_size(old));

	read_trace(g, where, labels);
	for (left = where.frameworks; left; left &= left - 1)
		has_sql |= g->all->frameworks[__builtin_ctz(left)].clauses[RPROF_CLAUSE_SQL];
	if (has_sql) {
		sql.text = labels->text + labels->name_len + labels->id_len;
		labels->sql_len = read_clause(g, where, RPROF_CLAUSE_SQL, &sql);
		labels->sql_cut = sql.cut;
		pad(labels);
	}
	if (labels->sql_len || *labels->trace_id)
		g->context->labels = labels;
	else if (old == labels && !labels->key)
		g->context->labels = NULL;
}

static void read_labels(struct reading *g)
{
	struct rprof_context *context = g->context;
	const struct rprof_frameworks *all = g->all;
	u32 keyed = g->loaded & all->keyed;
	struct site passing = {};
	u32 count = context->nr_frames;

	for (g->index = count; (count = up_to_anchor(context->frames, count));) {
		const u32 number = (context->frames[--count] & RPROF_ID_ANCHOR) >>
				   RPROF_ID_ANCHOR_SHIFT;
		const struct rprof_anchor *anchor = &all->anchors[(number - 1) % RPROF_MAX_ANCHORS];
		const u32 others = anchor->frameworks & g->loaded & ~all->keyed;
		u64 cfp;

		if (!(anchor->frameworks & keyed) && !others)
			continue;
		cfp = locate(g, anchor, count);
		if (cfp && others)
			passing = (struct site){ cfp, others };
		/* What lies further in, such as a job that is run inline, is part of this request. */
		if (anchor->frameworks & keyed) {
			if (cfp)
				context->labels = find_request(
					g, (struct site){ cfp, anchor->frameworks & keyed });
			keyed = 0;
		}
	}
	if (passing.cfp)
		read_passing(g, passing);
	if (g->loaded & all->anywhere)
		read_passing(g, (struct site){ 0, g->loaded & all->anywhere });
}

void rprof_label(struct rprof_context *context)
{
	struct rprof_walker *w = context->walker;
	struct reading g = { .context = context, .m = context->machine };
	const u64 c_frame = context->c_frame, sought = context->sought, found = context->found;
	u32 budget;

	if (context->labelled)
		return;
	context->labelled = true;
	if (!w || !w->loaded.known || !context->ec)
		return;

	g.r = &w->reader;
	g.all = w->frameworks;
	g.loaded = w->loaded.known;
	rprof_machine_begin(g.m, context, rprof_program_of(g.all), g.r);
	g.m->stamp = w->stamp;
	rprof_walk_once(g.m, context->ec);

	budget = g.r->budget;
	g.r->budget = w->hurried ? budget : LABEL_BUDGET;
	/* These three are about the event's own program. */
	context->c_frame = 0;
	read_labels(&g);
	context->c_frame = c_frame;
	context->sought = sought;
	context->found = found;
	g.r->budget = budget;
}

void rprof_push_label(struct rprof_machine *m, struct rprof_item *item, u64 which)
{
	static const struct rprof_labels none;
	const struct rprof_labels *labels = m->context->labels ?: &none;

	*item = (struct rprof_item){ .type = RPROF_T_STRING, .encoding = ENCINDEX_UTF_8 };
	switch (which) {
	case RPROF_CLAUSE_REQUEST:
		item->text = labels->text;
		item->len = labels->name_len;
		break;
	case RPROF_CLAUSE_REQUEST_ID:
		item->text = labels->text + labels->name_len;
		item->len = labels->id_len;
		break;
	case RPROF_CLAUSE_TRACE_ID:
		item->text = labels->trace_id;
		item->len = *item->text ? RPROF_TRACE_ID_LEN : 0;
		break;
	case RPROF_CLAUSE_SPAN_ID:
		item->text = labels->span_id;
		item->len = *item->text ? RPROF_SPAN_ID_LEN : 0;
		break;
	case RPROF_CLAUSE_SQL:
		item->text = labels->text + labels->name_len + labels->id_len;
		item->len = labels->sql_len;
		break;
	}
	if (!item->len)
		item->type = RPROF_T_NIL;
}
