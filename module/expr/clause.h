/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Spells what frameworks say in one frame. */
#ifndef RPROF_EXPR_CLAUSE_H
#define RPROF_EXPR_CLAUSE_H

#include "expr/item.h"

/* A frame, and the frameworks that read there. */
struct rprof_spot {
	u64 cfp, iseq;
	u32 frameworks;
};

/* The labelling of one record. */
struct rprof_reading {
	struct rprof_context *context;
	struct rprof_machine *m;
	struct rprof_reader *r;
	const struct rprof_frameworks *all;
	bool spoiled; /* a page was missing, or the budget spent, so another time may tell more */
};

void rprof_spoil(struct rprof_reading *g);

/* Returns whether all went well. */
static __always_inline bool rprof_went_well(struct rprof_reading *g)
{
	if (likely(!g->r->failure))
		return true;
	rprof_spoil(g);
	return false;
}

static __always_inline const struct rprof_op *rprof_start_of(const struct rprof_reading *g,
							     const struct rprof_piece *piece)
{
	return rprof_program_of(g->all)->ops + piece->op;
}

/* No byte of an earlier label may go along in a record. */
static __always_inline void rprof_pad_labels(struct rprof_labels *labels)
{
	const u32 len = labels->name_len + labels->id_len + labels->sql_len;

	if (len % 8)
		((u64 *)labels->text)[len / 8] &= RPROF_FIRST_BYTES(len % 8);
}

static __always_inline void rprof_drop_statement(struct rprof_labels *labels)
{
	if (labels->sql_len | labels->sql_cut) {
		labels->sql_len = labels->sql_cut = 0;
		rprof_pad_labels(labels);
	}
}

/* These read in the machine's scope, which is that of @where. */

bool rprof_read_value(struct rprof_reading *g, const struct rprof_op *op, struct rprof_item *value);

/* Returns whether anything has changed. */
bool rprof_read_request(struct rprof_reading *g, const struct rprof_spot *where,
			struct rprof_known_request *known, bool is_new);

/* Lays what frameworks without a key say over a copy of the record's labels so far. */
void rprof_read_over(struct rprof_reading *g, const struct rprof_spot *where);

/* The same, but a statement goes beside the labels of its request if it fits there. */
void rprof_read_passing(struct rprof_reading *g, const struct rprof_spot *where);

#endif
