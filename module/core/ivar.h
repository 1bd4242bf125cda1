/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reads instance variables. */
#ifndef RPROF_CORE_IVAR_H
#define RPROF_CORE_IVAR_H

#include "core/item.h"

/*
 * The way to one variable in all the plain objects that share a key. It is remembered under the
 * variable's name less its first byte, and inverted so that it is never 0.
 */
union rprof_route {
	u64 answer;
	struct {
		u32 index;
		u16 pointer_at; /* where the object points to its variables; 0 if it embeds them */
		u16 count_at; /* where it says how many it has room for, if objects differ in that */
	};
};

/* Its shape or, in a Ruby without them, its class; and whether its variables are embedded. */
static __always_inline u64 rprof_route_key(struct rprof_reader *r, u64 object, u64 flags)
{
	if (flags >> SHAPE_FLAG_SHIFT)
		return flags & (~0ULL << SHAPE_FLAG_SHIFT | ROBJECT_STORAGE_FLAGS);
	return rprof_load(r, object + RBASIC_KLASS) | !(flags & ROBJECT_STORAGE_FLAGS);
}

/* Returns the variable's address, or 0. */
static __always_inline u64 rprof_follow_route(struct rprof_reader *r, u64 object,
					      union rprof_route route)
{
	if (!route.pointer_at)
		return object + ROBJECT_ARY + 8ULL * route.index;
	if (route.count_at && route.index >= (u32)rprof_load(r, object + route.count_at))
		return 0;
	return rprof_load(r, object + route.pointer_at) + 8ULL * route.index;
}

/* A variable that was never set has no address, or holds undef. */
static __always_inline void rprof_set_ivar(struct rprof_machine *m, struct rprof_item *item, u64 at)
{
	u64 value;

	item->type = RPROF_T_NIL;
	if (!at)
		return;
	value = rprof_load(m->reader, at);
	if (!RUBY_IS_UNDEF(value))
		rprof_set_value(m, item, value);
}

/* Replaces @item with its instance variable. */
void rprof_ivar(struct rprof_machine *m, struct rprof_item *item, const char *name, u32 len);

#endif
