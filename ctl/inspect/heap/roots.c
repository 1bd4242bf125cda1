// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Lists the roots; see gc_mark_roots() in gc.c and rb_vm_mark() in vm.c. */
#include <stdlib.h>

#include "inspect/heap/blocks.h"
#include "inspect/heap/edges.h"
#include "inspect/heap/hidden.h"
#include "inspect/heap/names.h"
#include "inspect/heap/pages.h"
#include "inspect/heap/roots.h"
#include "inspect/heap/stack.h"
#include "inspect/ruby/threads.h"

/* Deeper than any program nests its modules. Those beyond are reached through their parents. */
#define MAX_NESTING 64
/* symbol.h: rb_symbols_t */
#define SYMBOLS_WORDS 4
/* gc.c: the list of addresses is among the fields that follow the GC's count. */
#define AFTER_GC_COUNT 256

/* A module is entered only by its own name, so each is entered once. @path has that name. */
static void refer_constants_in(struct heap *heap, u64 module, struct buffer *path, int depth)
{
	const u64 table = class_table_of(&heap->reader, module, CLASS_CONSTANTS);
	const size_t len = path->len;
	struct id_entries at = {};

	while (id_entries_next(&heap->reader, table, &at)) {
		const u64 value = peek(heap, at.value + CONST_ENTRY_VALUE);
		const u64 type = live_flags(heap, value) & T_MASK;
		const char *own = type ? symbol_name(heap, at.serial) : NULL;

		if (!own)
			continue;
		path->len = len;
		if (depth)
			put(path, "::");
		put(path, own);
		*buffer_reserve(path, 1) = '\0';
		refer(heap, value, path->data);
		if ((type == T_CLASS || type == T_MODULE) && value != module &&
		    depth < MAX_NESTING && !strcmp(path->data, class_path(heap, value) ?: ""))
			refer_constants_in(heap, value, path, depth + 1);
	}
}

/* The GC has no such roots. It reaches them from Object, but a person starts from their names. */
static void refer_constants(struct heap *heap)
{
	struct buffer path = {};

	refer_constants_in(heap, object_class(&heap->reader, heap->ruby), &path, 0);
	free(path.data);
}

/* Each node has an object at @data, and the next node at @next. */
static void refer_list(struct heap *heap, u64 node, u32 data, u32 next, const char *name)
{
	for (int i = 0; i < MAX_LIST_NODES && node && !heap->reader.failure; i++) {
		refer_if_live(heap, peek(heap, node + data), name);
		node = peek(heap, node + next);
	}
}

/* A variable's data is its value or, if C code defined it, the address of its value. */
static void refer_global_table(struct heap *heap, u64 table)
{
	struct id_entries at = {};

	while (id_entries_next(&heap->reader, table, &at)) {
		const u64 variable = peek(heap, at.value);
		u64 data = peek(heap, variable + GLOBAL_VARIABLE_DATA);

		if (!is_immediate(data) && address_state(heap, data) == SLOT_OUTSIDE)
			data = glance(heap, data);
		refer_if_live(heap, data, symbol_name(heap, at.serial));
		refer_list(heap, peek(heap, variable + heap->series.global_trace), TRACE_VAR_DATA,
			   TRACE_VAR_NEXT, "(trace_var)");
	}
}

static void refer_globals(struct heap *heap)
{
	search_statics(heap, is_global_variable_table, refer_global_table);
	heap->unknown = !heap->certain.count;
}

static void visit_threads(struct heap *heap, void (*visit)(struct heap *, u64, const char *))
{
	const struct rprof_layout *l = heap->layout;
	const struct thread_list list = ruby_threads(&heap->reader);
	bool torn = heap->reader.failure;

	for (size_t i = 0; i < list.count; i++) {
		u64 name = 0;
		char *title;

		/* One thread that ends meanwhile is no reason to lose the others. */
		heap->reader = heap_aside(heap);
		if (l->thread_name != RPROF_ABSENT)
			name = peek(heap, list.threads[i] + l->thread_name);
		if (!is_immediate(name)) {
			put(&heap->name, "thread \"");
			name_string(heap, name);
			put(&heap->name, "\"");
		} else if (i) {
			put(&heap->name, "thread ");
			put_number(&heap->name, i + 1);
		} else {
			put(&heap->name, "main thread");
		}
		title = xstrdup(buffer_take(&heap->name));
		visit(heap, list.threads[i], title);
		torn |= !!heap->reader.failure;
		free(title);
	}
	free(list.threads);
	if (torn)
		tear(heap);
}

