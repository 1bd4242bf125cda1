// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turns Ruby's values into the machine's, and compares them. */
#include "expr/item.h"

/* See rb_float_flonum_value() in internal/numeric.h. */
static u64 flonum_bits(u64 value)
{
	const u64 rotated = (2 - (value >> 63)) | (value & ~(u64)RUBY_FLONUM_MASK);

	return value == RUBY_FLONUM_ZERO ? 0 : rotated >> 3 | rotated << 61;
}

void rprof_set_rare_value(struct rprof_machine *m, struct rprof_item *item, u64 value)
{
	if ((value & RUBY_SYMBOL_MASK) == RUBY_SYMBOL_FLAG) {
		item->type = RPROF_T_ID;
		item->word = rprof_id_serial(value >> RUBY_SPECIAL_SHIFT);
	} else if ((value & RUBY_FLONUM_MASK) == RUBY_FLONUM_FLAG) {
		item->type = RPROF_T_FLOAT;
		item->word = flonum_bits(value);
	} else if (!value || value == RUBY_TRUE) {
		rprof_set_boolean(item, value);
	} else {
		item->type = RPROF_T_NIL;
		rprof_give_up(m, RPROF_WHY_INVALID);
	}
}

static void expect_core(struct rprof_machine *m, u64 object, const char *core, const char *method)
{
	if (method)
		rprof_expect_core(m, rprof_load(m->reader, object + RBASIC_KLASS), core, method);
}

static void note_plain_string(struct rprof_machine *m, u64 string)
{
	const u64 class = rprof_load(m->reader, string + RBASIC_KLASS);

	if (!m->reader->failure && !m->context->walker->during_gc)
		m->plain_string = (struct rprof_fact){ .key = class, .stamp = m->stamp };
}

static void open_array(struct rprof_machine *m, struct rprof_item *item)
{
	const struct rprof_values values = rprof_array(m->reader, item->word);

	*item = (struct rprof_item){ .type = RPROF_T_ARRAY,
				     .len = values.count,
				     .word = values.address };
	if (item->len != values.count)
		rprof_give_up(m, RPROF_WHY_OVERFLOW);
}

void rprof_open_object(struct rprof_machine *m, struct rprof_item *item, const char *method)
{
	struct rprof_reader *r = m->reader;
	const u64 object = item->word;
	u64 flags;

	if (item->type == RPROF_T_ID) {
		rprof_set_string(m, item, RPROF_T_SYMBOL, rprof_symbol_name(r, item->word));
		return;
	}

	flags = rprof_load(r, object);
	switch (flags & T_MASK) {
	case T_STRING:
		expect_core(m, object, "String", method);
		if (method == rprof_ops[RPROF_OP_EQ].name)
			note_plain_string(m, object);
		rprof_set_string(m, item, RPROF_T_STRING, object);
		break;
	case T_SYMBOL:
		rprof_set_string(m, item, RPROF_T_SYMBOL, rprof_word(r, object + RSYMBOL_FSTR));
		break;
	case T_ARRAY:
		expect_core(m, object, "Array", method);
		open_array(m, item);
		break;
	case T_HASH:
		expect_core(m, object, "Hash", method);
		item->type = RPROF_T_HASH;
		break;
	case T_CLASS:
	case T_MODULE:
		rprof_set_class_name(m, item, object);
		break;
	case T_FLOAT:
		item->type = RPROF_T_FLOAT;
		item->word = rprof_word(r, object + RFLOAT_VALUE);
		break;
	case T_BIGNUM:
		rprof_open_bignum(m, item, flags);
		break;
	default:
		item->type = RPROF_T_OBJECT;
		if (!(flags & T_MASK) || (flags & T_MASK) > T_RATIONAL)
			rprof_give_up(m, RPROF_WHY_INVALID);
	}
}

/* A class and a word go by their text, so that they can be asked for as a user would. */
static bool compares_as_text(enum rprof_type a, enum rprof_type b)
{
	if (!rprof_is_text(a) || !rprof_is_text(b))
		return false;
	if (a == b || a == RPROF_T_WORD || b == RPROF_T_WORD)
		return true;
	return a != RPROF_T_SYMBOL && b != RPROF_T_SYMBOL;
}

static bool is_anonymous(const struct rprof_item *item)
{
	return item->type == RPROF_T_CLASS && !item->len;
}

bool rprof_equal(struct rprof_machine *m, struct rprof_item *a, struct rprof_item *b)
{
	const bool objects = a->type == RPROF_T_HEAP && b->type == RPROF_T_HEAP;
	const bool identical = objects && a->word == b->word;

	if (a->type <= RPROF_T_TRUE || b->type <= RPROF_T_TRUE)
		return a->type == b->type;
	if (a->type == RPROF_T_ID && b->type == RPROF_T_SYMBOL && b->text)
		return rprof_is_named(m, a->word, b->text, b->len);

	rprof_open(m, a, rprof_ops[RPROF_OP_EQ].name);
	rprof_open(m, b, rprof_ops[RPROF_OP_EQ].name);
	if (rprof_is_number(a->type) && rprof_is_number(b->type))
		return rprof_compare_numbers(m, a, b) == RPROF_SAME;
	if (objects && a->type == RPROF_T_CLASS && b->type == RPROF_T_CLASS)
		return identical;
	if (compares_as_text(a->type, b->type))
		return !is_anonymous(a) && !is_anonymous(b) && rprof_same_text(m, a, b);

	/* A number or a String hands the question over to an object that it does not know. */
	if (a->type == RPROF_T_OBJECT)
		expect_core(m, a->word, "Object", rprof_ops[RPROF_OP_EQ].name);
	else if (b->type == RPROF_T_OBJECT)
		expect_core(m, b->word, "Object", rprof_ops[RPROF_OP_EQ].name);
	else if (a->type == b->type && !identical)
		rprof_give_up(m, RPROF_WHY_RUBY_CODE);
	return identical;
}

bool rprof_ordered(struct rprof_machine *m, enum rprof_opcode code, struct rprof_item *a,
		   struct rprof_item *b)
{
	enum rprof_order order = RPROF_UNORDERED;

	/* A String's operators are those of Comparable. */
	rprof_open(m, a, "<=>");
	rprof_open(m, b, NULL);
	if (rprof_is_number(a->type) && rprof_is_number(b->type))
		order = rprof_compare_numbers(m, a, b);
	else if (a->type == b->type && (a->type == RPROF_T_STRING || a->type == RPROF_T_SYMBOL))
		order = rprof_compare_text(m, a, b);
	else
		rprof_give_up(m, a->type == RPROF_T_OBJECT ? RPROF_WHY_RUBY_CODE : RPROF_WHY_TYPE);

	if (order == RPROF_SAME)
		return code == RPROF_OP_LE || code == RPROF_OP_GE;
	return order == (code == RPROF_OP_LT || code == RPROF_OP_LE ? RPROF_LESS : RPROF_MORE);
}
