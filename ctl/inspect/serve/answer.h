/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The answers to rprofctl's questions; rprof/inspect.h says what each is. */
#ifndef RPROF_INSPECT_SERVE_ANSWER_H
#define RPROF_INSPECT_SERVE_ANSWER_H

#include "inspect/ruby/ruby.h"

struct exchange {
	struct rprof_question question;
	const char *tail;
	size_t tail_size;
	struct ruby ruby; /* for a question about one */

	struct rprof_answer answer;
	FILE *out; /* its tail */
	struct error err; /* in place of that, if it is set and the status is not 0 */
};

/* Returns the answer's status. */
typedef int answer_fn(struct exchange *x);

answer_fn answer_find, answer_predict, answer_examine, answer_links, answer_gc, answer_method;
answer_fn answer_note_maps, answer_name, answer_map, answer_table, answer_sleepers, answer_snapshot;
answer_fn answer_copy, answer_heap, answer_valid, answer_dump;
answer_fn answer_sites, answer_describe;
answer_fn answer_frameworks, answer_loaded;

/* Those of the session, whose user has the files @own. They last as long as the program. */
const struct rprof_frameworks *recall_frameworks(const char *own, struct error *err);

/* Where exceptions can be probed, or 0. */
uint64_t raise_site(const struct elf_file *file);

#endif
