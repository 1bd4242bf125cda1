// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds where a Ruby's code makes, frees and moves objects. It needs no local symbol.
 *
 * The allocator's fast path is inlined into many functions, but each of them calls one of two slow
 * paths, which never are. Those are known by their message, and reached from exported functions.
 */
#include <stdlib.h>
#include <string.h>

#include "base/arch.h"
#include "inspect/arch/site.h"
#include "inspect/code/alloc_points.h"
#include "inspect/code/alloc_shapes.h"
#include "inspect/code/alloc_slot.h"
#include "lib/array.h"
#include "ruby/cruby.h"

#define SLOW_PATH_MESSAGE "object allocation during garbage collection phase"

/* Calls from an exported function to a slow path, and from there to a refill. */
#define MAX_DEPTH 2
/* The first of these in a Ruby that is compiled for size. */
#define MAX_DEPTH_FOR_SIZE 3
/* A Ruby has under 30 functions of each kind. */
#define MAX_ROUTINES 512
/* Steps looked at; a Ruby takes under 50,000. This bounds the work on any other file. */
#define MAX_WORK 1000000
/* Finding a function takes as long as this many steps. */
#define LOOKUP_WORK 64
/* Slow paths, or constants of a move. A Ruby has one or two of each. */
#define MAX_CLUES 16
#define MAX_RODATA_BYTES (256 << 20)

struct search {
	const struct elf_file *file;
	uint8_t moved_destination;
	struct alloc_points points;
	struct routine routines[MAX_ROUTINES];
	size_t nr_routines;
	struct addresses slow_paths;
	unsigned int unsafe_kinds; /* a bit for each kind of which some place can bear no probe */
	uint64_t work;
};

/* Returns whether the search may go on. */
static bool spend(struct search *search, uint64_t work)
{
	search->work += work;
	return search->work <= MAX_WORK;
}

static bool has(const struct addresses *set, uint64_t address)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->list[i] == address)
			return true;
	return false;
}

static bool add_new(struct addresses *set, uint64_t address)
{
	if (has(set, address))
		return false;
	array_append(set->list, set->count, address);
	return true;
}

static const struct routine *find_routine(struct search *search, uint64_t address)
{
	struct routine *routine = search->routines;

	for (; routine < search->routines + search->nr_routines; routine++)
		if (address >= routine->range.start && address < routine->range.end)
			return routine;
	if (search->nr_routines == MAX_ROUTINES || !routine_read(search->file, address, routine))
		return NULL;
	search->nr_routines++;
	return routine;
}

/* Pays for one pass over it. One without steps stands for what cannot be read. */
static const struct routine *routine_at(struct search *search, uint64_t address)
{
	static const struct routine none;
	const struct routine *routine =
		address && spend(search, LOOKUP_WORK) ? find_routine(search, address) : NULL;

	return routine && spend(search, routine->count) ? routine : &none;
}

/* The function that a step calls, or ends in by a jump. */
static uint64_t callee(const struct routine *routine, const struct step *step)
{
	if (step->kind != STEP_CALL && step->kind != STEP_JUMP)
		return 0;
	return routine_index(routine, step->target) == routine->count ? step->target : 0;
}

static void add_point(struct search *search, const struct step *step, struct rprof_point what)
{
	struct alloc_points *points = &search->points;

	if (!spend(search, points->count))
		return;
	for (size_t i = 0; i < points->count; i++)
		if (points->list[i].address == step->address)
			return;
	array_append(points->list, points->count, ((struct alloc_point){ step->address, what }));
	points->found[what.kind]++;
}

/* Probes for the registers of the store @at, before it runs: there, or as little earlier as can be. */
static void add_before(struct search *search, enum rprof_point_kind kind,
		       const struct routine *routine, size_t at)
{
	const struct step *store = &routine->steps[at], *step = store;
	const bool moves = kind == RPROF_POINT_MOVE;
	const uint64_t needed = REGISTER_BIT(store->base) | (moves ? REGISTER_BIT(store->reg) : 0);

	while (!site_is_safe(search->file, step->address)) {
		if (step == routine->steps || step->joined || store - step == NEAR ||
		    !is_straight(--step) || step->clobbers & needed) {
			search->unsafe_kinds |= 1U << kind;
			return;
		}
	}
	add_point(search, step, (struct rprof_point){ kind, store->base, moves ? store->reg : 0 });
}

/*
 * Without watchpoints every object takes a trap, so a later step is better if the kernel needs no
 * second trap to pass it. Moves *@at there, and returns the holders that it has.
 */
static uint64_t move_to_cheap(const struct search *search, const struct routine *routine,
			      size_t *at, uint64_t holders)
{
	uint64_t later = holders;

	for (size_t i = *at; later && i < routine->count && i <= *at + 2 * NEAR; i++) {
		const struct step *step = &routine->steps[i];

		if (i > *at && step->joined)
			break;
		if (site_is_cheap(search->file, step->address)) {
			*at = i;
			return later;
		}
		later = is_straight(step) ? holders_after(step, later) : 0;
	}
	return holders;
}

