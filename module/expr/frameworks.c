// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checks that the tables of frameworks are safe to use, whoever wrote them. */
#include "expr/filter.h"

/* Only after a RETURN is the stack known to be empty. */
static bool starts_expression(const struct rprof_program *program, u32 op)
{
	return op < program->nr_ops && (!op || program->ops[op - 1].code == RPROF_OP_RETURN);
}

static const char *check_pieces(const struct rprof_frameworks *all)
{
	const struct rprof_program *program = rprof_program_of(all);
	u32 i;

	for (i = 0; i < program->nr_ops; i++)
		if (program->ops[i].code == RPROF_OP_EMIT ||
		    program->ops[i].code == RPROF_OP_REQUIRE ||
		    program->ops[i].code == RPROF_OP_LABEL)
			return "a framework's expression has an operation that is only for events";
	for (i = 1; i <= all->nr_pieces; i++)
		if (!starts_expression(program, all->pieces[i].op))
			return "a piece is no expression";
	return all->nr_pieces && !all->pieces[all->nr_pieces].last ? "a clause has no end" : NULL;
}

const char *rprof_frameworks_verify(const void *frameworks, size_t size)
{
	const struct rprof_frameworks *all = frameworks;
	u32 i, clause;

	if (size < sizeof(*all) || all->nr_frameworks > RPROF_MAX_FRAMEWORKS ||
	    all->nr_anchors > RPROF_MAX_ANCHORS || all->nr_pieces > RPROF_MAX_PIECES)
		return "the frameworks' tables are too short or too long";

	/* A map may name any of them. */
	for (i = 0; i < RPROF_MAX_FRAMEWORKS; i++) {
		if (all->frameworks[i].home_len > sizeof(all->frameworks[i].home))
			return "a framework's module has too long a name";
		for (clause = 0; clause < RPROF_NR_CLAUSES; clause++)
			if (all->frameworks[i].clauses[clause] > all->nr_pieces)
				return "a clause has no piece";
	}
	for (i = 0; i < all->nr_anchors; i++)
		if (all->anchors[i].owner_len > sizeof(all->anchors[i].owner) ||
		    all->anchors[i].method_len > sizeof(all->anchors[i].method))
			return "an anchor has too long a name";

	return rprof_verify(all->program, size - sizeof(*all)) ?: check_pieces(all);
}
