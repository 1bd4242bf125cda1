// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Prints a program's operations. */
#include <float.h>
#include <stdlib.h>

#include "control/expr/filter.h"
#include "expr/item.h"
#include "lib/text.h"

static void print_text(const struct rprof_program *program, const struct rprof_op *op, FILE *out)
{
	const enum rprof_form form = rprof_ops[op->code].form;
	const bool is_name = op->code != RPROF_OP_LITERAL && form != RPROF_FORM_BINARY;
	const bool quoted = op->type == RPROF_T_STRING;
	char *text = text_without((const char *)program + op->at, op->len, quoted ? "\"" : "");

	if (quoted)
		fprintf(out, " \"%s\"", text);
	else
		fprintf(out, " %s%s", op->type == RPROF_T_SYMBOL && !is_name ? ":" : "", text);
	free(text);
}

static void print_float(uint64_t bits, FILE *out)
{
	char text[32];
	double real;

	memcpy(&real, &bits, sizeof(real));
	snprintf(text, sizeof(text), "%.*g", DBL_DIG, real);
	fprintf(out, " %s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

static void print_literal(const struct rprof_program *program, const struct rprof_op *op, FILE *out)
{
	if (rprof_is_text(op->type))
		print_text(program, op, out);
	else if (op->type == RPROF_T_FLOAT)
		print_float(op->word, out);
	else if (op->type == RPROF_T_INTEGER)
		fprintf(out, " %lld", (long long)op->word);
	else if (op->type == RPROF_T_NIL)
		fputs(" nil", out);
	else
		fputs(op->type == RPROF_T_TRUE ? " true" : " false", out);
}

void filter_explain(const struct filter *filter, const struct filter_source *source, FILE *out)
{
	const struct rprof_program *program = filter->program;
	size_t output = 0;

	if (!program)
		fprintf(out, "%4d  %s\n", 0, rprof_ops[RPROF_OP_END].name);

	for (uint32_t i = 0; program && i < program->nr_ops; i++) {
		const struct rprof_op *op = &program->ops[i];

		fprintf(out, "%4u  %s", i, rprof_ops[op->code].name);
		if (op->type) {
			print_literal(program, op, out);
		} else if (op->code == RPROF_OP_FIELD) {
			fprintf(out, " %s", source->fields[op->word].name);
		} else if (op->code == RPROF_OP_LABEL) {
			static const char *const labels[] = { RPROF_LABEL_NAMES };

			fprintf(out, " %s", labels[op->word]);
		} else if (op->code == RPROF_OP_ARG) {
			fprintf(out, " %llu", op->word);
		} else if (op->code == RPROF_OP_EMIT) {
			fputc(' ', out);
			text_put(out, filter->outputs[output++]);
		} else if (op->at) {
			fprintf(out, " -> %u", op->at);
		}
		if ((op->code == RPROF_OP_SELF || op->code == RPROF_OP_LOCAL) && op->word) {
			fputs(" of", out);
			print_text(program, &program->ops[program->callers[op->word - 1]], out);
		}
		fputc('\n', out);
	}
}
