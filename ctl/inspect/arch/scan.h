/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Passes quickly over all of a file's code, without decoding it, for places that are worth that. */
#ifndef RPROF_INSPECT_ARCH_SCAN_H
#define RPROF_INSPECT_ARCH_SCAN_H

#include "inspect/elf/elf.h"

struct addresses {
	uint64_t *list;
	size_t count;
};

struct clues {
	struct addresses targets; /* whatever refers to one of these */
	uint8_t short_offset; /* writes of 16 bits, and perhaps fewer, at this offset from a register */
	uint8_t word; /* stores of this constant where a register points */
};

/* Of each kind. A Ruby has some tens, and no search can afford this many. */
#define MAX_CANDIDATES 65536

/* Appends places that may be such instructions, in order. It misses none until a list is full. */
void scan_code(const struct elf_file *file, const struct clues *clues, struct addresses *references,
	       struct addresses *short_writes, struct addresses *word_stores);

/* The same for stores of the constant @byte to a member of a structure. */
void scan_byte_stores(const struct elf_file *file, uint8_t byte, struct addresses *stores);

/* And for direct calls of @function. */
void scan_calls(const struct elf_file *file, uint64_t function, struct addresses *calls);

/* The rest is for the processors' own files. */

/* They may read this many bytes past a segment's end, which are zeroes. */
#define SCAN_LOOKAHEAD 16

/* It starts zeroed. */
struct segment {
	uint8_t *code;
	uint64_t start;
	size_t size;
	size_t next, spent;
};

/* Reads the next segment of code in place of the last. False after that. */
bool scan_next(const struct elf_file *file, struct segment *segment);

void scan_note(struct addresses *found, uint64_t address);

#endif
