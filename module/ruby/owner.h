/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads classes and shapes, and names the class or module that owns a method. */
#ifndef RPROF_RUBY_OWNER_H
#define RPROF_RUBY_OWNER_H

#include "ruby/reader.h"

struct rprof_owner {
	u64 name; /* a String, or 0 where a label shows no owner */
	bool singleton;
	bool anonymous; /* it has no name, but a constant may yet give it one */
};

struct rprof_owner rprof_owner(struct rprof_reader *r, u64 class);

/* @names ends in NULL. */
static inline bool rprof_is_listed(const char *const *names, const char *name)
{
	while (*names && strcmp(*names, name))
		names++;
	return *names;
}

/* Its rb_classext_t. */
u64 rprof_class_ext(struct rprof_reader *r, u64 class);
u64 rprof_class_super(struct rprof_reader *r, u64 class);
/* Its rb_id_table, which may be 0. */
u64 rprof_class_methods(struct rprof_reader *r, u64 class);

/* From Ruby 3.2 on, an object's shape says where its instance variables are; see shape.c. */
static inline bool rprof_has_shapes(const struct rprof_layout *l)
{
	return l->shape_sizeof != RPROF_ABSENT;
}

static inline u64 rprof_shape_at(const struct rprof_vm *vm, u32 id)
{
	return vm->shapes + (u64)(id & SHAPE_ID_OFFSET_MASK) * vm->layout.shape_sizeof;
}

/* Gives @shape the address of the shape @id, and then that of each ancestor. It changes @id. */
#define for_each_shape(shape, r, id)                                                           \
	for (u64 shape;                                                                        \
	     (shape = rprof_shape_at((r)->vm, id)), (id) != INVALID_SHAPE_ID && !(r)->failure; \
	     (id) = rprof_int(r, shape + (r)->vm->layout.shape_parent))

/* The serial of the name that it adds. */
static inline u64 rprof_shape_name(struct rprof_reader *r, u64 shape)
{
	return rprof_id_serial(rprof_word(r, shape + r->vm->layout.shape_name));
}

/* How many variables it has. If it adds one, that is the last. */
u32 rprof_shape_count(struct rprof_reader *r, u64 shape);
/* Then the variables are in a table. */
bool rprof_is_too_complex(struct rprof_reader *r, u32 id);

static inline bool rprof_is_embedded(const struct rprof_layout *l, u64 flags)
{
	if (l->object_heap_mask != RPROF_ABSENT)
		return !(flags & l->object_heap_mask);
	return flags & l->object_embedded_mask;
}

#endif
