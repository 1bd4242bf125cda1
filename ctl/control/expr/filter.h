/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Compiles an event's --if and --capture expressions into a program for the module. */
#ifndef RPROF_CONTROL_EXPR_FILTER_H
#define RPROF_CONTROL_EXPR_FILTER_H

#include <rprof/program.h>

#include "lib/log.h"

/* One of an event's own fields, in the order of rprof_context.fields. */
struct filter_field {
	const char *name;
	bool hidden; /* expressions see it, but no record holds it */
};

struct filter_source {
	const struct filter_field *fields;
	size_t nr_fields;
	bool has_args; /* $arg0 to $arg5 mean something */
	const char *const *conditions; /* all must hold */
	size_t nr_conditions;
	const char *const *captures; /* each NAME=EXPR */
	size_t nr_captures;
	bool args_are_objects; /* so value() has nothing to do */
	bool has_labels; /* $request and its like mean something */
};

struct filter {
	struct rprof_program *program; /* NULL if there is no condition and no output */
	size_t size;
	char **outputs; /* the names of the fields that are not hidden, then of the captures */
	size_t nr_outputs;
};

/* Returns 0, or -1 with an error of usage that names the option and the column. */
int filter_compile(struct filter *filter, const struct filter_source *source, struct error *err);
void filter_free(struct filter *filter);

/* Prints the operations, one a line. */
void filter_explain(const struct filter *filter, const struct filter_source *source, FILE *out);

#endif
