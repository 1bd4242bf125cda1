// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads classes and shapes, and names the class or module that owns a method. */
#include "ruby/chain.h"
#include "ruby/owner.h"

#define OWNER_READS 8

static __always_inline u64 class_ext(struct rprof_chain *c, u64 class)
{
	const struct rprof_layout *l = &c->vm->layout;

	if (l->class_ext_ptr != RPROF_ABSENT)
		return rprof_chain_word(c, class + l->class_ext_ptr);
	return class + l->class_ext;
}

u64 rprof_class_ext(struct rprof_reader *r, u64 class)
{
	return class_ext(rprof_slow_chain(r), class);
}

u64 rprof_class_super(struct rprof_reader *r, u64 class)
{
	const struct rprof_layout *l = &r->vm->layout;

	if (l->class_super == RPROF_ABSENT)
		return rprof_word(r, rprof_class_ext(r, class) + l->ext_super);
	return rprof_word(r, class + l->class_super);
}

u64 rprof_class_methods(struct rprof_reader *r, u64 class)
{
	const struct rprof_layout *l = &r->vm->layout;

	if (l->class_methods != RPROF_ABSENT)
		return rprof_word(r, class + l->class_methods);
	return rprof_word(r, rprof_class_ext(r, class) + l->ext_methods);
}

u32 rprof_shape_count(struct rprof_reader *r, u64 shape)
{
	const struct rprof_layout *l = &r->vm->layout;

	if (l->shape_next_field != RPROF_ABSENT)
		return (u16)rprof_int(r, shape + l->shape_next_field);
	return rprof_int(r, shape + l->shape_next_index);
}

bool rprof_is_too_complex(struct rprof_reader *r, u32 id)
{
	const struct rprof_layout *l = &r->vm->layout;

	if (l->complex_shape_mask != RPROF_ABSENT)
		return id & l->complex_shape_mask;
	return (u8)rprof_int(r, rprof_shape_at(r->vm, id) + l->shape_kind) == l->complex_shape_kind;
}

/* Up to Ruby 3.1, a class's instance variables are in an st_table, in order of insertion. */
static __always_inline u64 ivar_in_table(struct rprof_chain *c, u64 table, u32 serial)
{
	struct rprof_st_entries entries;
	u64 entry;

	if (!table)
		return 0;

	entries = rprof_chain_st_entries(c, table);
	for (entry = entries.first; entries.count-- && rprof_chain_turn(c, 1);
	     entry += ST_ENTRY_SIZEOF) {
		if (rprof_id_serial(rprof_chain_word(c, entry + ST_ENTRY_KEY)) == serial &&
		    rprof_chain_word(c, entry) != ST_ENTRY_DELETED)
			return rprof_chain_word(c, entry + ST_ENTRY_RECORD);
	}
	return 0;
}

/* In Ruby 3.2 its shape says where they are; see rb_shape_get_iv_index() in shape.c. */
static u64 ivar_by_shape(struct rprof_reader *r, u64 class, u64 ivars, u32 serial)
{
	u32 id = rprof_word(r, class) >> SHAPE_FLAG_SHIFT;

	for_each_shape(shape, r, id)
		if (rprof_shape_name(r, shape) == serial)
			return rprof_word(r, ivars + 8 * (rprof_shape_count(r, shape) - 1ULL));
	return 0;
}

/* A member of the class's ext or, in a Ruby without it, the hidden instance variable. */
static __always_inline u64 class_member(struct rprof_chain *c, u64 class, u32 member, u32 serial)
{
	const struct rprof_layout *l = &c->vm->layout;
	const u64 ext = class_ext(c, class);

	if (member != RPROF_ABSENT)
		return rprof_chain_word(c, ext + member);
	if (l->ext_ivar_table != RPROF_ABSENT)
		return ivar_in_table(c, rprof_chain_word(c, ext + l->ext_ivar_table), serial);
	if (!c->quick)
		return ivar_by_shape(c->r, class, rprof_chain_word(c, ext + l->ext_ivars), serial);
	rprof_chain_refuse(c);
	return 0;
}

static __always_inline u64 permanent_name(struct rprof_chain *c, u64 class)
{
	const struct rprof_layout *l = &c->vm->layout;
	u32 bit = l->ext_permanent_bit;

	if (bit != RPROF_ABSENT &&
	    !(rprof_chain_int(c, class_ext(c, class) + bit / 8) >> bit % 8 & 1))
		return 0;
	return class_member(c, class, l->ext_path, c->vm->classpath_serial);
}

static __always_inline bool is_class_or_module(u64 flags)
{
	return (flags & T_MASK) == T_CLASS || (flags & T_MASK) == T_MODULE;
}

/* See rb_gen_method_owner_name() in vm_backtrace.c of Ruby 3.4. */
static __always_inline struct rprof_owner read_owner(struct rprof_chain *c, u64 class)
{
	const struct rprof_layout *l = &c->vm->layout;
	u64 flags = rprof_chain_flags(c, class);
	struct rprof_owner owner = {};

	if ((flags & T_MASK) == T_CLASS && flags & l->class_singleton_mask) {
		owner.singleton = true;
		class = class_member(c, class, l->ext_attached, c->vm->attached_serial);
		flags = rprof_chain_flags(c, class);
	}

	if (is_class_or_module(flags)) {
		owner.name = permanent_name(c, class);
		owner.anonymous = !owner.name;
	} else if ((flags & T_MASK) == T_MOVED) {
		rprof_chain_refuse(c);
	}
	return owner;
}

struct rprof_owner rprof_owner(struct rprof_reader *r, u64 class)
{
	const struct rprof_layout *l = &r->vm->layout;

	rprof_charge(r, OWNER_READS);
	/* A first try follows no shapes. */
	if (l->ext_attached == RPROF_ABSENT && l->ext_ivar_table == RPROF_ABSENT)
		return read_owner(rprof_slow_chain(r), class);
	return rprof_follow(r, read_owner, class);
}
