// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds where a Ruby's code begins and ends a pause of the GC.
 *
 * gc_enter() and gc_exit() are inlined in many places, and each sets or clears during_gc, a bit field.
 * Other structures have such a field in the same place, and the module tells them apart.
 */
#include <stdlib.h>

#include "inspect/arch/emulate.h"
#include "inspect/arch/scan.h"
#include "inspect/arch/site.h"
#include "inspect/arch/steps.h"
#include "inspect/code/function.h"
#include "inspect/code/pauses.h"
#include "lib/array.h"

/* A Ruby has about a hundred that write there, and twenty such stores. */
#define MAX_ROUTINES 1024
#define MAX_SITES 128

/* What each pointer is, on the way to the flag. */
#define SOME_ADDRESS 0x10000

struct search {
	const struct elf_file *file;
	int64_t offset;
	uint32_t bit;
	struct step *stores;
	size_t count;
	bool begins, ends, unsafe;
};

static bool load_address(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	const u64 word = SOME_ADDRESS;

	memcpy(to, &word, min_t(size_t, len, sizeof(u64)));
	return true;
}

/* rb_during_gc() shows where in the objspace the flag is, even without a process. */
static bool find_flag(struct search *search)
{
	struct rprof_memory nowhere = { load_address };
	struct trace trace;
	GElf_Sym symbol;

	if (!elf_file_symbol(search->file, "rb_during_gc", &symbol) ||
	    !emulate(search->file, 0, symbol.st_value, &nowhere, &trace))
		return false;
	search->offset = trace.loads[0].address - SOME_ADDRESS + trace.shift / 8;
	search->bit = 1U << trace.shift % 8;
	return true;
}

static void note_stores(struct search *search, const struct routine *routine)
{
	for (const struct step *s = routine->steps; s < routine->steps + routine->count; s++) {
		/* What keeps only a few bits of a value is no update of a field. */
		const bool clears = s->clears & search->bit && __builtin_popcount(s->clears) <= 16;

		if (s->kind != STEP_STORE || !is_member(s) || s->offset != search->offset ||
		    s->size > 2 || !(clears || s->sets & search->bit))
			continue;
		search->begins |= !clears;
		search->ends |= clears;
		search->unsafe |= !site_is_safe(search->file, s->address);
		array_append(search->stores, search->count, *s);
	}
}

static void put_stores(FILE *out, const struct search *search, bool clearing)
{
	for (const struct step *s = search->stores; s < search->stores + search->count; s++)
		if (!!(s->clears & search->bit) == clearing)
			site_put(out, search->file,
				 (struct rprof_site){ s->address,
						      .point = { .reg = s->base, .to = s->reg } });
}

bool pauses_put_sites(FILE *out, const struct elf_file *file)
{
	struct search search = { .file = file };
	struct addresses writes = {}, others = {};
	struct routine routine = {};
	size_t read = 0;
	bool found;

	if (!find_flag(&search))
		return false;
	scan_code(file, &(struct clues){ .short_offset = search.offset }, &others, &writes,
		  &others);
	for (size_t i = 0; i < writes.count; i++) {
		if (writes.list[i] >= routine.range.start && writes.list[i] < routine.range.end)
			continue;
		if (++read <= MAX_ROUTINES && routine_read(file, writes.list[i], &routine)) {
			note_stores(&search, &routine);
			free(routine.steps);
		}
	}

	/* With only some of them, pauses would be lost or run together. So the ends come first, too. */
	found = search.begins && search.ends && !search.unsafe && read <= MAX_ROUTINES &&
		search.count <= MAX_SITES;
	if (found && out) {
		put_stores(out, &search, true);
		put_stores(out, &search, false);
	}
	free(search.stores);
	free(writes.list);
	free(others.list);
	return found;
}
