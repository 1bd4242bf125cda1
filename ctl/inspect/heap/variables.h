/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Lists an object's instance variables, wherever this Ruby keeps them. */
#ifndef RPROF_INSPECT_HEAP_VARIABLES_H
#define RPROF_INSPECT_HEAP_VARIABLES_H

#include "inspect/heap/edges.h"

/* Names by index. */
struct name_list {
	u32 count;
	const char *names[];
};

struct variables {
	u64 count;
	u64 bytes; /* outside the object's slot */
};

/* Of a T_OBJECT, or of the imemo that holds another object's. */
struct variables visit_object_variables(struct heap *heap, u64 object, u64 flags,
					edge_visitor *visit);

/* Of a class or a module, with its class variables; in Ruby 4.0, nothing. */
struct variables visit_class_variables(struct heap *heap, u64 class, edge_visitor *visit);

/* Notes the owners in the VM's table of the variables of all other objects. */
void generic_variables_load(struct heap *heap, u64 table);

/* Whether an object of some other type has any. */
static inline bool has_generic_variables(const struct heap *heap, u64 flags)
{
	const u32 id = flags >> SHAPE_FLAG_SHIFT;

	if (!heap->series.field_objects)
		return flags & FL_EXIVAR;
	return id & (SHAPE_ID_OFFSET_MASK | heap->layout->complex_shape_mask);
}

/* Adds those as references, and returns their bytes. */
u64 refer_generic_variables(struct heap *heap, u64 object, u64 flags);

/* The members of a Struct class, as in ".name". */
const struct name_list *struct_members(struct heap *heap, u64 class);

#endif
