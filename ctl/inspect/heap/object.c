// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes the line of one object, and reads the types that are simple. See objspace_dump.c. */
#include <math.h>

#include "inspect/heap/blocks.h"
#include "inspect/heap/object.h"
#include "inspect/heap/variables.h"
#include "lib/text.h"

/* A longer string has no "value". */
#define MAX_VALUE_BYTES (1 << 20)
/* No object is as large as this, in 512 GB, and no reader of a dump need expect it. */
#define MAX_MEMSIZE (1ULL << 39)

/* string.c */
#define RSTRING_AUX 32
#define STR_NOFREE FL_USER(18)
#define RSTRING_FSTR FL_USER(17)

#define RREGEXP_SRC 24

/* encindex.h */
enum {
	ENCINDEX_UTF_16BE = 3,
	ENCINDEX_UTF_16LE,
	ENCINDEX_UTF_32BE,
	ENCINDEX_UTF_32LE,
	ENCINDEX_UTF_16,
	ENCINDEX_UTF_32,
};

/* The others are numbered as they are loaded. */
static const char *const encodings[] = {
	NULL,	    "UTF-8",  "US-ASCII", "UTF-16BE", "UTF-16LE", "UTF-32BE",
	"UTF-32LE", "UTF-16", "UTF-32",	  "UTF8-MAC", "EUC-JP",	  "Windows-31J",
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

/* Like Ruby, this gives the value only if it is ASCII. */
static void put_content(struct heap *heap, u64 string, u64 flags)
{
	const struct rprof_bytes bytes = rprof_string(&heap->reader, string);
	char *copy;

	put_count(&heap->out, "bytesize", bytes.len);
	if (bytes.len > MAX_VALUE_BYTES || is_wide(flags) || heap->reader.failure)
		return;
	copy = buffer_reserve(&heap->name, bytes.len);
	if (!rprof_copy(heap->reader.memory, copy, bytes.address & INT64_MAX, bytes.len)) {
		tear(heap);
	} else if (text_is_ascii(copy, bytes.len)) {
		put(&heap->out, ", \"value\":\"");
		put_escaped(&heap->out, copy, bytes.len);
		put(&heap->out, "\"");
	}
}

static u64 read_string(struct heap *heap, const struct object *object)
{
	const u64 flags = object->flags;
	const u32 encoding = RUBY_ENCODING(flags);
	const bool embedded = !(flags & RSTRING_NOEMBED);
	const bool shared = !embedded && flags & heap->layout->elts_shared_mask;
	const u64 aux = embedded ? 0 : peek(heap, object->address + RSTRING_AUX);
	const bool owns = !embedded && !shared && !(flags & STR_NOFREE);

	put_if(&heap->out, "embedded", embedded);
	put_if(&heap->out, "fstring", flags & RSTRING_FSTR);
	put_if(&heap->out, "shared", shared);
	if (shared)
		refer(heap, aux, "(shared)");
	else
		put_content(heap, object->address, flags);
	if (owns && aux != peek(heap, object->address + heap->layout->string_len))
		put_count(&heap->out, "capacity", aux);
	if (encoding && encoding < ARRAY_SIZE(encodings))
		put_string(&heap->out, "encoding", encodings[encoding]);
	return owns ? aux + terminator_bytes(encoding) : 0;
}

static u64 read_symbol(struct heap *heap, const struct object *object)
{
	const u64 string = peek(heap, object->address + RSYMBOL_FSTR);

	put_content(heap, string, rprof_flags(&heap->reader, string));
	refer(heap, string, "(name)");
	return 0;
}

static u64 read_plain(struct heap *heap, const struct object *object)
{
	const struct variables variables =
		visit_object_variables(heap, object->address, object->flags, refer);

	put_count(&heap->out, "ivars", variables.count);
	return variables.bytes;
}

static u64 read_float(struct heap *heap, const struct object *object)
{
	const u64 bits = peek(heap, object->address + RBASIC_SIZEOF);
	char text[32];
	double value;

	memcpy(&value, &bits, sizeof(value));
	snprintf(text, sizeof(text), "%#g", value);
	if (isinf(value))
		strcpy(text, value < 0 ? "-Inf" : "Inf");
	put_string(&heap->out, "value", isnan(value) ? "NaN" : text);
	return 0;
}

static u64 read_bignum(struct heap *heap, const struct object *object)
{
	if (object->flags & BIGNUM_EMBED_FLAG)
		return 0;
	return peek(heap, object->address + RBASIC_SIZEOF) * SIZEOF_BDIGIT;
}

/* A Rational or a Complex. */
static u64 read_pair(struct heap *heap, const struct object *object)
{
	refer_words(heap, object->address + RBASIC_SIZEOF, 2, refer, NULL);
	return 0;
}

/* Its pattern starts with the address of the compiled program. */
static u64 read_regexp(struct heap *heap, const struct object *object)
{
	const u64 pattern = peek(heap, object->address + RBASIC_SIZEOF);

	refer(heap, peek(heap, object->address + RREGEXP_SRC), ".source");
	return pattern ? block_size(heap, pattern) + block_size(heap, peek(heap, pattern)) : 0;
}

static u64 read_match(struct heap *heap, const struct object *object)
{
	refer(heap, peek(heap, object->address + RBASIC_SIZEOF), ".string");
	refer(heap, peek(heap, object->address + heap->series.match_regexp), ".regexp");
	return 0;
}

static u64 read_file(struct heap *heap, const struct object *object)
{
	const u64 io = peek(heap, object->address + RBASIC_SIZEOF);
	s32 fd;

	if (!io)
		return 0;
	fd = peek_int(heap, io + heap->series.io_fd);
	put(&heap->out, fd < 0 ? ", \"fd\":-" : ", \"fd\":");
	put_number(&heap->out, fd < 0 ? 1 : fd);
	return block_scan(heap, io);
}

static const struct {
	const char *name;
	type_reader *read;
	bool generic; /* its instance variables are in the VM's table */
} types[T_MASK + 1] = {
	[T_OBJECT] = { "OBJECT", read_plain },
	[T_CLASS] = { "CLASS", read_class },
	[T_MODULE] = { "MODULE", read_class },
	[T_ICLASS] = { "ICLASS", read_class },
	[T_IMEMO] = { "IMEMO", read_imemo },
	[T_DATA] = { "DATA", read_data },
	[T_STRUCT] = { "STRUCT", read_struct },
	[T_STRING] = { "STRING", read_string, true },
	[T_ARRAY] = { "ARRAY", read_array, true },
	[T_HASH] = { "HASH", read_hash, true },
	[T_SYMBOL] = { "SYMBOL", read_symbol, true },
	[T_FLOAT] = { "FLOAT", read_float, true },
	[T_BIGNUM] = { "BIGNUM", read_bignum, true },
	[T_RATIONAL] = { "RATIONAL", read_pair, true },
	[T_COMPLEX] = { "COMPLEX", read_pair, true },
	[T_REGEXP] = { "REGEXP", read_regexp, true },
	[T_MATCH] = { "MATCH", read_match, true },
	[T_FILE] = { "FILE", read_file, true },
};

const char *type_name(u64 flags)
{
	return types[flags & T_MASK].name ?: "UNKNOWN";
}

static void put_gc_flags(struct buffer *out, const struct gc_bits *bits, u32 bit)
{
	const bool protected = !test_bit(bits->unprotected, bit);
	const bool uncollectible = test_bit(bits->uncollectible, bit);
	const bool marked = test_bit(bits->marked, bit);

	if (!protected && !uncollectible && !marked)
		return;
	put(out, ", \"flags\":{");
	if (protected)
		put(out, "\"wb_protected\":true, ");
	if (protected && uncollectible)
		put(out, "\"old\":true, ");
	if (uncollectible)
		put(out, "\"uncollectible\":true, ");
	if (marked)
		put(out, "\"marked\":true, ");
	out->len -= strlen(", ");
	put(out, "}");
}

void object_put(struct heap *heap, const struct object *object, const struct gc_bits *bits)
{
	const u64 type = object->flags & T_MASK;
	struct buffer *out = &heap->out;
	u64 bytes = 0;

	edges_start(heap, object->address, 0);
	if (type != T_IMEMO)
		heap->class = peek(heap, object->address + RBASIC_KLASS);
	put(out, "{\"address\":");
	put_address(out, object->address);
	put_string(out, "type", type_name(object->flags));
	put_count(out, "slot_size", object->slot_size);
	if (!is_immediate(heap->class) && edges_want(heap, heap->class)) {
		put_key(out, "class");
		put_address(out, heap->class);
	}
	put_if(out, "frozen", object->flags & FL_FREEZE);

	if (types[type].generic && has_generic_variables(heap, object->flags))
		bytes = refer_generic_variables(heap, object->address, object->flags);
	if (types[type].read)
		bytes += types[type].read(heap, object);
	if (!types[type].read || bytes >= MAX_MEMSIZE)
		tear(heap);

	edges_put(heap);
	put_count(out, "memsize", object->slot_size + (heap->reader.failure ? 0 : bytes));
	put_gc_flags(out, bits, gc_bit(heap, object->address));
	put(out, "}\n");
}
