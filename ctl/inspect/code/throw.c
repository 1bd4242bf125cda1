// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds where Ruby throws SystemStackError and NoMemoryError, which pass no setup_exception().
 *
 * ec_stack_overflow() in vm_insnhelper.c and rb_memerror() in gc.c both store the exception in
 * ec->errinfo, and jump with TAG_RAISE. The first is known by its store to ec->raised_flag, two words
 * further on, which also gives the offset for the second.
 */
#include <stdlib.h>

#include "inspect/arch/scan.h"
#include "inspect/arch/site.h"
#include "inspect/arch/steps.h"
#include "inspect/code/function.h"
#include "inspect/code/throw.h"

#define RAISED_STACKOVERFLOW 2
#define TAG_RAISE 6
#define ERRINFO_TO_RAISED_FLAG 16

/* A Ruby has some tens that store such a byte. */
#define MAX_ROUTINES 256
/* And two or three places for each exception, unless all is inlined. */
#define MAX_SITES 64

struct search {
	FILE *out;
	const struct elf_file *file;
	size_t nr_sites;
};

static bool is_near_tag(const struct routine *routine, size_t at)
{
	for (size_t i = at > NEAR ? at - NEAR : 0; i < routine->count && i <= at + NEAR; i++)
		if (routine->steps[i].immediate && routine->steps[i].value == TAG_RAISE)
			return true;
	return false;
}

/* Returns whether there were any. */
static bool put_stores(struct search *search, const struct routine *routine, int64_t errinfo,
		       enum rprof_throw kind)
{
	const size_t before = search->nr_sites;

	for (size_t i = 0; i < routine->count && search->nr_sites < MAX_SITES; i++) {
		const struct step *step = &routine->steps[i];

		if (step->kind != STEP_STORE || !is_member(step) || step->offset != errinfo ||
		    step->size != sizeof(uint64_t) || step->reg == NO_REGISTER ||
		    (kind == RPROF_THROW_OVERFLOW && !is_near_tag(routine, i)) ||
		    !site_is_safe(search->file, step->address))
			continue;
		site_put(search->out, search->file,
			 (struct rprof_site){ step->address, .point = { kind, .reg = step->reg } });
		search->nr_sites++;
	}
	return search->nr_sites > before;
}

/* The offset of ec->errinfo, if the routine notes an overflow; else 0. */
static int64_t errinfo_in(const struct routine *routine)
{
	for (const struct step *step = routine->steps; step < routine->steps + routine->count;
	     step++)
		if (step->kind == STEP_STORE && is_member(step) && step->size == 1 &&
		    step->immediate && step->value == RAISED_STACKOVERFLOW &&
		    step->offset > ERRINFO_TO_RAISED_FLAG)
			return step->offset - ERRINFO_TO_RAISED_FLAG;
	return 0;
}

void throw_put_sites(FILE *out, const struct elf_file *file)
{
	struct search search = { out, .file = file };
	struct addresses stores = {};
	struct routine routine = {};
	int64_t errinfo = 0;
	GElf_Sym symbol;

	scan_byte_stores(file, RAISED_STACKOVERFLOW, &stores);
	for (size_t i = 0, read = 0; i < stores.count && read < MAX_ROUTINES; i++) {
		int64_t offset;

		if (stores.list[i] >= routine.range.start && stores.list[i] < routine.range.end)
			continue;
		read++;
		offset = routine_read(file, stores.list[i], &routine) ? errinfo_in(&routine) : 0;
		if (offset && put_stores(&search, &routine, offset, RPROF_THROW_OVERFLOW))
			errinfo = offset;
		free(routine.steps);
	}
	free(stores.list);

	if (errinfo && elf_file_symbol(file, "rb_memerror", &symbol) &&
	    routine_read(file, symbol.st_value, &routine)) {
		put_stores(&search, &routine, errinfo, RPROF_THROW_NO_MEMORY);
		free(routine.steps);
	}
}
