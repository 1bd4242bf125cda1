// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads instance variables; see rb_ivar_lookup() in variable.c. */
#include "expr/item.h"
#include "ruby/owner.h"

static u64 search_shape(struct rprof_machine *m, u32 id, const char *name, u32 len)
{
	struct rprof_reader *r = m->reader;

	if (!r->vm->shapes)
		rprof_give_up(m, RPROF_WHY_UNKNOWN);
	if (rprof_is_too_complex(r, id))
		return RPROF_IVAR_IN_TABLE;

	for_each_shape(shape, r, id)
		if (rprof_is_named(m, rprof_shape_name(r, shape), name, len))
			return RPROF_IVAR_FIRST - 1ULL + rprof_shape_count(r, shape);
	return RPROF_IVAR_NOT_SET;
}

/* Early releases of 3.2 have an rb_id_table, where a count precedes a pointer and not follows it. */
static u64 search_complex(struct rprof_machine *m, u64 table, const char *name, u32 len)
{
	struct rprof_reader *r = m->reader;

	if (rprof_word(r, table + ID_TABLE_USED) < rprof_word(r, table + ID_TABLE_ITEMS))
		return rprof_in_id_table(m, table, name, len);
	return rprof_in_st_table(m, table, name, len);
}

/* From Ruby 3.2 on. */
static u64 by_shape(struct rprof_machine *m, u64 flags, const char *name, u32 len)
{
	const u64 key = rprof_shape_key(flags);

	return rprof_recall(m, name, key) ?:
		       rprof_remember_of(m, 0, name, key, search_shape(m, key - 1, name, len));
}

/* Up to Ruby 3.1, a class gives each name its index for good, when an instance first uses it. */
static u64 by_class(struct rprof_machine *m, u64 class, const char *name, u32 len)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	u64 table, key, at, index = rprof_recall(m, name, class);

	if (index)
		return index;
	table = rprof_word(r, rprof_class_ext(r, rprof_real_class(m, class)) + l->ext_ivar_indices);
	if (!table)
		return RPROF_IVAR_NOT_SET;

	/* A name is missing for as long as the table does not grow. */
	key = table ^ rprof_word(r, table + l->st_bound) << 48;
	if (rprof_recall(m, name, key))
		return RPROF_IVAR_NOT_SET;
	at = rprof_in_st_table(m, table, name, len);
	if (!at)
		return rprof_remember(m, name, key, RPROF_IVAR_NOT_SET);

	index = rprof_word(r, at);
	if (l->index_entry_index != RPROF_ABSENT)
		index = rprof_int(r, index + l->index_entry_index);
	return rprof_remember(m, name, class, RPROF_IVAR_FIRST + index);
}

/* Like those that follow, this returns the variable's address, or 0. */
static u64 in_object(struct rprof_machine *m, u64 object, u64 flags, const char *name, u32 len)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	const bool embedded = rprof_is_embedded(l, flags);
	const u64 class = rprof_load(r, object + RBASIC_KLASS);
	const u64 where = rprof_has_shapes(l) ? by_shape(m, flags, name, len) :
						by_class(m, class, name, len);
	const u32 index = where - RPROF_IVAR_FIRST;

	/* An object may still be marked as embedded when it has a table. */
	if (where == RPROF_IVAR_IN_TABLE)
		return search_complex(m, rprof_load(r, object + l->object_ivars), name, len);
	if (where == RPROF_IVAR_NOT_SET ||
	    (embedded && !rprof_has_shapes(l) && index >= ROBJECT_EMBED_LEN_MAX))
		return 0;
	if (embedded)
		return object + ROBJECT_ARY + 8ULL * index;
	if (!rprof_has_shapes(l) && index >= rprof_int(r, object + l->object_nr_ivars))
		return 0;
	return rprof_load(r, object + l->object_ivars) + 8ULL * index;
}

static u64 in_class(struct rprof_machine *m, u64 class, u64 flags, const char *name, u32 len)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	const u64 ext = rprof_class_ext(r, class);
	u64 fields, where;

	if (l->ext_ivar_table != RPROF_ABSENT)
		return rprof_in_st_table(m, rprof_word(r, ext + l->ext_ivar_table), name, len);

	if (l->ext_ivars != RPROF_ABSENT) {
		where = by_shape(m, flags, name, len);
		fields = rprof_word(r, ext + l->ext_ivars);
		if (where == RPROF_IVAR_IN_TABLE)
			return search_complex(m, fields, name, len);
		return where == RPROF_IVAR_NOT_SET ? 0 : fields + 8 * (where - RPROF_IVAR_FIRST);
	}

	/* Ruby 4.0 keeps them in an imemo that is laid out like an object. */
	fields = rprof_word(r, ext + l->ext_fields_object);
	return fields ? in_object(m, fields, rprof_word(r, fields), name, len) : 0;
}

static u64 in_other(struct rprof_machine *m, u64 object, u64 flags, const char *name, u32 len)
{
	const struct rprof_layout *l = rprof_layout(m);
	struct rprof_reader *r = m->reader;
	u64 where = RPROF_IVAR_NOT_SET, ivars;

	if (!(flags & T_MASK) || (flags & T_MASK) > T_SYMBOL)
		rprof_give_up(m, RPROF_WHY_INVALID);
	else if (rprof_has_shapes(l))
		where = by_shape(m, flags, name, len);
	else if (flags & l->generic_ivars_mask)
		where = by_class(m, rprof_load(r, object + RBASIC_KLASS), name, len);
	if (where == RPROF_IVAR_NOT_SET)
		return 0;

	ivars = rprof_generic_ivars(m, object, flags);
	if (r->failure)
		return 0;
	if (l->ext_fields_object != RPROF_ABSENT) {
		flags = rprof_load(r, ivars);
		if ((flags & IMEMO_MASK) != IMEMO_FIELDS)
			rprof_give_up(m, RPROF_WHY_INVALID);
		return in_object(m, ivars, flags, name, len);
	}
	if (where == RPROF_IVAR_IN_TABLE)
		return search_complex(m, rprof_load(r, ivars), name, len);
	if (where - RPROF_IVAR_FIRST >= (u32)rprof_load(r, ivars))
		return 0;
	return ivars + GEN_IVTBL_VALUES + 8 * (where - RPROF_IVAR_FIRST);
}

void rprof_ivar(struct rprof_machine *m, struct rprof_item *item, const char *name, u32 len)
{
	u64 flags, value, at = 0;

	if (item->type != RPROF_T_HEAP) {
		/* These have forgotten which object they are. */
		if (item->type >= RPROF_T_STRING && item->type != RPROF_T_SYMBOL &&
		    item->type != RPROF_T_ID)
			rprof_give_up(m, RPROF_WHY_TYPE);
		item->type = RPROF_T_NIL;
		return;
	}

	flags = rprof_load(m->reader, item->word);
	if ((flags & T_MASK) == T_OBJECT)
		at = in_object(m, item->word, flags, name, len);
	else if ((flags & T_MASK) == T_CLASS || (flags & T_MASK) == T_MODULE)
		at = in_class(m, item->word, flags, name, len);
	else
		at = in_other(m, item->word, flags, name, len);

	value = at ? rprof_load(m->reader, at) : 0;
	if (!at || RUBY_IS_UNDEF(value))
		item->type = RPROF_T_NIL;
	else
		rprof_set_value(m, item, value);
}
