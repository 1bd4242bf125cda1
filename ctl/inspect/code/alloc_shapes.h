/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Recognises statements of CRuby's gc.c in the steps that compilers make of them. */
#ifndef RPROF_INSPECT_CODE_ALLOC_SHAPES_H
#define RPROF_INSPECT_CODE_ALLOC_SHAPES_H

#include "inspect/arch/steps.h"

/* Whether it looks up a slot's mark bit, as gc_move() does. */
bool finds_mark_bits(const struct routine *routine);

/* Each of these asks about step @at of @routine. */

/* "p->free.next", which replaces p as the head of a freelist. The step's base is p. */
bool is_pop(const struct routine *routine, size_t at);

/* The first of "page->free_slots = 0; page->freelist = NULL". Gives the offsets of both. */
bool is_refill(const struct routine *routine, size_t at, uint32_t *free_slots, uint32_t *freelist);

/* The last change to a swept page's free_slots, which comes with one to total_freed_objects. */
bool is_sweep_end(const struct routine *routine, size_t at, uint32_t free_slots);

/*
 * "src->moved.destination = dest", beside the store that makes src a T_MOVED. With @paired, the
 * routine is known to load that and the next word as one constant.
 */
bool is_forwarding(const struct routine *routine, size_t at, uint8_t destination, bool paired);

#endif
