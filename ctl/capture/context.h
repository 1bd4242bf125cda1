/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What a thread is working on: its request, its trace and its statement. */
#ifndef RPROF_CAPTURE_CONTEXT_H
#define RPROF_CAPTURE_CONTEXT_H

#include "capture/format.h"

/* Of names, and of statements, in one capture. More are made-up URLs or unquoted literals. */
#define CAPTURE_MAX_LABELS 10000
#define CAPTURE_OTHERS "(others)"
/* The name of a request whose own name is not known yet. */
#define CAPTURE_UNROUTED "(before routing)"

/* A number is below this. A reader adds it once more for each further session that it merges. */
#define CAPTURE_MAX_REQUESTS 1000000000000ULL

/* A text with NULL data is none. A NULL context stands for a zeroed one. */
struct capture_context {
	uint64_t request; /* rprof's own number, from 1; 0 outside any request */
	struct capture_text name;
	struct capture_text id; /* the framework's */
	struct capture_text trace_id;
	struct capture_text span_id;
	struct capture_text sql;
};

static inline bool capture_texts_equal(struct capture_text a, struct capture_text b)
{
	return a.len == b.len &&
	       (a.data == b.data || (a.data && b.data && !memcmp(a.data, b.data, a.len)));
}

static inline bool context_is_empty(const struct capture_context *context)
{
	return !context || !(context->request || context->name.data || context->id.data ||
			     context->trace_id.data || context->span_id.data || context->sql.data);
}

/* Whether they are equal in all but their statements. Neither may be NULL. */
static inline bool contexts_agree(const struct capture_context *a, const struct capture_context *b)
{
	return a->request == b->request && capture_texts_equal(a->name, b->name) &&
	       capture_texts_equal(a->id, b->id) && capture_texts_equal(a->trace_id, b->trace_id) &&
	       capture_texts_equal(a->span_id, b->span_id);
}

/*
 * One block for the caller to free, or NULL for an empty @context. It has the three ids, each
 * followed by a NUL. The name and the statement are not copied: a reader's last as its capture does.
 */
struct capture_context *context_copy(const struct capture_context *context);

#endif
