// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds where in its bytecode a frame is that a JIT's code runs.
 *
 * That code stores the pc only before a call that could look at it. But YJIT keeps a table of its
 * blocks for each iseq, which leads from the instruction pointer to a short run of bytecode. In a C
 * function that has no Ruby frame, the return address into the JIT's code takes its place.
 */
#include "native/table.h"
#include "ruby/jit.h"

/* The functions that are called without the pc being stored are leaves, or nearly so. */
#define MAX_HELPERS 6
/* The block that runs mostly starts just before the stored pc, or soon after. */
#define LOOK_BACK 8
/* What the look at one block is charged. */
#define BLOCK_READS 4

struct rprof_values rprof_yjit_versions(struct rprof_reader *r, const struct rprof_yjit *yjit,
					u64 body)
{
	const u64 payload = rprof_load(r, body + yjit->payload);
	struct rprof_values versions;

	if (!payload)
		return (struct rprof_values){};
	versions.address = rprof_load(r, payload + yjit->versions + yjit->items);
	versions.count = rprof_load(r, payload + yjit->versions + RPROF_VEC_LEN);
	return versions.count <= RPROF_MAX_JIT_WORDS ? versions : (struct rprof_values){};
}

/* For two bytes that are aligned. */
static u32 read_short(struct rprof_reader *r, u64 address)
{
	return (u16)rprof_int(r, address);
}

struct rprof_block rprof_yjit_block(struct rprof_reader *r, const struct rprof_yjit *yjit,
				    u64 block)
{
	return (struct rprof_block){
		.first = read_short(r, block + yjit->words),
		.after = read_short(r, block + yjit->words + sizeof(u16)),
		.start = rprof_int(r, block + yjit->start),
		.end = rprof_int(r, block + yjit->end),
	};
}

/*
 * The block with the code at @offset, among those of the Vecs from @vec up to @end; or 0. Fills in
 * where its code lies.
 */
static noinline u64 search(struct rprof_reader *r, const struct rprof_yjit *yjit, u64 vec, u64 end,
			   u32 offset, struct rprof_block *found)
{
	u64 count, item, block, word;

	if (!rprof_peek_begin())
		return 0;
	for (; vec < end; vec += RPROF_VEC_SIZEOF) {
		rprof_peek(r->memory, count, vec + RPROF_VEC_LEN, fault);
		if (likely(!count))
			continue;
		if (count > r->budget / BLOCK_READS)
			break;
		r->budget -= count * BLOCK_READS;
		rprof_peek(r->memory, item, vec + yjit->items, fault);
		for (; count--; item += sizeof(u64)) {
			rprof_peek(r->memory, block, item, fault);
			rprof_peek(r->memory, word, block + yjit->end, fault);
			found->end = RPROF_WORD_PART(word, block + yjit->end);
			if (offset >= found->end)
				continue;
			rprof_peek(r->memory, word, block + yjit->start, fault);
			found->start = RPROF_WORD_PART(word, block + yjit->start);
			if (offset >= found->start) {
				rprof_peek_end();
				return block;
			}
		}
	}
	rprof_peek_end();
	return 0;
fault:
	rprof_peek_end();
	rprof_fail_read(r, RPROF_MARK_UNREADABLE);
	return 0;
}

struct finding {
	u64 body, bytecode;
	u64 saved; /* the frame's pc, in words; anything if it was never stored */
	u32 offset; /* of the address in the JIT's code */
	struct rprof_block block;
};

/* Whether the iseq of the frame at @cfp has the code at @address. */
static bool find_block(struct rprof_reader *r, const struct rprof_jit *jit, u64 cfp, u64 address,
		       struct finding *found)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u32 offset = address - jit->code.start;
	struct rprof_values versions;
	u64 from, end, block = 0;

	found->offset = offset;
	found->body = rprof_iseq_body(r, rprof_load(r, cfp + l->cfp_iseq));
	found->bytecode = rprof_load(r, found->body + l->body_encoded);
	found->saved = (rprof_load(r, cfp + l->cfp_pc) - found->bytecode) / sizeof(u64);
	versions = rprof_yjit_versions(r, &jit->yjit, found->body);
	versions.address &= RPROF_USER_WORD_MASK;

	from = versions.address;
	if (found->saved - LOOK_BACK < versions.count)
		from += (found->saved - LOOK_BACK) * RPROF_VEC_SIZEOF;
	end = versions.address + versions.count * RPROF_VEC_SIZEOF;
	if (rprof_charge(r, versions.count))
		block = search(r, &jit->yjit, from, end, offset, &found->block);
	if (!block && !r->failure)
		block = search(r, &jit->yjit, versions.address, from, offset, &found->block);
	if (block) {
		found->block.first = (u16)rprof_load_int(r, block + jit->yjit.words);
		found->block.after = (u16)rprof_load_int(r, block + jit->yjit.words + sizeof(u16));
	}
	return !rprof_recover(r) && block;
}

