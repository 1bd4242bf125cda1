// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reads the messages that wait for a Ractor. A scan would also find those that it has received,
 * and would miss most of a long list. See ractor_queue_mark() in ractor.c and ractor_sync.c.
 */
#include "inspect/heap/blocks.h"
#include "inspect/heap/object.h"

#define MESSAGE "(message)"

/* ractor_core.h, up to Ruby 3.4: struct rb_ractor_queue is a ring of baskets. */
#define RING_START 8
#define RING_COUNT 12
#define RING_SIZE 16
#define BASKET_TYPE_WILL 4 /* the later types hold no message */

/* From Ruby 4.0 a queue is a list, and each port has one beside the common one. */
#define QUEUE_TO_PORTS 32
#define LIST_PREV 8
#define MESSAGE_TO_NODE 16

static void read_ring(struct heap *heap, struct rprof_reader *r, u64 ring)
{
	const struct series *s = &heap->series;
	const u64 baskets = rprof_word(r, ring), start = rprof_int(r, ring + RING_START);
	const u32 count = rprof_int(r, ring + RING_COUNT), size = rprof_int(r, ring + RING_SIZE);

	if (count > size || !could_be_block(heap, baskets))
		return;
	block_claim(heap, baskets);
	for (u32 i = 0; i < count && !r->failure; i++) {
		const u64 basket = baskets + (start + i) % size * s->basket_size;

		if (rprof_int(r, basket + s->basket_type) <= BASKET_TYPE_WILL)
			refer_if_live(heap, rprof_word(r, basket + s->basket_message), MESSAGE);
	}
}

/* A list that loops has a node whose link back is wrong. */
static void read_list(struct heap *heap, struct rprof_reader *r, u64 head)
{
	u64 previous = head;

	if (!could_be_block(heap, head))
		return;
	block_claim(heap, head);
	for (u64 node = rprof_word(r, head); node != head && !r->failure;
	     previous = node, node = rprof_word(r, node)) {
		if (rprof_word(r, node + LIST_PREV) != previous)
			rprof_fail(r, RPROF_MARK_INVALID);
		else
			refer_if_live(heap, rprof_word(r, node - MESSAGE_TO_NODE), MESSAGE);
	}
}

static void read_lists(struct heap *heap, struct rprof_reader *r, u64 queue)
{
	struct st_cursor port = {};
	u64 ports;

	read_list(heap, r, rprof_word(r, queue));
	ports = rprof_word(r, queue + QUEUE_TO_PORTS);
	while (st_table_next(r, ports, &port))
		read_list(heap, r, port.value);
}

/* A debug build has its queue elsewhere, which is no sign of a torn object. */
void refer_messages(struct heap *heap, u64 ractor)
{
	struct rprof_reader r = heap_aside(heap);

	if (!heap->series.basket_size)
		read_lists(heap, &r, ractor + heap->series.ractor_queue);
	else
		read_ring(heap, &r, ractor + heap->series.ractor_queue);
	heap->unknown |= !!r.failure;
}
