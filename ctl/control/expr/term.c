// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Parses a term: a literal, a variable or a function, and the methods called on it. */
#include <rprof/frameworks.h>
#include <string.h>

#include "control/expr/parse.h"

enum argument {
	NO_ARGUMENT,
	ANY_ARGUMENT,
	CLASS_ARGUMENT,
	NIL_ARGUMENT, /* none is written */
};

static const struct method {
	const char *name;
	enum rprof_opcode code;
	enum argument argument;
} methods[] = {
	{ "nil?", RPROF_OP_EQ, NIL_ARGUMENT },
	{ "class", RPROF_OP_CLASS, NO_ARGUMENT },
	{ "is_a?", RPROF_OP_IS_A, CLASS_ARGUMENT },
	{ "kind_of?", RPROF_OP_IS_A, CLASS_ARGUMENT },
	{ "size", RPROF_OP_SIZE, NO_ARGUMENT },
	{ "length", RPROF_OP_LENGTH, NO_ARGUMENT },
	{ "bytesize", RPROF_OP_BYTESIZE, NO_ARGUMENT },
	{ "empty?", RPROF_OP_EMPTY, NO_ARGUMENT },
	{ "to_s", RPROF_OP_TO_S, NO_ARGUMENT },
	{ "to_a", RPROF_OP_TO_A, NO_ARGUMENT },
	{ "to_h", RPROF_OP_TO_H, NO_ARGUMENT },
	{ "key?", RPROF_OP_KEY, ANY_ARGUMENT },
	{ "include?", RPROF_OP_INCLUDE, ANY_ARGUMENT },
	{ "start_with?", RPROF_OP_START_WITH, ANY_ARGUMENT },
	{ "end_with?", RPROF_OP_END_WITH, ANY_ARGUMENT },
};

static void build_named(struct parser *p, enum rprof_opcode code, struct span name)
{
	build_literal(&p->builder, code, &(struct literal){ .type = RPROF_T_SYMBOL, .text = name });
}

static void build_with(struct parser *p, enum rprof_opcode code, enum rprof_type type,
		       uint64_t word)
{
	const struct literal literal = { .type = type, .word = word };

	build_binary(&p->builder, code, build_literal(&p->builder, RPROF_OP_LITERAL, &literal));
}

/* With its "@". */
static struct span read_ivar(struct lexer *lex)
{
	const char *start = lex->at++;

	if (*lex->at == '@')
		lex_fail(lex, start, "class variables cannot be read; use an instance variable");
	else if (!lex_name(lex).len)
		lex_fail(lex, lex->at, "expected a name after '@'");
	return (struct span){ start, lex->mistake ? 0 : lex->at - start };
}

static void parse_ivar(struct parser *p)
{
	build_named(p, RPROF_OP_IVAR, read_ivar(&p->lex));
}