/*
 * Nothing says where in a block the code of each instruction lies, so it is taken to be spread evenly.
 * Few blocks span lines. A pc is past the start of the instruction that it stands for.
 */
static u64 pc_in(const struct finding *found)
{
	const struct rprof_block *block = &found->block;
	const u32 words = block->after > block->first ? block->after - block->first : 0;
	const u32 bytes = block->end - block->start, into = found->offset - block->start;

	return found->bytecode +
	       (block->first + (into < bytes ? (u64)words * into / bytes : 0) + 1) * sizeof(u64);
}

static u64 pc_in_jit(struct rprof_reader *r, const struct rprof_jit *jit, u64 address,
		     struct rprof_stack *stack)
{
	const struct rprof_layout *l = &r->vm->layout;
	struct finding found;

	if (find_block(r, jit, stack->cfp, address, &found))
		return pc_in(&found);
	/* The interpreter has made the frame, and is handing it over. */
	if (address - rprof_word(r, found.body + l->body_jit_entry) < RPROF_YJIT_PROLOGUE)
		return RPROF_PC_SAVED;
	rprof_recover(r);

	/* A call is the last thing in its block, and so is a return. */
	if (find_block(r, jit, stack->cfp - l->cfp_sizeof, address, &found))
		stack->cfp -= l->cfp_sizeof;
	else if (stack->cfp + l->cfp_sizeof < stack->end &&
		 find_block(r, jit, stack->cfp + l->cfp_sizeof, address, &found))
		stack->cfp += l->cfp_sizeof;
	else
		return RPROF_PC_UNKNOWN;
	return found.bytecode + (u64)found.block.after * sizeof(u64);
}

/* Without a block, the call is to the compiler, or one during which the block was invalidated. */
static u64 pc_in_helper(struct rprof_reader *r, const struct rprof_jit *jit, u64 address, u64 cfp)
{
	struct finding found;

	if (!find_block(r, jit, cfp, address, &found) ||
	    (found.saved > found.block.first && found.saved <= found.block.after))
		return RPROF_PC_SAVED;
	return pc_in(&found);
}

/* The address in a landmark that the thread is at or will return to; 0 if none is near. */
static u64 find_landmark(struct rprof_unwinder *u)
{
	u64 addresses[MAX_HELPERS];
	u32 count = rprof_unwind_to_landmark(u, addresses, MAX_HELPERS);

	/* Of other files, those functions call only the likes of memcmp(). */
	if (count == 1 && (u->end == RPROF_UNWOUND_UNMAPPED || u->end == RPROF_UNWOUND_NO_RULE) &&
	    rprof_unwind_leaf(u))
		count = rprof_unwind_to_landmark(u, addresses, MAX_HELPERS);
	return u->end == RPROF_UNWOUND_LANDMARK ? addresses[count - 1] : 0;
}

/* Whether the VM's own file has its table yet. */
static bool can_unwind(const struct rprof_map *map)
{
	const struct rprof_region *vm = rprof_map_region(map, map->landmarks.interpreter[0].start);

	return vm && vm->table;
}

u64 rprof_jit_pc(struct rprof_walker *w, struct rprof_stack *stack)
{
	struct rprof_unwinder u = w->unwinder;
	const struct rprof_jit *jit;
	u64 ip = u.registers.ip;

	if (!u.space) {
		w->wants_map |= 1 << RPROF_LACKS_JIT;
		return RPROF_PC_UNKNOWN;
	}
	jit = &u.space->map->jit;
	w->wants_map |= (!jit->yjit.payload && !jit->chained) << RPROF_LACKS_JIT;
	if (jit->yjit.payload && rprof_in_range(jit->code, ip))
		return pc_in_jit(&w->reader, jit, ip, stack);

	ip = find_landmark(&u);
	if (ip & RPROF_IN_JIT && jit->yjit.payload)
		return pc_in_helper(&w->reader, jit, ip & ~RPROF_IN_JIT, stack->cfp);
	if (ip)
		return ip & RPROF_IN_JIT ? RPROF_PC_UNKNOWN : RPROF_PC_SAVED;
	if (jit->code.size && can_unwind(u.space->map))
		return RPROF_PC_SAVED;
	w->wants_map |= 1 << RPROF_LACKS_JIT;
	return RPROF_PC_UNKNOWN;
}
