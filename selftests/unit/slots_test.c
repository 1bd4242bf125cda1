// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A set of tracked slots counts all that its tree takes, wherever the target puts its objects. */
#define XA_ENTRIES (2 * 64 * 64)
#include "../race/kernel.c"
#include "source/alloc_set.c"

#include "harness.h"

/* Six bits at each level, and 54 in the number of a group. */
#define LEVELS 9
#define GROUP(n) (RPROF_GROUP_BYTES * (u64)(n))

TEST(each_level_of_the_tree_counts)
{
	atomic_t nodes = {};
	struct rprof_slots *slots = rprof_slots_new(&nodes);
	const struct {
		unsigned int group, nodes;
	} steps[] = { { 0, LEVELS }, { 63, LEVELS }, { 64, LEVELS + 1 }, { 64 * 64, LEVELS + 3 } };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		ASSERT_TRUE(rprof_slots_add(slots, GROUP(steps[i].group)));
		EXPECT_EQ(steps[i].nodes, atomic_read(&nodes));
	}
	for (size_t i = ARRAY_SIZE(steps); i--;) {
		EXPECT_EQ(steps[i].nodes, atomic_read(&nodes));
		rprof_slots_remove(slots, GROUP(steps[i].group));
	}
	EXPECT_EQ(0, atomic_read(&nodes));
	rprof_slots_put(slots);
}

TEST(at_the_limit_only_a_slot_that_needs_no_node_is_added)
{
	atomic_t nodes = { RPROF_MAX_NODES - LEVELS - 1 };
	struct rprof_slots *slots = rprof_slots_new(&nodes);

	EXPECT_TRUE(rprof_slots_add(slots, 0));
	EXPECT_FALSE(rprof_slots_add(slots, GROUP(64 * 64)));
	EXPECT_TRUE(rprof_slots_add(slots, GROUP(64)));
	EXPECT_FALSE(rprof_slots_add(slots, GROUP(128)));
	EXPECT_TRUE(rprof_slots_add(slots, GROUP(65)));
	EXPECT_EQ(RPROF_MAX_NODES, atomic_read(&nodes));
	rprof_slots_put(slots);
}

TEST_HARNESS_MAIN
