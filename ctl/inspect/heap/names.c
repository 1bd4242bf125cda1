// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The names of the target's things. */
#include <limits.h>
#include <stdlib.h>

#include "inspect/heap/names.h"
#include "lib/array.h"
#include "ruby/line.h"

/* Longer than any name that a person wrote. */
#define MAX_NAME 1024
/* Enough to tell one key of a cache from another. */
#define MAX_KEY 60
/* Of singleton classes and included modules above a class; and the end of a chain that loops. */
#define MAX_SUPERS 10000

/* Each name has a # before it, which makes a method's name of it. */
struct symbol_chunk {
	const char *names[ID_ENTRY_UNIT];
};

/* At most @max bytes of a String, or its last ones, until the next read. @len gets its length. */
static __always_inline const char *view_string(const struct heap *heap, u64 string, u32 max,
					       bool last, u64 *len)
{
	static char spare[MAX_NAME];
	struct rprof_reader r = heap_aside(heap);
	const u64 flags = is_immediate(string) ? 0 : glance(heap, string);
	struct rprof_bytes bytes;
	const char *text;
	u32 shown;

	*len = 0;
	if ((flags & T_MASK) != T_STRING)
		return "";
	bytes = string_bytes(&r, string, flags);
	shown = min_t(u64, bytes.len, max);
	text = view_bytes(heap, bytes.address + (last ? bytes.len - shown : 0), shown, spare);
	if (!text || r.failure)
		return "";
	*len = bytes.len;
	return text;
}

static void put_target_string(struct buffer *buffer, const struct heap *heap, u64 string, u32 max)
{
	u64 len;
	const char *text = view_string(heap, string, max, false, &len);

	put_without_nuls(buffer, text, min_t(u64, len, max));
	if (len > max)
		put(buffer, "...");
}

void name_string(struct heap *heap, u64 string)
{
	put_target_string(&heap->name, heap, string, MAX_KEY);
}

/* Returns a copy of what heap->name has from @start on, and takes that from it. */
static const char *move_name(struct heap *heap, size_t start, char *to)
{
	memcpy(to, heap->name.data + start, heap->name.len - start);
	heap->name.len = start;
	return to;
}

/* 0 if there is none. */
static __always_inline u64 array_item(const struct heap *heap, u64 array, u64 index)
{
	const struct rprof_layout *l = heap->layout;
	const u64 flags = is_immediate(array) ? 0 : glance(heap, array);

	if ((flags & T_MASK) != T_ARRAY)
		return 0;
	if (flags & RARRAY_EMBED_FLAG)
		return index < rprof_bit_field(flags, l->array_embedded_len_mask) ?
			       glance(heap, array + l->array_embedded + index * WORD) :
			       0;
	if (index >= glance(heap, array + l->array_len))
		return 0;
	return glance(heap, glance(heap, array + l->array_ptr) + index * WORD);
}

/* As rprof_symbol_name(), which takes four times as long. */
static noinline const char *learn_symbol(struct heap *heap, u64 serial)
{
	const u64 ids = glance(heap, heap->ruby->vm.symbols + SYMBOLS_IDS);
	const u64 number = serial / ID_ENTRY_UNIT, index = serial % ID_ENTRY_UNIT;
	const u64 string = array_item(heap, array_item(heap, ids, number), index * ID_ENTRY_SIZE);
	const size_t start = heap->name.len;
	struct symbol_chunk **chunk;

	put(&heap->name, "#");
	put_target_string(&heap->name, heap, string, MAX_NAME);
	/* The VM makes IDs for its own use, which have no name. */
	if (heap->name.len == start + 1) {
		heap->name.len = start;
		return "#(hidden)";
	}
	while (heap->nr_symbol_chunks <= number)
		array_append(heap->symbols, heap->nr_symbol_chunks, NULL);
	chunk = &heap->symbols[number];
	*chunk = *chunk ?: memo_alloc(&heap->symbol_names, sizeof(**chunk));
	(*chunk)->names[index] =
		move_name(heap, start, memo_alloc(&heap->symbol_names, heap->name.len - start + 1));
	return (*chunk)->names[index];
}

