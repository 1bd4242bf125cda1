// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the groups of musl's malloc; see src/malloc/mallocng/meta.h there. */
#include "inspect/heap/blocks.h"
#include "inspect/heap/malloc.h"

/*
 * From 1.2.1 on, musl puts a block somewhere in a slot of a group. The word before the block leads
 * to the group, and the group's first word to a record of it that is kept apart.
 */
struct musl_head {
	u32 far_offset;
	u8 is_far;
	u8 slot : 5;
	u8 spare : 3; /* bytes that the block leaves free, or SPARE_AT_END */
	__u16 offset; /* from the first slot, in units */
};

struct musl_record {
	u64 neighbours[2];
	u64 group;
	u32 unused_slots;
	u32 freed_slots;
	u64 last_slot : 5;
	u64 freeable : 1;
	u64 size_class : 6;
	u64 mapped_pages : 52;
};

#define UNIT 16
#define HEAD_BYTES 4
#define SPARE_AT_END 5

/* The records fill pages that start with a secret, and with the address of the next such page. */
#define AREA_NEXT 8
#define AREA_RECORDS 24

/* 0 for a class that does not exist. */
static u64 slot_bytes(const struct musl_record *record)
{
	static const __u16 units[] = {
		1,    2,    3,	  4,	5,    6,    7,	  8,	9,    10,   12,	  15,
		18,   20,   25,	  31,	36,   42,   50,	  63,	72,   84,   102,  127,
		146,  170,  204,  255,	292,  340,  409,  511,	584,  682,  818,  1023,
		1169, 1364, 1637, 2047, 2340, 2730, 3276, 4095, 4680, 5460, 6552, 8191,
	};

	if (!record->last_slot && record->mapped_pages)
		return (u64)record->mapped_pages * PAGE_BYTES - UNIT;
	return record->size_class < ARRAY_SIZE(units) ? UNIT * units[record->size_class] : 0;
}

static struct musl_head head_of(const struct heap *heap, u64 block)
{
	const union {
		u64 word;
		struct musl_head head;
	} before = { glance(heap, block - WORD) };

	return before.head;
}

static u64 first_slot(u64 block, struct musl_head head)
{
	return block - UNIT * (u64)(head.is_far ? head.far_offset : head.offset);
}

static u64 block_bytes(const struct heap *heap, u64 address, u64 room)
{
	const struct musl_head head = head_of(heap, address);
	const u64 slots = first_slot(address, head);
	const u64 at = could_be_block(heap, slots - UNIT) ? glance(heap, slots - UNIT) : 0;
	struct musl_record record;
	u64 start, end, spare;

	if (!could_be_block(heap, at) || !rprof_copy(heap->memory, &record, at, sizeof(record)) ||
	    record.group != slots - UNIT || head.slot > record.last_slot ||
	    (record.unused_slots | record.freed_slots) >> head.slot & 1)
		return 0;

	start = slots + head.slot * slot_bytes(&record);
	end = start + slot_bytes(&record) - HEAD_BYTES;
	if (address < start || address >= end || end - address > room || head.spare > SPARE_AT_END)
		return 0;
	spare = head.spare < SPARE_AT_END ? head.spare : (u32)glance(heap, end - HEAD_BYTES);
	return spare < end - address ? end - address - spare : 0;
}

/* A small group lies in a slot of a larger one, so it has no pages of its own. */
static void claim_group(struct claims *claims, const struct musl_record *record,
			enum resident_part part)
{
	const u64 size = slot_bytes(record), slots = record->group + UNIT;

	if (part == RESIDENT_MALLOC_USED) {
		claims_take(claims, record->group,
			    record->group + (u64)record->mapped_pages * PAGE_BYTES, part);
		return;
	}
	for (u32 slot = 0; slot <= record->last_slot; slot++)
		if ((record->unused_slots | record->freed_slots) >> slot & 1)
			claims_take(claims, slots + slot * size, slots + (slot + 1) * size, part);
}

static void claim_groups(const struct heap *heap, struct claims *claims, u64 area,
			 enum resident_part part)
{
	const u64 secret = glance(heap, area);
	struct musl_record record;

	/* The count ends a list that loops. */
	for (u64 left = claims->resident / PAGE_BYTES;
	     left && could_be_block(heap, area) && glance(heap, area) == secret; left--) {
		for (u64 at = area + AREA_RECORDS; at + sizeof(record) <= area + PAGE_BYTES;
		     at += sizeof(record))
			if (rprof_copy(heap->memory, &record, at, sizeof(record)) &&
			    could_be_block(heap, record.group) && glance(heap, record.group) == at)
				claim_group(claims, &record, part);
		area = glance(heap, area + AREA_NEXT);
	}
}

/* The VM is among the first blocks, so the page with its record is the first, or follows that. */
static void account(const struct heap *heap, struct claims *claims)
{
	const u64 vm = heap->ruby->vm.vm;
	u64 area = glance(heap, first_slot(vm, head_of(heap, vm)) - UNIT) & -PAGE_BYTES;

	while (could_be_block(heap, area - PAGE_BYTES) &&
	       glance(heap, area - PAGE_BYTES + AREA_NEXT) == area)
		area -= PAGE_BYTES;
	claim_groups(heap, claims, area, RESIDENT_MALLOC_FREE);
	claim_groups(heap, claims, area, RESIDENT_MALLOC_USED);
}

const struct malloc musl_malloc = {
	.kind = MALLOC_MUSL,
	.alignment = UNIT,
	.block_size = block_bytes,
	.account = account,
};
