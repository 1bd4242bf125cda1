// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds the fibers of a process. Ruby keeps no list of them, so they are looked for in the heap. */
#include "inspect/heap/fibers.h"
#include "inspect/heap/pages.h"
#include "inspect/heap/stack.h"
#include "lib/array.h"
#include "ruby/frame.h"

/* Where a typed T_DATA has its type: first, or from Ruby 4.0 after its instance variables. */
#define EARLY_TYPE 16
#define LATE_TYPE 24

struct search {
	struct heap heap;
	u32 type_at;
	u64 type;
	u64 ec_at; /* in an rb_fiber_t */
	struct fiber_list *list;
};

struct found_fiber fiber_left_by(struct rprof_reader *r, u64 thread)
{
	const struct rprof_layout *l = &r->vm->layout;
	struct found_fiber first = {};
	u64 root, ec;

	if (l->thread_root_fiber == RPROF_ABSENT || l->ec_fiber == RPROF_ABSENT)
		return first;
	root = rprof_word(r, thread + l->thread_root_fiber);
	if (!root)
		return first;
	ec = rprof_word(r, thread + l->thread_ec);
	ec += root - rprof_word(r, ec + l->ec_fiber);
	if (rprof_word(r, ec - CONT_STACK_TO_EC))
		first = (struct found_fiber){ rprof_word(r, root + r->vm->fiber_self), ec };
	if (rprof_recover(r))
		first.object = 0;
	return first;
}

/* 0 unless @object is a Fiber that lives, has started, and has not ended. */
static u64 ec_of(const struct search *search, u64 object)
{
	const struct heap *heap = &search->heap;
	struct rprof_reader r = heap_aside(heap);
	const u64 fiber = rprof_word(&r, object + RDATA_DATA), ec = fiber + search->ec_at;
	struct rprof_stack stack;

	if ((live_flags(heap, object) & T_MASK) != T_DATA ||
	    rprof_word(&r, fiber + r.vm->fiber_self) != object ||
	    rprof_word(&r, ec + heap->layout->ec_fiber) != fiber)
		return 0;
	stack = rprof_stack(&r, ec);
	return stack.cfp < stack.end ? ec : 0;
}

/* Returns false if the list is full. */
static bool search_page(struct search *search, const struct page *page)
{
	struct fiber_list *list = search->list;
	u64 object = page->start;

	for (u32 i = 0; i < page->nr_slots; i++, object += page->slot_size) {
		struct found_fiber fiber = { .object = object };

		if (glance(&search->heap, object + search->type_at) == search->type)
			fiber.ec = ec_of(search, object);
		if (!fiber.ec)
			continue;
		if (list->count == MAX_FIBERS)
			return false;
		array_append(list->fibers, list->count, fiber);
	}
	return true;
}

static int search_heap(struct search *search, struct found_fiber known, struct error *err)
{
	const struct heap *heap = &search->heap;
	const struct page *home;
	u32 slot;

	home = page_of(heap, known.object, &slot);
	search->type_at = heap->series.typed_data_flag ? LATE_TYPE : EARLY_TYPE;
	search->type = glance(heap, known.object + search->type_at);
	search->ec_at = known.ec - glance(heap, known.object + RDATA_DATA);
	if (!home || !is_in_vm_file(heap, search->type, PF_R))
		return fail(err, "its heap changed while it was read; try again");

	for (u32 i = 0; i < heap->page_numbers.count; i++)
		if (heap->pages[i].slot_size == home->slot_size &&
		    !search_page(search, &heap->pages[i]))
			return fail(err, "it has over %d", MAX_FIBERS);
	return 0;
}

int fibers_find(const struct ruby *ruby, struct found_fiber known, struct fiber_list *list,
		struct error *err)
{
	struct search search = { .list = list };
	const int ret = heap_open(&search.heap, ruby, err) ?: search_heap(&search, known, err);

	heap_close(&search.heap);
	return ret;
}
