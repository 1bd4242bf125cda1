// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Spells what frameworks say in one frame. */
#include "expr/clause.h"

void rprof_spoil(struct rprof_reading *g)
{
	g->spoiled |= rprof_recover(g->r) != RPROF_MARK_INVALID;
	g->m->why = RPROF_WHY_NONE;
}

bool rprof_read_value(struct rprof_reading *g, const struct rprof_op *op, struct rprof_item *value)
{
	struct rprof_context *context = g->context;
	const u64 c_frame = context->c_frame, sought = context->sought, found = context->found;

	/* These three are about the event's own program. */
	context->c_frame = 0;
	rprof_evaluate(g->m, op, value);
	context->c_frame = c_frame;
	context->sought = sought;
	context->found = found;
	return rprof_went_well(g);
}

static bool add_any(struct rprof_reading *g, const struct rprof_piece *piece,
		    enum rprof_clause clause, struct rprof_spelled *out)
{
	struct rprof_item value;
	u32 len;

	if (!rprof_read_value(g, rprof_start_of(g, piece), &value))
		return false;
	rprof_open(g->m, &value, NULL);
	if (!rprof_went_well(g) || !rprof_is_text(value.type) ||
	    (value.type == RPROF_T_CLASS && !value.len))
		return false;

	len = min_t(u32, value.len, RPROF_MAX_TEXT);
	if (!value.text)
		rprof_read_bytes(g->r, g->m->pattern, value.word, len);
	out->cut |= len < value.len;
	return rprof_went_well(g) && rprof_spell(out, piece->spelling, clause,
						 value.text ?: (const char *)g->m->pattern, len);
}

static noinline bool add_all(struct rprof_reading *g, const struct rprof_piece *piece,
			     enum rprof_clause clause, struct rprof_spelled *out)
{
	out->len = 0;
	while (add_any(g, piece, clause, out))
		if (piece++->last)
			return true;
	return false;
}

/* Spells the first value that a framework of @where has for @clause. Returns its length, or 0. */
static __always_inline u32 read_clause(struct rprof_reading *g, const struct rprof_spot *where,
				       enum rprof_clause clause, struct rprof_spelled *out)
{
	u32 left, tried = 0;

	for (left = where->frameworks; left; left &= left - 1) {
		const u32 first = g->all->frameworks[__builtin_ctz(left)].clauses[clause];
		const struct rprof_piece *piece = &g->all->pieces[first];
		enum rprof_shortcut result;

		/* Frameworks that say the same share their pieces. */
		if (!first || first == tried)
			continue;
		tried = first;
		out->len = 0;
		out->cut = false;
		result = rprof_shortcut(g->m, piece, out);
		if ((result == RPROF_SHORTCUT_SPELLED ||
		     (result == RPROF_SHORTCUT_NONE && add_all(g, piece, clause, out))) &&
		    out->len)
			return out->len;
	}
	return 0;
}

static __always_inline u32 read_text(struct rprof_reading *g, const struct rprof_spot *where,
				     enum rprof_clause clause, void *to, u32 room)
{
	return read_clause(g, where, clause, &(struct rprof_spelled){ .text = to, .room = room });
}

/* A span means nothing in another trace than its own, so both ids come from one place. */
static __always_inline void read_trace(struct rprof_reading *g, const struct rprof_spot *where,
				       struct rprof_labels *labels)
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

/* An id is often made later than its request begins, so it is read again when the name comes. */
bool rprof_read_request(struct rprof_reading *g, const struct rprof_spot *where,
			struct rprof_known_request *known, bool is_new)
{
	struct rprof_labels *labels = (struct rprof_labels *)known->labels;
	char *text = is_new ? labels->text : g->m->labeller.text;
	u32 len = read_text(g, where, RPROF_CLAUSE_REQUEST, text, RPROF_MAX_REQUEST_NAME);

	if (!len && !is_new)
		return false;
	known->awaits_name = !len && where->frameworks & g->all->naming;
	labels->named = !known->awaits_name;
	if (!is_new)
		memcpy(labels->text, text, len);
	else if (!len)
		len = read_text(g, where, RPROF_CLAUSE_FALLBACK, labels->text,
				RPROF_MAX_REQUEST_NAME);
	labels->name_len = len;
	labels->id_len = read_text(g, where, RPROF_CLAUSE_REQUEST_ID, labels->text + len,
				   RPROF_MAX_REQUEST_ID);
	rprof_pad_labels(labels);
	if (is_new)
		read_trace(g, where, labels);
	return true;
}

static __always_inline u32 clauses_of(const struct rprof_reading *g, const struct rprof_spot *where,
				      enum rprof_clause clause)
{
	u32 left, any = 0;

	for (left = where->frameworks; left; left &= left - 1)
		any |= g->all->frameworks[__builtin_ctz(left)].clauses[clause];
	return any;
}

/* Returns false if the statement is too long for the @room of @labels. */
static __always_inline bool read_statement(struct rprof_reading *g, const struct rprof_spot *where,
					   struct rprof_labels *labels, u32 room)
{
	const u32 used = labels->name_len + labels->id_len;
	struct rprof_spelled sql = { .text = labels->text + used };

	sql.room = min_t(u32, room - sizeof(*labels) - used, RPROF_MAX_SQL);
	labels->sql_len = read_clause(g, where, RPROF_CLAUSE_SQL, &sql);
	labels->sql_cut = sql.cut;
	rprof_pad_labels(labels);
	return !sql.cut;
}

noinline void rprof_read_over(struct rprof_reading *g, const struct rprof_spot *where)
{
	struct rprof_labels *labels = (struct rprof_labels *)g->m->labeller.labels;
	const struct rprof_labels *old = g->context->labels;

	if (!old)
		*labels = (struct rprof_labels){};
	else if (old != labels)
		memcpy(labels, old, rprof_labels_size(old));

	read_trace(g, where, labels);
	if (clauses_of(g, where, RPROF_CLAUSE_SQL))
		read_statement(g, where, labels, RPROF_MAX_LABELS);
	if (labels->sql_len || *labels->trace_id)
		g->context->labels = labels;
	else if (old == labels && !labels->key)
		g->context->labels = NULL;
}

void rprof_read_passing(struct rprof_reading *g, const struct rprof_spot *where)
{
	struct rprof_labels *request = (struct rprof_labels *)g->context->labels;

	if (request && !clauses_of(g, where, RPROF_CLAUSE_TRACE_ID)) {
		if (read_statement(g, where, request, RPROF_MAX_REQUEST_LABELS))
			return;
		rprof_drop_statement(request);
	}
	rprof_read_over(g, where);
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
