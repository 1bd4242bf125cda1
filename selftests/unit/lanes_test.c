// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A lane gives back what a sample has left out, and refuses one that keeps what was never sent. */
#include <stdlib.h>

#include "lib/base.h"
#include "report/collect/lane.h"

#include "harness.h"

#define NR_LANES 3
#define DEPTH 40

static struct lanes lanes = { .native = true };
static union {
	struct rprof_sample sample;
	char room[sizeof(struct rprof_sample) + RPROF_MAX_LABELS];
} made;

static struct lane *take(struct rprof_sample head, const void *words, size_t size)
{
	made.sample = head;
	memcpy(made.sample.words, words, size);
	return lanes_take(&lanes, &made.sample);
}

TEST(each_lane_has_its_own_whole_stack_with_its_seams)
{
	__u64 stacks[NR_LANES][DEPTH]; /* the outermost is last */
	uint32_t depths[NR_LANES] = {};
	unsigned int seed = 1;

	for (int i = 0; i < 20000; i++) {
		const uint32_t own = rand_r(&seed) % NR_LANES,
			       kept = rand_r(&seed) % (depths[own] + 1);
		const uint32_t count = rand_r(&seed) % (DEPTH - kept + 1), depth = kept + count;
		__u64 *const ids = stacks[own] + DEPTH - depth;
		struct rprof_sample head = { .kept_frames = kept, .nr_frames = count };
		const struct lane *lane, *alone;
		uint32_t seams = 0;

		for (uint32_t at = 0; at < count; at++)
			ids[at] = RPROF_ID_HASHED | rand_r(&seed) % (2 * RPROF_ID_SEAM);
		depths[own] = depth;
		head.lane = own + 1;
		lane = take(head, ids, 8 * count);
		alone = take((struct rprof_sample){ .nr_frames = depth }, ids, 8 * depth);

		ASSERT_EQ(depth, lane->ruby.count);
		ASSERT_EQ(alone->ruby.steps[depth].outside, lane->ruby.steps[depth].outside);
		for (uint32_t at = 0; at < depth; at++) {
			ASSERT_EQ(ids[depth - 1 - at], lane->ruby.steps[at].word);
			if (lane->ruby.steps[at].word & RPROF_ID_SEAM)
				ASSERT_EQ(&lane->ruby.steps[at], lane->ruby.seams[seams++]);
		}
		ASSERT_EQ(seams, lane->ruby.nr_seams);
	}
}

TEST(a_statement_comes_and_goes_beside_the_request_that_was_kept)
{
	union {
		struct rprof_labels labels;
		char room[sizeof(struct rprof_labels) + 16];
	} sent = { .labels = { .key = 8, .name_len = 9, .id_len = 2 } };
	const size_t size = sizeof(sent) - offsetof(struct rprof_labels, key);
	struct rprof_sample head = { .lane = 1,
				     .labels = RPROF_LABELS_UNTRACED,
				     .labels_size = size };
	const struct rprof_labels *labels;

	memcpy(sent.labels.text, "Cart#showT1", 11);
	labels = take(head, &sent.labels.key, size)->labels;
	EXPECT_EQ(0, *labels->trace_id);

	head.labels = RPROF_LABELS_KEPT | 8 << RPROF_WHOSE_BITS;
	head.labels_size = 16;
	ASSERT_NE(NULL, take(head, "wT1SELECT 1\0\0\0\0", 16));
	EXPECT_EQ(8, labels->sql_len);
	EXPECT_STREQ("Cart#showT1SELECT 1", labels->text);

	ASSERT_NE(NULL,
		  take((struct rprof_sample){ .lane = 1, .labels = RPROF_LABELS_KEPT }, "", 0));
	EXPECT_EQ(0, labels->sql_len);
	EXPECT_EQ(9, labels->name_len);

	head.labels_size = 8;
	EXPECT_EQ(NULL, take(head, "wT1SELE", 8));
}

TEST(nothing_can_be_kept_that_was_never_sent)
{
	EXPECT_EQ(NULL, take((struct rprof_sample){ .lane = 1, .kept_frames = 1 }, "", 0));
	EXPECT_EQ(NULL, take((struct rprof_sample){ .lane = 1, .kept_native = 1 }, "", 0));
	EXPECT_EQ(NULL,
		  take((struct rprof_sample){ .lane = 1, .labels = RPROF_LABELS_KEPT }, "", 0));
	EXPECT_EQ(NULL,
		  take((struct rprof_sample){ .lane = 1, .labels = RPROF_LABELS_TO_KEEP }, "", 0));
}

TEST_HARNESS_MAIN
