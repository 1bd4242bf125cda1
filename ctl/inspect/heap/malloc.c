// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reads the size of a block from what its malloc keeps beside it. */
#include "inspect/heap/malloc.h"
#include "inspect/heap/blocks.h"

#define MMAP_ALIGNMENT 4096

/* In glibc, the word before a block is the size of its chunk, with flags. */
#define MIN_CHUNK 32
#define PREV_INUSE 1
#define IS_MMAPPED 2
#define CHUNK_FLAGS 7

u64 glibc_block_size(const struct heap *heap, u64 address, u64 room)
{
	const u64 head = glance(heap, address - WORD);
	const u64 size = head & ~CHUNK_FLAGS;

	if (size < MIN_CHUNK || size % BLOCK_ALIGNMENT || size - 2 * WORD > room)
		return 0;
	if (head & IS_MMAPPED)
		return (address - 2 * WORD) % MMAP_ALIGNMENT ? 0 : size - 2 * WORD;
	/* A pointer into a structure often has a small number before it, but no free chunk. */
	if (!(head & PREV_INUSE)) {
		const u64 free_size = glance(heap, address - 2 * WORD);

		if (free_size < MIN_CHUNK || free_size % BLOCK_ALIGNMENT)
			return 0;
	}
	/* The next chunk knows whether this one is in use. */
	return glance(heap, address + size - WORD) & PREV_INUSE ? size - WORD : 0;
}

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

#define UNIT BLOCK_ALIGNMENT
#define HEAD_BYTES 4
#define SPARE_AT_END 5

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
		return (u64)record->mapped_pages * MMAP_ALIGNMENT - UNIT;
	return record->size_class < ARRAY_SIZE(units) ? UNIT * units[record->size_class] : 0;
}

u64 musl_block_size(const struct heap *heap, u64 address, u64 room)
{
	const union {
		u64 word;
		struct musl_head head;
	} before = { glance(heap, address - WORD) };
	const struct musl_head head = before.head;
	const u64 slots = address - UNIT * (u64)(head.is_far ? head.far_offset : head.offset);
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
