// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads an Array, a Hash, a Struct or a Set, and names each item as Ruby code would reach it. */
#include "inspect/heap/names.h"
#include "inspect/heap/object.h"
#include "inspect/heap/variables.h"

#define RARRAY_AUX 24

/* internal/hash.h */
#define AR_TABLE_MAX_SIZE 8

/* internal/struct.h */
#define RSTRUCT_PTR 24

/* internal/set_table.h; an entry is a hash and a key. */
#define SET_ENTRIES_START 24
#define SET_ENTRIES_BOUND 32
#define SET_ENTRIES 40

u64 read_array(struct heap *heap, const struct object *object)
{
	const struct rprof_layout *l = heap->layout;
	const u64 array = object->address, flags = object->flags;
	const bool embedded = flags & RARRAY_EMBED_FLAG;
	const u64 len = embedded ? rprof_bit_field(flags, l->array_embedded_len_mask) :
				   slot_word(object, l->array_len);

	tell_count(heap, "length", LINE_LENGTH, len);
	remark_if(heap, "embedded", embedded);
	if (!embedded && flags & l->elts_shared_mask) {
		remark_if(heap, "shared", len);
		refer(heap, slot_word(object, RARRAY_AUX), "(shared)");
		return 0;
	}
	refer_items(heap, embedded ? array + l->array_embedded : slot_word(object, l->array_ptr),
		    len);

	if (embedded || flags & heap->series.transient_array_flag)
		return 0;
	/* One that others share counts them where its capacity was. */
	return WORD * (flags & heap->series.array_root_flag ? len : slot_word(object, RARRAY_AUX));
}

static void refer_pair(struct heap *heap, u64 key, u64 value)
{
	refer(heap, key, "(key)");
	if (is_immediate(value))
		return;
	name_key(heap, key);
	refer(heap, value, buffer_take(&heap->name));
}

static u64 read_large_hash(struct heap *heap, u64 table)
{
	struct st_cursor at = {};

	tell_count(heap, "size", LINE_LENGTH, st_count(&heap->reader, table));
	while (st_table_next(&heap->reader, table, &at))
		refer_pair(heap, at.key, at.value);
	return st_bytes(&heap->reader, table);
}

/* A deleted pair has Qundef for a key, and keeps its value; see ar_clear_entry() in hash.c. */
static u64 read_small_hash(struct heap *heap, u64 flags, u64 pairs, bool is_inline)
{
	const u32 words = heap->series.hash_pair_words;
	struct items items;
	const u64 *pair;

	tell_count(heap, "size", LINE_LENGTH, RHASH_AR_TABLE_SIZE(flags));
	if (!pairs)
		return 0;
	items_start(&items, &heap->reader, pairs, RHASH_AR_TABLE_BOUND(flags), words);
	while ((pair = items_next(&items)))
		if (!RUBY_IS_UNDEF(pair[words - 2]))
			refer_pair(heap, pair[words - 2], pair[words - 1]);
	return is_inline ? 0 : AR_TABLE_MAX_SIZE * words * WORD;
}

u64 read_hash(struct heap *heap, const struct object *object)
{
	const u64 hash = object->address, flags = object->flags;
	const u64 ifnone = peek(heap, hash + heap->series.hash_default);
	const bool is_inline = heap->ruby->vm.habits & RPROF_HABIT_INLINE_HASHES;
	const u64 outside = is_inline ? 0 : peek(heap, hash + RBASIC_SIZEOF);
	u64 bytes;

	if (!(flags & RHASH_ST_TABLE_FLAG))
		bytes = read_small_hash(heap, flags,
					is_inline ? hash + RHASH_INLINE_PAIRS : outside, is_inline);
	else if (is_inline)
		bytes = read_large_hash(heap, hash + RHASH_INLINE_TABLE) - ST_TABLE_SIZEOF;
	else
		bytes = read_large_hash(heap, outside);

	if (flags & RHASH_PROC_DEFAULT)
		remark_address(heap, "default", ifnone);
	refer(heap, ifnone, flags & RHASH_PROC_DEFAULT ? ".default_proc" : ".default");
	return bytes;
}

u64 read_struct(struct heap *heap, const struct object *object)
{
	const u64 address = object->address, flags = object->flags;
	const u64 embedded_len = rprof_bit_field(flags, heap->series.struct_len_mask);
	const u64 len = embedded_len ?: peek(heap, address + RBASIC_SIZEOF);
	const u64 values = embedded_len ? address + RBASIC_SIZEOF :
					  peek(heap, address + RSTRUCT_PTR);
	const struct name_list *members = struct_members(heap, heap->class);
	u64 bytes = embedded_len ? 0 : len * WORD;
	struct items items;
	const u64 *item;

	items_start(&items, &heap->reader, values, len, 1);
	for (u64 i = 0; (item = items_next(&items)); i++) {
		if (i < members->count)
			refer(heap, *item, members->names[i]);
		else
			refer_item(heap, *item, i);
	}

	if (!has_generic_variables(heap, flags))
		return bytes;
	if (!heap->series.field_objects || flags & RSTRUCT_GEN_FIELDS)
		return bytes + refer_generic_variables(heap, address, flags);
	refer(heap, peek(heap, embedded_len ? values + len * WORD : address + RSTRUCT_FIELDS_OBJ),
	      SILENT_EDGE);
	return bytes;
}

u64 read_set(struct heap *heap, u64 table)
{
	const u64 entries = peek(heap, table + SET_ENTRIES);
	const u64 start = peek(heap, table + SET_ENTRIES_START);
	struct items items;
	const u64 *entry;

	if (!entries)
		return 0;
	items_start(&items, &heap->reader, entries + 2 * WORD * start,
		    peek(heap, table + SET_ENTRIES_BOUND) - start, 2);
	while ((entry = items_next(&items)))
		if (entry[0] != ST_ENTRY_DELETED)
			refer(heap, entry[1], "(member)");
	return 2 * WORD << (peek_int(heap, table) & 63);
}
