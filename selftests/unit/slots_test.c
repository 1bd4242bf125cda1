// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A set of tracked slots counts all that its tree takes, wherever the target puts its objects. */
#define XA_ENTRIES (2 * 64 * 64)
#include "race/kernel.c"
#include "alloc/set.c"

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

static unsigned int count_members(struct rprof_slots *slots)
{
	unsigned long members;
	unsigned int count = 0;

	for (u64 at = 0; (members = rprof_slots_next_group(slots, &at, GROUP(XA_ENTRIES)));
	     at += RPROF_GROUP_BYTES)
		count += hweight64(members);
	return count;
}

TEST(a_copy_without_room_has_every_member_and_leaves_the_original_alone)
{
	atomic_t nodes = { RPROF_MAX_COPIED_NODES };
	struct rprof_slots *parent = rprof_slots_new(&nodes), *child;
	const u64 own[] = { GROUP(1), GROUP(70) + RPROF_BASE_SLOT, GROUP(71) };
	int before;

	for (int i = 0; i < 100; i++)
		ASSERT_TRUE(rprof_slots_add(parent, GROUP(70 * i)));
	before = atomic_read(&nodes);
	child = rprof_slots_copy(parent);
	ASSERT_NE(NULL, child);
	EXPECT_EQ(before, atomic_read(&nodes));

	for (size_t i = 0; i < ARRAY_SIZE(own); i++) {
		ASSERT_TRUE(rprof_slots_add(child, own[i]));
		EXPECT_FALSE(rprof_slots_have(parent, own[i]));
	}
	rprof_slots_remove(child, own[0]);
	rprof_slots_remove(child, GROUP(70));
	EXPECT_EQ(100, count_members(parent));

	rprof_slots_put(parent);
	EXPECT_EQ(102, count_members(child));
	EXPECT_TRUE(rprof_slots_have(child, GROUP(70 * 99)));
	EXPECT_FALSE(rprof_slots_have(child, own[0]));
	rprof_slots_put(child);
	EXPECT_EQ(RPROF_MAX_COPIED_NODES, atomic_read(&nodes));
}

TEST(a_master_that_forks_without_end_keeps_every_member)
{
	atomic_t nodes = { RPROF_MAX_COPIED_NODES };
	struct rprof_slots *master = rprof_slots_new(&nodes), *worker;

	for (unsigned int i = 1; i <= 3 * RPROF_MAX_LAYERS; i++) {
		ASSERT_TRUE(rprof_slots_add(master, GROUP(i)));
		worker = master;
		master = rprof_slots_copy(worker);
		rprof_slots_put(worker);
		ASSERT_NE(NULL, master);
		EXPECT_EQ(i, count_members(master));
	}
	EXPECT_EQ(RPROF_MAX_LAYERS, master->layers);
	rprof_slots_put(master);
	EXPECT_EQ(RPROF_MAX_COPIED_NODES, atomic_read(&nodes));
}

TEST_HARNESS_MAIN