/* Probes after the store @at, which completes an object, as soon as can be. Says if it could. */
static bool add_birth(struct search *search, const struct routine *routine, size_t at)
{
	uint64_t holders = holders_at(routine, at);

	for (size_t i = at + 1; holders && i < routine->count && i <= at + NEAR; i++) {
		const struct step *step = &routine->steps[i];

		/* Where paths join, a register is the object's on all of them if they go on to fill it. */
		if (step->joined)
			holders = holders_that_fill(routine, i, holders);
		if (holders && site_is_safe(search->file, step->address)) {
			if (!RPROF_HAS_WATCHPOINTS)
				holders = move_to_cheap(search, routine, &i, holders);
			add_point(search, &routine->steps[i],
				  (struct rprof_point){ .kind = RPROF_POINT_BIRTH,
							.reg = __builtin_ctzll(holders) });
			return true;
		}
		holders = is_straight(step) ? holders_after(step, holders) : 0;
	}
	return false;
}

static bool has_message(const struct search *search, const struct routine *routine)
{
	char text[sizeof(SLOW_PATH_MESSAGE)];

	for (const struct step *s = routine->steps; s < routine->steps + routine->count; s++)
		if (s->data && s->kind == STEP_OTHER &&
		    elf_file_read(search->file, s->data, text, sizeof(text)) == sizeof(text) &&
		    !memcmp(text, SLOW_PATH_MESSAGE, sizeof(text)))
			return true;
	return false;
}

static bool is_slow_path(struct search *search, const struct routine *routine)
{
	/* The message may be in the function's cold part. */
	for (const struct step *s = routine->steps; s < routine->steps + routine->count; s++)
		if (s->kind == STEP_BRANCH && routine_index(routine, s->target) == routine->count &&
		    has_message(search, routine_at(search, s->target)))
			return true;
	return has_message(search, routine);
}

static void find_slow_paths(struct search *search, uint64_t address, int calls_left)
{
	const struct routine *routine = routine_at(search, address);

	if (search->slow_paths.count == MAX_CLUES)
		return;
	if (is_slow_path(search, routine))
		add_new(&search->slow_paths, routine->range.start);
	else if (calls_left)
		for (size_t i = 0; i < routine->count; i++)
			find_slow_paths(search, callee(routine, &routine->steps[i]),
					calls_left - 1);
}

static void find_refills(struct search *search, const struct routine *routine)
{
	struct alloc_points *points = &search->points;

	for (size_t i = 0; i < routine->count; i++)
		if (is_refill(routine, i, &points->page_free_slots, &points->page_freelist))
			add_before(search, RPROF_POINT_REFILL, routine, i);
}

/* Where nothing is inlined, a function of its own refills, and returns no slot. */
static void find_refills_below(struct search *search, const struct routine *routine)
{
	for (size_t i = 0; i < routine->count && !search->points.found[RPROF_POINT_REFILL]; i++)
		find_refills(search, routine_at(search, callee(routine, &routine->steps[i])));
}

static void add_births(struct search *search, const struct addresses *stores)
{
	for (size_t i = 0; i < stores->count; i++) {
		const struct routine *routine = routine_at(search, stores->list[i]);
		const size_t at = routine_index(routine, stores->list[i]);

		search->points.unprobed += at == routine->count || !add_birth(search, routine, at);
	}
}

static const struct routine *callee_at(void *search, uint64_t address)
{
	return routine_at(search, address);
}

/*
 * Follows each slot that @routine pops from a freelist, or gets from a function that does. Notes
 * the refills and births on the way, and says whether @routine returns a slot that is still blank.
 */
static bool find_slots(struct search *search, const struct routine *routine, int depth,
		       unsigned int *births)
{
	const struct callees callees = { callee_at, search };
	bool returns = false;

	find_refills(search, routine);
	for (size_t i = 0; i < routine->count; i++) {
		const struct step *step = &routine->steps[i];
		const bool calls = depth < MAX_DEPTH && step->kind == STEP_CALL && step->target;
		unsigned int theirs = 0;
		struct slot_fate fate;

		if (!calls && !is_pop(routine, i))
			continue;
		if (!spend(search, routine->count))
			break;
		fate = calls ? follow_slot(routine, i + 1, REGISTER_BIT(result_register),
					   &callees) :
			       follow_slot(routine, i, holders_at(routine, i), &callees);
		if ((fate.births.count || (depth && fate.returned)) &&
		    (!calls ||
		     find_slots(search, routine_at(search, step->target), depth + 1, &theirs))) {
			returns |= fate.returned;
			*births += fate.births.count;
			if (!depth)
				add_births(search, &fate.births);
		}
		free(fate.births.list);
	}
	return returns;
}

/* An object that needs no write barrier always takes its slow path, so its maker has no birth. */
static void study_maker(struct search *search, const struct routine *routine, bool has_fast_path)
{
	unsigned int births = 0;

	find_slots(search, routine, 0, &births);
	search->points.unprobed += has_fast_path && !births;
}

