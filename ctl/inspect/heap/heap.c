// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opens a process's heap for reading. */
#include <stdlib.h>

#include "inspect/heap/blocks.h"
#include "inspect/heap/pages.h"
#include "lib/array.h"
#include "lib/proc.h"

void heap_refresh(struct heap *heap)
{
	heap->reader = memory_reader(heap->memory, &heap->ruby->vm);
	heap->reader.budget = READS_PER_OBJECT;
}

int heap_open(struct heap *heap, const struct ruby *ruby, struct error *err)
{
	u32 slot;

	*heap = (struct heap){ .ruby = ruby, .layout = &ruby->vm.layout };
	heap->series = series_of(ruby->binary->version_number);
	if (!heap->series.listed)
		return fail(err, "the heap of Ruby %s is not known; use Ruby 2.6 to 4.0",
			    ruby->binary->version);
	heap->memory = memory_open_whole(ruby->pid);
	if (heap->memory) {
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

void *memo_set(struct memo *memo, u64 key, void *value)
{
	u32 count = memo->keys.count;

	address_intern(&memo->keys, key);
	array_append(memo->values, count, value);
	return value;
}

static void memo_free(struct memo *memo)
{
	for (u32 i = 0; i < memo->keys.count; i++)
		free(memo->values[i]);
	free(memo->values);
	address_table_free(&memo->keys);
}

void heap_close(struct heap *heap)
{
	memo_free(&heap->symbols);
	memo_free(&heap->class_names);
	memo_free(&heap->variables);
	memo_free(&heap->members);
	memo_free(&heap->data_types);
	free(heap->pages);
	free(heap->page_hints);
	free(heap->mappings);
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
		     heap.sizer ? "recovered by scanning" :
				  "mostly unknown, because malloc is not glibc's or musl's");
	heap_close(&heap);
	return text.text;
}
