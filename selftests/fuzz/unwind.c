// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Fuzzes unwind tables, and the two walks that go by a map. The body is the length of a table in two
 * bytes, the table, and the target's memory. The choices say where in that the registers point, and
 * how YJIT's tables are laid out.
 *
 * What passes the check is safe to search. A walk stays within its bounds, and what it has cached
 * changes no answer.
 */
#include "fuzz.h"
#include "native/table.h"
#include "ruby/jit.h"

/* The memory starts at address 0 and goes round, so every pointer leads somewhere. */
#define MEMORY_END 0x100000
#define FILE_END 0x1000
#define JIT_END 0x2000
#define MAX_FRAMES 300
/* YJIT's frame may be searched. */
#define MAX_READS_A_FRAME 32
#define BUDGET 20000

static struct bytes memory;
static u64 nr_reads;

static bool copy(struct rprof_memory *unused, void *to, u64 address, size_t len)
{
	nr_reads++;
	for (size_t i = 0; i < len; i++)
		((u8 *)to)[i] = memory.data[(address + i) % memory.len];
	return address < MEMORY_END;
}

static struct rprof_map *make_map(const u8 choices[NR_CHOICES])
{
	struct rprof_map *map = xzalloc(RPROF_MAP_SIZE(1));

	map->jit =
		(struct rprof_jit){ { FILE_END, JIT_END - FILE_END },
				    { 8, choices[3] & 24, choices[3] & 8, 0, 4, choices[4] & 12 },
				    choices[3] & 1 };
	map->landmarks.interpreter[0] = (struct rprof_range){ 0x100, 0x40 };
	map->landmarks.seams[0] = (struct rprof_range){ 0x140, 0x40 };
	map->regions[map->nr_regions++] = (struct rprof_region){ { 0, FILE_END }, choices[5], 1 };
	require(!rprof_map_verify(map, RPROF_MAP_SIZE(1), 1));
	return map;
}

/* A walk as the collector would have it. The outermost address is last. */
struct walk {
	struct rprof_native_trail trail;
	u64 addresses[MAX_FRAMES];
	u32 count;
	bool whole;
};

static void walk_on(struct walk *walk, struct rprof_unwinder u)
{
	u64 inner[MAX_FRAMES];
	u32 count;

	nr_reads = 0;
	count = rprof_unwind(&u, &walk->trail, inner, MAX_FRAMES);
	require(u.kept <= walk->count && count + u.kept <= MAX_FRAMES);
	require(nr_reads <= MAX_READS_A_FRAME * (count + walk->count + 1));
	for (u32 i = 0; i < count; i++)
		require((inner[i] & ~RPROF_IN_LANDMARK) <= RPROF_USER_WORD_MASK);
	walk->count = count + u.kept;
	walk->whole = u.end == RPROF_UNWOUND_WHOLE;
	memcpy(walk->addresses + MAX_FRAMES - walk->count, inner, 8 * count);
}

/* Neither the cache nor the trail of another walk changes an answer. */
static void unwind(struct rprof_unwinder u)
{
	static struct walk alone, after;

	after.trail.count = after.count = 0;
	for (int turn = 0; turn < 8; turn++) {
		alone.trail.count = alone.count = 0;
		walk_on(&alone, u);
		walk_on(&after, u);
		require(alone.count == after.count && alone.whole == after.whole &&
			!memcmp(alone.addresses + MAX_FRAMES - alone.count,
				after.addresses + MAX_FRAMES - after.count, 8 * alone.count));
		if (turn % 2)
			u.registers.sp += 8;
		else if (turn)
			u.registers.bp += 8;
	}
}

static void find_pc(struct rprof_unwinder u)
{
	static const struct rprof_vm vm = {
		.layout = { .cfp_sizeof = 16, .cfp_iseq = 8, .iseq_body = 8 }
	};
	struct rprof_walker w = { .reader = { u.memory, &vm, BUDGET }, .unwinder = u };
	struct rprof_stack stack = { 0x40, 0x80 };

	nr_reads = 0;
	rprof_jit_pc(&w, &stack);
	require(nr_reads <= 2 * BUDGET && stack.cfp >= 0x30 && stack.cfp < stack.end);
}

static bool run(const u8 choices[NR_CHOICES], struct bytes body)
{
	static struct rprof_rule_cache cache;
	static u64 inputs;
	const size_t size = body.len > 2 ? body.data[0] + 256UL * body.data[1] : body.len;
	struct rprof_table *table;
	bool sound;

	if (size + 2 >= body.len)
		return false;
	table = memcpy(xzalloc(size), body.data + 2, size);
	memory = (struct bytes){ body.data + 2 + size, body.len - 2 - size };
	sound = !rprof_table_verify(table, size);
	if (sound) {
		const struct rprof_table *tables[] = { table };
		/* As in the module, no input can guess it, and so claim another's rules. */
		const u64 salt = rprof_hash(0, ++inputs);
		const struct rprof_space space = { make_map(choices), tables, salt };
		const struct rprof_unwinder u = { .space = &space,
						  .memory = &(struct rprof_memory){ copy },
						  .cache = &cache,
						  .registers = { choices[0] * 32, choices[1] * 8,
								 choices[2] * 8 } };

		unwind(u);
		find_pc(u);
		free((void *)space.map);
	}
	free(table);
	return sound;
}

const struct fuzzer unwind_fuzzer = { .name = "unwind", .max_bytes = MB, .run = run };
