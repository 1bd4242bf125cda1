// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The picker's weights estimate each site's objects, on a model of the allocator. */
#include <stdlib.h>

#include "alloc/pick.h"

#include "harness.h"

#define PAGE_BYTES 65536
#define BASE 0x5000000
#define NR_LISTS RPROF_MAX_POOLS
#define NR_SITES 6
#define CLASS 0x10

/* Each list has one page, which is emptied for each refill. */
static u64 heap[NR_LISTS * PAGE_BYTES / 8];

static struct model {
	struct rprof_picker picker;
	struct rprof_reader reader;
	u64 freelists[NR_LISTS];
	u64 sweeps;
	u32 nr_aims;
	bool class_first;
	bool fragmented;
	u64 made[NR_SITES], estimated[NR_SITES], picks;
} model;

static u64 *word_at(u64 address)
{
	return &heap[(address - BASE) / 8];
}

static bool copy(struct rprof_memory *memory, void *to, u64 address, size_t len)
{
	if (address < BASE || address + len > BASE + sizeof(heap))
		return false;
	memcpy(to, word_at(address), len);
	return true;
}

static void begin(u32 period, u32 nr_aims)
{
	static struct rprof_memory memory = { copy };

	srandom(1);
	model = (struct model){ .reader = { .memory = &memory, .budget = ~0U } };
	model.nr_aims = nr_aims;
	rprof_picker_init(&model.picker, period, 1);
}

static struct rprof_page fill_page(u32 list)
{
	struct rprof_page page = {
		.body = BASE + list * PAGE_BYTES,
		.slot_size = RPROF_BASE_SLOT << list,
	};
	const u32 slots = (PAGE_BYTES - 8) / page.slot_size;
	const u32 count = model.fragmented ? 1 + random() % slots : slots;

	for (; page.free_slots < count; page.free_slots++) {
		const u64 slot = page.body + 8 + page.free_slots * page.slot_size;

		*word_at(slot) = 0;
		*word_at(slot + RBASIC_KLASS) = page.freelist;
		page.freelist = slot;
	}
	return page;
}

static void refill(u32 list, const struct rprof_page *page)
{
	model.freelists[list] = page->freelist;
	rprof_pick_refill(&model.picker, &model.reader, page, model.nr_aims, model.sweeps);
}

static void store(u64 address, u64 value, u32 site)
{
	struct rprof_pick pick;

	*word_at(address) = value;
	if (address != model.picker.aims[0] && address != model.picker.aims[1])
		return;
	pick = rprof_pick_written(&model.picker, &model.reader, address, model.sweeps);
	model.estimated[site] += pick.weight;
	model.picks += !!pick.object;
}

static void allocate(u32 list, u32 site)
{
	u64 slot;

	if (!model.freelists[list]) {
		const struct rprof_page page = fill_page(list);

		refill(list, &page);
	}
	slot = model.freelists[list];
	model.freelists[list] = *word_at(slot + RBASIC_KLASS);
	if (model.class_first)
		store(slot + RBASIC_KLASS, CLASS, site);
	store(slot, T_STRING, site);
	if (!model.class_first)
		store(slot + RBASIC_KLASS, CLASS, site);
	model.made[site]++;
}

static void sweep(void)
{
	model.sweeps++;
	memset(model.freelists, 0, sizeof(model.freelists));
}

#define EXPECT_WITHIN(percent)                                                                \
	for (int site = 0; site < NR_SITES; site++) {                                         \
		EXPECT_GE(100 * model.estimated[site], (100 - (percent)) * model.made[site]); \
		EXPECT_LE(100 * model.estimated[site], (100 + (percent)) * model.made[site]); \
	}

/* A page has 1,638 slots, which both 2 and 6 divide, and 2 divides the period. */
TEST(a_loop_in_step_with_the_pages_is_sampled_evenly)
{
	begin(64, 1);
	for (int i = 0; i < 1800000; i++)
		allocate(0, i % NR_SITES);
	EXPECT_WITHIN(5);
	EXPECT_LE(labs((long)model.picks - 1800000 / 64), 1);
}

TEST(the_order_of_flags_and_class_does_not_matter)
{
	begin(64, 1);
	model.class_first = true;
	for (int i = 0; i < 64000; i++)
		allocate(0, 0);
	EXPECT_EQ(1000, model.picks);
}

/* Half of the objects are in one list, and each further site has half as many as the last. */
static void mix(int objects)
{
	static const u32 lists[NR_SITES] = { 0, 1, 2, 0, 3, 4 };

	model.fragmented = true;
	for (int i = 0; i < objects; i++) {
		const u32 site = __builtin_ctzl(random() | 1 << (NR_SITES - 1));

		allocate(lists[site], site);
		if (i % 20011 == 0)
			sweep();
	}
}

TEST(lists_that_share_two_watchpoints_get_their_due)
{
	begin(64, 2);
	mix(4000000);
	EXPECT_WITHIN(10);
}

TEST(lists_that_share_one_watchpoint_get_their_due)
{
	begin(64, 1);
	/* The rarest sites are seldom watched, so it takes more objects to be as close. */
	mix(16000000);
	EXPECT_WITHIN(10);
}

TEST(a_trap_without_a_write_leaves_the_aim_on_the_class)
{
	u64 aim;

	begin(64, 1);
	allocate(0, 0);
	aim = model.picker.aims[0];
	ASSERT_NE(0, aim);
	store(aim, *word_at(aim), 0);
	EXPECT_EQ(aim, model.picker.aims[0]);
}

TEST(a_write_by_a_sweep_is_no_object)
{
	u64 aim;

	begin(64, 1);
	allocate(0, 0);
	aim = model.picker.aims[0];
	ASSERT_NE(0, aim);
	model.picks = 0;
	sweep();
	*word_at(aim - RBASIC_KLASS) = T_STRING;
	store(aim, CLASS, 0);
	EXPECT_EQ(0, model.picks);
	EXPECT_EQ(0, model.picker.aims[0]);
}

TEST(a_damaged_freelist_gives_no_aim_outside_its_page)
{
	static const u64 links[] = { 0, 8, BASE + 8, BASE + 3 * PAGE_BYTES, ~0ULL };

	begin(64, 2);
	for (int round = 0; round < 500; round++) {
		struct rprof_page page = fill_page(0);

		*word_at(page.freelist - random() % 100 * RPROF_BASE_SLOT + RBASIC_KLASS) =
			links[round % 5];
		page.free_slots = random() % 65536;
		page.slot_size = random() % 50;
		refill(0, &page);
		for (int aim = 0; aim < 2; aim++)
			EXPECT_TRUE(!model.picker.aims[aim] ||
				    model.picker.aims[aim] - BASE < PAGE_BYTES + RBASIC_KLASS);
	}
}

TEST(one_birth_is_picked_from_each_period)
{
	for (u32 period = 1; period < 64; period += 9) {
		begin(period, 0);
		for (int round = 0; round < 100; round++) {
			u32 picked = 0;

			for (u32 i = 0; i < period; i++)
				picked += rprof_pick_birth(&model.picker);
			ASSERT_EQ(1, picked);
		}
	}
}

TEST_HARNESS_MAIN
