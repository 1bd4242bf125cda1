/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Recognises the tables and lists that CRuby keeps in variables that no symbol or layout names. */
#ifndef RPROF_INSPECT_HEAP_HIDDEN_H
#define RPROF_INSPECT_HEAP_HIDDEN_H

#include "inspect/heap/heap.h"

/* Each tells whether @address is such a thing, by what it holds. An empty one is not found. */
typedef bool recogniser(struct heap *heap, u64 address);

recogniser is_global_variable_table; /* an rb_id_table of rb_global_entry */
recogniser is_generic_variable_table; /* an st_table */
recogniser is_finalizer_table; /* an st_table */
recogniser is_method_id_table; /* an rb_id_table of method entries */
recogniser is_pinning_table; /* an st_table of classes or of method entries */
recogniser is_address_list; /* what rb_gc_register_address() keeps */
recogniser is_end_proc_list;

/* variable.c: struct rb_global_entry, struct rb_global_variable and struct trace_var */
#define GLOBAL_ENTRY_ID 8
#define GLOBAL_VARIABLE_DATA 8
#define GLOBAL_VARIABLE_GETTER 16
#define TRACE_VAR_DATA 16
#define TRACE_VAR_NEXT 24

/* gc.c: struct gc_list, after the address; eval_jump.c: struct end_proc_data */
#define ADDRESS_LIST_NEXT 8
#define END_PROC_DATA 8
#define END_PROC_NEXT 16
/* Far more than any program registers, and the end of a list that loops. */
#define MAX_LIST_NODES 1000000

/* Calls @visit with each word in @range that is the address of such a thing. */
void search_range(struct heap *heap, struct range range, recogniser *is_it,
		  void (*visit)(struct heap *heap, u64 address));

/* The same for the static variables of the VM's file. */
void search_statics(struct heap *heap, recogniser *is_it,
		    void (*visit)(struct heap *heap, u64 address));

#endif
