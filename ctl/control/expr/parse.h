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
	uint32_t frame; /* in the block of a within(), the word of a SELF or a LOCAL */
	char buffer[RPROF_MAX_TEXT];
};

/* Parses all of @text. Returns where its first mistake is, or NULL, and @parser->lex says why. */
const char *parse_text(struct parser *parser, const char *text);

/* For each other: parse.c knows the operators, and term.c what they work on. */
void parse_statement(struct parser *parser); /* an expression that may have a rescue */
void parse_expression(struct parser *parser);
void parse_term(struct parser *parser);

/* current.c: Thread.current or Fiber.current, if one comes next. */
bool parse_current(struct parser *parser);

#endif
