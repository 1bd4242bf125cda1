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

/* hweight64() may be a call, which a chain cannot make. */
static __always_inline u32 count_bits(u64 bits)
{
	bits -= bits >> 1 & 0x5555555555555555ULL;
	bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL);
	return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0fULL) * 0x0101010101010101ULL >> 56;
}

/* How many entries begin at or before @position. */
static __always_inline u32 rank(struct rprof_chain *c, u64 index, u32 position)
{
	u32 word, count;
	u64 block, bits;

	if (position < IMMEDIATE_POSITIONS) {
		u64 ranks = rprof_chain_word(c, index + 8 * (position / IMMEDIATES_PER_WORD));

		return ranks >> (7 * (position % IMMEDIATES_PER_WORD) & 63) & 0x7f;
	}

	position -= IMMEDIATE_POSITIONS;
	block = index + BLOCKS + (u64)(position / BLOCK_POSITIONS) * BLOCK_SIZEOF;
	word = position % BLOCK_POSITIONS / 64;

	count = rprof_chain_int(c, block);
	if (word)
		count += rprof_chain_word(c, block + BLOCK_WORD_RANKS) >> (9 * (word - 1) & 63) &
			 0x1ff;
	bits = rprof_chain_word(c, block + BLOCK_BITS + 8 * word);
	return count + count_bits(bits << (63 - position % 64));
}

static __always_inline s32 read_line(struct rprof_chain *c, u64 body, u64 pc)
{
	const struct rprof_layout *l = &c->vm->layout;
	const u32 count = rprof_chain_int(c, body + l->body_insns_count);
	u64 words, insns;
	u32 entry = 0;

	if (!count)
		return 0;
	words = (pc - rprof_chain_word(c, body + l->body_encoded)) / 8;
	if (words > rprof_chain_int(c, body + l->body_words))
		return 0;

	/* The pc is already past the running instruction; see calc_pos() in vm_backtrace.c. */
	if (count > 1)
		entry = rank(c, rprof_chain_word(c, body + l->body_insns_index), words - !!words) -
			1;
	if (entry >= count)
		rprof_chain_refuse(c);

	insns = rprof_chain_word(c, body + l->body_insns);
	return rprof_chain_int(c, insns + (u64)entry * l->insn_sizeof + l->insn_line);
}

s32 rprof_line(struct rprof_reader *r, u64 body, u64 pc)
{
	rprof_charge(r, MAX_READS);
	return rprof_follow(r, read_line, body, pc);
}
