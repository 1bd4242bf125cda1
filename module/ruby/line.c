// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Maps a pc to its line. */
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

/* How many entries begin at or before @position. */
static u32 rank(struct rprof_reader *r, u64 index, u32 position)
{
	u32 word, count;
	u64 block;

	if (position < IMMEDIATE_POSITIONS) {
		u64 ranks = rprof_load(r, index + 8 * (position / IMMEDIATES_PER_WORD));

		return ranks >> 7 * (position % IMMEDIATES_PER_WORD) & 0x7f;
	}

	position -= IMMEDIATE_POSITIONS;
	block = index + BLOCKS + (u64)(position / BLOCK_POSITIONS) * BLOCK_SIZEOF;
	word = position % BLOCK_POSITIONS / 64;

	count = rprof_load_int(r, block);
	if (word)
		count += rprof_load(r, block + BLOCK_WORD_RANKS) >> 9 * (word - 1) & 0x1ff;
	return count +
	       hweight64(rprof_load(r, block + BLOCK_BITS + 8 * word) << (63 - position % 64));
}

static bool find_position(struct rprof_reader *r, u64 body, u64 pc, u32 *position)
{
	const struct rprof_layout *l = &r->vm->layout;
	u64 words = (pc - rprof_load(r, body + l->body_encoded)) / 8;

	/* The pc is already past the running instruction; see calc_pos() in vm_backtrace.c. */
	*position = words ? words - 1 : 0;
	return words <= rprof_load_int(r, body + l->body_words);
}

s32 rprof_line(struct rprof_reader *r, u64 body, u64 pc)
{
	const struct rprof_layout *l = &r->vm->layout;
	const u32 count =
		rprof_charge(r, MAX_READS) ? rprof_load_int(r, body + l->body_insns_count) : 0;
	u32 position, entry = 0;
	u64 insns;

	if (!count || !find_position(r, body, pc, &position))
		return 0;

	if (count > 1)
		entry = rank(r, rprof_load(r, body + l->body_insns_index), position) - 1;
	if (entry >= count)
		rprof_fail(r, RPROF_MARK_INVALID);
	if (r->failure)
		return 0;

	insns = rprof_load(r, body + l->body_insns);
	return rprof_load_int(r, insns + (u64)entry * l->insn_sizeof + l->insn_line);
}
