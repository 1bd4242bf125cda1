// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Parses Thread.current and Fiber.current, and the methods that only these have. */
#include <string.h>

#include "control/expr/parse.h"

/* Leaves the input as it was, unless it goes on with a dot and @name. */
static bool accept_method(struct lexer *lex, const char *name)
{
	const char *start = lex->at;

	if (lex_accept(lex, ".") && lex_accept_word(lex, name))
		return true;
	lex->at = start;
	return false;
}

/* Ruby takes a String for the Symbol. */
static void parse_key(struct parser *p, enum rprof_opcode code, const char *end)
{
	const char *start = lex_peek(&p->lex);
	struct literal key;

	if (lex_literal(&p->lex, &key, p->buffer) &&
	    (key.type == RPROF_T_SYMBOL || key.type == RPROF_T_STRING)) {
		key.type = RPROF_T_SYMBOL;
		build_literal(&p->builder, code, &key);
	} else {
		lex_fail(&p->lex, start, "expected a Symbol, as in Thread.current[:user]");
	}
	lex_expect(&p->lex, end);
}

/* They are in a Hash, which a hidden variable holds once there is one; see thread.c in CRuby. */
static void parse_thread_variable(struct parser *p)
{
	const struct literal locals = { RPROF_T_SYMBOL, .text = { "locals", strlen("locals") } };
	struct builder *b = &p->builder;
	uint32_t guard, key;

	build_op(b, RPROF_OP_CURRENT_THREAD, 0);
	build_literal(b, RPROF_OP_IVAR, &locals);
	guard = build_op(b, RPROF_OP_IF_NIL, 0);
	key = b->nr_ops;
	lex_expect(&p->lex, "(");
	parse_key(p, RPROF_OP_LITERAL, ")");
	build_binary(b, RPROF_OP_INDEX, key);
	build_landing(b, guard);
}

static bool ivar_follows(struct lexer lex)
{
	return (lex_accept(&lex, ".") || lex_accept(&lex, "&.")) && *lex_peek(&lex) == '@';
}

bool parse_current(struct parser *p)
{
	struct lexer *lex = &p->lex;
	const char *start = lex->at;
	const bool thread = lex_accept_word(lex, "Thread");

	if (!(thread || lex_accept_word(lex, "Fiber")) || !accept_method(lex, "current")) {
		lex->at = start;
		return false;
	}

	if (!thread)
		build_op(&p->builder, RPROF_OP_CURRENT_FIBER, ivar_follows(*lex));
	else if (lex_accept(lex, "["))
		parse_key(p, RPROF_OP_FIBER_LOCAL, "]");
	else if (accept_method(lex, "thread_variable_get"))
		parse_thread_variable(p);
	else
		build_op(&p->builder, RPROF_OP_CURRENT_THREAD, 0);
	return true;
}
