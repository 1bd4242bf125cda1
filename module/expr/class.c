// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Answers questions about a value's class. */
#include "expr/item.h"
#include "ruby/owner.h"

const char *const rprof_class_path = "name";

u64 rprof_real_class(struct rprof_machine *m, u64 class)
{
	for (;;) {
		const u64 flags = rprof_flags(m->reader, class);

		if ((flags & T_MASK) != T_CLASS && (flags & T_MASK) != T_ICLASS) {
			rprof_give_up(m, RPROF_WHY_INVALID);
			return 0;
		}
		if ((flags & T_MASK) == T_CLASS && !(flags & rprof_layout(m)->class_singleton_mask))
			return class;
		class = rprof_class_super(m->reader, class);
	}
}

void rprof_set_class_name(struct rprof_machine *m, struct rprof_item *item, u64 class)
{
	u64 name = rprof_recall(m, rprof_class_path, class);

	if (!name) {
		const struct rprof_owner owner = rprof_owner(m->reader, class);

		if (!owner.singleton && owner.name)
			name = rprof_remember_of(m, class, rprof_class_path, class, owner.name);
	}
	if (name)
		rprof_set_string(m, item, RPROF_T_CLASS, name);
	else
		rprof_set_text(item, RPROF_T_CLASS, "");
}

bool rprof_is_called(struct rprof_machine *m, u64 class, const char *name, u32 len)
{
	struct rprof_item own;

	rprof_set_class_name(m, &own, class);
	return rprof_spells(m, &own, name, len);
}

/* The class of a value that is not RPROF_T_HEAP, then those of its ancestors that not all have. */
static const char *const *ancestors_of(enum rprof_type type)
{
	static const char *const ancestors[][4] = {
		[RPROF_T_NIL] = { "NilClass" },
		[RPROF_T_FALSE] = { "FalseClass" },
		[RPROF_T_TRUE] = { "TrueClass" },
		[RPROF_T_INTEGER] = { "Integer", "Numeric", "Comparable" },
		[RPROF_T_FLOAT] = { "Float", "Numeric", "Comparable" },
		[RPROF_T_STRING] = { "String", "Comparable" },
		[RPROF_T_SYMBOL] = { "Symbol", "Comparable" },
		[RPROF_T_CLASS] = { "Class", "Module" },
		[RPROF_T_WORD] = { "String", "Comparable" },
		[RPROF_T_ID] = { "Symbol", "Comparable" },
		[RPROF_T_ARRAY] = { "Array", "Enumerable" },
		[RPROF_T_HASH] = { "Hash", "Enumerable" },
	};

	return ancestors[type][0] ? ancestors[type] : ancestors[RPROF_T_NIL];
}

void rprof_class_of(struct rprof_machine *m, struct rprof_item *item)
{
	if (item->type == RPROF_T_HEAP)
		item->word = rprof_real_class(m, rprof_load(m->reader, item->word + RBASIC_KLASS));
	else
		rprof_set_text(item, RPROF_T_CLASS, ancestors_of(item->type)[0]);
}

static bool inherits(struct rprof_machine *m, u64 class, const char *name, u32 len)
{
	struct rprof_reader *r = m->reader;

	for (; class && !r->failure; class = rprof_class_super(m->reader, class)) {
		const bool included = (rprof_flags(r, class) & T_MASK) == T_ICLASS;

		if (rprof_is_called(m, included ? rprof_word(r, class + RBASIC_KLASS) : class, name,
				    len))
			return true;
	}
	return false;
}

bool rprof_is_a(struct rprof_machine *m, struct rprof_item *item, const struct rprof_op *op)
{
	static const char *const roots[] = { "Object", "Kernel", "BasicObject", NULL };
	const char *name = rprof_op_text(m, op);
	u64 class;

	if (item->type != RPROF_T_HEAP)
		return rprof_is_listed(ancestors_of(item->type), name) ||
		       rprof_is_listed(roots, name);

	class = rprof_word(m->reader, item->word + RBASIC_KLASS);
	if (!class) {
		rprof_give_up(m, RPROF_WHY_INVALID);
		return false;
	}
	/* A module may be included at any time, but never leaves. */
	return rprof_recall(m, name, class) || (inherits(m, class, name, op->len) &&
						rprof_remember(m, name, class, RPROF_FACT_YES));
}

static bool is_left_to_core(struct rprof_machine *m, u64 class, const char *core,
			    const char *method)
{
	for (; class && !m->reader->failure; class = rprof_class_super(m->reader, class)) {
		if (rprof_is_called(m, class, core, strlen(core)))
			return true;
		if (rprof_in_id_table(m, rprof_class_methods(m->reader, class), method,
				      strlen(method)))
			return false;
	}
	return false;
}

void rprof_expect_core(struct rprof_machine *m, u64 class, const char *core, const char *method)
{
	/* An object that Ruby keeps to itself has no class. */
	u64 answer = class ? rprof_recall(m, method, class) : RPROF_FACT_YES;

	if (!answer)
		answer = rprof_remember(m, method, class,
					is_left_to_core(m, class, core, method) ? RPROF_FACT_YES :
										  RPROF_FACT_NO);
	if (answer != RPROF_FACT_YES)
		rprof_give_up(m, RPROF_WHY_RUBY_CODE);
}
