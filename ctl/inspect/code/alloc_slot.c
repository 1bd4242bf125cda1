// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Follows a slot through registers and the stack. */
#include <stdlib.h>

#include "inspect/code/alloc_slot.h"
#include "lib/array.h"
#include "ruby/cruby.h"

/* The holder that is a word of the stack. No register has its number. */
#define SPILLED REGISTER_BIT(NO_REGISTER - 1)

static uint64_t bit_of(uint8_t reg)
{
	return reg == NO_REGISTER ? 0 : REGISTER_BIT(reg);
}

uint64_t holders_at(const struct routine *routine, size_t at)
{
	uint64_t holders = bit_of(routine->steps[at].base), changed = 0;

	for (size_t i = at; i && at - i < NEAR && !routine->steps[i].joined;) {
		const struct step *step = &routine->steps[--i];
		const uint64_t pair = bit_of(step->reg) | bit_of(step->base);

		if (step->kind == STEP_COPY && pair & holders && !(pair & changed))
			holders |= pair;
		changed |= step->clobbers;
	}
	return holders;
}

uint64_t holders_after(const struct step *step, uint64_t holders)
{
	if (step->kind == STEP_COPY && holders & bit_of(step->base))
		return holders | bit_of(step->reg);
	return holders & ~step->clobbers;
}

uint64_t holders_that_fill(const struct routine *routine, size_t at, uint64_t holders)
{
	for (size_t i = at; i < routine->count && i < at + NEAR; i++) {
		const struct step *step = &routine->steps[i];

		if (step->kind == STEP_STORE && is_member(step) && holders & bit_of(step->base) &&
		    step->offset == RBASIC_SIZEOF)
			return bit_of(step->base);
		if (!is_straight(step))
			break;
		holders &= ~step->clobbers;
	}
	return 0;
}

enum {
	FLAGS_WRITTEN = 1,
	CLASS_WRITTEN = 2,
	BOTH_WRITTEN = 3
};

/* One way through a routine. */
struct path {
	size_t at;
	uint64_t holders;
	const struct step *spill; /* the store that made it SPILLED */
	unsigned int written;
};

static unsigned int words_written(const struct step *step, uint64_t holders)
{
	if (step->kind != STEP_STORE || !is_member(step) || !(holders & bit_of(step->base)))
		return 0;
	if (step->offset == RBASIC_KLASS && step->size >= 8)
		return CLASS_WRITTEN;
	if (step->offset || step->size < 8)
		return 0;
	return step->size == 8 ? FLAGS_WRITTEN : BOTH_WRITTEN;
}

/* A compiler keeps a slot on the stack over a call, such as the one that unlocks the VM. */
static void take_step(struct path *path, const struct step *step)
{
	const bool on_stack = !step->indexed && step->size == 8 &&
			      (step->base == stack_register || step->base == frame_register);
	const bool at_spill = on_stack && path->holders & SPILLED &&
			      step->base == path->spill->base &&
			      step->offset == path->spill->offset;

	if (step->kind == STEP_STORE && on_stack && path->holders & bit_of(step->reg)) {
		path->holders |= SPILLED;
		path->spill = step;
	} else if (step->kind == STEP_STORE && at_spill) {
		path->holders &= ~SPILLED;
	} else if (step->kind == STEP_LOAD && at_spill) {
		path->holders |= bit_of(step->reg);
	} else {
		path->holders = holders_after(step, path->holders);
		if (path->spill && step->clobbers & bit_of(path->spill->base))
			path->holders &= ~SPILLED;
	}
}

/* Compiled for size, a Ruby has one function that writes the two words. */
static bool is_born_in_callee(const struct path *path, const struct step *step,
			      const struct callees *callees, struct slot_fate *fate)
{
	const uint64_t passed = path->holders & argument_registers;
	struct slot_fate theirs;

	if (!callees || step->kind != STEP_CALL || !passed || path->written)
		return false;
	theirs = follow_slot(callees->at(callees->data, step->target), 0, passed, NULL);
	for (size_t i = 0; i < theirs.births.count; i++)
		array_append(fate->births.list, fate->births.count, theirs.births.list[i]);
	free(theirs.births.list);
	return theirs.births.count;
}

struct slot_fate follow_slot(const struct routine *routine, size_t at, uint64_t holders,
			     const struct callees *callees)
{
	/* A step is taken again only with a holder that it has not had, which bounds the search. */
	uint64_t *tried = xzalloc(routine->count * sizeof(*tried));
	struct slot_fate fate = {};
	struct path *paths = NULL;
	size_t nr_paths = 0;

	array_append(paths, nr_paths, ((struct path){ .at = at, .holders = holders }));
	for (size_t next = 0; next < nr_paths; next++) {
		struct path path = paths[next];

		while (path.at < routine->count && path.holders & ~tried[path.at]) {
			const struct step *step = &routine->steps[path.at];

			tried[path.at++] |= path.holders;
			path.written |= words_written(step, path.holders);
			if (path.written == BOTH_WRITTEN) {
				array_append(fate.births.list, fate.births.count, step->address);
				break;
			}
			if (is_born_in_callee(&path, step, callees, &fate))
				break;
			if (step->kind == STEP_RETURN) {
				fate.returned |= !path.written &&
						 path.holders & REGISTER_BIT(result_register);
				break;
			}
			take_step(&path, step);
			if (step->kind == STEP_BRANCH)
				array_append(paths, nr_paths, path);
			if (step->kind == STEP_BRANCH || step->kind == STEP_JUMP)
				path.at = routine_index(routine, step->target);
		}
	}
	free(paths);
	free(tried);
	return fate;
}
