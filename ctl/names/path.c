// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A stack of ids or addresses that changes at its inner end. */
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/hash.h"
#include "names/path.h"

static size_t size_of_steps(uint32_t most)
{
	return (most + 1ULL) * sizeof(struct step);
}

struct path path_new(uint32_t most)
{
	const struct path path = { .steps = xmap(size_of_steps(most)) };

	path.steps[0].outside = hash_key;
	return path;
}

void path_free(struct path *path, uint32_t most)
{
	munmap(path->steps, size_of_steps(most));
	free(path->seams);
}

void path_mark_seams(struct path *path, uint32_t most, uint64_t bit)
{
	path->seams = xzalloc(most * sizeof(*path->seams));
	path->seam_bit = bit;
}

/*
 * A product's high bits never reach its low ones, which a long and regular recursion could turn into
 * a collision: hence the turn.
 */
static inline __attribute__((always_inline)) const struct step **put_words(
	struct step *step, const __u64 *words, size_t count, uint64_t bit, const struct step **seam)
{
	uint64_t hash = step->outside;

#pragma GCC unroll 4
	for (; count; count--, step++) {
		const uint64_t word = words[count - 1];

		step->word = word;
		/* Or GCC joins the two stores, in twice the instructions. */
		__asm__("" : : : "memory");
		if (__builtin_expect(!!(word & bit), 0))
			*seam++ = step;
		hash = (hash ^ word) * GOLDEN_RATIO_64;
		hash = hash << 31 | hash >> 33;
		step[1].outside = hash;
	}
	return seam;
}

void path_change(struct path *path, uint32_t kept, const __u64 *words, uint32_t count)
{
	struct step *step = path->steps + kept;
	const struct step **seam;

	path->count = kept + count;
	if (!path->seams) {
		put_words(step, words, count, 0, NULL);
		return;
	}
	for (seam = path->seams + path->nr_seams; seam > path->seams && seam[-1] >= step;)
		seam--;
	path->nr_seams = put_words(step, words, count, path->seam_bit, seam) - path->seams;
}
