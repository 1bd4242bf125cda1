// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Makes the lines of objects, around what the reader of each type adds. See objspace_dump.c. */
#include "inspect/heap/object.h"
#include "inspect/heap/variables.h"

/* No object is as large as this, in 512 GB, and no reader of a dump need expect it. */
#define MAX_MEMSIZE (1ULL << 39)

/* More than the members that every line starts with, or ends with. */
#define MAX_FIXED_BYTES 256

/* What the lines of one page have in common. */
struct run {
	const struct gc_bits *bits;
	struct stem stem;
	const struct phrase *heads; /* by type: what follows the address, up to the class */
};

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

#define FLAGS(members) KEY("flags") "{" members "}"
#define PROTECTED "\"wb_protected\":true"
#define OLD PROTECTED ", \"old\":true, " UNCOLLECTIBLE
#define UNCOLLECTIBLE "\"uncollectible\":true"
#define MARKED "\"marked\":true"

static noinline char *write_unsettled(char *to, const struct gc_bits *bits, u32 bit)
{
	const bool uncollectible = test_bit(bits->uncollectible, bit);
	const bool marked = test_bit(bits->marked, bit);

	if (!test_bit(bits->unprotected, bit)) {
		if (uncollectible)
			return write_text(to, FLAGS(OLD));
		return marked ? write_text(to, FLAGS(PROTECTED ", " MARKED)) :
				write_text(to, FLAGS(PROTECTED));
	}
	if (uncollectible)
		return write_text(to,
				  marked ? FLAGS(UNCOLLECTIBLE ", " MARKED) : FLAGS(UNCOLLECTIBLE));
	return marked ? write_text(to, FLAGS(MARKED)) : to;
}

static noinline void spell_kind(struct heap *heap, u64 flags, u8 kind)
{
	tell_text(heap, "type", LINE_TYPE, type_name(flags));
	if ((flags & T_MASK) == T_IMEMO)
		tell_text(heap, "imemo_type", LINE_DETAIL, imemo_name(heap, flags));
	/* Its detail is the name of its own type. */
	heap->known_kinds[kind] = kind != T_DATA;
}

static void end_packed(struct heap *heap, const struct object *object, u64 class, u64 memsize)
{
	const u8 type = object->flags & T_MASK;
	const u8 kind = type == T_IMEMO ? T_MASK + 1 + ((object->flags & IMEMO_MASK) >> FL_USHIFT) :
					  type;
	char *to;

	/* A root's line has the kind 0, which is no object's type. */
	if (unlikely(!heap->known_kinds[kind]))
		spell_kind(heap, object->flags, kind);
	to = buffer_extend(&heap->out, 1 + sizeof(struct packed_object));
	*to = PACKED_OBJECT;
	*(struct packed_object *)(to + 1) =
		(struct packed_object){ object->address, class, memsize, kind };
}

static void end_json(struct heap *heap, u64 memsize, const struct gc_bits *bits)
{
	const u32 bit = gc_bit(heap, heap->object);
	char *to;

	to = write_text(buffer_reserve(&heap->out, MAX_FIXED_BYTES), KEY("memsize"));
	to = write_number(to, memsize);
	if (likely(test_bit(bits->settled, bit)))
		to = write_text(to, FLAGS(OLD ", " MARKED) "}\n");
	else
		to = write_text(write_unsettled(to, bits, bit), "}\n");
	heap->out.len = to - heap->out.data;
}

/* In one piece, which takes half as long as a member at a time. */
static __always_inline void start_json(struct buffer *out, const struct run *run,
				       const struct object *object, u64 class,
				       const struct page *class_page)
{
	char *to = buffer_reserve(out, MAX_FIXED_BYTES);

	to = write_address(write_text(to, OBJECT_LINE "0x"), &run->stem, object->address);
	to = write_phrase(to, &run->heads[object->flags & T_MASK]);
	if (class_page) {
		to = write_address(write_text(to, KEY("class") "\"0x"), &class_page->stem, class);
		*to++ = '"';
	}
	if (object->flags & FL_FREEZE)
		to = write_text(to, KEY("frozen") "true");
	out->len = to - out->data;
}

/* Returns the bytes outside the slot. */
static __always_inline u64 put_object(struct heap *heap, const struct run *run,
				      const struct object *object)
{
	const u64 type = object->flags & T_MASK;
	const struct page *class_page = NULL;
	u64 bytes = 0;

	edges_start(heap, object->address);
	if (type != T_IMEMO) {
		heap->class = slot_word(object, RBASIC_KLASS);
		if (!is_immediate(heap->class))
			class_page = edges_want(heap, heap->class);
	}
	if (!heap->packed)
		start_json(&heap->out, run, object, heap->class, class_page);

	if (types[type].generic && has_generic_variables(heap, object->flags))
		bytes = refer_generic_variables(heap, object->address, object->flags);
	if (types[type].read)
		bytes += types[type].read(heap, object);
	if (!types[type].read || bytes >= MAX_MEMSIZE)
		tear(heap);

	edges_put(heap);
	if (heap->reader.failure)
		bytes = 0;
	if (heap->packed)
		end_packed(heap, object, class_page ? heap->class : 0, object->slot_size + bytes);
	else
		end_json(heap, object->slot_size + bytes, run->bits);
	return bytes;
}

static const struct phrase *heads_of(u32 slot_size)
{
	static struct phrase heads[T_MASK + 1];
	static u32 last_size;

	for (u32 type = 0; slot_size != last_size && type <= T_MASK; type++) {
		char *to = write_text(heads[type].text, "\"" KEY("type") "\"");

		to = write_text(write_text(to, type_name(type)), "\"" KEY("slot_size"));
		heads[type].len = write_number(to, slot_size) - heads[type].text;
	}
	last_size = slot_size;
	return heads;
}

/* Reading an object may add pages, so the page is known by its number. */
bool objects_put(struct heap *heap, struct slot_range *slots, struct tally *tally)
{
	static u64 copy[(MAX_PAGE_BYTES + MIN_SLOT_COPY) / WORD];
	const struct page *page = &heap->pages[slots->page];
	const struct run run = { slots->bits, page->stem, heads_of(page->slot_size) };
	struct object object = { .address = page->start + slots->first * page->slot_size,
				 .words = copy,
				 .slot_size = page->slot_size };
	const u64 before = tally->objects;
	u32 slot = slots->first;

	if (!rprof_copy(heap->memory, copy, object.address, (slots->end - slot) * object.slot_size))
		return false;
	for (; slot < slots->end && heap->out.len < FLUSH_BYTES;
	     slot++, object.address += object.slot_size, object.words += object.slot_size / WORD) {
		object.flags = *object.words;
		if (slot_state(heap, object.address, object.flags, run.bits) != SLOT_LIVE)
			continue;
		if ((object.flags & T_MASK) == T_DATA && !slots->scans &&
		    data_needs_scan(heap, &object)) {
			set_bit(heap->pages[slots->page].wanted, slot);
			continue;
		}
		set_bit(heap->pages[slots->page].written, slot);
		tally->outside_bytes += put_object(heap, &run, &object);
		tally->objects++;
		if (unlikely(heap->reader.failure))
			tally->torn++;
	}
	tally->slot_bytes += (tally->objects - before) * object.slot_size;
	slots->first = slot;
	return true;
}
