// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Compiles the files of frameworks into what the handlers read. */
#include <stdlib.h>
#include <string.h>

#include "control/expr/parse.h"
#include "expr/labels.h"
#include "inspect/framework/compile.h"
#include "lib/method_name.h"

struct compiler {
	const struct framework_files *files;
	struct rprof_frameworks tables;
	struct parser *parser;
	struct error *err;
};

/* Leaves the lexer inside the brackets of any but the plain one. */
static enum rprof_spelling parse_spelling(struct lexer *lex)
{
	static const char *const openings[] = {
		[RPROF_SPELL_HEX] = "hex(",
		[RPROF_SPELL_PATH] = "path(",
		[RPROF_SPELL_TRACEPARENT] = "traceparent(",
	};

	for (size_t i = RPROF_SPELL_HEX; i < ARRAY_SIZE(openings); i++)
		if (lex_accept(lex, openings[i]))
			return i;
	return RPROF_SPELL_PLAIN;
}

/* Returns whether another follows. */
static bool parse_piece(struct compiler *c, enum rprof_clause clause)
{
	struct parser *p = c->parser;
	struct rprof_piece piece = { .op = p->builder.nr_ops, .spelling = parse_spelling(&p->lex) };

	parse_statement(p);
	if (piece.spelling)
		lex_expect(&p->lex, ")");
	build_op(&p->builder, RPROF_OP_RETURN, 0);
	piece.last = clause == RPROF_CLAUSE_KEY || !lex_accept(&p->lex, ",");

	if (c->tables.nr_pieces == RPROF_MAX_PIECES || p->builder.limit)
		lex_fail(&p->lex, p->lex.at,
			 "the frameworks have too many expressions; give fewer");
	else
		c->tables.pieces[++c->tables.nr_pieces] = piece;
	return !piece.last && !p->lex.mistake;
}

/* The first piece of an earlier clause that says just the same, or 0. */
static uint8_t find_twin(const struct compiler *c, uint32_t number, enum rprof_clause clause)
{
	const char *text = c->files->list[number].values[clause];

	for (uint32_t i = 0; i <= number; i++) {
		for (int other = 0; other < RPROF_NR_CLAUSES; other++) {
			const uint8_t first = c->tables.frameworks[i].clauses[other];

			if (first && !strcmp(c->files->list[i].values[other], text))
				return first;
		}
	}
	return 0;
}

static int add_clause(struct compiler *c, uint32_t number, enum rprof_clause clause)
{
	const struct framework_file *file = &c->files->list[number];
	uint8_t *first = &c->tables.frameworks[number].clauses[clause];
	struct parser *p = c->parser;

	*first = find_twin(c, number, clause);
	if (*first)
		return 0;
	*first = c->tables.nr_pieces + 1;
	p->lex.at = file->values[clause];
	while (parse_piece(c, clause))
		continue;
	if (*lex_peek(&p->lex))
		lex_fail(&p->lex, p->lex.at, "expected an operator");
	if (!p->lex.mistake)
		p->lex = p->meaning;
	if (!p->lex.mistake)
		return 0;
	return framework_fail(file, clause, c->err, "at '%.24s': %s", p->lex.mistake,
			      p->lex.why.text);
}

static int add_anchor(struct compiler *c, uint32_t number, const char *label)
{
	const struct framework_file *file = &c->files->list[number];
	const size_t owner_len = strcspn(label, "#.");
	struct rprof_frameworks *tables = &c->tables;
	struct rprof_anchor anchor = {}, *at;
	struct error why;

	if (method_check_name(label, &why))
		return framework_fail(file, KEYWORD_WITHIN, c->err, "%s", why.text);
	if (owner_len > sizeof(anchor.owner) ||
	    strlen(label + owner_len + 1) > sizeof(anchor.method))
		return framework_fail(file, KEYWORD_WITHIN, c->err,
				      "a class's name may have %zu bytes, and a method's %zu",
				      sizeof(anchor.owner), sizeof(anchor.method));
	anchor.owner_len = owner_len;
	anchor.method_len = strlen(label + owner_len + 1);
	anchor.singleton = label[owner_len] == '.';
	memcpy(anchor.owner, label, anchor.owner_len);
	memcpy(anchor.method, label + owner_len + 1, anchor.method_len);

	for (at = tables->anchors; at < tables->anchors + tables->nr_anchors; at++) {
		anchor.frameworks = at->frameworks;
		if (!memcmp(at, &anchor, sizeof(anchor))) {
			at->frameworks |= 1U << number;
			return 0;
		}
	}
	if (tables->nr_anchors == RPROF_MAX_ANCHORS)
		return framework_fail(file, KEYWORD_WITHIN, c->err,
				      "all frameworks together may name %d methods; name fewer",
				      RPROF_MAX_ANCHORS);
	anchor.frameworks = 1U << number;
	tables->anchors[tables->nr_anchors++] = anchor;
	return 0;
}

static int add_framework(struct compiler *c, uint32_t number)
{
	char *const *values = c->files->list[number].values;
	struct rprof_framework *framework = &c->tables.frameworks[number];
	const char *home = values[KEYWORD_VERSION] ?: "", *at = values[KEYWORD_WITHIN] ?: "";
	int ret = 0;

	/* With a longer name, it is found only when one of its anchors runs. */
	if (constant_length(home) <= sizeof(framework->home))
		framework->home_len = constant_length(home);
	memcpy(framework->home, home, framework->home_len);
	c->tables.keyed |= (uint32_t) !!values[RPROF_CLAUSE_KEY] << number;
	c->tables.naming |= (uint32_t) !!values[RPROF_CLAUSE_REQUEST] << number;
	c->tables.anywhere |= (uint32_t) !*at << number;

	for (size_t len; !ret && (len = next_word(&at)); at += len) {
		char *label = xasprintf("%.*s", (int)len, at);

		ret = add_anchor(c, number, skip_colons(label));
		free(label);
	}
	for (int clause = 0; !ret && clause < RPROF_NR_CLAUSES; clause++)
		if (values[clause])
			ret = add_clause(c, number, clause);
	return ret;
}

static struct rprof_frameworks *join(struct compiler *c)
{
	struct rprof_program *program = build_program(&c->parser->builder);
	struct rprof_frameworks *all = xzalloc(sizeof(*all) + program->size);
	const char *why;

	*all = c->tables;
	memcpy(all->program, program, program->size);
	free(program);
	why = rprof_frameworks_verify(all, frameworks_size(all));
	if (!why)
		return all;
	fail(c->err, "the frameworks' expressions are too intricate (%s); simplify them", why);
	free(all);
	return NULL;
}

struct rprof_frameworks *frameworks_compile(const struct framework_files *files, struct error *err)
{
	static const struct filter_source source;
	struct compiler c = { .files = files, .parser = xzalloc(sizeof(*c.parser)), .err = err };
	struct rprof_frameworks *all = NULL;

	c.parser->source = &source;
	while (c.tables.nr_frameworks < files->count && !add_framework(&c, c.tables.nr_frameworks))
		c.tables.nr_frameworks++;
	if (c.tables.nr_frameworks == files->count)
		all = join(&c);
	free(c.parser);
	return all;
}
