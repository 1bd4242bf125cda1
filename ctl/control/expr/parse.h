/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Parses an expression, and builds its operations on the way. */
#ifndef RPROF_CONTROL_EXPR_PARSE_H
#define RPROF_CONTROL_EXPR_PARSE_H

#include "control/expr/build.h"
#include "control/expr/filter.h"

struct parser {
	const struct filter_source *source;
	struct builder builder;
	struct lexer lex;
	struct lexer
		meaning; /* a mistake that is none of syntax, and so gives way to one that is */
	int nesting;
	char buffer[RPROF_MAX_TEXT];
};

/* Parses all of @text. Returns where its first mistake is, or NULL, and @parser->lex says why. */
const char *parse_text(struct parser *parser, const char *text);

/* For each other: parse.c knows the operators, and term.c what they work on. */
void parse_expression(struct parser *parser);
void parse_term(struct parser *parser);

#endif
