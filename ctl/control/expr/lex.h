/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads the words and literals of an expression. What a character means is up to the parser. */
#ifndef RPROF_CONTROL_EXPR_LEX_H
#define RPROF_CONTROL_EXPR_LEX_H

#include <rprof/program.h>

#include "lib/log.h"

struct lexer {
	const char *at; /* after a mistake, at an empty string */
	const char *mistake; /* where the first one is, or NULL */
	struct error why;
};

/* Some of the expression's text, or a literal's own. */
struct span {
	const char *data;
	size_t len;
};

struct literal {
	enum rprof_type type;
	uint64_t word;
	struct span text;
};

/* Notes the first mistake, and ends the input. */
__printf(3, 4) void lex_fail(struct lexer *lex, const char *where, const char *format, ...);

/* Skips spaces, and returns what follows them. */
const char *lex_peek(struct lexer *lex);
bool lex_accept(struct lexer *lex, const char *token);
void lex_expect(struct lexer *lex, const char *token);

/* The name that starts right here, which may be empty. */
struct span lex_name(struct lexer *lex);
bool lex_accept_word(struct lexer *lex, const char *word); /* not the start of a longer one */
bool span_is(struct span span, const char *text);

/* A number, string, symbol or constant, if one comes next. Its text may be put in @buffer. */
bool lex_literal(struct lexer *lex, struct literal *literal, char buffer[RPROF_MAX_TEXT]);

#endif
