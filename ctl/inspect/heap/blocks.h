/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The blocks that malloc gave to C code, and the references that scanning finds in them. */
#ifndef RPROF_INSPECT_HEAP_BLOCKS_H
#define RPROF_INSPECT_HEAP_BLOCKS_H

#include "inspect/heap/heap.h"

void blocks_prepare(struct heap *heap);

/* Whether malloc could have returned @address. Nothing else is read on a guess. */
bool could_be_block(const struct heap *heap, u64 address);

/* 0 unless @address is the start of a block whose size can be told. */
u64 block_size(const struct heap *heap, u64 address);

/* Keeps scans that start elsewhere out of a block. False if that has been done. */
bool block_claim(struct heap *heap, u64 address);

/* Adds the objects that one block seems to hold. Returns its size, or 0. */
u64 block_scan(struct heap *heap, u64 address);

/* The same for the blocks that @count words at @address lead to, and those that they lead to. */
u64 blocks_follow(struct heap *heap, u64 address, u64 count);

#endif
