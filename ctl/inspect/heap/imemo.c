// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the VM's internal objects; see gc_mark_imemo() in gc.c, and rb_iseq_mark() in iseq.c. */
#include "inspect/heap/object.h"
#include "inspect/heap/stack.h"
#include "inspect/heap/variables.h"
#include "lib/heap_format.h"
#include "ruby/frame.h"

#define SLOT_WORDS (RPROF_BASE_SLOT / WORD)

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
	const u64 env = object->address;
	const u64 iseq = peek(heap, env + ENV_ISEQ), ep = peek(heap, env + ENV_EP);
	const u64 values = peek(heap, env + ENV_VALUES);
	const u32 size = peek_int(heap, env + ENV_SIZE);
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
	const u64 definition = peek(heap, object->address + heap->layout->me_def);

	/* Whatever its type, these two words are objects or are no address in the heap. */
	if (definition)
		refer_words(heap, definition + heap->layout->def_iseq, 2, refer_if_live, NULL);
	return 0;
}

static u64 refer_array_of(struct heap *heap, u64 field, u64 words)
{
	const u64 array = peek(heap, field);

	if (array)
		refer_words(heap, array, words, refer_if_live, NULL);
	return words * WORD;
}

static u64 read_catch_table(struct heap *heap, u64 table)
{
	const u32 count = table ? peek_int(heap, table) : 0;
	struct items entries;
	const u64 *entry;

	items_start(&entries, &heap->reader, table + CATCH_ENTRIES, count, CATCH_ENTRY_WORDS);
	while ((entry = items_next(&entries)))
		refer_if_live(heap, entry[CATCH_ENTRY_ISEQ], NULL);
	return count * CATCH_ENTRY_WORDS * WORD;
}

static u64 read_keywords(struct heap *heap, u64 keywords)
{
	if (!keywords)
		return 0;
	return refer_array_of(heap, keywords + KEYWORD_DEFAULTS,
			      peek_int(heap, keywords) -
				      peek_int(heap, keywords + KEYWORD_REQUIRED));
}

/* Before Ruby 3.0, caches keep nothing alive. */
static u64 read_caches(struct heap *heap, u64 body)
{
	const struct rprof_layout *l = heap->layout;
	u64 count = 0;

	if (!heap->series.cache_counts)
		return 0;
	for (int i = 0; i < heap->series.cache_counts; i++)
		count += peek_int(heap, body + l->body_nr_caches + i * sizeof(u32));
	return refer_array_of(heap, body + l->body_caches, count * CACHE_WORDS) +
	       refer_array_of(heap, body + l->body_calls,
			      (u64)peek_int(heap, body + l->body_nr_calls) * CALL_DATA_WORDS);
}

/* An instruction is an address in the VM's code, so each word that is an object is an operand. */
static u64 read_iseq(struct heap *heap, const struct object *object)
{
	const struct rprof_layout *l = heap->layout;
	const u64 body = peek(heap, object->address + l->iseq_body);

	if (!body)
		return 0;
	/* Its machine code holds objects too, such as the classes that it checks for. */
	heap->unknown |= rprof_is_compiled(&heap->reader, body);
	refer_words(heap, body, l->body_nr_variables / WORD, refer_if_live, NULL);
	if (l->body_overload != RPROF_ABSENT)
		refer_if_live(heap, peek(heap, body + l->body_overload), NULL);
	return l->body_sizeof + WORD * peek_int(heap, body + l->body_nr_variables) +
	       (l->insn_sizeof + sizeof(u32)) * peek_int(heap, body + l->body_insns_count) +
	       refer_array_of(heap, body + l->body_encoded, peek_int(heap, body + l->body_words)) +
	       read_catch_table(heap, peek(heap, body + l->body_catches)) +
	       read_keywords(heap, peek(heap, body + l->body_keywords)) + read_caches(heap, body);
}

bool is_outdated_method(const struct heap *heap, u64 cme)
{
	return glance(heap, cme) & METHOD_ENTRY_INVALIDATED;
}

static u64 read_call_cache(struct heap *heap, const struct object *object)
{
	const u64 entry = peek(heap, object->address + CALLCACHE_CME);

	/* The next GC drops such a cache from whatever has it; see rb_iseq_mark(). */
	if (is_immediate(peek(heap, object->address + CALLCACHE_CLASS)) ||
	    is_outdated_method(heap, entry))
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
	const char *name;
	u8 words; /* a bit for each word of the slot that may be a reference */
	type_reader *read;
};

#define W(word) (1 << (word))

static const struct imemo_kind kinds[] = {
	{ "env", 0, read_env },
	{ "cref", W(1) | W(2) | W(3), NULL },
	{ "svar", W(1) | W(2) | W(3) | W(4), NULL },
	{ "throw_data", W(2), NULL },
	{ "ifunc", W(3), NULL },
	{ "memo", W(2) | W(3) | W(4), NULL },
	{ "ment", W(1) | W(4), read_method_entry },
	{ "iseq", W(1) | W(3), read_iseq },
	{ "tmpbuf", 0, read_opaque },
	{ "ast", 0, read_opaque },
	{ "parser_strterm", 0, NULL },
	{ "callinfo", 0, NULL },
	{ "callcache", 0, read_call_cache },
	{ "constcache", W(1), NULL },
	{ "cvar_entry", W(3) | W(4), NULL },
	{ "fields", 0, read_fields },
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

u64 read_imemo(struct heap *heap, const struct object *object)
{
	const struct imemo_kind *kind = kind_of(heap, object->flags);

	if (!kind) {
		tear(heap);
		return 0;
	}
	put_string(&heap->out, "imemo_type", kind->name);
	for (u32 i = 1; i < SLOT_WORDS; i++)
		if (kind->words & W(i))
			refer_if_live(heap, peek(heap, object->address + i * WORD), NULL);
	return kind->read ? kind->read(heap, object) : 0;
}
