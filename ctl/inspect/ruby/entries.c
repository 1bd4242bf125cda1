// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Finds the blocks by which YJIT's code enters a method.
 *
 * A call starts at the first word of bytecode or, with optional arguments, at the first default that
 * it needs. YJIT compiles a block there for each set of types that its callers know. But one call can
 * pass several such blocks: after a guard that fails, and where one only leads on to another. So the
 * first kind is left out, and of the second only the last is taken.
 */
#include <stdlib.h>

#include "inspect/arch/jit_code.h"
#include "inspect/ruby/entries.h"
#include "ruby/jit.h"

/* In rb_iseq_constant_body.param, from block_start and from keyword. */
#define OPT_NUM (-16)
#define OPT_TABLE (-8)

/* Rails' largest method has a quarter as many. */
#define MAX_BLOCKS 1024
#define MAX_OPTIONAL 256

struct node {
	struct rprof_block block;
	uint64_t address;
	struct jit_edges edges;
	bool has_edges;
	bool is_start; /* a call may start at its first word */
	bool is_retry; /* only a guard that has failed leads here */
};

struct graph {
	struct rprof_reader *r;
	u32 call; /* the number of the word that bears the event */
	struct node nodes[MAX_BLOCKS]; /* by their first words */
	size_t count;
};

#define for_each_node(node, graph) \
	for (struct node *node = (graph)->nodes; node < (graph)->nodes + (graph)->count; node++)

static void read_blocks(struct graph *g, const struct rprof_jit *jit, u64 body)
{
	const struct rprof_values versions = rprof_yjit_versions(g->r, &jit->yjit, body);

	for (u32 first = 0; first < versions.count; first++) {
		const struct rprof_values blocks =
			rprof_yjit_blocks(g->r, &jit->yjit, versions, first);

		for (u64 i = 0; i < blocks.count && g->count < MAX_BLOCKS && !g->r->failure; i++) {
			struct node *node = &g->nodes[g->count++];

			node->block = rprof_yjit_block(g->r, &jit->yjit,
						       rprof_word(g->r, blocks.address + 8 * i));
			node->address = jit->code.start + node->block.start;
		}
	}
}

static u32 size_of(const struct node *node)
{
	return node->block.end - node->block.start;
}

static const struct jit_edges *edges_of(const struct graph *g, struct node *node)
{
	if (!node->has_edges && size_of(node))
		node->edges = jit_code_edges(g->r->memory,
					     (struct code_range){ node->address,
								  node->address + size_of(node) });
	node->has_edges = true;
	return &node->edges;
}

/* An empty block has the address of the next. */
static struct node *node_at(struct graph *g, uint64_t address)
{
	for_each_node(node, g)
		if (node->address == address && size_of(node))
			return node;
	return NULL;
}

/* YJIT ends a block before a constant. Then calls that start earlier all come through here too. */
static bool is_bottleneck(struct graph *g, u32 start)
{
	for_each_node(node, g)
		if (node->block.first < start && node->block.after == start)
			return true;
	return false;
}

static void mark_starts(struct graph *g, u64 body)
{
	const struct rprof_layout *l = &g->r->vm->layout;
	const u32 optional = rprof_int(g->r, body + l->body_block_start + OPT_NUM);
	const u64 table = optional ? rprof_word(g->r, body + l->body_keywords + OPT_TABLE) : 0;

	for (u32 i = min_t(u32, optional, MAX_OPTIONAL) + 1; i--;) {
		const u32 start = i ? rprof_word(g->r, table + 8ULL * i) : 0;

		for_each_node(node, g)
			node->is_start |= node->block.first == start;
		if (is_bottleneck(g, start))
			break;
	}
}

static void mark_retries(struct graph *g, struct node *guarded)
{
	const struct jit_edges *edges = edges_of(g, guarded);

	for (size_t i = 0; i < edges->nr_branches; i++) {
		struct node *retry = node_at(g, edges->branches[i]);
		const u32 first = retry ? retry->block.first : 0;

		if (first < guarded->block.first || first >= guarded->block.after)
			continue;
		for (; retry && !retry->is_retry && retry->block.first == first;
		     retry = node_at(g, edges_of(g, retry)->next))
			retry->is_retry = true;
	}
}

static bool leads_to_start(struct graph *g, struct node *node)
{
	for (size_t steps = 0; steps < g->count; steps++) {
		struct node *next =
			node_at(g, size_of(node) ? edges_of(g, node)->next : node->address);

		if (!next || next->block.first > g->call || next->block.first < node->block.first)
			break;
		if (next->is_start)
			return true;
		node = next;
	}
	return false;
}

/* For an empty block, which may have the address of a loop's. */
static bool is_reached_from_within(struct graph *g, uint64_t address)
{
	for_each_node(node, g) {
		const struct jit_edges *edges = edges_of(g, node);
		bool leads = edges->next == address;

		for (size_t i = 0; i < edges->nr_branches; i++)
			leads |= edges->branches[i] == address;
		if (leads && node->block.first > g->call)
			return true;
	}
	return false;
}

static void add_entry(struct graph *g, const struct method *method, const struct node *node,
		      struct rprof_found_method *found)
{
	struct rprof_entry *entry = &found->entries[found->nr_entries];

	for (u32 i = 0; i < found->nr_entries; i++)
		if (found->entries[i].address == node->address)
			return;
	if (!size_of(node) && is_reached_from_within(g, node->address)) {
		found->traits |= RPROF_TRAIT_LOOPS;
		return;
	}
	if (found->nr_entries == ARRAY_SIZE(found->entries)) {
		found->traits |= RPROF_TRAIT_MORE_ENTRIES;
		return;
	}
	found->nr_entries++;
	*entry = (struct rprof_entry){
		.address = node->address,
		.bytecode = method->bytecode,
		.definition = method->definition,
		.flags = node->block.first < g->call ? RPROF_ENTRY_EARLY : 0,
	};
	if (!(g->r->vm->habits & RPROF_HABIT_TIDY_JIT))
		jit_code_find_variables(g->r->memory, entry);
}

void entries_find(struct rprof_reader *r, const struct method *method,
		  struct rprof_found_method *found)
{
	const u64 body = rprof_iseq_body(r, method->iseq);
	struct graph *g = xzalloc(sizeof(*g));

	g->r = r;
	g->call = (method->call - method->bytecode) / sizeof(u64);
	read_blocks(g, &found->jit, body);
	mark_starts(g, body);
	for_each_node(node, g)
		if (node->block.first <= g->call)
			mark_retries(g, node);
	for_each_node(node, g)
		if (node->is_start && !node->is_retry && !leads_to_start(g, node))
			add_entry(g, method, node, found);
	free(g);
}
