// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Recognises CRuby's hidden tables by what they hold, which needs no symbol and no offset. */
#include "inspect/heap/blocks.h"
#include "inspect/heap/hidden.h"
#include "inspect/heap/object.h"

/* This many entries prove a table. In a running process, some may have changed meanwhile. */
#define SAMPLE_ENTRIES 16
/* Reads that one guess may cost. */
#define GUESS_BUDGET 4096
/* Read at a time. They lie in one page. */
#define SEARCH_WORDS 128

typedef bool entry_test(struct heap *heap, u64 key, u64 value);

static struct rprof_reader guess_reader(const struct heap *heap)
{
	struct rprof_reader r = heap_aside(heap);

	r.budget = GUESS_BUDGET;
	return r;
}

static u64 guess_word(const struct heap *heap, u64 block, u32 offset)
{
	return could_be_block(heap, block) ? glance(heap, block + offset) : 0;
}

static bool is_id_table_of(struct heap *heap, u64 table, entry_test *fits)
{
	struct rprof_reader r = guess_reader(heap);
	struct id_cursor at = {};
	int seen = 0, fitting = 0;

	if (!id_table_bytes(&r, table) ||
	    !could_be_block(heap, guess_word(heap, table, ID_TABLE_ITEMS)))
		return false;
	for (; seen < SAMPLE_ENTRIES && id_table_next(&r, table, &at); seen++)
		fitting += fits(heap, at.serial, at.value);
	return 2 * fitting > seen;
}

static bool is_st_table_of(struct heap *heap, u64 table, entry_test *fits)
{
	struct rprof_reader r = guess_reader(heap);
	int seen = 0, fitting = 0;
	struct st_cursor at = {};

	if (!could_be_block(heap, guess_word(heap, table, heap->layout->st_entries)))
		return false;
	for (; seen < SAMPLE_ENTRIES && st_table_next(&r, table, &at); seen++)
		fitting += fits(heap, at.key, at.value);
	return 2 * fitting > seen;
}

/* An object that awaits its sweep is still in the tables. */
static u64 slot_flags(const struct heap *heap, u64 address)
{
	u32 slot;

	return page_of(heap, address, &slot) ? glance(heap, address) : 0;
}

static bool is_global_entry(struct heap *heap, u64 serial, u64 entry)
{
	return rprof_id_serial(guess_word(heap, entry, GLOBAL_ENTRY_ID)) == serial &&
	       guess_word(heap, guess_word(heap, entry, 0), GLOBAL_VARIABLE_GETTER);
}

bool is_global_variable_table(struct heap *heap, u64 address)
{
	return is_id_table_of(heap, address, is_global_entry);
}

static bool is_generic_entry(struct heap *heap, u64 object, u64 variables)
{
	if (heap->series.field_objects)
		return slot_flags(heap, object) &&
		       (slot_flags(heap, variables) & IMEMO_MASK) == IMEMO_FIELDS;
	return slot_flags(heap, object) & FL_EXIVAR && could_be_block(heap, variables);
}

bool is_generic_variable_table(struct heap *heap, u64 address)
{
	return is_st_table_of(heap, address, is_generic_entry);
}

static bool is_finalizer_entry(struct heap *heap, u64 object, u64 finalizers)
{
	return slot_flags(heap, object) & FL_FINALIZE &&
	       (slot_flags(heap, finalizers) & T_MASK) == T_ARRAY;
}

bool is_finalizer_table(struct heap *heap, u64 address)
{
	return is_st_table_of(heap, address, is_finalizer_entry);
}

static bool is_method_entry(struct heap *heap, u64 key, u64 value)
{
	return (slot_flags(heap, value) & IMEMO_MASK) == IMEMO_MENT;
}

bool is_method_id_table(struct heap *heap, u64 address)
{
	return is_id_table_of(heap, address, is_method_entry);
}

static bool is_pinned_entry(struct heap *heap, u64 key, u64 value)
{
	const u64 type = slot_flags(heap, value) & T_MASK;

	return type == T_CLASS || type == T_MODULE || is_method_entry(heap, key, value);
}

bool is_pinning_table(struct heap *heap, u64 address)
{
	return is_st_table_of(heap, address, is_pinned_entry);
}

/* The VM registers some of its own variables before any extension can. */
bool is_address_list(struct heap *heap, u64 node)
{
	for (int i = 0; i < MAX_LIST_NODES && could_be_block(heap, node); i++) {
		const u64 next = guess_word(heap, node, ADDRESS_LIST_NEXT);

		if (!next)
			return is_in_vm_file(heap, guess_word(heap, node, 0), PF_W);
		/* One that is linked both ways is some other list. */
		if (next == node || guess_word(heap, next, 0) == node)
			break;
		node = next;
	}
	return false;
}

bool is_end_proc_list(struct heap *heap, u64 node)
{
	const u64 data = guess_word(heap, node, END_PROC_DATA);

	return is_in_vm_file(heap, guess_word(heap, node, 0), PF_X) &&
	       (live_flags(heap, data) & T_MASK) == T_DATA &&
	       !strcmp(data_type_name(heap, data) ?: "", "proc");
}

void search_range(struct heap *heap, struct range range, recogniser *is_it,
		  void (*visit)(struct heap *heap, u64 address))
{
	const u64 end = (range.start & -WORD) + (range.end - range.start) / WORD * WORD;
	u64 words[SEARCH_WORDS];

	for (u64 at = range.start & -WORD, count; at < end; at += count * WORD) {
		count = min_t(u64, end - at, sizeof(words) - at % sizeof(words)) / WORD;
		if (!rprof_copy(heap->memory, words, at, count * WORD))
			return;
		for (const u64 *word = words; word < words + count; word++)
			if (!is_immediate(*word) && could_be_block(heap, *word) &&
			    is_it(heap, *word))
				visit(heap, *word);
	}
}

/* They start as NULL, so they lie in the part of a segment that the file does not fill. */
void search_statics(struct heap *heap, recogniser *is_it,
		    void (*visit)(struct heap *heap, u64 address))
{
	const struct elf_file *file = heap->ruby->binary->file;

	for (const GElf_Phdr *s = file->segments; s < file->segments + file->nr_segments; s++) {
		const u64 start = heap->ruby->bias + s->p_vaddr;

		search_range(heap, (struct range){ start + s->p_filesz, start + s->p_memsz }, is_it,
			     visit);
	}
}
