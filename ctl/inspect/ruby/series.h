/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How the series of Ruby differ, where a layout cannot tell. No other file compares a version. */
#ifndef RPROF_INSPECT_RUBY_SERIES_H
#define RPROF_INSPECT_RUBY_SERIES_H

#include <rprof/alloc.h>

#include "base/port.h"

struct series {
	bool listed; /* any other has the rules of the last before it, and its heap is refused */
	bool untested;
	u32 habits; /* enum rprof_habit */
	bool thread_has_conds; /* two condition variables, which share their place only on glibc */
	bool hides_internals; /* backtraces show all of Ruby's own Ruby code as C */

	/*
	 * gc.c and, from 3.4, gc/default/default.c: rb_objspace_t, its size pools or heaps, struct
	 * heap_page and rb_ractor_newobj_cache_t. The module checks the pools' slot sizes each time
	 * that it reads their counters.
	 */
	struct rprof_allocator allocator;
	bool compacts;
	u8 moved_destination; /* struct RMoved */
	u8 page_shift;
	u8 page_start;
	u8 page_flags;
	bool darray_pages; /* the sorted pages follow their count and capacity */
	bool vm_has_address_list; /* rb_gc_register_address() keeps it there, not in the objspace */

	/* internal/hash.h, internal/array.h and internal/struct.h */
	u8 hash_default;
	u8 hash_pair_words;
	u64 array_root_flag;
	u64 transient_array_flag;
	u64 struct_len_mask;

	/* ractor_core.h: sync.recv_queue, and struct rb_ractor_basket. */
	u8 ractor_queue;
	u8 basket_size; /* 0 where the queue is a list */
	u8 basket_type;
	u8 basket_message;

	u8 fiber_self; /* cont.c: rb_context_t */
	u8 match_regexp; /* rmatch.h: struct RMatch */
	u8 io_fd; /* io.h: rb_io_t */
	u8 global_trace; /* variable.c: struct rb_global_variable */
	u8 next_mutex; /* thread_sync.c: rb_mutex_t */
	u8 method_words; /* proc.c: those of a struct METHOD that are objects */
	u8 cache_counts; /* how many numbers add up to an iseq's count of inline caches */

	bool complex_st_tables; /* a shape that is too complex never has an rb_id_table */
	bool declared_marking; /* a T_DATA's type may list its references' offsets */
	bool weak_call_caches; /* only those of super and of refinements hold their method */
	bool ec_keeps_stack_end; /* a fiber that is left does not move it out of the ec */
	bool cache_objects; /* a class's tables of caches are objects, with the entries inline */
	bool typed_data_flag; /* an object's flags tell whether its data is typed */
	bool renumbered_imemos;
	bool field_objects; /* what is no T_OBJECT keeps its instance variables in an imemo */
};

struct series series_of(unsigned int version);

#endif
