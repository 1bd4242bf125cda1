// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The weights of malloc's picks add up to the bytes of each site, however they are thinned. */
#include <stdlib.h>

#include "alloc/tap.h"

#include "harness.h"

#define PERIOD 65536
#define NR_SITES 4

/* One round is exactly a period, on which a fixed stride would always pick the same site. */
static const u64 sizes[NR_SITES] = { 8192, 16384, 32768, 8192 };

struct sums {
	u64 made[NR_SITES], picked[NR_SITES];
	u64 all_made, all_picked, picks;
};

static struct sums run(u64 rounds, u32 strain, u64 seed)
{
	struct rprof_tap tap;
	struct sums sums = {};

	rprof_tap_init(&tap, PERIOD, seed);
	for (u64 i = 0; i < rounds * NR_SITES; i++) {
		const u64 size = sizes[i % NR_SITES], weight = rprof_tap_take(&tap, size);

		sums.made[i % NR_SITES] += size;
		sums.picked[i % NR_SITES] += weight;
		sums.all_made += size;
		sums.all_picked += weight;
		sums.picks += !!weight;
		if (weight)
			rprof_tap_thin(&tap, strain);
	}
	return sums;
}

static bool is_near(u64 made, u64 picked, u64 error)
{
	return picked + error >= made && picked <= made + error;
}

TEST(the_total_is_right_to_one_period_and_no_site_is_favoured)
{
	for (u32 strain = 0; strain <= 3; strain += 3) {
		const struct sums sums = run(100000, strain, 1);

		EXPECT_TRUE(is_near(sums.all_made, sums.all_picked, PERIOD << strain));
		EXPECT_LE(sums.picks, (100000U >> strain) + 1000);
		for (int site = 0; site < NR_SITES; site++)
			EXPECT_TRUE(
				is_near(sums.made[site], sums.picked[site], sums.made[site] / 10));
	}
}

TEST(under_the_most_strain_100_mb_are_counted_within_2_percent)
{
	for (u64 seed = 0; seed < 100; seed++) {
		const struct sums sums = run(1600, 32, seed << 32);

		EXPECT_TRUE(is_near(sums.all_made, sums.all_picked, sums.all_made / 50));
		EXPECT_LT(sums.picks, 300);
	}
}

TEST(a_large_block_stands_for_itself)
{
	struct rprof_tap tap;

	rprof_tap_init(&tap, PERIOD, 1);
	EXPECT_EQ(0, rprof_tap_take(&tap, 0));
	EXPECT_EQ(PERIOD, rprof_tap_take(&tap, PERIOD));
	EXPECT_EQ(1ULL << 40, rprof_tap_take(&tap, 1ULL << 40));
}

TEST_HARNESS_MAIN
