// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Stands for one CPU of the module, and checks what the core writes to its ring. */
#include "damage.h"
#include "lib/intern.h"

#define MAX_RING (4 * MB)

static bool copy(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	require(address <= RPROF_USER_WORD_MASK && address + len <= RPROF_USER_WORD_MASK + 8);
	return rprof_copy(&damaged_memory, to, address, len);
}

struct rprof_memory user_memory = { copy };

struct cpu *cpu_fresh(const struct rprof_vm *vm, u8 litter, u64 ring_size)
{
	static u64 frames[RPROF_MAX_FRAMES + 1], scratch[RPROF_MAX_CODE / 8], ring[MAX_RING / 8];
	static struct rprof_seen seen;
	static struct cpu cpu;

	require(ring_size <= MAX_RING);
	cpu = (struct cpu){
		.walker = {
			.reader = { .memory = &user_memory, .vm = vm, .budget = READ_BUDGET },
			.seen = memset(&seen, 0, sizeof(seen)),
			.ring = &cpu.ring,
			.scratch = memset(scratch, litter, sizeof(scratch)),
		},
		.ring = { .data = (u8 *)ring + MAX_RING - ring_size, .size = ring_size },
		.frames = memset(frames, litter, sizeof(frames)),
	};
	return &cpu;
}

static void check_code(const struct rprof_code *code, const struct rprof_vm *vm)
{
	size_t size = sizeof(*code);

	require(code->record.size >= size);
	for (const struct rprof_name *name = code->names; name < code->names + RPROF_NR_NAMES;
	     name++) {
		const u64 len = min_t(u32, name->len, RPROF_MAX_NAME);

		if (name->rodata == RPROF_NAME_COPIED)
			size += 8 * RPROF_WORDS(len);
		else
			require(name->rodata + len <= vm->rodata_size);
	}
	require(code->record.size == size);
}

static bool is_in(const struct address_table *ids, u64 id)
{
	return address_find(ids, id) != ADDRESS_UNKNOWN;
}

/* Nothing has been taken from the ring, so all of it lies in order. */
u64 cpu_check(struct cpu *cpu, u32 nr_frames)
{
	const u8 *end = cpu->ring.data + rprof_ring_used(&cpu->ring);
	struct address_table codes = {}, frames = {};
	u64 hash = 0;

	for (const u8 *at = cpu->ring.data; at < end; at += ((struct rprof_record *)at)->size) {
		const struct rprof_frame *frame = (const struct rprof_frame *)at;
		const struct rprof_code *code = (const struct rprof_code *)at;

		require(code->record.size <= end - at);
		if (code->record.type == RPROF_RECORD_CODE) {
			check_code(code, cpu->walker.reader.vm);
			address_intern(&codes, code->id);
		} else {
			require(frame->record.type == RPROF_RECORD_FRAME);
			require(frame->record.size == sizeof(*frame) && is_in(&codes, frame->code));
			address_intern(&frames, frame->id);
		}
	}
	for (const u64 *word = (const u64 *)cpu->ring.data; word < (const u64 *)end; word++)
		hash = rprof_hash(hash, *word);

	require(nr_frames <= RPROF_MAX_FRAMES + 1);
	for (u32 i = 0; i < nr_frames && !cpu->walker.ring_full; i++) {
		const u64 id = cpu->frames[i];

		require(id & RPROF_ID_HASHED ? is_in(&frames, id) : id && id < RPROF_NR_MARKS);
		hash = rprof_hash(hash, id);
	}
	address_table_free(&codes);
	address_table_free(&frames);
	return hash;
}
