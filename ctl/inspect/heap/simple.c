// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the types that take a few lines each. */
#include <math.h>

#include "inspect/heap/blocks.h"
#include "inspect/heap/object.h"
#include "inspect/heap/variables.h"

#define RREGEXP_SRC 24

u64 read_plain(struct heap *heap, const struct object *object)
{
	const struct variables variables =
		visit_object_variables(heap, object->address, object->flags, refer);

	remark_count(heap, "ivars", variables.count);
	return variables.bytes;
}

u64 read_float(struct heap *heap, const struct object *object)
{
	const u64 bits = slot_word(object, RBASIC_SIZEOF);
	char text[32];
	double value;

	memcpy(&value, &bits, sizeof(value));
	snprintf(text, sizeof(text), "%#g", value);
	if (isinf(value))
		strcpy(text, value < 0 ? "-Inf" : "Inf");
	else if (isnan(value))
		strcpy(text, "NaN");
	remark_text(heap, "value", text);
	return 0;
}

u64 read_bignum(struct heap *heap, const struct object *object)
{
	if (object->flags & BIGNUM_EMBED_FLAG)
		return 0;
	return slot_word(object, RBASIC_SIZEOF) * SIZEOF_BDIGIT;
}

/* A Rational or a Complex. */
u64 read_pair(struct heap *heap, const struct object *object)
{
	refer(heap, slot_word(object, RBASIC_SIZEOF), NULL);
	refer(heap, slot_word(object, RBASIC_SIZEOF + WORD), NULL);
	return 0;
}

/* Its pattern starts with the address of the compiled program. */
u64 read_regexp(struct heap *heap, const struct object *object)
{
	const u64 pattern = slot_word(object, RBASIC_SIZEOF);

	refer(heap, slot_word(object, RREGEXP_SRC), ".source");
	return pattern ? block_size(heap, pattern) + block_size(heap, peek(heap, pattern)) : 0;
}

u64 read_match(struct heap *heap, const struct object *object)
{
	refer(heap, slot_word(object, RBASIC_SIZEOF), ".string");
	refer(heap, slot_word(object, heap->series.match_regexp), ".regexp");
	return 0;
}

u64 read_file(struct heap *heap, const struct object *object)
{
	const u64 io = slot_word(object, RBASIC_SIZEOF);
	s32 fd;

	if (!io)
		return 0;
	fd = peek_int(heap, io + heap->series.io_fd);
	if (fd >= 0)
		remark_count(heap, "fd", fd);
	else if (!heap->packed)
		put(&heap->out, KEY("fd") "-1");
	return block_scan(heap, io);
}
