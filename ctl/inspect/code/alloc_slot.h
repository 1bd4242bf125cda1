/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Follows a slot through registers and the stack. Its holders are a mask of registers. */
#ifndef RPROF_INSPECT_CODE_ALLOC_SLOT_H
#define RPROF_INSPECT_CODE_ALLOC_SLOT_H

#include "inspect/arch/scan.h"
#include "inspect/arch/steps.h"

/* The base of step @at and its copies, just before that step. */
uint64_t holders_at(const struct routine *routine, size_t at);

uint64_t holders_after(const struct step *step, uint64_t holders);

/* Those of @holders through which the steps from @at on write an object's contents. */
uint64_t holders_that_fill(const struct routine *routine, size_t at, uint64_t holders);

struct slot_fate {
	bool returned;
	struct addresses births; /* the stores that complete its flags and class */
};

/* Gives the function at an address; one without steps if there is none. */
struct callees {
	const struct routine *(*at)(void *data, uint64_t address);
	void *data;
};

/* What becomes of a blank slot that has these @holders just before step @at. */
struct slot_fate follow_slot(const struct routine *routine, size_t at, uint64_t holders,
			     const struct callees *callees);

#endif