/* Where the file keeps T_MOVED and Qundef side by side, for one store to write both. */
static void find_moved_constants(const struct elf_file *file, struct addresses *found)
{
	const size_t most = found->count + MAX_CLUES;
	uint64_t room = MAX_RODATA_BYTES;

	for (const GElf_Phdr *s = file->segments; s < file->segments + file->nr_segments; s++) {
		const uint64_t start = (s->p_vaddr + 15) & -16;
		uint64_t *words;
		size_t count;

		if (s->p_flags & PF_W || s->p_filesz > room)
			continue;
		room -= s->p_filesz;
		words = xreallocarray(NULL, s->p_filesz + 1, 1);
		count = elf_file_read(file, start, words, s->p_filesz) / 8;
		for (size_t i = 0; i + 1 < count && found->count < most; i += 2)
			if (words[i] == T_MOVED && (words[i + 1] == 0x24 || words[i + 1] == 0x34))
				array_append(found->list, found->count, start + 8 * i);
		free(words);
	}
}

static void find_moves(struct search *search, const struct routine *routine, bool paired)
{
	if (!finds_mark_bits(routine))
		return;
	for (size_t i = 0; i < routine->count; i++)
		if (is_forwarding(routine, i, search->moved_destination, paired))
			add_before(search, RPROF_POINT_MOVE, routine, i);
}

static void find_sweep(struct search *search, uint64_t address)
{
	const struct routine *routine = routine_at(search, address);
	const size_t at = routine_index(routine, address);

	if (at < routine->count && is_sweep_end(routine, at, search->points.page_free_slots))
		add_before(search, RPROF_POINT_SWEPT, routine, at);
}

static void study_referrer(struct search *search, const struct routine *routine,
			   const struct addresses *protected, const struct addresses *targets)
{
	bool makes = false, has_fast_path = false, moves = false;

	for (const struct step *s = routine->steps; s < routine->steps + routine->count; s++) {
		makes |= has(&search->slow_paths, s->target);
		has_fast_path |= has(protected, s->target);
		moves |= s->kind == STEP_LOAD && has(targets, s->data);
	}
	if (makes)
		study_maker(search, routine, has_fast_path);
	if (moves)
		find_moves(search, routine, true);
}

static void search_everywhere(struct search *search, const struct addresses *protected)
{
	struct addresses references = {}, short_writes = {}, word_stores = {}, studied = {};
	struct clues clues = { .short_offset = search->points.page_free_slots, .word = T_MOVED };

	for (size_t i = 0; i < search->slow_paths.count; i++)
		add_new(&clues.targets, search->slow_paths.list[i]);
	find_moved_constants(search->file, &clues.targets);
	scan_code(search->file, &clues, &references, &short_writes, &word_stores);

	for (size_t i = 0; i < references.count; i++) {
		const struct routine *routine = routine_at(search, references.list[i]);

		if (add_new(&studied, routine->range.start))
			study_referrer(search, routine, protected, &clues.targets);
	}
	for (size_t i = 0; i < short_writes.count; i++)
		find_sweep(search, short_writes.list[i]);
	for (size_t i = 0; i < word_stores.count && !search->points.found[RPROF_POINT_MOVE]; i++)
		find_moves(search, routine_at(search, word_stores.list[i]), false);

	free(clues.targets.list);
	free(references.list);
	free(short_writes.list);
	free(word_stores.list);
	free(studied.list);
}

static void start_at(struct search *search, const char *name)
{
	GElf_Sym symbol;

	if (!elf_file_symbol(search->file, name, &symbol))
		return;
	find_slow_paths(search, symbol.st_value, MAX_DEPTH);
	if (!search->slow_paths.count)
		find_slow_paths(search, symbol.st_value, MAX_DEPTH_FOR_SIZE);
}

static void drop_kinds(struct alloc_points *points, unsigned int kinds)
{
	size_t kept = 0;

	for (size_t i = 0; i < points->count; i++) {
		if (kinds & 1U << points->list[i].what.kind)
			points->found[points->list[i].what.kind] = 0;
		else
			points->list[kept++] = points->list[i];
	}
	points->count = kept;
}

struct alloc_points alloc_points_find(const struct elf_file *file, uint8_t moved_destination)
{
	struct search *search = xzalloc(sizeof(*search));
	struct addresses protected = {};
	struct alloc_points points;

	search->file = file;
	search->moved_destination = moved_destination;
	start_at(search, "rb_wb_protected_newobj_of");
	for (size_t i = 0; i < search->slow_paths.count; i++)
		add_new(&protected, search->slow_paths.list[i]);
	start_at(search, "rb_wb_unprotected_newobj_of");

	for (size_t i = 0; i < search->slow_paths.count; i++)
		study_maker(search, routine_at(search, search->slow_paths.list[i]), true);
	if (search->slow_paths.count)
		find_refills_below(search, routine_at(search, search->slow_paths.list[0]));
	if (search->points.found[RPROF_POINT_REFILL])
		search_everywhere(search, &protected);

	/* With only some of a kind's points, objects would go uncounted. */
	drop_kinds(&search->points, spend(search, 0) ? search->unsafe_kinds : ~0U);
	points = search->points;
	for (size_t i = 0; i < search->nr_routines; i++)
		free(search->routines[i].steps);
	free(search->slow_paths.list);
	free(protected.list);
	free(search);
	return points;
}
