// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads a class, a module, or the iclass that stands for an included module. */
#include "inspect/heap/names.h"
#include "inspect/heap/object.h"
#include "inspect/heap/variables.h"

/* constant.h: rb_const_entry_t */
#define CONST_ENTRY_FILE 16

/* vm_callinfo.h: struct rb_class_cc_entries, whose entries are two words each. */
#define CCS_LEN 4
#define CCS_CME 8
#define CCS_ENTRIES 16

static u64 ext_member(struct heap *heap, u64 class, u32 member)
{
	const struct rprof_layout *l = heap->layout;

	if (member == RPROF_ABSENT)
		return 0;
	if (l->class_ext_ptr == RPROF_ABSENT)
		return peek(heap, class + l->class_ext + member);
	return peek(heap, peek(heap, class + l->class_ext_ptr) + member);
}

static u64 read_methods(struct heap *heap, u64 table)
{
	struct id_entries at = {};

	while (id_entries_next(&heap->reader, table, &at))
		refer(heap, at.value, method_name(heap, at.serial));
	return id_table_bytes(&heap->reader, table);
}

static u64 read_constants(struct heap *heap, u64 table)
{
	struct id_entries at = {};

	while (id_entries_next(&heap->reader, table, &at)) {
		refer(heap, peek(heap, at.value + CONST_ENTRY_VALUE), symbol_name(heap, at.serial));
		refer(heap, peek(heap, at.value + CONST_ENTRY_FILE), NULL);
	}
	return id_table_bytes(&heap->reader, table);
}

u64 read_call_caches(struct heap *heap, u64 table)
{
	struct id_entries at = {};

	while (id_entries_next(&heap->reader, table, &at)) {
		const u64 cme = peek(heap, at.value + CCS_CME), entries = at.value + CCS_ENTRIES;

		if (is_outdated_method(heap, cme))
			continue;
		refer_if_live(heap, cme, NULL);
		refer_words(heap, heap->series.cache_objects ? entries : peek(heap, entries),
			    2ULL * peek_int(heap, at.value + CCS_LEN), refer_if_live, NULL);
	}
	return id_table_bytes(&heap->reader, table);
}

static u64 read_caches(struct heap *heap, u64 class)
{
	const struct rprof_layout *l = heap->layout;
	const u64 calls = ext_member(heap, class, l->ext_call_caches);

	if (!heap->series.cache_objects)
		return read_call_caches(heap, calls);
	refer_if_live(heap, calls, NULL);
	refer_if_live(heap, ext_member(heap, class, l->ext_cvar_caches), NULL);
	return 0;
}

/* An iclass shares its module's methods, unless it is where a prepend has moved them. */
static u64 read_iclass(struct heap *heap, u64 iclass)
{
	const u64 methods = rprof_class_methods(&heap->reader, iclass);
	u64 bytes = read_methods(heap, ext_member(heap, iclass, heap->layout->ext_callables));

	if (!heap->class || methods != rprof_class_methods(&heap->reader, heap->class))
		bytes += read_methods(heap, methods);
	return bytes;
}

static void put_names(struct heap *heap, u64 class, bool singleton)
{
	const char *name = class_path(heap, singleton ? class_real(heap, class) : class);

	if (name && singleton)
		tell_text(heap, "real_class_name", LINE_NAME, name);
	else if (name)
		tell_text(heap, "name", LINE_NAME, name);
	tell_if(heap, "singleton", LINE_SINGLETON, singleton);
}

u64 read_class(struct heap *heap, const struct object *object)
{
	const struct rprof_layout *l = heap->layout;
	const u64 class = object->address, type = object->flags & T_MASK;
	const bool singleton = type == T_CLASS && object->flags & l->class_singleton_mask;
	const u64 super = rprof_class_super(&heap->reader, class);
	u64 bytes = l->class_ext_ptr != RPROF_ABSENT ? l->ext_sizeof : 0;

	if (super) {
		remark_address(heap, "superclass", super);
		refer(heap, super, "(superclass)");
	}
	bytes += read_caches(heap, class);
	if (type == T_ICLASS)
		return bytes + read_iclass(heap, class);

	put_names(heap, class, singleton);
	bytes += read_constants(heap, ext_member(heap, class, l->ext_constants));
	bytes += visit_class_variables(heap, class, refer).bytes;
	bytes += read_methods(heap, rprof_class_methods(&heap->reader, class));
	refer(heap, ext_member(heap, class, l->ext_fields_object), SILENT_EDGE);
	refer(heap, ext_member(heap, class, l->ext_path), "(name)");
	if (singleton)
		refer(heap, ext_member(heap, class, l->ext_attached), "(attached object)");
	return bytes;
}
