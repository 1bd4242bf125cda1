// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A request's samples get one number, though Ruby reuses addresses and rings come in any order. */
#include <string.h>

#include "report/collect/numbering.h"

#include "harness.h"

#define UNROUTED "(before routing)"

struct seen {
	uint64_t time_ns, key;
	uint32_t epoch;
	const char *name, *id;
	uint64_t fiber;
};

static struct numbering numbering;

static struct numbered *find(struct seen seen)
{
	static uint64_t room[RPROF_MAX_LABELS / 8];
	struct rprof_labels *labels = (struct rprof_labels *)room;

	*labels = (struct rprof_labels){ .key = seen.key,
					 .fiber = seen.fiber,
					 .epoch = seen.epoch,
					 .named = !!strcmp(seen.name, UNROUTED),
					 .name_len = strlen(seen.name),
					 .id_len = strlen(seen.id) };
	strcpy(stpcpy(labels->text, seen.name), seen.id);
	return numbering_find(&numbering, 1, seen.time_ns, labels);
}

#define SEE(time, ...) find((struct seen){ .time_ns = time, __VA_ARGS__ })

TEST(a_request_outlasts_a_gc_and_takes_its_later_name)
{
	const struct numbered *early = SEE(10, 0x100, 1, UNROUTED, "");

	EXPECT_FALSE(early->named);
	numbering_sweep(&numbering, 15);
	EXPECT_EQ(early, SEE(20, 0x100, 2, "A#b", "id"));
	EXPECT_EQ(early, SEE(30, 0x100, 3, "Errors#show", "id"));
	EXPECT_TRUE(early->named);
	EXPECT_EQ(0, memcmp(early->name.data, "A#b", early->name.len));
	EXPECT_EQ(strlen("id"), early->id.len);
}

TEST(equal_names_and_ids_do_not_make_one_request)
{
	EXPECT_EQ(1, SEE(10, 0x100, 1, "A#b", "again")->number);
	EXPECT_EQ(2, SEE(20, 0x200, 1, "A#b", "again")->number);
	EXPECT_EQ(3, SEE(20, 0x200, 1, "A#b", "again", .fiber = 1)->number);
}

TEST(an_address_that_is_used_again_is_another_request)
{
	EXPECT_EQ(1, SEE(10, 0x100, 1, "A#b", "")->number);
	EXPECT_EQ(2, SEE(20, 0x100, 2, "A#c", "")->number);
	EXPECT_EQ(3, SEE(30, 0x100, 3, "A#c", "id")->number);
	EXPECT_EQ(4, SEE(40, 0x100, 4, UNROUTED, "")->number);
	EXPECT_EQ(5, SEE(50, 0x200, 4, "A#b", "")->number);
	EXPECT_EQ(6, SEE(60, 0x100, 5, "A#b", "")->number);
}

TEST(a_second_ring_brings_samples_of_earlier_requests)
{
	struct numbered *first = numbered_get(SEE(20, 0x100, 2, "A#b", "1"));
	const struct numbered *second = SEE(50, 0x200, 2, "A#c", "2");

	EXPECT_EQ(first, SEE(10, 0x100, 1, UNROUTED, ""));
	EXPECT_EQ(first, SEE(30, 0x100, 3, "A#b", "1"));
	numbering_sweep(&numbering, 45);
	EXPECT_FALSE(first->over);
	numbering_sweep(&numbering, 55);
	EXPECT_TRUE(first->over);
	EXPECT_FALSE(second->over);
	numbered_put(first);
}

TEST_HARNESS_MAIN
