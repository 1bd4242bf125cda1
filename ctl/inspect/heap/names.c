// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The names of the target's things, escaped for JSON. */
#include <limits.h>
#include <stdlib.h>

#include "inspect/heap/names.h"
#include "ruby/line.h"

/* Longer than any name that a person wrote. */
#define MAX_NAME 1024
/* Enough to tell one key of a cache from another. */
#define MAX_KEY 60
/* Of singleton classes and included modules above a class; and the end of a chain that loops. */
#define MAX_SUPERS 10000

/* Copies at most @max bytes of a String, or its last ones, and tells how long it is. */
static u64 read_string(const struct heap *heap, u64 string, u64 *to, u32 max, bool last)
{
	struct rprof_reader r = heap_aside(heap);
	const struct rprof_bytes bytes = rprof_string(&r, string);
	const u32 len = min_t(u64, bytes.len, max);

	rprof_read_bytes(&r, to, bytes.address + (last ? bytes.len - len : 0), len);
	return r.failure ? 0 : bytes.len;
}

static void put_target_string(struct buffer *buffer, const struct heap *heap, u64 string, u32 max)
{
	u64 text[MAX_NAME / WORD];
	const u64 len = read_string(heap, string, text, max, false);

	put_escaped(buffer, (const char *)text, min_t(u64, len, max));
	if (len > max)
		put(buffer, "...");
}

void name_string(struct heap *heap, u64 string)
{
	put_target_string(&heap->name, heap, string, MAX_KEY);
}

static const char *remember(struct heap *heap, struct memo *memo, u64 key, u64 string)
{
	struct buffer buffer = {};

	put_target_string(&buffer, heap, string, MAX_NAME);
	buffer_take(&buffer);
	return memo_set(memo, key, xreallocarray(buffer.data, strlen(buffer.data) + 1, 1));
}

const char *symbol_name(struct heap *heap, u64 serial)
{
	const char *name = memo_get(&heap->symbols, serial);

	if (!name) {
		struct rprof_reader r = heap_aside(heap);

		name = remember(heap, &heap->symbols, serial, rprof_symbol_name(&r, serial));
	}
	/* The VM makes IDs for its own use, which have no name. */
	return *name ? name : "(hidden)";
}

const char *class_path(struct heap *heap, u64 class)
{
	const char *name = memo_get(&heap->class_names, class);

	if (!name) {
		struct rprof_reader r = heap_aside(heap);
		const struct rprof_owner owner = rprof_owner(&r, class);

		name = remember(heap, &heap->class_names, class, owner.singleton ? 0 : owner.name);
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
		put(name, "\\\"");
		name_string(heap, object);
		put(name, "\\\"");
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
	u64 text[NAME_MAX / WORD + 1] = {};
	const char *start = (const char *)text, *file;
	size_t len;
	s32 line;

	len = read_string(heap, rprof_iseq_path(&r, body), text, NAME_MAX, true);
	len = min_t(size_t, len, NAME_MAX);
	file = memrchr(start, '/', len);
	file = file ? file + 1 : start;
	put_escaped(&heap->name, file, start + len - file);

	line = pc ? rprof_line(&r, body, pc) : (s32)rprof_int(&r, body + l->body_first_line);
	if (line > 0) {
		put(&heap->name, ":");
		put_number(&heap->name, line);
	}
}