const char *method_name(struct heap *heap, u64 serial)
{
	const u64 number = serial / ID_ENTRY_UNIT;
	const struct symbol_chunk *chunk = number < heap->nr_symbol_chunks ? heap->symbols[number] :
									     NULL;

	return (chunk ? chunk->names[serial % ID_ENTRY_UNIT] : NULL) ?: learn_symbol(heap, serial);
}

const char *symbol_name(struct heap *heap, u64 serial)
{
	return method_name(heap, serial) + 1;
}

const char *class_path(struct heap *heap, u64 class)
{
	const char *name = memo_get(&heap->class_names, class);

	if (!name) {
		struct rprof_reader r = heap_aside(heap);
		const struct rprof_owner owner = rprof_owner(&r, class);
		const size_t start = heap->name.len;

		put_target_string(&heap->name, heap, owner.singleton ? 0 : owner.name, MAX_NAME);
		name = move_name(heap, start,
				 memo_add(&heap->class_names, class, heap->name.len - start + 1));
	}
	return *name ? name : NULL;
}

u64 class_real(const struct heap *heap, u64 class)
{
	struct rprof_reader r = heap_aside(heap);

	for (int i = 0; i < MAX_SUPERS && class; i++, class = rprof_class_super(&r, class)) {
		const u64 flags = rprof_flags(&r, class);

		if ((flags & T_MASK) == T_CLASS && !(flags & heap->layout->class_singleton_mask))
			return class;
	}
	return 0;
}

static void name_immediate(struct heap *heap, u64 value)
{
	struct buffer *name = &heap->name;

	if (value & 1) {
		const int64_t number = (int64_t)value >> 1;

		put(name, number < 0 ? "-" : "");
		put_number(name, llabs(number));
	} else if ((u8)value == RUBY_SYMBOL_FLAG) {
		put(name, ":");
		put(name, symbol_name(heap, rprof_id_serial(value >> RUBY_SPECIAL_SHIFT)));
	} else if (value == RUBY_TRUE || !value) {
		put(name, value ? "true" : "false");
	} else {
		put(name, RUBY_IS_NIL(value) ? "nil" : "#<Float>");
	}
}

static void name_object(struct heap *heap, u64 object)
{
	const u64 type = glance(heap, object) & T_MASK;
	struct buffer *name = &heap->name;

	if (type == T_STRING) {
		put(name, "\"");
		name_string(heap, object);
		put(name, "\"");
	} else if (type == T_SYMBOL) {
		put(name, ":");
		name_string(heap, glance(heap, object + RSYMBOL_FSTR));
	} else if ((type == T_CLASS || type == T_MODULE) && class_path(heap, object)) {
		put(name, class_path(heap, object));
	} else {
		const u64 class = class_real(heap, glance(heap, object + RBASIC_KLASS));

		put(name, "#<");
		put(name, class_path(heap, class) ?: "anonymous");
		put(name, ">");
	}
}

void name_key(struct heap *heap, u64 key)
{
	put(&heap->name, "[");
	if (is_immediate(key))
		name_immediate(heap, key);
	else
		name_object(heap, key);
	put(&heap->name, "]");
}

void name_place(struct heap *heap, u64 iseq, u64 pc)
{
	const struct rprof_layout *l = heap->layout;
	struct rprof_reader r = heap_aside(heap);
	const u64 body = rprof_iseq_body(&r, iseq);
	const char *start, *file;
	u64 len;
	s32 line;

	start = view_string(heap, rprof_iseq_path(&r, body), NAME_MAX, true, &len);
	len = min_t(size_t, len, NAME_MAX);
	file = memrchr(start, '/', len);
	file = file ? file + 1 : start;
	put_without_nuls(&heap->name, file, start + len - file);

	line = pc ? rprof_line(&r, body, pc) : (s32)rprof_int(&r, body + l->body_first_line);
	if (line > 0) {
		put(&heap->name, ":");
		put_number(&heap->name, line);
	}
}
