// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The stacks of a capture as a tree of frames, so that each is written once. */
#include <stdlib.h>

#include "names/tree.h"

void tree_begin(struct tree *tree, struct capture_writer *writer)
{
	tree->writer = writer;
	tree->twigs = capture_twigs(writer);
	tree->forks = word_map_new(WORD_MAP_FEW);
	tree->hashes = word_map_new(4 * WORD_MAP_FEW);
	array_append(tree->nodes, tree->nr_nodes, (struct node){});
}

void tree_end(struct tree *tree)
{
	free(tree->nodes);
	word_map_free(&tree->forks);
	word_map_free(&tree->hashes);
	tree->nodes = NULL;
	tree->nr_nodes = 0;
}

void tree_prune(struct tree *tree)
{
	if (tree->nr_nodes < TREE_MAX_NODES && tree->hashes.count < TREE_MAX_NODES)
		return;
	tree_end(tree);
	tree_begin(tree, tree->writer);
}

static inline uint32_t add_node(struct tree *tree, uint32_t parent, uint32_t frame)
{
	if (!tree->nr_frames)
		tree->base = parent;
	tree->frames[tree->nr_frames++] = frame;
	array_append(tree->nodes, tree->nr_nodes, (struct node){ .frame = frame });
	return tree->nr_nodes - 1;
}

/* Most nodes have one child, which takes no table to find. */
uint32_t tree_grow(struct tree *tree, uint32_t parent, uint32_t frame)
{
	uint32_t child = tree->nr_nodes;

	if (tree->nodes[parent].child)
		child = word_map_add(&tree->forks, (uint64_t)parent << 32 | frame, child);
	else
		tree->nodes[parent].child = child;
	return child == tree->nr_nodes ? add_node(tree, parent, frame) : child;
}

uint32_t tree_write(struct tree *tree, uint32_t node)
{
	const uint32_t base = tree->nr_frames ? tree->base : node;
	const uint32_t stack = capture_branch(tree->writer, base ? tree->twigs + base : 0,
					      tree->frames, tree->nr_frames);

	tree->nr_frames = 0;
	tree->nodes[node].stack = stack + 1;
	return stack;
}
