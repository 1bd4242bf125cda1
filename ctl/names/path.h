/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A stack of ids or addresses that changes at its inner end, with a hash of each of its outer parts. */
#ifndef RPROF_NAMES_PATH_H
#define RPROF_NAMES_PATH_H

#include <linux/types.h>
#include <stdint.h>

struct step {
	uint64_t outside; /* the hash of the words before this one, which a target cannot foresee */
	uint64_t word;
};

struct path {
	struct step *steps; /* outermost first; one more than the count has a hash */
	uint32_t count;

	/* The steps whose words have a certain bit, if it has been told which. */
	uint32_t nr_seams;
	const struct step **seams;
	uint64_t seam_bit;
};

/* It is empty, and has room for @most words, which takes no memory until they come. */
struct path path_new(uint32_t most);
void path_free(struct path *path, uint32_t most);

/* Has an empty path list its seams. */
void path_mark_seams(struct path *path, uint32_t most, uint64_t bit);

/* Keeps the @kept outermost words, and puts @words inside them, innermost first. */
void path_change(struct path *path, uint32_t kept, const __u64 *words, uint32_t count);

#endif
