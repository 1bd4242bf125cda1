// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Parses operators, with Ruby's precedence; see doc/syntax/precedence.rdoc there. */
#include <string.h>

#include "control/expr/parse.h"

/* Brackets and branches within each other. This bounds the parser's recursion. */
#define MAX_NESTING 32

enum level {
	LEVEL_OR = 1,
	LEVEL_AND,
	LEVEL_EQUALITY,
	LEVEL_ORDER,
	LEVEL_BIT_OR,
	LEVEL_BIT_AND,
	LEVEL_SHIFT,
	LEVEL_SUM,
	LEVEL_PRODUCT,
};

/* Each comes before any that it starts with. Those without a level are Ruby's alone. */
static const struct infix {
	const char *token;
	enum level level;
	enum rprof_opcode code;
	const char *advice;
} infixes[] = {
	{ "===", .advice = "use == or is_a?" },
	{ "<=>", .advice = "use <, == or >" },
	{ "**", .advice = "use * or <<" },
	{ "=~", .advice = "use include?, start_with? or end_with?" },
	{ "!~", .advice = "use ! and include?, start_with? or end_with?" },
	{ "..", .advice = "use >= and <=, or start_with?" },
	{ "and", .advice = "use &&" },
	{ "or", .advice = "use ||" },
	{ "||", LEVEL_OR, RPROF_OP_OR_ELSE, NULL },
	{ "&&", LEVEL_AND, RPROF_OP_AND_THEN, NULL },
	{ "==", LEVEL_EQUALITY, RPROF_OP_EQ, NULL },
	{ "!=", LEVEL_EQUALITY, RPROF_OP_NE, NULL },
	{ "<<", LEVEL_SHIFT, RPROF_OP_LEFT, NULL },
	{ ">>", LEVEL_SHIFT, RPROF_OP_RIGHT, NULL },
	{ "<=", LEVEL_ORDER, RPROF_OP_LE, NULL },
	{ ">=", LEVEL_ORDER, RPROF_OP_GE, NULL },
	{ "<", LEVEL_ORDER, RPROF_OP_LT, NULL },
	{ ">", LEVEL_ORDER, RPROF_OP_GT, NULL },
	{ "|", LEVEL_BIT_OR, RPROF_OP_OR, NULL },
	{ "^", LEVEL_BIT_OR, RPROF_OP_XOR, NULL },
	{ "&", LEVEL_BIT_AND, RPROF_OP_AND, NULL },
	{ "+", LEVEL_SUM, RPROF_OP_ADD, NULL },
	{ "-", LEVEL_SUM, RPROF_OP_SUBTRACT, NULL },
	{ "*", LEVEL_PRODUCT, RPROF_OP_MULTIPLY, NULL },
	{ "/", LEVEL_PRODUCT, RPROF_OP_DIVIDE, NULL },
	{ "%", LEVEL_PRODUCT, RPROF_OP_MODULO, NULL },
	{ "=", .advice = "to compare, use ==" },
};

/* The operator that comes next, or NULL. */
static const struct infix *peek_infix(struct lexer *lex)
{
	const char *at = lex_peek(lex);
	const struct span word = lex_name(lex);

	lex->at = at;
	for (const struct infix *op = infixes; op < infixes + ARRAY_SIZE(infixes); op++) {
		if (word.len ? !span_is(word, op->token) :
			       strncmp(at, op->token, strlen(op->token)))
			continue;
		if (op->level)
			return op;
		lex_fail(lex, at, "there is no '%s'; %s", op->token, op->advice);
		break;
	}
	return NULL;
}

static void descend(struct parser *p)
{
	if (++p->nesting > MAX_NESTING)
		lex_fail(&p->lex, p->lex.at, "only %d levels may nest; split the expression",
			 MAX_NESTING);
}

static void parse_unary(struct parser *p)
{
	const char *at = lex_peek(&p->lex);

	/* The sign of a number is part of it, so -2.class is (-2).class. */
	if (!*at || !strchr("!~-", *at) || (*at == '-' && at[1] >= '0' && at[1] <= '9')) {
		parse_term(p);
	} else {
		p->lex.at++;
		descend(p);
		parse_unary(p);
		p->nesting--;
		build_op(&p->builder,
			 *at == '!' ? RPROF_OP_NOT :
			 *at == '~' ? RPROF_OP_INVERT :
				      RPROF_OP_NEGATE,
			 0);
	}
	if (p->builder.limit)
		lex_fail(&p->lex, at, "%s; shorten it", p->builder.limit);
}

/* Parses what is joined by operators of at least this level. */
static void parse_infix(struct parser *p, enum level least)
{
	struct builder *b = &p->builder;
	const struct infix *op, *last = NULL;

	parse_unary(p);
	while ((op = peek_infix(&p->lex)) && op->level >= least) {
		const uint32_t right = b->nr_ops;

		if (op->level == LEVEL_EQUALITY && last && last->level == LEVEL_EQUALITY)
			lex_fail(&p->lex, p->lex.at, "'%s' cannot follow '%s'; use && or brackets",
				 op->token, last->token);
		lex_accept(&p->lex, op->token);

		if (op->level <= LEVEL_AND)
			build_op(b, op->code, 0);
		parse_infix(p, op->level + 1);
		if (op->level <= LEVEL_AND)
			build_landing(b, right);
		else
			build_binary(b, op->code, right);
		last = op;
	}
}

void parse_expression(struct parser *p)
{
	struct builder *b = &p->builder;

	descend(p);
	parse_infix(p, LEVEL_OR);
	if (lex_accept(&p->lex, "?")) {
		const uint32_t unless = build_op(b, RPROF_OP_UNLESS, 0);
		uint32_t jump;

		parse_expression(p);
		lex_expect(&p->lex, ":");
		jump = build_op(b, RPROF_OP_JUMP, 0);
		build_landing(b, unless);
		parse_expression(p);
		build_landing(b, jump);
	}
	p->nesting--;
}

void parse_statement(struct parser *p)
{
	struct builder *b = &p->builder;
	const uint32_t first = b->nr_ops;

	parse_expression(p);
	while (lex_accept_word(&p->lex, "rescue")) {
		const uint32_t rescue =
			build_op(b, RPROF_OP_RESCUE, RPROF_RESCUE_WORD(first, b->depth));

		parse_expression(p);
		build_landing(b, rescue);
	}
}

const char *parse_text(struct parser *p, const char *text)
{
	p->lex.at = text;
	parse_statement(p);
	if (*lex_peek(&p->lex))
		lex_fail(&p->lex, p->lex.at, "expected an operator");
	if (!p->lex.mistake)
		p->lex = p->meaning;
	return p->lex.mistake;
}
