// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Compiles an event's --if and --capture expressions into a program for the module. */
#include <stdlib.h>

#include "control/expr/parse.h"
#include "expr/filter.h"
#include "lib/array.h"

/* Of an expression, this many bytes are repeated in an error: the rest could crowd out its cause. */
#define MAX_QUOTED 400

/* In characters, from 1. */
static size_t column_of(const char *text, const char *at)
{
	size_t column = 1;

	for (; text < at; text++)
		column += (*text & 0xc0) != 0x80;
	return column;
}

static int report(const struct parser *p, const char *option, const char *text, struct error *err)
{
	return fail(err, "%s '%.*s%s': column %zu: %s", option, MAX_QUOTED, text,
		    strlen(text) > MAX_QUOTED ? "..." : "", column_of(text, p->lex.mistake),
		    p->lex.why.text);
}

static bool is_sound(struct parser *p, const char *text)
{
	if (p->builder.limit)
		lex_fail(&p->lex, text + strlen(text), "%s; shorten it", p->builder.limit);
	return !p->lex.mistake;
}

static bool add_condition(struct parser *p, const char *text)
{
	const uint32_t start = p->builder.nr_ops;

	if (!parse_text(p, text))
		build_requirement(&p->builder, start);
	return is_sound(p, text);
}

static void add_output(struct filter *filter, struct parser *p, struct span name)
{
	char *copy = xasprintf("%.*s", (int)name.len, name.data);

	build_op(&p->builder, RPROF_OP_EMIT, 0);
	array_append(filter->outputs, filter->nr_outputs, copy);
}

static bool add_capture(struct filter *filter, struct parser *p, const char *text)
{
	struct lexer *lex = &p->lex;
	struct span name;

	lex->at = text;
	lex_peek(lex);
	name = lex_name(lex);
	if (!name.len || !lex_accept(lex, "=") || *lex->at == '=')
		lex_fail(lex, text, "expected NAME=EXPR, as in sku=item.@sku");
	for (size_t i = 0; i < filter->nr_outputs; i++)
		if (span_is(name, filter->outputs[i]))
			lex_fail(lex, name.data,
				 "the event has a field '%s' already; choose another name",
				 filter->outputs[i]);
	if (filter->nr_outputs == RPROF_MAX_OUTPUTS)
		lex_fail(lex, text, "an event may have %d fields, with its own; capture fewer",
			 RPROF_MAX_OUTPUTS);

	if (!lex->mistake && !parse_text(p, lex->at))
		add_output(filter, p, name);
	return is_sound(p, text);
}

static int compile(struct filter *filter, struct parser *p, struct error *err)
{
	const struct filter_source *source = p->source;
	const char *why;

	for (size_t i = 0; i < source->nr_conditions; i++)
		if (!add_condition(p, source->conditions[i]))
			return report(p, "--if", source->conditions[i], err);

	for (size_t i = 0; i < source->nr_fields; i++) {
		const char *name = source->fields[i].name;

		if (!source->fields[i].hidden) {
			build_op(&p->builder, RPROF_OP_FIELD, i);
			add_output(filter, p, (struct span){ name, strlen(name) });
		}
	}
	if (p->builder.limit)
		return fail(err, "--if: %s; shorten it", p->builder.limit);

	for (size_t i = 0; i < source->nr_captures; i++)
		if (!add_capture(filter, p, source->captures[i]))
			return report(p, "--capture", source->captures[i], err);

	if (!p->builder.nr_ops)
		return 0;
	filter->program = build_program(&p->builder);
	filter->size = filter->program->size;
	why = rprof_verify(filter->program, filter->size);
	return why ? fail(err, "the expressions are too intricate (%s); simplify them", why) : 0;
}

int filter_compile(struct filter *filter, const struct filter_source *source, struct error *err)
{
	struct parser *parser = xzalloc(sizeof(*parser));
	int ret;

	*filter = (struct filter){};
	parser->source = source;
	ret = compile(filter, parser, err);
	free(parser);
	if (ret)
		filter_free(filter);
	return ret;
}

void filter_free(struct filter *filter)
{
	for (size_t i = 0; i < filter->nr_outputs; i++)
		free(filter->outputs[i]);
	free(filter->outputs);
	free(filter->program);
	*filter = (struct filter){};
}
