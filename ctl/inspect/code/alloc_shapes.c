// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Recognises statements of CRuby's gc.c in the steps that compilers make of them. */
#include "inspect/code/alloc_shapes.h"
#include "ruby/cruby.h"

/* From reading a page's freelist to clearing it. */
#define FAR 24

/*
 * Finding a slot's mark bit divides by 40, which compilers do by multiplying with an inverse of
 * five. One that saves space really divides, first by the bytes that a word of bits stands for.
 */
static const uint64_t mark_bit_constants[] = { 0xcccccccccccccccd, 0xcccccccd, 0xcccd, 40 * 64 };

static bool touches(const struct step *step, enum step_kind kind, uint8_t base, int64_t offset)
{
	return step->kind == kind && step->base == base && !step->indexed && step->offset == offset;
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
	    load->offset != RBASIC_KLASS || load->reg == NO_REGISTER ||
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

static bool stores_zero(const struct routine *routine, size_t at)
{
	const struct step *store = &routine->steps[at];

	for (size_t i = at; !store->immediate && i-- && at - i <= NEAR;)
		if (routine->steps[i].clobbers & REGISTER_BIT(store->reg))
			return routine->steps[i].kind == STEP_CLEAR;
	return store->immediate && !store->value;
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
		    list->size == 8 && stores_zero(routine, list - routine->steps) &&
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
		for (size_t j = 0; j < ARRAY_SIZE(mark_bit_constants); j++)
			if (routine->steps[i].immediate &&
			    routine->steps[i].value == mark_bit_constants[j])
				return true;
	return false;
}

bool is_forwarding(const struct routine *routine, size_t at, uint8_t destination, bool paired)
{
	const struct step *store = &routine->steps[at], *flags;

	if (!touches(store, STEP_STORE, store->base, destination) || !is_member(store) ||
	    store->size != 8 || store->reg == NO_REGISTER)
		return false;

	flags = around(routine, at, STEP_STORE, 0);
	return flags && (paired ? flags->size == 16 : flags->immediate && flags->value == T_MOVED);
}
