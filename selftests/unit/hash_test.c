// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Names that a target or a capture chose do not pile up in one bucket. */
#include "lib/hash.h"

#include "harness.h"

#define CHOICES 12
#define NAMES (1 << CHOICES)
/* With as many buckets as names, chance fills one this far less than once in 10^30 runs. */
#define MOST_IN_A_BUCKET 32
#define TOP_BIT (1ULL << 63)

/* Each name differs from the first by @flip and @undo in some of its pairs of words. Both hashes count. */
static unsigned int fullest_bucket(uint64_t flip, uint64_t undo)
{
	unsigned int buckets[2][NAMES] = {}, most = 0;

	for (unsigned int name = 0; name < NAMES; name++) {
		uint64_t words[CHOICES][2] = {};
		uint32_t hash;

		for (int i = 0; i < CHOICES; i++) {
			words[i][0] = name >> i & 1 ? flip : 0;
			words[i][1] = name >> i & 1 ? undo : 0;
		}
		hash = hash_bytes((const uint8_t *)words, sizeof(words));
		most += ++buckets[0][hash % NAMES] > most;
		hash = rprof_hash_pairs(hash_key, rprof_hash(hash_key, 0), words, CHOICES);
		most += ++buckets[1][hash % NAMES] > most;
	}
	return most;
}

/* A flipped top bit passes through a product of 64 bits unchanged, whatever the multiplier. */
TEST(a_later_word_cannot_undo_a_flipped_bit)
{
	EXPECT_GE(MOST_IN_A_BUCKET, fullest_bucket(TOP_BIT, TOP_BIT));
	EXPECT_GE(MOST_IN_A_BUCKET, fullest_bucket(TOP_BIT, TOP_BIT | TOP_BIT >> 32));
}

TEST(names_that_differ_in_single_bits_spread)
{
	for (int bit = 0; bit < 64; bit++) {
		EXPECT_GE(MOST_IN_A_BUCKET, fullest_bucket(1ULL << bit, 0));
		EXPECT_GE(MOST_IN_A_BUCKET, fullest_bucket(0, 1ULL << bit));
	}
}

TEST_HARNESS_MAIN
