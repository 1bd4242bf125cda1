// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The native unwinder, on a stack that is laid out by hand. */
#include <stdlib.h>
#include <string.h>

#include "lib/base.h"
#include "native/unwind.h"

#include "harness.h"

#define INTERPRETER 0x100
#define START 0x200
#define JIT 0x1000
#define STACK 0x10000

static u64 stack[32];

static bool copy(struct rprof_memory *unused, void *to, u64 address, size_t len)
{
	if (address - STACK > sizeof(stack) - len)
		return false;
	memcpy(to, (char *)stack + address - STACK, len);
	return true;
}

/* The interpreter keeps a frame pointer, and its caller is the outermost function. */
static const struct {
	struct {
		u32 nr_rules, nr_rows;
	} head;
	struct rprof_rule rules[2];
	u32 starts[2];
	u16 numbers[2];
} table __attribute__((aligned(8))) = {
	{ 2, 2 },
	{ { .cfa = 16, .saved = -16, .kind = RPROF_RULE_BP }, { .kind = RPROF_RULE_OUTERMOST } },
	{ INTERPRETER, START },
	{ 0, 1 },
};

static u64 at(u32 word)
{
	return STACK + 8 * word;
}

TEST(a_jit_frame_caught_half_made_gives_back_its_callers_frame_pointer)
{
	static struct rprof_rule_cache cache;
	static struct rprof_native_trail trail;
	const struct rprof_table *tables[] = { (const void *)&table };
	struct rprof_space space = { .tables = tables, .salt = 0x5a17ULL << 48 };
	struct rprof_map *map;

	if (RPROF_YJIT_SAVES_BP)
		SKIP(return, "the stack is one of x86-64");
	space.map = map = xzalloc(RPROF_MAP_SIZE(1));
	map->jit.code = (struct rprof_range){ JIT, 0x1000 };
	map->landmarks.interpreter[0] = (struct rprof_range){ INTERPRETER, 0x40 };
	map->regions[map->nr_regions++] = (struct rprof_region){ { 0, JIT }, 0, 1 };
	/* Under --yjit-perf=fp, after three of its five pushes. */
	stack[2] = at(10);
	stack[3] = INTERPRETER + 9;
	stack[11] = START + 9;

	/* The second walk has the rules in its cache. */
	for (int walk = 0; walk < 2; walk++) {
		struct rprof_unwinder u = { .space = &space,
					    .memory = &(struct rprof_memory){ copy },
					    .cache = &cache,
					    .registers = { JIT + 8, at(0), at(2) } };
		u64 addresses[8] = {};

		trail.count = 0;
		EXPECT_EQ(3, rprof_unwind(&u, &trail, addresses, ARRAY_SIZE(addresses)));
		EXPECT_EQ(RPROF_UNWOUND_WHOLE, u.end);
		EXPECT_EQ(START + 8, addresses[2]);
	}
	free(map);
}

TEST_HARNESS_MAIN
