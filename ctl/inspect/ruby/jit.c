// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the JIT that is at work in a process. */
#include <stdlib.h>

#include "inspect/ruby/iseqs.h"
#include "inspect/ruby/jit.h"
#include "inspect/ruby/yjit.h"
#include "lib/proc.h"
#include "ruby/cruby.h"

static bool note_witness(struct rprof_reader *r, u64 iseq, void *data)
{
	struct witnesses *witnesses = data;
	const u64 body = rprof_iseq_body(r, iseq);
	const u64 entry = rprof_word(r, body + r->vm->layout.body_jit_entry);
	bool known = false;

	for (size_t i = 0; i < witnesses->count; i++)
		known |= witnesses->list[i].iseq == iseq;
	if (entry >= FIRST_JIT_ADDRESS && !known)
		witnesses->list[witnesses->count++] = (struct witness){ iseq, body, entry };
	return witnesses->count == MAX_WITNESSES;
}

/* A build without a JIT has other things where the layout has these. */
static void keep_within(struct witnesses *witnesses, struct rprof_range code)
{
	for (size_t i = witnesses->count; i--;)
		if (!rprof_in_range(code, witnesses->list[i].entry))
			witnesses->list[i] = witnesses->list[--witnesses->count];
}

static bool is_zjit(struct rprof_reader *r, const struct witness *witness)
{
	const u32 payload = r->vm->layout.body_zjit;
	const bool found = payload != RPROF_ABSENT && rprof_word(r, witness->body + payload);

	return !rprof_recover(r) && found;
}

/* Returns whether the JIT's code is in @code. */
static bool study(struct rprof_reader *r, struct binary *binary, struct witnesses witnesses,
		  struct rprof_range code, struct rprof_jit *jit)
{
	keep_within(&witnesses, code);
	if (!witnesses.count)
		return false;
	*jit = (struct rprof_jit){ code, .chained = is_zjit(r, witnesses.list) };
	if (!jit->chained &&
	    (binary->yjit.payload ? yjit_starts_at(r, &witnesses, code.start, &binary->yjit) :
				    yjit_calibrate(r, &witnesses, code.start, &binary->yjit)))
		jit->yjit = binary->yjit;
	return true;
}

/* MJIT's code is in files of its own. */
static bool is_in_file(const struct proc_maps *maps, u64 address)
{
	for (const struct proc_mapping *m = maps->list; m < maps->list + maps->count; m++)
		if (m->inode && address >= m->start && address < m->end)
			return true;
	return false;
}

bool jit_find(struct rprof_reader *r, const struct ruby *ruby, u64 hint, struct rprof_jit *jit)
{
	struct witnesses witnesses = {};
	bool compiles = false, searched = false;
	struct proc_maps maps;

	if (jit->yjit.payload || r->vm->layout.body_jit_entry == RPROF_ABSENT)
		return jit->yjit.payload;
	if (hint)
		note_witness(r, hint, &witnesses);
	rprof_recover(r);

	proc_maps(ruby->pid, &maps);
	for (const struct proc_mapping *m = maps.list; m < maps.list + maps.count && !compiles;
	     m++) {
		struct rprof_range code = { m->start, 0 };

		if (!proc_is_generated(m->path))
			continue;
		code.size = proc_reserved_end(ruby->pid, m->start) - m->start;
		if (!searched)
			iseqs_visit(r, ruby, note_witness, &witnesses);
		searched = true;
		compiles = study(r, ruby->binary, witnesses, code, jit);
		/* Until some iseq tells, this is the best guess. */
		if (code.size > jit->code.size && !compiles)
			jit->code = code;
	}
	compiles |= witnesses.count && is_in_file(&maps, witnesses.list->entry);
	proc_maps_free(&maps);
	return compiles;
}
