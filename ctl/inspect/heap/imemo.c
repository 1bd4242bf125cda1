// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the VM's internal objects; see gc_mark_imemo() in gc.c, and rb_iseq_mark() in iseq.c. */
#include "inspect/heap/object.h"
#include "inspect/heap/stack.h"
#include "inspect/heap/variables.h"
#include "ruby/frame.h"

/* vm_core.h: rb_env_t */
#define ENV_ISEQ 8
#define ENV_EP 16
#define ENV_VALUES 24
#define ENV_SIZE 32

/* vm_core.h: struct rb_iseq_param_keyword */
#define KEYWORD_REQUIRED 4
#define KEYWORD_DEFAULTS 24

/* iseq.h: a catch table is packed, so its entries follow a count of four bytes. */
#define CATCH_ENTRIES 4
#define CATCH_ENTRY_WORDS 4
#define CATCH_ENTRY_ISEQ 1

/* vm_core.h: union iseq_inline_storage_entry, and struct rb_call_data. */
#define CACHE_WORDS 2
#define CALL_DATA_WORDS 2

/* vm_callinfo.h: struct rb_callcache */
#define CALLCACHE_CLASS 8
#define CALLCACHE_CME 16

/* method.h */
#define METHOD_ENTRY_INVALIDATED FL_USER(9)

static u64 read_env(struct heap *heap, const struct object *object)
{
	const u64 iseq = slot_word(object, ENV_ISEQ), ep = slot_word(object, ENV_EP);
	const u64 values = slot_word(object, ENV_VALUES);
	const u32 size = slot_word(object, ENV_SIZE);
	struct locals locals;
	struct items items;
	const u64 *value;

	if (!ep)
		return 0;
	locals = locals_at(heap, iseq, ep);
	items_start(&items, &heap->reader, values, size, 1);
	for (u64 address = values; (value = items_next(&items)); address += WORD)
		if (!is_immediate(*value))
			refer_if_live(heap, *value, locals_name(heap, &locals, address));
	refer_outer_env(heap, ep, SILENT_EDGE);
	refer_if_live(heap, iseq, NULL);
	return size * WORD;
}

static u64 read_method_entry(struct heap *heap, const struct object *object)
{
	const u64 definition = slot_word(object, heap->layout->me_def);

	/* Whatever its type, these two words are objects or are no address in the heap. */
	if (definition) {
		refer_if_live(heap, peek(heap, definition + heap->layout->def_iseq), NULL);
		refer_if_live(heap, peek(heap, definition + heap->layout->def_iseq + WORD), NULL);
	}
	return 0;
}

static __always_inline u64 refer_array(struct heap *heap, u64 array, u64 words)
{
	if (array && words)
		refer_words(heap, array, words, refer_if_live, NULL);
	return words * WORD;
}

static u64 read_catch_table(struct heap *heap, u64 table)
{
	struct items entries;
	const u64 *entry;
	u32 count;

	if (!table)
		return 0;
	count = peek_int(heap, table);
	items_start(&entries, &heap->reader, table + CATCH_ENTRIES, count, CATCH_ENTRY_WORDS);
	while ((entry = items_next(&entries)))
		refer_if_live(heap, entry[CATCH_ENTRY_ISEQ], NULL);
	return count * CATCH_ENTRY_WORDS * WORD;
}

static u64 read_keywords(struct heap *heap, u64 keywords)
{
	if (!keywords)
		return 0;
	return refer_array(heap, peek(heap, keywords + KEYWORD_DEFAULTS),
			   peek_int(heap, keywords) - peek_int(heap, keywords + KEYWORD_REQUIRED));
}

/* A copy of an iseq's body, of which nearly every member is needed. */
union body {
	u64 words[MAX_COPIED_WORDS];
	u32 ints[2 * MAX_COPIED_WORDS];
};

static u64 body_word(const union body *body, u32 offset)
{
	return body->words[offset % sizeof(*body) / WORD];
}

static u32 body_int(const union body *body, u32 offset)
{
	return body->ints[offset % sizeof(*body) / sizeof(u32)];
}

/* Before Ruby 3.0, caches keep nothing alive. */
static u64 read_caches(struct heap *heap, const union body *body)
{
	const struct rprof_layout *l = heap->layout;
	u64 count = 0, bytes;

	if (!heap->series.cache_counts)
		return 0;
	for (int i = 0; i < heap->series.cache_counts; i++)
		count += body_int(body, l->body_nr_caches + i * sizeof(u32));
	bytes = refer_array(heap, body_word(body, l->body_caches), count * CACHE_WORDS);
	return bytes + refer_array(heap, body_word(body, l->body_calls),
				   (u64)body_int(body, l->body_nr_calls) * CALL_DATA_WORDS);
}

