// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Maps a pc to its line. */
#include "ruby/chain.h"
#include "ruby/line.h"

/*
 * struct succ_index_table, from iseq.c: a bit for each word of bytecode, set where an entry of
 * insns_info begins. The first positions have their ranks spelled out, 7 bits each. The others
 * come in blocks: the rank before the block, 9-bit ranks before each word but the first, the bits.
 */
#define IMMEDIATE_POSITIONS 54
#define IMMEDIATES_PER_WORD 9
#define BLOCKS 48
#define BLOCK_POSITIONS 512
#define BLOCK_SIZEOF 80
#define BLOCK_WORD_RANKS 8
#define BLOCK_BITS 16

/* The most that one line takes, which is paid at once. */
#define MAX_READS 9

/* So many entries, and one for each bit; counting those may take a call. */
struct rank {
	u32 count;
	u64 bits;
};

/* How many entries begin at or before @position. */
static __always_inline struct rank rank(struct rprof_chain *c, u64 index, u32 position)
{
	u32 word, count;
	u64 block;

	if (position < IMMEDIATE_POSITIONS) {
		u64 ranks = rprof_chain_word(c, index + 8 * (position / IMMEDIATES_PER_WORD));

		return (struct rank){ ranks >> 7 * (position % IMMEDIATES_PER_WORD) & 0x7f, 0 };
	}

	position -= IMMEDIATE_POSITIONS;
	block = index + BLOCKS + (u64)(position / BLOCK_POSITIONS) * BLOCK_SIZEOF;
	word = position % BLOCK_POSITIONS / 64;

	count = rprof_chain_int(c, block);
	if (word)
		count += rprof_chain_word(c, block + BLOCK_WORD_RANKS) >> 9 * (word - 1) & 0x1ff;
	return (struct rank){ count, rprof_chain_word(c, block + BLOCK_BITS + 8 * word)
					     << (63 - position % 64) };
}

static __always_inline bool find_position(struct rprof_chain *c, u64 body, u64 pc, u32 *position)
{
	const struct rprof_layout *l = &c->vm->layout;
	u64 words = (pc - rprof_chain_word(c, body + l->body_encoded)) / 8;

	/* The pc is already past the running instruction; see calc_pos() in vm_backtrace.c. */
	*position = words ? words - 1 : 0;
	return words <= rprof_chain_int(c, body + l->body_words);
}

/* Leaves *@count 0 if @pc has no line. */
static __always_inline struct rank find_entry(struct rprof_chain *c, u64 body, u64 pc, u32 *count,
					      u64 *insns)
{
	const struct rprof_layout *l = &c->vm->layout;
	u32 position;

	*count = rprof_chain_int(c, body + l->body_insns_count);
	if (!*count || !find_position(c, body, pc, &position))
		*count = 0;
	*insns = rprof_chain_word(c, body + l->body_insns);
	if (*count <= 1)
		return (struct rank){ 1, 0 };
	return rank(c, rprof_chain_word(c, body + l->body_insns_index), position);
}

s32 rprof_line(struct rprof_reader *r, u64 body, u64 pc)
{
	const struct rprof_layout *l = &r->vm->layout;
	struct rank found;
	u32 count, entry;
	u64 insns;

	if (!rprof_charge(r, MAX_READS))
		return 0;
	found = rprof_follow(r, find_entry, body, pc, &count, &insns);
	entry = found.count + hweight64(found.bits) - 1;
	if (count && entry >= count)
		rprof_fail(r, RPROF_MARK_INVALID);
	if (!count || r->failure)
		return 0;
	return rprof_load_int(r, insns + (u64)entry * l->insn_sizeof + l->insn_line);
}
