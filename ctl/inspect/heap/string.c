// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads a String or a Symbol. */
#include "inspect/heap/object.h"
#include "lib/text.h"

/* A longer string has no "value". */
#define MAX_VALUE_BYTES (1 << 20)

/* string.c */
#define RSTRING_AUX 32
#define STR_NOFREE FL_USER(18)
#define RSTRING_FSTR FL_USER(17)

/* encindex.h */
enum {
	ENCINDEX_UTF_16BE = 3,
	ENCINDEX_UTF_16LE,
	ENCINDEX_UTF_32BE,
	ENCINDEX_UTF_32LE,
	ENCINDEX_UTF_16,
	ENCINDEX_UTF_32,
};

#define ENCODING(name) PHRASE(KEY("encoding") "\"" name "\"")

/* The others are numbered as they are loaded. */
static const struct phrase encodings[] = {
	PHRASE(""),	      ENCODING("UTF-8"),    ENCODING("US-ASCII"), ENCODING("UTF-16BE"),
	ENCODING("UTF-16LE"), ENCODING("UTF-32BE"), ENCODING("UTF-32LE"), ENCODING("UTF-16"),
	ENCODING("UTF-32"),   ENCODING("UTF8-MAC"), ENCODING("EUC-JP"),	  ENCODING("Windows-31J"),
};

static bool is_wide(u64 flags)
{
	const u32 encoding = RUBY_ENCODING(flags);

	return encoding >= ENCINDEX_UTF_16BE && encoding <= ENCINDEX_UTF_32;
}

/* TERM_LEN() in string.c */
static u32 terminator_bytes(u32 encoding)
{
	if (encoding == ENCINDEX_UTF_16BE || encoding == ENCINDEX_UTF_16LE)
		return 2;
	return encoding == ENCINDEX_UTF_32BE || encoding == ENCINDEX_UTF_32LE ? 4 : 1;
}

static __always_inline void put_value(struct buffer *out, const char *text, size_t len)
{
	const size_t before = out->len;

	put(out, KEY("value") "\"");
	if (put_if_plain(out, text, len))
		return;
	if (text_is_ascii(text, len))
		put_escaped(out, text, len);
	else
		out->len = before;
}

/* Like Ruby, this gives the value only if it is ASCII. A query looks no further than it shows. */
static __always_inline void put_content(struct heap *heap, const struct object *object,
					struct rprof_bytes bytes, u64 flags)
{
	const u64 len = heap->packed ? min_t(u64, bytes.len, VALUE_SHOWN + 1) : bytes.len;
	const u64 offset = bytes.address - object->address;
	const char *text;

	remark_count(heap, "bytesize", bytes.len);
	if (len > MAX_VALUE_BYTES || is_wide(flags) || heap->reader.failure)
		return;
	if (offset < object->slot_size && offset + len <= object->slot_size)
		text = (const char *)object->words + offset;
	else
		text = view_bytes(heap, bytes.address, len, buffer_reserve(&heap->name, len));
	if (!text)
		tear(heap);
	else if (!heap->packed)
		put_value(&heap->out, text, len);
	else if (text_is_ascii(text, len))
		pack_text(&heap->out, LINE_VALUE, text, len);
}

/* As string_bytes(). */
static struct rprof_bytes own_bytes(const struct rprof_layout *l, const struct object *string)
{
	struct rprof_bytes bytes = { string->address + l->string_embedded,
				     slot_word(string, l->string_len) };

	if (string->flags & RSTRING_NOEMBED)
		bytes.address = slot_word(string, l->string_ptr);
	else if (l->string_embedded_len_mask != RPROF_ABSENT)
		bytes.len = rprof_bit_field(string->flags, l->string_embedded_len_mask);
	return bytes;
}

u64 read_string(struct heap *heap, const struct object *object)
{
	const u64 flags = object->flags;
	const u32 encoding = RUBY_ENCODING(flags);
	const bool embedded = !(flags & RSTRING_NOEMBED);
	const bool shared = !embedded && flags & heap->layout->elts_shared_mask;
	const u64 aux = embedded ? 0 : slot_word(object, RSTRING_AUX);
	const bool owns = !embedded && !shared && !(flags & STR_NOFREE);

	remark_if(heap, "embedded", embedded);
	remark_if(heap, "fstring", flags & RSTRING_FSTR);
	remark_if(heap, "shared", shared);
	if (shared)
		refer(heap, aux, "(shared)");
	else
		put_content(heap, object, own_bytes(heap->layout, object), flags);
	if (owns && aux != slot_word(object, heap->layout->string_len))
		remark_count(heap, "capacity", aux);
	if (!heap->packed && encoding < ARRAY_SIZE(encodings))
		put_phrase(&heap->out, &encodings[encoding]);
	return owns ? aux + terminator_bytes(encoding) : 0;
}

u64 read_symbol(struct heap *heap, const struct object *object)
{
	const u64 string = slot_word(object, RSYMBOL_FSTR);
	const u64 flags = is_immediate(string) ? 0 : peek(heap, string);

	if ((flags & T_MASK) == T_STRING)
		put_content(heap, object, string_bytes(&heap->reader, string, flags), flags);
	else
		tear(heap);
	refer(heap, string, "(name)");
	return 0;
}
