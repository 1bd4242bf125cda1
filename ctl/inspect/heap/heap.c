// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opens a process's heap for reading. */
#include <stdlib.h>

#include "inspect/heap/blocks.h"
#include "inspect/heap/pages.h"
#include "lib/array.h"
#include "lib/proc.h"

/* A growing heap moves its list of pages while that is read. */
#define MAX_TRIES 8

void heap_refresh(struct heap *heap)
{
	const u64 flags = heap->ruby->vm.gc_flags & -sizeof(u32);

	heap->reader = memory_reader(heap->memory, &heap->ruby->vm);
	heap->reader.budget = READS_PER_OBJECT;
	heap->sweeping = (RPROF_WORD_PART(glance(heap, flags), flags) & GC_MODE_MASK) ==
			 GC_MODE_SWEEPING;
}

void heap_read_ahead(struct heap *heap)
{
	if (heap->copy)
		return;
	if (!heap->runs.count)
		heap->runs = runs_find(heap->ruby->pid, &heap->all_mappings, false);
	memory_read_ahead(heap->memory, heap->runs);
}

u64 glance_afresh(const struct heap *heap, u64 address)
{
	struct rprof_reader r = heap_aside(heap);

	return rprof_word(&r, address);
}

int heap_open_copy(struct heap *heap, const struct ruby *ruby, const struct heap_copy *copy,
		   struct error *err)
{
	u32 slot;

	*heap = (struct heap){ .ruby = ruby, .layout = &ruby->vm.layout, .copy = copy };
	heap->series = series_of(ruby->binary->version_number);
	if (!heap->series.listed)
		return fail(err, "the heap of Ruby %s is not known; use Ruby 2.6 to 4.0",
			    ruby->binary->version);
	heap->memory = memory_open_whole(ruby->pid);
	if (heap->memory && copy)
		memory_use_copy(heap->memory, copy->bytes, copy->runs);
	for (int i = 0; heap->memory && i < MAX_TRIES; i++) {
		heap_refresh(heap);
		/* Pages that lack Object are not all of the heap. */
		if (pages_find(heap) && page_of(heap, object_class(&heap->reader, ruby), &slot)) {
			blocks_prepare(heap);
			return 0;
		}
	}
	if (proc_is_gone(ruby->pid, err))
		return -1;
	return fail(
		err,
		"the heap of pid %d is not laid out as that of Ruby %s; use a build with the default GC and no debug options",
		ruby->pid, ruby->binary->version);
}

int heap_open(struct heap *heap, const struct ruby *ruby, struct error *err)
{
	return heap_open_copy(heap, ruby, NULL, err);
}

bool is_in_vm_file(const struct heap *heap, u64 address, u32 flag)
{
	const struct elf_file *file = heap->ruby->binary->file;

	for (const GElf_Phdr *s = file->segments; s < file->segments + file->nr_segments; s++)
		if (address - heap->ruby->bias - s->p_vaddr < s->p_memsz)
			return s->p_flags & flag;
	return false;
}

void *memo_get(const struct memo *memo, u64 key)
{
	const u32 number = address_find(&memo->keys, key);

	return number == ADDRESS_UNKNOWN ? NULL : memo->values[number];
}

void *memo_alloc(struct memo *memo, size_t size)
{
	return memset(arena_alloc(&memo->arena, size), 0, size);
}

void *memo_add(struct memo *memo, u64 key, size_t size)
{
	u32 count = memo->keys.count;

	address_intern(&memo->keys, key);
	array_append(memo->values, count, memo_alloc(memo, size));
	return memo->values[count - 1];
}

static void memo_free(struct memo *memo)
{
	arena_free(&memo->arena);
	free(memo->values);
	address_table_free(&memo->keys);
}

void heap_close(struct heap *heap)
{
	free(heap->symbols);
	memo_free(&heap->symbol_names);
	memo_free(&heap->class_names);
	memo_free(&heap->variables);
	memo_free(&heap->members);
	memo_free(&heap->data_types);
	free(heap->pages);
	free(heap->page_hints);
	free(heap->near_pages);
	free(heap->mappings);
	free(heap->runs.list);
	if (!heap->copy)
		free(heap->all_mappings.list);
	free(heap->generic_tables);
	free(heap->out.data);
	free(heap->name.data);
	free(heap->certain.addresses.data);
	free(heap->certain.names.data);
	free(heap->scanned.addresses.data);
	free(heap->scanned.names.data);
	address_table_free(&heap->page_numbers);
	address_table_free(&heap->claimed_blocks);
	address_table_free(&heap->generic_owners);
	memory_close(heap->memory);
	*heap = (struct heap){};
}

const char *heap_support(const struct ruby *ruby)
{
	static struct error text;
	struct error why;
	struct heap heap;

	if (heap_open(&heap, ruby, &why))
		fail(&text, "no: %s", why.text);
	else
		fail(&text, "%s: %u pages found; what C extensions hold is %s",
		     heap.series.untested ? "untested on this Ruby" : "yes",
		     heap.page_numbers.count,
		     heap.malloc ?
			     "recovered by scanning" :
			     "mostly unknown, because malloc is not glibc's, musl's or jemalloc 5");
	heap_close(&heap);
	return text.text;
}