static void parse_special(struct parser *p)
{
	static const struct {
		const char *name;
		enum rprof_opcode code;
	} specials[] = {
		{ "pid", RPROF_OP_PID },
		{ "tid", RPROF_OP_TID },
		{ "thread", RPROF_OP_THREAD },
		{ "depth", RPROF_OP_DEPTH },
	};
	static const char *const labels[] = { RPROF_LABEL_NAMES };
	const char *start = p->lex.at++;
	const struct span name = lex_name(&p->lex);
	const unsigned int arg =
		name.len == 4 && !memcmp(name.data, "arg", 3) ? name.data[3] - '0' : RPROF_NR_ARGS;

	for (size_t i = 0; i < ARRAY_SIZE(specials); i++) {
		if (span_is(name, specials[i].name)) {
			build_op(&p->builder, specials[i].code, 0);
			return;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++) {
		if (!span_is(name, labels[i]))
			continue;
		if (!p->source->has_labels)
			lex_fail(&p->meaning, start,
				 "there is no $%s with --no-requests, or in a framework's file",
				 labels[i]);
		build_op(&p->builder, RPROF_OP_LABEL, i);
		return;
	}

	if (arg >= RPROF_NR_ARGS)
		lex_fail(
			&p->lex, start,
			"there is no $%.*s; use $pid, $tid, $thread, $depth, $request, $request_id, $trace_id, $span_id, $sql, or $arg0 to $arg5",
			(int)name.len, name.data);
	else if (!p->source->has_args)
		lex_fail(
			&p->meaning, start,
			"only uprobe:, kprobe: and methods in C have $arg%u; call a Ruby argument by its name",
			arg);
	build_op(&p->builder, RPROF_OP_ARG, arg);
}

/* An argument that names something, and so must be written out. It is in the parser's buffer. */
static struct span read_label(struct parser *p, bool is_class, const char *example)
{
	const char *start = lex_peek(&p->lex);
	struct literal literal;

	if (lex_literal(&p->lex, &literal, p->buffer) && literal.text.len &&
	    (literal.type != RPROF_T_CLASS || is_class) && !strchr("#.", literal.text.data[0]) &&
	    !strchr("#.", literal.text.data[literal.text.len - 1]) &&
	    !memchr(literal.text.data, ' ', literal.text.len))
		return literal.text;
	lex_fail(&p->lex, start, "expected a name, as in %s", example);
	return (struct span){ start, 0 };
}

/* From its label on. */
static void parse_within(struct parser *p)
{
	const struct span label = read_label(p, false, "within(\"Shop::Cart#add\")");
	const uint32_t outer = p->frame;
	uint32_t jump;

	lex_expect(&p->lex, ")");
	if (!lex_accept(&p->lex, "{")) {
		build_caller(&p->builder, RPROF_OP_WITHIN, label);
		return;
	}

	p->frame = 1 + build_caller(&p->builder, RPROF_OP_CALLER, label);
	jump = build_op(&p->builder, RPROF_OP_AND_THEN, 0);
	parse_statement(p);
	build_landing(&p->builder, jump);
	lex_expect(&p->lex, "}");
	p->frame = outer;
}

static void parse_function(struct parser *p, struct span name)
{
	if (span_is(name, "within")) {
		parse_within(p);
		return;
	}

	if (span_is(name, "local")) {
		build_local(&p->builder, read_label(p, false, "local(:message)"), p->frame);
	} else if (span_is(name, "value") || span_is(name, "cstring")) {
		parse_expression(p);
		if (span_is(name, "cstring"))
			build_op(&p->builder, RPROF_OP_CSTRING, 0);
		else if (!p->source->args_are_objects)
			build_op(&p->builder, RPROF_OP_VALUE, 0);
	} else if (span_is(name, "int32")) {
		parse_expression(p);
		build_with(p, RPROF_OP_AND, RPROF_T_INTEGER, UINT32_MAX);
		build_with(p, RPROF_OP_XOR, RPROF_T_INTEGER, 1U << 31);
		build_with(p, RPROF_OP_SUBTRACT, RPROF_T_INTEGER, 1U << 31);
	} else {
		lex_fail(
			&p->lex, name.data,
			"no Ruby code runs, so %.*s cannot be called; the functions are within, local, value, cstring and int32",
			(int)name.len, name.data);
	}
	lex_expect(&p->lex, ")");
}

static void parse_name(struct parser *p, struct span name)
{
	static const char *const literals[] = {
		[RPROF_T_NIL] = "nil", [RPROF_T_FALSE] = "false", [RPROF_T_TRUE] = "true"
	};

	for (int type = RPROF_T_NIL; type <= RPROF_T_TRUE; type++) {
		if (span_is(name, literals[type])) {
			build_literal(&p->builder, RPROF_OP_LITERAL,
				      &(struct literal){ .type = type });
			return;
		}
	}
	for (size_t i = 0; i < p->source->nr_fields; i++) {
		if (span_is(name, p->source->fields[i].name)) {
			build_op(&p->builder, RPROF_OP_FIELD, i);
			return;
		}
	}

	if (span_is(name, "not"))
		lex_fail(&p->lex, name.data, "there is no 'not'; use !");
	else if (span_is(name, "class"))
		lex_fail(&p->meaning, name.data, "this event has no class; use self.class");

	if (span_is(name, "self"))
		build_op(&p->builder, RPROF_OP_SELF, p->frame);
	else
		build_local(&p->builder, name, p->frame);
}

/* Returns whether it was a constant. */
static bool parse_primary(struct parser *p)
{
	struct lexer *lex = &p->lex;
	const char *at = lex_peek(lex);
	struct literal literal;
	struct span name;

	if (parse_current(p))
		return false;
	if (lex_literal(lex, &literal, p->buffer)) {
		build_literal(&p->builder, RPROF_OP_LITERAL, &literal);
		return literal.type == RPROF_T_CLASS;
	}

	name = lex_name(lex);
	if (name.len && lex_accept(lex, "(")) {
		parse_function(p, name);
	} else if (name.len) {
		parse_name(p, name);
	} else if (*at == '@') {
		build_op(&p->builder, RPROF_OP_SELF, p->frame);
		parse_ivar(p);
	} else if (*at == '$') {
		parse_special(p);
	} else if (lex_accept(lex, "(")) {
		parse_statement(p);
		lex_expect(lex, ")");
	} else if (*at == '/') {
		lex_fail(lex, at, "there are no regular expressions; use include? or start_with?");
	} else if (*at == '[') {
		lex_fail(lex, at, "an array cannot be written out; use == and ||");
	} else {
		lex_fail(lex, at, "expected a value");
	}
	return false;
}

/* A "?" belongs to a name only if that makes a method of it: x.size?1:2 has a condition. */
static const struct method *find_method(struct lexer *lex, struct span name)
{
	for (const struct method *m = methods; m < methods + ARRAY_SIZE(methods); m++) {
		const size_t len = strlen(m->name);

		if (len - (m->name[len - 1] == '?') == name.len &&
		    !strncmp(name.data, m->name, len)) {
			lex->at = name.data + len;
			return m;
		}
	}
	return NULL;
}

/* @receiver is all of the term so far, with the dot. */
static void refuse_method(struct parser *p, struct span receiver, struct span name)
{
	const char *end = p->lex.at;

	if (*end && strchr("?!(", *end) && (*end != '!' || end[1] != '='))
		lex_fail(
			&p->lex, name.data,
			"no Ruby code runs, so %.*s cannot be called; use size, class, is_a?, nil?, empty?, key?, include?, start_with?, end_with? or an instance variable",
			(int)name.len + (*end != '('), name.data);
	else if (span_is(name, "name") && receiver.len > strlen("class") &&
		 !strncmp(receiver.data + receiver.len - strlen("class."), "class.",
			  strlen("class.")))
		lex_fail(&p->meaning, name.data, "a class compares by its name; leave out .name");
	else
		lex_fail(&p->meaning, name.data,
			 "no Ruby code runs, so %.*s cannot be called; use %.*s@%.*s",
			 (int)name.len, name.data, (int)receiver.len, receiver.data, (int)name.len,
			 name.data);
}

static void parse_method(struct parser *p, const char *term)
{
	struct lexer *lex = &p->lex;
	const struct span receiver = { term, lex_peek(lex) - term };
	const struct span name = lex_name(lex);
	const struct method *method = find_method(lex, name);
	const uint32_t right = p->builder.nr_ops;

	if (*name.data == '@') {
		parse_ivar(p);
	} else if (!name.len) {
		lex_fail(lex, name.data, "expected a method or an instance variable");
	} else if (!method) {
		refuse_method(p, receiver, name);
	} else if (method->argument == ANY_ARGUMENT || method->argument == CLASS_ARGUMENT) {
		lex_expect(lex, "(");
		if (method->argument == CLASS_ARGUMENT) {
			build_named(p, method->code, read_label(p, true, "is_a?(IOError)"));
		} else {
			parse_expression(p);
			build_binary(&p->builder, method->code, right);
		}
		lex_expect(lex, ")");
	} else {
		if (lex_accept(lex, "("))
			lex_expect(lex, ")");
		if (method->argument == NIL_ARGUMENT)
			build_with(p, method->code, RPROF_T_NIL, 0);
		else
			build_op(&p->builder, method->code, 0);
	}
}

/* What stands in square brackets: a key, or "@name: value" for a key with such a variable. */
static void parse_index(struct parser *p)
{
	struct lexer *lex = &p->lex;
	const uint32_t right = p->builder.nr_ops;
	const char *start = lex_peek(lex);
	const struct span ivar = *start == '@' ? read_ivar(lex) : (struct span){};

	if (ivar.len && *lex->at == ':') {
		lex->at++;
		parse_expression(p);
		build_named(p, RPROF_OP_BY_IVAR, ivar);
	} else if (!lex->mistake) {
		lex->at = start;
		parse_expression(p);
		build_binary(&p->builder, RPROF_OP_INDEX, right);
	}
}

void parse_term(struct parser *p)
{
	struct lexer *lex = &p->lex;
	const char *start = lex_peek(lex);
	const bool constant = parse_primary(p);

	for (;;) {
		const char *at = lex_peek(lex);
		const uint32_t next = p->builder.nr_ops;

		if (lex_accept(lex, "[")) {
			parse_index(p);
			lex_expect(lex, "]");
		} else if (lex_accept(lex, "&.")) {
			build_op(&p->builder, RPROF_OP_IF_NIL, 0);
			parse_method(p, start);
			build_landing(&p->builder, next);
		} else if (strncmp(at, "..", 2) && lex_accept(lex, ".")) {
			parse_method(p, start);
		} else {
			return;
		}
		if (constant)
			lex_fail(
				lex, start,
				"a constant is not looked up; it only names a class, for == and is_a?");
	}
}
