// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Writes a program's outputs. */
#include "expr/item.h"

void rprof_note_unreadable(struct rprof_machine *m)
{
	const enum rprof_mark failure = rprof_recover(m->reader);
	struct rprof_context *context = m->context;

	if (failure == RPROF_MARK_UNREADABLE)
		context->why = RPROF_WHY_MEMORY;
	else if (failure == RPROF_MARK_OVER_BUDGET)
		context->why = RPROF_WHY_BUDGET;
	else
		context->why = m->why ?: RPROF_WHY_INVALID;
	context->unreadable++;
	m->why = RPROF_WHY_NONE;
}

static void put_text(struct rprof_machine *m, struct rprof_value *value,
		     const struct rprof_item *item)
{
	const u32 len = min_t(u32, item->len, RPROF_MAX_TEXT);
	const struct rprof_vm *vm = m->reader->vm;

	value->text.len = item->len;
	if (!len)
		return;

	if (item->text) {
		value->words[(len - 1) / 8] = 0;
		memcpy(value->words, item->text, len);
	} else if (item->word - vm->rodata < vm->rodata_size &&
		   len <= vm->rodata + vm->rodata_size - item->word) {
		value->text.rodata = item->word - vm->rodata;
	} else {
		rprof_read_bytes(m->reader, value->words, item->word, len);
	}
	if (value->text.rodata == RPROF_NAME_COPIED)
		value->size += 8 * RPROF_WORDS(len);
}

static bool is_statement(const struct rprof_labels *labels, const struct rprof_item *item)
{
	return labels && labels->sql_len && item->len == labels->sql_len &&
	       item->text == labels->text + labels->name_len + labels->id_len;
}

static void put(struct rprof_machine *m, struct rprof_value *value, struct rprof_item *item)
{
	u64 object = item->type == RPROF_T_HEAP ? item->word : 0;

	rprof_open(m, item, NULL);
	value->type = item->type;

	switch (item->type) {
	case RPROF_T_INTEGER:
		if (item->flag)
			value->type = RPROF_T_ADDRESS;
		fallthrough;
	case RPROF_T_FLOAT:
		value->word = item->word;
		break;
	case RPROF_T_OBJECT:
	case RPROF_T_ARRAY:
	case RPROF_T_HASH:
		value->type = RPROF_T_OBJECT;
		if (object)
			*item = (struct rprof_item){ .type = RPROF_T_HEAP, .word = object };
		rprof_class_of(m, item);
		object = item->word;
		rprof_open(m, item, NULL);
		if (item->type != RPROF_T_CLASS) {
			rprof_give_up(m, RPROF_WHY_INVALID);
			break;
		}
		fallthrough;
	case RPROF_T_CLASS:
		value->word = item->len ? 0 : object;
		put_text(m, value, item);
		break;
	case RPROF_T_BIGNUM:
		value->word = item->flag;
		fallthrough;
	case RPROF_T_STRING:
	case RPROF_T_SYMBOL:
	case RPROF_T_WORD:
		if (is_statement(m->context->labels, item)) {
			value->type = RPROF_T_SQL;
			value->word = m->context->labels->sql_cut;
		}
		put_text(m, value, item);
		break;
	}
}

void rprof_emit(struct rprof_machine *m, struct rprof_item *item)
{
	const struct rprof_value empty = { .size = sizeof(empty),
					   .text.rodata = RPROF_NAME_COPIED };
	struct rprof_context *context = m->context;
	struct rprof_value *value =
		(struct rprof_value *)(context->values + context->values_size / 8);

	*value = empty;
	if (!m->reader->failure)
		put(m, value, item);
	if (m->reader->failure) {
		rprof_note_unreadable(m);
		*value = empty;
		value->word = context->why;
	}
	context->values_size += value->size;
}
