/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Seeded damage to a compiled program. */
#ifndef RPROF_TESTS_MUTATE_H
#define RPROF_TESTS_MUTATE_H

#include <stdlib.h>

#include "expr/filter.h"
#include "lib/base.h"

/* Mostly small, as a number must be to get past the verifier. */
static inline u64 random_operand(void)
{
	return random() % 8 ? (u64)random() % 40 : (u64)random() << random() % 34;
}

/* A copy of just the program's size, so that the sanitizer sees any read beyond it. */
static inline struct rprof_program *mutant_of(const struct rprof_program *program)
{
	struct rprof_program *mutant = memcpy(xzalloc(program->size), program, program->size);

	do {
		struct rprof_op *op = &mutant->ops[random() % program->nr_ops];

		switch (random() % 8) {
		case 0:
			((u8 *)mutant)[random() % program->size] = random();
			break;
		case 1:
			*op = program->ops[random() % program->nr_ops];
			break;
		case 2:
			op->type = random() % (RPROF_T_HASH + 1);
			break;
		case 3:
			op->len = random_operand();
			break;
		case 4:
			op->at = random_operand();
			break;
		case 5:
			op->word = random_operand();
			break;
		default:
			op->code = random() % (RPROF_NR_OPS + 1);
		}
	} while (random() % 2);
	return mutant;
}

#endif
