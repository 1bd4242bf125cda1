// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the blocks by which YJIT's code enters a method.
 *
 * A call starts at the first word of bytecode or, with optional arguments, at the first default that
 * it needs. YJIT compiles a block there for each set of types that its callers know. Other blocks
 * start there too, but only repeat an instruction for which a guard has failed, or that was put off.
 */
#include "inspect/arch/jit_code.h"
#include "inspect/ruby/entries.h"
#include "ruby/jit.h"

/* In rb_iseq_constant_body.param, from block_start and from keyword. */
#define OPT_NUM (-16)
#define OPT_TABLE (-8)

/* Those up to the call event. */
#define MAX_BLOCKS 256
#define MAX_OPTIONAL 256

struct prologue {
	struct rprof_reader *r;
	u64 base;
	u32 call; /* the number of the word that bears the event */
	struct rprof_block blocks[MAX_BLOCKS];
	size_t count;
};

static void read_blocks(struct prologue *p, const struct rprof_yjit *yjit, u64 body)
{
	const struct rprof_values versions = rprof_yjit_versions(p->r, yjit, body);

	for (u32 first = 0; first <= p->call && first < versions.count; first++) {
		const struct rprof_values blocks = rprof_yjit_blocks(p->r, yjit, versions, first);

		for (u64 i = 0; i < blocks.count && p->count < MAX_BLOCKS && !p->r->failure; i++)
			p->blocks[p->count++] = rprof_yjit_block(
				p->r, yjit, rprof_word(p->r, blocks.address + 8 * i));
	}
}

/* Stores the words at which a call may start, in their order, and returns how many. */
static size_t read_starts(struct rprof_reader *r, u64 body, u32 starts[MAX_OPTIONAL + 1])
{
	const struct rprof_layout *l = &r->vm->layout;
	const u32 optional =
		min_t(u32, rprof_int(r, body + l->body_block_start + OPT_NUM), MAX_OPTIONAL);
	const u64 table = optional ? rprof_word(r, body + l->body_keywords + OPT_TABLE) : 0;

	starts[0] = 0;
	for (u32 i = 1; i <= optional; i++)
		starts[i] = rprof_word(r, table + 8ULL * i);
	return optional + 1;
}

static bool is_repeat(const struct prologue *p, const struct rprof_block *block)
{
	for (const struct rprof_block *b = p->blocks; b < p->blocks + p->count; b++)
		if (b->first <= block->first && block->first < b->after && b->start < b->end &&
		    b->start != block->start &&
		    jit_code_leads_to(p->r->memory,
				      (struct code_range){ p->base + b->start, p->base + b->end },
				      p->base + block->start))
			return true;
	return false;
}

/* YJIT ends a block before a constant. Then calls that start earlier all come through here too. */
static bool is_bottleneck(const struct prologue *p, u32 start)
{
	for (const struct rprof_block *b = p->blocks; b < p->blocks + p->count; b++)
		if (b->first < start && b->after == start)
			return true;
	return false;
}

static void add_entry(const struct prologue *p, const struct method *method,
		      const struct rprof_block *block, struct rprof_found_method *found)
{
	struct rprof_entry *entry;

	/* A block that was put off at once is empty, and the next one has its address. */
	for (const struct rprof_block *b = p->blocks; b < block; b++)
		if (b->start == block->start && b->first == block->first)
			return;
	if (is_repeat(p, block) || found->nr_entries++ >= ARRAY_SIZE(found->entries))
		return;

	entry = &found->entries[found->nr_entries - 1];
	*entry = (struct rprof_entry){
		.address = p->base + block->start,
		.bytecode = method->bytecode,
		.definition = method->definition,
		.flags = block->first < p->call ? RPROF_ENTRY_EARLY : 0,
	};
	if (!(p->r->vm->habits & RPROF_HABIT_TIDY_JIT))
		jit_code_find_variables(p->r->memory, entry);
}

void entries_find(struct rprof_reader *r, const struct method *method,
		  struct rprof_found_method *found)
{
	struct prologue p = { r, found->jit.code.start,
			      .call = (method->call - method->bytecode) / sizeof(u64) };
	const u64 body = rprof_iseq_body(r, method->iseq);
	u32 starts[MAX_OPTIONAL + 1];
	const size_t count = read_starts(r, body, starts);
	size_t from = count - 1;

	read_blocks(&p, &found->jit.yjit, body);
	while (from && !is_bottleneck(&p, starts[from]))
		from--;
	for (const struct rprof_block *b = p.blocks; b < p.blocks + p.count; b++) {
		size_t i = from;

		while (i < count && starts[i] != b->first)
			i++;
		if (i < count)
			add_entry(&p, method, b, found);
	}
}
