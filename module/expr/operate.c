// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Carries out one operation, by the types of its operands. */
#include "expr/item.h"

/* TASK_COMM_LEN */
#define MAX_COMM 16

/*
 * See exc_to_s() in error.c. A NameError's message is an object that writes it on demand, so the name
 * that was not found stands in for it.
 */
static void message_of(struct rprof_machine *m, struct rprof_item *item)
{
	static const char mesg[] = "mesg", name[] = "name";
	const struct rprof_item exception = *item;

	rprof_ivar(m, item, mesg, strlen(mesg));
	if (item->type == RPROF_T_NIL) {
		*item = exception;
		rprof_class_of(m, item);
		rprof_open(m, item, NULL);
		if (item->type == RPROF_T_CLASS && item->len)
			item->type = RPROF_T_STRING;
	} else {
		rprof_open(m, item, NULL);
	}
	if (item->type == RPROF_T_OBJECT && !m->reader->failure) {
		*item = exception;
		rprof_ivar(m, item, name, strlen(name));
		rprof_open(m, item, NULL);
		if (item->type == RPROF_T_SYMBOL)
			item->type = RPROF_T_STRING;
	}
	if (item->type != RPROF_T_STRING)
		rprof_give_up(m, RPROF_WHY_LAZY);
}

/* For a number that did not come from the VM's own structures. */
static void adopt_value(struct rprof_machine *m, struct rprof_item *item, u64 value)
{
	if (!m->context->walker)
		rprof_give_up(m, RPROF_WHY_NO_VM);
	else if (rprof_is_object(value) && RPROF_UNTAGGED(value) > RPROF_USER_WORD_MASK)
		rprof_give_up(m, RPROF_WHY_INVALID);
	else
		rprof_set_value(m, item, value);
}

static void push_field(struct rprof_machine *m, struct rprof_item *item,
		       const struct rprof_field *field)
{
	switch (field->kind) {
	case RPROF_FIELD_UNREADABLE:
		rprof_give_up(m, RPROF_WHY_UNKNOWN);
		return;
	case RPROF_FIELD_NIL:
		item->type = RPROF_T_NIL;
		return;
	case RPROF_FIELD_BOOLEAN:
		rprof_set_boolean(item, field->word);
		return;
	case RPROF_FIELD_INTEGER:
	case RPROF_FIELD_ADDRESS:
		rprof_set_integer(item, field->word);
		item->flag = field->kind == RPROF_FIELD_ADDRESS;
		return;
	case RPROF_FIELD_TEXT:
		rprof_set_text(item, RPROF_T_WORD, field->text);
		return;
	default:
		adopt_value(m, item, field->word);
	}

	if (m->reader->failure)
		return;
	if (field->kind == RPROF_FIELD_CLASS_OF)
		rprof_class_of(m, item);
	else if (field->kind == RPROF_FIELD_MESSAGE_OF)
		message_of(m, item);
	else if (field->kind == RPROF_FIELD_REAL_CLASS)
		item->word = rprof_real_class(m, field->word);
}

/* The name that a record gives it; see rprof_thread_name(). */
static void push_thread(struct rprof_machine *m, struct rprof_item *item)
{
	const char *comm = m->context->comm ?: "";
	struct rprof_reader *r = m->reader;
	const u64 ec = rprof_context_ec(m);

	if (ec && rprof_layout(m)->thread_name != RPROF_ABSENT) {
		const u64 thread = rprof_word(r, ec + rprof_layout(m)->ec_thread);
		const u64 name = rprof_word(r, thread + rprof_layout(m)->thread_name);

		if (rprof_is_object(name)) {
			rprof_set_string(m, item, RPROF_T_STRING, name);
			if (item->len)
				return;
		}
	}
	*item = (struct rprof_item){
		.type = RPROF_T_STRING,
		.encoding = ENCINDEX_UTF_8,
		.len = strnlen(comm, MAX_COMM),
		.text = comm,
	};
}

void rprof_push(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op)
{
	const struct rprof_context *context = m->context;

	if (op->code == RPROF_OP_ARG && context->c_frame && op->word < context->nr_values)
		rprof_set_value(m, item, context->args[op->word]);
	else if (op->code == RPROF_OP_ARG && context->c_frame)
		item->type = RPROF_T_NIL;
	else if (op->code == RPROF_OP_ARG && context->args)
		rprof_set_integer(item, context->args[op->word]);
	else if (op->code == RPROF_OP_FIELD && op->word < context->nr_fields)
		push_field(m, item, &context->fields[op->word]);
	else if (op->code == RPROF_OP_LITERAL)
		rprof_set_literal(m, item, op);
	else if (op->code == RPROF_OP_LOCAL)
		rprof_local(m, item, op);
	else if (op->code == RPROF_OP_SELF)
		rprof_self(m, item, op);
	else if (op->code >= RPROF_OP_CURRENT_THREAD && op->code <= RPROF_OP_FIBER_LOCAL)
		rprof_current(m, item, op);
	else if (op->code == RPROF_OP_PID)
		rprof_set_integer(item, context->pid);
	else if (op->code == RPROF_OP_TID)
		rprof_set_integer(item, context->tid);
	else if (op->code == RPROF_OP_THREAD)
		push_thread(m, item);
	else
		rprof_give_up(m, RPROF_WHY_UNKNOWN);
}

static void refuse(struct rprof_machine *m, const struct rprof_item *item)
{
	rprof_give_up(m, item->type == RPROF_T_OBJECT ? RPROF_WHY_RUBY_CODE : RPROF_WHY_TYPE);
}

static bool is_string(const struct rprof_item *item)
{
	return item->type == RPROF_T_STRING || item->type == RPROF_T_WORD;
}