/* An instruction is an address in the VM's code, so each word that is an object is an operand. */
static u64 read_iseq(struct heap *heap, const struct object *object)
{
	static union body body;
	const struct rprof_layout *l = heap->layout;
	const u64 address = slot_word(object, l->iseq_body);
	const char *view = NULL;
	u64 bytes;

	if (!address)
		return 0;
	if (l->body_sizeof <= sizeof(body) && l->body_nr_variables <= l->body_sizeof)
		view = view_bytes(heap, address, l->body_sizeof, (char *)&body);
	if (!view) {
		tear(heap);
		return 0;
	}
	memmove(&body, view, l->body_sizeof);
	/* Its machine code holds objects too, such as the classes that it checks for. */
	heap->unknown |= rprof_is_compiled(&heap->reader, address);
	refer_copied(heap, body.words, l->body_nr_variables / WORD);
	if (l->body_overload != RPROF_ABSENT)
		refer_if_live(heap, body_word(&body, l->body_overload), NULL);
	bytes = l->body_sizeof + WORD * body_int(&body, l->body_nr_variables) +
		(l->insn_sizeof + sizeof(u32)) * body_int(&body, l->body_insns_count);
	bytes += refer_array(heap, body_word(&body, l->body_encoded),
			     body_int(&body, l->body_words));
	bytes += read_catch_table(heap, body_word(&body, l->body_catches));
	bytes += read_keywords(heap, body_word(&body, l->body_keywords));
	return bytes + read_caches(heap, &body);
}

bool is_outdated_method(const struct heap *heap, u64 cme)
{
	return glance(heap, cme) & METHOD_ENTRY_INVALIDATED;
}

static u64 read_call_cache(struct heap *heap, const struct object *object)
{
	const u64 entry = slot_word(object, CALLCACHE_CME);

	/* The next GC drops such a cache from whatever has it; see rb_iseq_mark(). */
	if (is_immediate(slot_word(object, CALLCACHE_CLASS)) || is_outdated_method(heap, entry))
		return 0;
	/* Then it counts only where nothing else holds the method. */
	if (heap->series.weak_call_caches)
		refer_scanned(heap, entry, NULL);
	else
		refer_if_live(heap, entry, NULL);
	return 0;
}

static u64 read_fields(struct heap *heap, const struct object *object)
{
	return visit_object_variables(heap, object->address, object->flags, refer).bytes;
}

/* The parser's, and the buffers of C functions: they last while one call does. */
static u64 read_opaque(struct heap *heap, const struct object *object)
{
	heap->unknown = true;
	return 0;
}

struct imemo_kind {
	struct {
		const char *word;
		struct phrase json;
	} name;
	u8 words; /* a bit for each word of the slot that may be a reference */
	type_reader *read;
};

#define KIND(word)                                             \
	{                                                      \
		word, PHRASE(KEY("imemo_type") "\"" word "\"") \
	}
#define W(word) (1 << (word))

static const struct imemo_kind kinds[] = {
	{ KIND("env"), 0, read_env },
	{ KIND("cref"), W(1) | W(2) | W(3), NULL },
	{ KIND("svar"), W(1) | W(2) | W(3) | W(4), NULL },
	{ KIND("throw_data"), W(2), NULL },
	{ KIND("ifunc"), W(3), NULL },
	{ KIND("memo"), W(2) | W(3) | W(4), NULL },
	{ KIND("ment"), W(1) | W(4), read_method_entry },
	{ KIND("iseq"), W(1) | W(3), read_iseq },
	{ KIND("tmpbuf"), 0, read_opaque },
	{ KIND("ast"), 0, read_opaque },
	{ KIND("parser_strterm"), 0, NULL },
	{ KIND("callinfo"), 0, NULL },
	{ KIND("callcache"), 0, read_call_cache },
	{ KIND("constcache"), W(1), NULL },
	{ KIND("cvar_entry"), W(3) | W(4), NULL },
	{ KIND("fields"), 0, read_fields },
};

/* Ruby 4.0 numbers the kinds from the ninth on anew. These are their places above. */
#define FIRST_RENUMBERED 9
static const u8 renumbered[] = { 14, 11, 12, 13, 15 };

static const struct imemo_kind *kind_of(const struct heap *heap, u64 flags)
{
	const u32 number = (flags & IMEMO_MASK) >> FL_USHIFT;

	if (number >= FIRST_RENUMBERED + ARRAY_SIZE(renumbered))
		return NULL;
	if (number >= FIRST_RENUMBERED && heap->series.renumbered_imemos)
		return &kinds[renumbered[number - FIRST_RENUMBERED]];
	return &kinds[number];
}

const char *imemo_name(const struct heap *heap, u64 flags)
{
	const struct imemo_kind *kind = kind_of(heap, flags);

	return kind ? kind->name.word : "";
}

u64 read_imemo(struct heap *heap, const struct object *object)
{
	const struct imemo_kind *kind = kind_of(heap, object->flags);

	if (!kind) {
		tear(heap);
		return 0;
	}
	if (!heap->packed)
		put_phrase(&heap->out, &kind->name.json);
	for (u32 words = kind->words; words; words &= words - 1)
		refer_if_live(heap, object->words[__builtin_ctz(words)], NULL);
	return kind->read ? kind->read(heap, object) : 0;
}