static void refer_thread(struct heap *heap, u64 thread, const char *title)
{
	const struct rprof_layout *l = heap->layout;
	const u64 ec = peek(heap, thread + l->thread_ec);
	const u64 fiber = peek(heap, ec + l->ec_fiber);
	char *prefix = xasprintf("%s → ", title);

	/* No header has a fiber's structure, but each ec is part of one. */
	if (fiber && !heap->fiber_ec)
		heap->fiber_ec = ec - fiber;
	block_claim(heap, fiber);
	refer_if_live(heap, peek(heap, thread + l->thread_self), title);
	refer_frames(heap, ec, prefix);
	free(prefix);
}

static void refer_threads(struct heap *heap)
{
	visit_threads(heap, refer_thread);
}

static void refer_machine_context(struct heap *heap, u64 thread, const char *title)
{
	refer_native_stack(heap, peek(heap, thread + heap->layout->thread_ec), title);
}

static void refer_native_stacks(struct heap *heap)
{
	visit_threads(heap, refer_machine_context);
}

static struct range vm_range(const struct heap *heap)
{
	return (struct range){ heap->ruby->vm.vm, heap->ruby->vm.vm + heap->layout->vm_sizeof };
}

static void refer_box(struct heap *heap, u32 member)
{
	const u64 box = member == RPROF_ABSENT ? 0 : peek(heap, heap->ruby->vm.vm + member);

	if (could_be_block(heap, box))
		refer_words(heap, box, heap->layout->box_sizeof / WORD, refer_if_live, NULL);
}

/* A ractor starts with its object. */
static void refer_ractor(struct heap *heap, u64 thread, const char *title)
{
	const struct rprof_layout *l = heap->layout;
	const u64 ractor = l->thread_ractor == RPROF_ABSENT ? 0 :
							      peek(heap, thread + l->thread_ractor);

	if (ractor && peek(heap, ractor + l->ractor_main_thread) == thread)
		refer_if_live(heap, peek(heap, ractor), NULL);
}

static void refer_vm(struct heap *heap)
{
	const struct rprof_layout *l = heap->layout;

	refer_words(heap, heap->ruby->vm.vm, l->vm_sizeof / WORD, refer_if_live, NULL);
	refer_words(heap, heap->ruby->vm.symbols, SYMBOLS_WORDS, refer_if_live, "(symbol table)");
	refer_box(heap, l->vm_root_box);
	refer_box(heap, l->vm_main_box);
	search_range(heap, vm_range(heap), is_method_id_table, refer_id_table);
	search_range(heap, vm_range(heap), is_pinning_table, refer_st_table);
	if (!heap->reader.failure)
		visit_threads(heap, refer_ractor);
}

static void refer_address_list(struct heap *heap, u64 node)
{
	for (int i = 0; i < MAX_LIST_NODES && node && !heap->reader.failure; i++) {
		refer_if_live(heap, glance(heap, peek(heap, node)), NULL);
		node = peek(heap, node + ADDRESS_LIST_NEXT);
	}
}

static void refer_c_globals(struct heap *heap)
{
	const u64 count = heap->ruby->vm.gc_count;

	search_range(heap,
		     heap->series.vm_has_address_list ?
			     vm_range(heap) :
			     (struct range){ count, count + AFTER_GC_COUNT },
		     is_address_list, refer_address_list);
}

static void refer_end_proc_list(struct heap *heap, u64 node)
{
	refer_list(heap, node, END_PROC_DATA, END_PROC_NEXT, NULL);
}

static void refer_end_procs(struct heap *heap)
{
	search_statics(heap, is_end_proc_list, refer_end_proc_list);
}

static void refer_finalizers(struct heap *heap)
{
	search_range(heap, (struct range){ heap->page_list, heap->ruby->vm.gc_count },
		     is_finalizer_table, refer_st_table);
}

/* Of two paths that are equally short, heap why shows the one from the earlier kind. */
static const struct {
	const char *name;
	void (*refer)(struct heap *heap);
} kinds[] = {
	{ "constants", refer_constants },   { "global_tbl", refer_globals },
	{ "threads", refer_threads },	    { "vm", refer_vm },
	{ "global_list", refer_c_globals }, { "end_proc", refer_end_procs },
	{ "finalizers", refer_finalizers }, { "machine_context", refer_native_stacks },
};

unsigned int roots_put(struct heap *heap)
{
	unsigned int torn = 0;

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		edges_start(heap, 0);
		kinds[i].refer(heap);
		line_start_root(heap, kinds[i].name);
		edges_put(heap);
		line_end_root(heap);
		torn += !!heap->reader.failure;
	}
	return torn;
}