static void measure(struct rprof_machine *m, struct rprof_item *item, enum rprof_opcode code)
{
	u64 size = 0;

	rprof_open(m, item, rprof_ops[code].name);
	if (code == RPROF_OP_BYTESIZE && !is_string(item))
		refuse(m, item);
	else if (item->type == RPROF_T_HASH)
		size = rprof_hash_size(m, item->word);
	else if (item->type == RPROF_T_ARRAY)
		size = item->len;
	else if (!is_string(item) && item->type != RPROF_T_SYMBOL)
		refuse(m, item);
	else if (code == RPROF_OP_BYTESIZE || code == RPROF_OP_EMPTY)
		size = item->len;
	else
		size = rprof_count_characters(m, item);

	if (code == RPROF_OP_EMPTY)
		rprof_set_boolean(item, !size);
	else
		rprof_set_integer(item, size);
}

/* Once open, an item has no class that could override a method. */
static void convert(struct rprof_machine *m, struct rprof_item *item, enum rprof_opcode code)
{
	rprof_open(m, item, NULL);
	if (code != RPROF_OP_TO_S) {
		if (item->type != (code == RPROF_OP_TO_A ? RPROF_T_ARRAY : RPROF_T_HASH))
			refuse(m, item);
	} else if (item->type == RPROF_T_NIL) {
		rprof_set_text(item, RPROF_T_STRING, "");
	} else if (rprof_is_text(item->type) && (item->len || item->type != RPROF_T_CLASS)) {
		item->type = RPROF_T_STRING;
	} else {
		refuse(m, item);
	}
}

static void follow_pointer(struct rprof_machine *m, struct rprof_item *item, enum rprof_opcode code)
{
	struct rprof_reader *r = m->reader;
	const u64 address = item->word;

	if (item->type != RPROF_T_INTEGER) {
		refuse(m, item);
	} else if (code == RPROF_OP_VALUE) {
		adopt_value(m, item, address);
		if (item->type == RPROF_T_HEAP && rprof_word(r, address + RBASIC_KLASS))
			rprof_real_class(m, rprof_word(r, address + RBASIC_KLASS));
	} else if (!address) {
		item->type = RPROF_T_NIL;
	} else if (!m->context->walker) {
		rprof_give_up(m, RPROF_WHY_NO_VM);
	} else if (RPROF_UNTAGGED(address) > RPROF_USER_WORD_MASK) {
		rprof_fail(r, RPROF_MARK_UNREADABLE);
	} else {
		rprof_set_cstring(m, item, address);
	}
}

void rprof_unary(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op)
{
	switch (op->code) {
	case RPROF_OP_IVAR:
		rprof_ivar(m, item, rprof_op_text(m, op), op->len);
		break;
	case RPROF_OP_NOT:
		rprof_set_boolean(item, !rprof_truthy(item));
		break;
	case RPROF_OP_CLASS:
		rprof_class_of(m, item);
		break;
	case RPROF_OP_IS_A:
		rprof_set_boolean(item, rprof_is_a(m, item, op));
		break;
	case RPROF_OP_SIZE ... RPROF_OP_EMPTY:
		measure(m, item, op->code);
		break;
	case RPROF_OP_TO_S ... RPROF_OP_TO_H:
		convert(m, item, op->code);
		break;
	case RPROF_OP_VALUE:
	case RPROF_OP_CSTRING:
		follow_pointer(m, item, op->code);
		break;
	default:
		rprof_open(m, item, NULL);
		rprof_calculate(m, op->code, item, item);
	}
}

/* A class can be searched by its name, and a Symbol has some of a String's methods. */
static void search(struct rprof_machine *m, enum rprof_opcode code, struct rprof_item *a,
		   const struct rprof_item *b)
{
	if (code == RPROF_OP_INDEX && a->type != RPROF_T_CLASS && b->type == RPROF_T_INTEGER)
		rprof_character_at(m, a, b->word);
	else if (code == RPROF_OP_INDEX || code == RPROF_OP_KEY || !is_string(b) ||
		 (code == RPROF_OP_INCLUDE && a->type == RPROF_T_SYMBOL))
		rprof_give_up(m, RPROF_WHY_TYPE);
	else
		rprof_set_boolean(a, rprof_search(m, code, a, b));
}

static void look_into(struct rprof_machine *m, enum rprof_opcode code, struct rprof_item *a,
		      struct rprof_item *b)
{
	const bool raw = a->type != RPROF_T_HEAP;

	rprof_open(m, a, rprof_ops[code].name);
	if ((a->type == RPROF_T_ARRAY || a->type == RPROF_T_HASH) && code <= RPROF_OP_INCLUDE) {
		rprof_look_up(m, code, a, b, raw);
		return;
	}

	rprof_open(m, b, NULL);
	if (rprof_is_text(a->type))
		search(m, code, a, b);
	else if (code == RPROF_OP_INDEX && rprof_is_number(a->type))
		rprof_calculate(m, code, a, b);
	else
		refuse(m, a);
}

void rprof_binary(struct rprof_machine *m, enum rprof_opcode code, struct rprof_item *a,
		  struct rprof_item *b)
{
	switch (code) {
	case RPROF_OP_EQ:
	case RPROF_OP_NE:
		rprof_set_boolean(a, rprof_equal(m, a, b) == (code == RPROF_OP_EQ));
		break;
	case RPROF_OP_LT ... RPROF_OP_GE:
		rprof_set_boolean(a, rprof_ordered(m, code, a, b));
		break;
	case RPROF_OP_INDEX ... RPROF_OP_END_WITH:
		look_into(m, code, a, b);
		break;
	default:
		rprof_open(m, a, NULL);
		rprof_open(m, b, NULL);
		rprof_calculate(m, code, a, b);
	}
}
