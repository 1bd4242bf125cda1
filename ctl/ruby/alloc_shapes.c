// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Recognises statements of CRuby's gc.c in the steps that compilers make of them. */
#include <stdlib.h>

#include "core/cruby.h"
#include "ruby/alloc_shapes.h"
#include "util/array.h"

/* How far a compiler's scheduling parts the steps of neighbouring statements. */
#define NEAR 8
/* From reading a page's freelist to clearing it. */
#define FAR 24

#define RBASIC_SIZEOF 16
/* struct RMoved: flags, a dummy, then this. */
#define MOVED_DESTINATION 16

/* Finding a slot's mark bit divides by 40, which compilers do by multiplying with this. */
#define INVERSE_OF_FIVE 0xcccccccccccccccdULL

static bool is_straight(const struct step *step)
{
	return step->kind < STEP_CALL;
}

static bool touches(const struct step *step, enum step_kind kind, uint8_t base, int64_t offset)
{
	return step->kind == kind && step->base == base && !step->indexed && step->offset == offset;
}

/* Whether the step names a member of some structure that is not on the stack. */
static bool is_member(const struct step *step)
{
	return step->base != NO_REGISTER && step->base != stack_register && !step->indexed;
}

/* The nearest step in one direction, within @reach and with no jump between, that touches so. */
static const struct step *neighbour(const struct routine *routine, size_t at, int reach,
				    enum step_kind kind, int64_t offset)
{
	const uint8_t base = routine->steps[at].base;
	const int direction = reach < 0 ? -1 : 1;

	for (size_t i = at + direction; reach && i < routine->count; i += direction) {
		const struct step *step = &routine->steps[i];

		if (touches(step, kind, base, offset))
			return step;
		if (!is_straight(step) || step->clobbers & REGISTER_BIT(base))
			break;
		reach -= direction;
	}
	return NULL;
}

static const struct step *around(const struct routine *routine, size_t at, enum step_kind kind,
				 int64_t offset)
{
	return neighbour(routine, at, NEAR, kind, offset) ?:
		       neighbour(routine, at, -NEAR, kind, offset);
}

bool is_pop(const struct routine *routine, size_t at)
{
	const struct step *load = &routine->steps[at];

	/* Unlinking from a doubly linked list looks the same, but reads the first word too. */
	if (load->kind != STEP_LOAD || load->size != 8 || !is_member(load) ||
	    load->offset != RBASIC_KLASS || load->reg == load->base ||
	    around(routine, at, STEP_LOAD, 0))
		return false;

	for (size_t i = at + 1; i < routine->count && i <= at + NEAR; i++) {
		const struct step *step = &routine->steps[i];

		if (step->kind == STEP_STORE && step->reg == load->reg)
			return step->base != stack_register && step->base != load->base;
		if (!is_straight(step) || step->clobbers & REGISTER_BIT(load->reg))
			break;
	}
	return false;
}

bool is_refill(const struct routine *routine, size_t at, uint32_t *free_slots, uint32_t *freelist)
{
	const struct step *first = &routine->steps[at];

	if (first->kind != STEP_STORE || !is_member(first))
		return false;

	for (size_t i = at + 1; i < routine->count && i <= at + NEAR; i++) {
		const struct step *second = &routine->steps[i];
		const struct step *count = first->size == 2 ? first : second;
		const struct step *list = first->size == 2 ? second : first;

		if (!is_straight(second) || second->clobbers & REGISTER_BIT(first->base))
			break;
		if (touches(second, STEP_STORE, first->base, second->offset) && count->size == 2 &&
		    list->size == 8 && list->immediate && !list->value &&
		    neighbour(routine, at, -FAR, STEP_LOAD, list->offset)) {
			*free_slots = count->offset;
			*freelist = list->offset;
			return true;
		}
	}
	return false;
}

bool is_sweep_end(const struct routine *routine, size_t at, uint32_t free_slots)
{
	const struct step *write = &routine->steps[at];

	if ((write->kind != STEP_STORE && write->kind != STEP_ADD) || write->size != 2 ||
	    !is_member(write) || write->offset != free_slots || write->immediate)
		return false;

	for (size_t i = at > NEAR ? at - NEAR : 0; i < routine->count && i <= at + NEAR; i++) {
		const struct step *step = &routine->steps[i];

		if (step->kind == STEP_ADD && step->size == 8 && !step->immediate &&
		    is_member(step) && step->base != write->base)
			return true;
	}
	return false;
}

bool finds_mark_bits(const struct routine *routine)
{
	for (size_t i = 0; i < routine->count; i++)
		if (routine->steps[i].immediate && routine->steps[i].value == INVERSE_OF_FIVE)
			return true;
	return false;
}

bool is_forwarding(const struct routine *routine, size_t at, bool paired)
{
	const struct step *store = &routine->steps[at], *flags;

	if (!touches(store, STEP_STORE, store->base, MOVED_DESTINATION) || !is_member(store) ||
	    store->size != 8 || store->reg == NO_REGISTER)
		return false;

	flags = around(routine, at, STEP_STORE, 0);
	return flags && (paired ? flags->size == 16 : flags->immediate && flags->value == T_MOVED);
}

bool holds_object_after(const struct routine *routine, size_t at)
{
	/* Where paths join, the register is the object's on all of them if they go on to fill it. */
	return at + 1 < routine->count && (!routine->steps[at + 1].joined ||
					   neighbour(routine, at, NEAR, STEP_STORE, RBASIC_SIZEOF));
}

enum {
	FLAGS_WRITTEN = 1,
	CLASS_WRITTEN = 2,
	BOTH_WRITTEN = 3
};

/* One way through a routine. */
struct path {
	size_t at;
	uint32_t holders; /* the registers that hold the slot */
	unsigned int written;
};

static unsigned int words_written(const struct step *step, uint32_t holders)
{
	if (step->kind != STEP_STORE || !is_member(step) || !(holders & REGISTER_BIT(step->base)))
		return 0;
	if (step->offset == RBASIC_KLASS && step->size >= 8)
		return CLASS_WRITTEN;
	if (step->offset || step->size < 8)
		return 0;
	return step->size == 8 ? FLAGS_WRITTEN : BOTH_WRITTEN;
}

static uint32_t holders_after(const struct step *step, uint32_t holders)
{
	if (step->kind == STEP_COPY && holders & REGISTER_BIT(step->base))
		return (holders | REGISTER_BIT(step->reg)) & ~REGISTER_BIT(NO_REGISTER);
	return holders & ~step->clobbers;
}

struct slot_fate follow_slot(const struct routine *routine, size_t at, uint8_t reg)
{
	/* A step is taken again only with a holder that it has not had, which bounds the search. */
	uint32_t *tried = xzalloc(routine->count * sizeof(*tried));
	struct slot_fate fate = {};
	struct path *paths = NULL;
	size_t nr_paths = 0;

	array_append(paths, nr_paths, ((struct path){ at + 1, REGISTER_BIT(reg), 0 }));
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
			if (step->kind == STEP_RETURN) {
				fate.returned |= !path.written &&
						 path.holders & REGISTER_BIT(result_register);
				break;
			}
			path.holders = holders_after(step, path.holders);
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
