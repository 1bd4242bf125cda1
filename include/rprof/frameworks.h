/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What a session knows of frameworks, compiled from their files; see Documentation/requests.rst.
 *
 * A framework has clauses, each of which gives a text. It reads them in the frame of one of its
 * anchors, which are methods. A clause is a run of pieces, and a piece an expression in the program
 * that follows the tables, where it ends in a RETURN.
 */
#ifndef RPROF_FRAMEWORKS_H
#define RPROF_FRAMEWORKS_H

#include <rprof/program.h>

/* A set of them is a __u32. The earlier one has the say. */
#define RPROF_MAX_FRAMEWORKS 32
#define RPROF_MAX_ANCHORS 32
#define RPROF_MAX_PIECES 255

enum rprof_clause {
	RPROF_CLAUSE_REQUEST,
	RPROF_CLAUSE_REQUEST_ID,
	RPROF_CLAUSE_TRACE_ID,
	RPROF_CLAUSE_SPAN_ID,
	RPROF_CLAUSE_SQL,
	RPROF_NR_LABELS, /* those above are what records and expressions get */

	RPROF_CLAUSE_FALLBACK = RPROF_NR_LABELS, /* the name, for as long as no framework has one */
	RPROF_CLAUSE_KEY, /* no text, but an object that is made for each request */
	RPROF_NR_CLAUSES
};

#define RPROF_LABEL_NAMES "request", "request_id", "trace_id", "span_id", "sql"

enum rprof_spelling {
	RPROF_SPELL_PLAIN,
	RPROF_SPELL_HEX,
	RPROF_SPELL_PATH,
	RPROF_SPELL_TRACEPARENT, /* the id in that header which the clause is about */
};

struct rprof_piece {
	__u16 op; /* its first */
	__u8 spelling;
	__u8 last; /* of its clause */
};

struct rprof_framework {
	__u8 clauses[RPROF_NR_CLAUSES]; /* the number of each one's first piece, from 1; or 0 */
	__u8 home_len;
	char home[32]; /* its top-level module, whose code shows that it may have been loaded */
};

struct rprof_anchor {
	__u32 frameworks;
	__u8 owner_len, method_len;
	__u16 singleton;
	char owner[96];
	char method[48];
};

struct rprof_frameworks {
	__u32 nr_frameworks, nr_anchors, nr_pieces;
	__u32 keyed; /* these tell what a request is; the others are read anew for each record */
	__u32 anywhere; /* these have no anchor */
	__u32 naming; /* these have a REQUEST */
	struct rprof_framework frameworks[RPROF_MAX_FRAMEWORKS];
	struct rprof_anchor anchors[RPROF_MAX_ANCHORS];
	struct rprof_piece pieces[1 + RPROF_MAX_PIECES];
	__u64 program[];
};

#define RPROF_MAX_FRAMEWORKS_SIZE (sizeof(struct rprof_frameworks) + RPROF_MAX_PROGRAM)

static inline const struct rprof_program *rprof_program_of(const struct rprof_frameworks *all)
{
	return (const struct rprof_program *)all->program;
}

#endif
