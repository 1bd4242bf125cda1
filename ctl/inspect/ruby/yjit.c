// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Learns from live memory how YJIT's tables are laid out, which is the Rust compiler's choice.
 *
 * One chain of pointers leads from an iseq's body to a block, and from there back to the iseq. In a
 * block, one pair of numbers starts with its place in the table. Another, its code, begins just after
 * the iseq's entry, and often ends where that of the next block starts, but never overlaps it.
 */
#include "inspect/ruby/yjit.h"
#include "lib/base.h"
#include "ruby/jit.h"

/* Twice what they have. */
#define MAX_PAYLOAD_BYTES 256
#define MAX_BLOCK_BYTES 192
/* A block may span the part of a page that is kept for side exits. */
#define MAX_CODE_BYTES 65536
#define MAX_BLOCKS 128

struct specimen {
	u32 first, iseq_words;
	u64 entry; /* if it starts the iseq */
	union {
		u16 shorts[MAX_BLOCK_BYTES / sizeof(u16)];
		u32 ints[MAX_BLOCK_BYTES / sizeof(u32)];
	};
};

struct specimens {
	struct specimen list[MAX_BLOCKS];
	size_t count;
};

static bool points_back(struct rprof_reader *r, const struct rprof_yjit *yjit,
			const struct witness *witness)
{
	const struct rprof_values versions = rprof_yjit_versions(r, yjit, witness->body);
	const u32 words = rprof_int(r, witness->body + r->vm->layout.body_words);
	struct rprof_values blocks = {};
	bool found = false;
	u64 block;

	for (u32 i = 0; versions.count <= words && i < versions.count && !blocks.count; i++)
		blocks = rprof_yjit_blocks(r, yjit, versions, i);
	block = blocks.count ? rprof_word(r, blocks.address) : 0;
	for (u32 at = 0; block && at < MAX_BLOCK_BYTES && !found; at += sizeof(u64))
		found = rprof_word(r, block + at) == witness->iseq;
	return !rprof_recover(r) && found;
}

static bool find_chain(struct rprof_reader *r, const struct witness *witness,
		       struct rprof_yjit *yjit)
{
	const struct rprof_layout *l = &r->vm->layout;

	for (u32 payload = l->body_jit_entry; payload < l->body_sizeof; payload += sizeof(u64))
		for (u32 versions = 0; versions < MAX_PAYLOAD_BYTES; versions += sizeof(u64))
			for (u32 items = 0; items < RPROF_VEC_LEN; items += sizeof(u64)) {
				*yjit = (struct rprof_yjit){ .payload = payload,
							     .versions = versions,
							     .items = items };
				if (points_back(r, yjit, witness))
					return true;
			}
	return false;
}

static void collect(struct rprof_reader *r, const struct rprof_yjit *yjit,
		    const struct witness *witness, struct specimens *all)
{
	const struct rprof_values versions = rprof_yjit_versions(r, yjit, witness->body);
	const u32 words = rprof_int(r, witness->body + r->vm->layout.body_words);
	const size_t most = min_t(size_t, MAX_BLOCKS, all->count + MAX_BLOCKS / 4);
	const size_t before = all->count;

	for (u32 first = 0; first < versions.count && all->count < most; first++) {
		const struct rprof_values blocks = rprof_yjit_blocks(r, yjit, versions, first);

		for (u64 i = 0; i < blocks.count && all->count < most; i++) {
			struct specimen *block = &all->list[all->count];

			*block = (struct specimen){ first, words,
						    .entry = all->count == before ? witness->entry :
										    0 };
			all->count += rprof_copy(r->memory, block->ints,
						 rprof_word(r, blocks.address + 8 * i),
						 sizeof(block->ints));
		}
	}
	if (rprof_recover(r))
		all->count = before;
}

static bool is_words(const struct specimens *all, size_t at)
{
	bool telling = false;

	for (const struct specimen *block = all->list; block < all->list + all->count; block++) {
		const u16 first = block->shorts[at], after = block->shorts[at + 1];

		if (first != block->first || after < first || after > block->iseq_words)
			return false;
		telling |= first;
	}
	return telling;
}

static bool follows_entry(u64 entry, u64 code)
{
	return entry && code - entry - 1 < RPROF_YJIT_PROLOGUE;
}

static bool is_code(const struct specimens *all, u64 base, size_t start, size_t end)
{
	const struct specimen *const last = all->list + all->count;
	size_t adjoining = 0, overlapping = 0;
	bool entered = false;

	for (const struct specimen *block = all->list; block < last; block++) {
		if (block->ints[end] - block->ints[start] > MAX_CODE_BYTES)
			return false;
		entered |= follows_entry(block->entry, base + block->ints[start]);
	}
	for (const struct specimen *a = all->list; entered && a < last; a++) {
		for (const struct specimen *b = all->list; b < last; b++) {
			if (a == b || a->ints[start] >= a->ints[end])
				continue;
			adjoining += b->ints[start] == a->ints[end];
			overlapping += b->ints[start] >= a->ints[start] &&
				       b->ints[start] < a->ints[end] &&
				       b->ints[start] < b->ints[end];
		}
	}
	/* A block may be rewritten while it is read. */
	return adjoining > overlapping;
}

/* A block is read with the start of whatever follows it, so the first that fits counts. */
static bool find_fields(const struct specimens *all, u64 base, struct rprof_yjit *yjit)
{
	const size_t nr_ints = ARRAY_SIZE(all->list->ints);
	size_t words = 0;

	while (!is_words(all, words))
		if (++words == ARRAY_SIZE(all->list->shorts) - 1)
			return false;
	yjit->words = words * sizeof(u16);
	for (size_t start = 0; start < nr_ints; start++)
		for (size_t end = 0; end < nr_ints; end++)
			if (is_code(all, base, start, end)) {
				yjit->start = start * sizeof(u32);
				yjit->end = end * sizeof(u32);
				return true;
			}
	return false;
}

bool yjit_calibrate(struct rprof_reader *r, const struct witnesses *witnesses, u64 base,
		    struct rprof_yjit *yjit)
{
	static struct specimens all;
	struct rprof_yjit found = {};
	size_t i = 0;

	while (i < witnesses->count && !find_chain(r, &witnesses->list[i], &found))
		i++;
	for (all.count = 0; i < witnesses->count; i++)
		if (points_back(r, &found, &witnesses->list[i]))
			collect(r, &found, &witnesses->list[i], &all);
	if (!find_fields(&all, base, &found))
		return false;
	*yjit = found;
	return true;
}

bool yjit_starts_at(struct rprof_reader *r, const struct witnesses *witnesses, u64 base,
		    const struct rprof_yjit *yjit)
{
	for (const struct witness *w = witnesses->list; w < witnesses->list + witnesses->count;
	     w++) {
		const struct rprof_values versions = rprof_yjit_versions(r, yjit, w->body);
		bool fits = false;

		for (u32 first = 0; first < versions.count && !fits; first++) {
			const struct rprof_values blocks =
				rprof_yjit_blocks(r, yjit, versions, first);

			for (u64 i = 0; i < blocks.count && !fits && !r->failure; i++) {
				const u64 block = rprof_word(r, blocks.address + 8 * i);

				fits = follows_entry(w->entry,
						     base + rprof_yjit_block(r, yjit, block).start);
			}
		}
		if (!rprof_recover(r) && fits)
			return true;
	}
	return false;
}
