/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The stacks of a capture as a tree of frames, so that each is written once. */
#ifndef RPROF_NAMES_TREE_H
#define RPROF_NAMES_TREE_H

#include <rprof/record.h>

#include "capture/writer.h"
#include "lib/intern.h"
#include "lib/word_map.h"

/* The node of the stack that has no frames. */
#define TREE_ROOT 0
#define TREE_MAX_DEPTH (RPROF_MAX_FRAMES + RPROF_MAX_NATIVE + RPROF_MAX_KERNEL + 2)
/* At this many nodes or hashes, all are forgotten, and stacks are written again when they recur. */
#define TREE_MAX_NODES (1 << 18)

struct node {
	uint32_t frame;
	uint32_t stack; /* the capture's id plus one, once it is written */
	uint32_t child; /* its first, or 0 */
};

struct tree {
	struct capture_writer *writer;
	struct node *nodes;
	uint32_t nr_nodes;
	struct word_map forks; /* by its parent and its frame, each child but the first */
	struct word_map hashes; /* one more than the node that was noted */

	uint32_t twigs; /* the capture had these before the tree began, and has the nodes next */
	/* The nodes that are not written yet are one line, which starts inside @base. */
	uint32_t base, nr_frames;
	uint32_t frames[TREE_MAX_DEPTH];
};

/* @tree is zeroed. */
void tree_begin(struct tree *tree, struct capture_writer *writer);
void tree_end(struct tree *tree);

/* Forgets all nodes if there are too many. */
void tree_prune(struct tree *tree);

uint32_t tree_grow(struct tree *tree, uint32_t parent, uint32_t frame);

/*
 * The node for the capture's @frame inside @parent. A new one must be the parent of the next, or else
 * go to tree_stack(). Nobody else may write a branch while the tree lasts.
 */
static inline uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t frame)
{
	const uint32_t child = tree->nodes[parent].child;

	return child && tree->nodes[child].frame == frame ? child : tree_grow(tree, parent, frame);
}

/* The node that was noted under @hash, or ADDRESS_UNKNOWN. */
static inline uint32_t tree_recall(const struct tree *tree, uint64_t hash)
{
	return word_map_get(&tree->hashes, hash) - 1;
}

static inline void tree_note(struct tree *tree, uint64_t hash, uint32_t node)
{
	word_map_add(&tree->hashes, hash, node + 1);
}

uint32_t tree_write(struct tree *tree, uint32_t node);

/* The capture's id for the stack at @node. */
static inline uint32_t tree_stack(struct tree *tree, uint32_t node)
{
	return tree->nodes[node].stack ? tree->nodes[node].stack - 1 : tree_write(tree, node);
}

#endif
