// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* On a clock of its own, the throttle holds probes to their budget and counts what it skips. */
#include "hit/throttle.h"

#include "harness.h"

#define SECOND 1000000000ULL
#define PERCENT (SECOND / 100)
#define MAX_PROBES 64

/* One event on one CPU, in a thread that does @work between two hits. */
struct probe {
	u64 work, trap, handler;
	struct rprof_meter meter;
	struct rprof_usage judged;
	u64 now, fired, recorded;
	u64 taken; /* from the thread, in the last second */
};

static void run_until(struct probe *probe, u64 end)
{
	struct rprof_meter *meter = &probe->meter;

	probe->taken = 0;
	while (probe->handler && probe->now < end) {
		const u64 began = probe->now + probe->work + probe->trap;
		const bool admitted = !meter->pace || rprof_meter_admits(meter, began);
		const u64 spent = admitted ? probe->handler : 0;

		meter->usage.hits++;
		meter->usage.spent += spent;
		if (admitted && meter->pace)
			rprof_meter_charge(meter, meter->pace, began, spent);
		probe->fired++;
		probe->recorded += admitted;
		probe->taken += probe->trap + spent;
		probe->now = began + spent;
	}
	if (probe->now < end)
		probe->now = end;
}

/* Returns the percentage of a CPU that the probes took together in the last of the seconds. */
static u64 run(struct probe *probes, size_t count, u64 percent, int seconds)
{
	struct rprof_load loads[MAX_PROBES];
	u64 taken = 0;
	u32 pace;

	while (seconds--) {
		taken = 0;
		for (size_t i = 0; i < count; i++) {
			struct probe *probe = &probes[i];

			run_until(probe, (probe->now / SECOND + 1) * SECOND);
			loads[i] = rprof_load_between(&probe->judged, &probe->meter.usage,
						      probe->trap, probe->meter.pace);
			probe->judged = probe->meter.usage;
			taken += probe->taken;
		}
		pace = rprof_pace_for(loads, count, percent * PERCENT, SECOND);
		for (size_t i = 0; i < count; i++)
			probes[i].meter.pace = pace;
	}
	return (taken + PERCENT / 2) / PERCENT;
}

TEST(just_under_the_budget_nothing_is_skipped)
{
	struct probe probe = { .work = 51000, .trap = 1000, .handler = 48000 };

	EXPECT_EQ(49, run(&probe, 1, 50, 5));
	EXPECT_EQ(0, probe.meter.pace);
	EXPECT_EQ(probe.fired, probe.recorded);
}

TEST(the_first_second_is_whole_and_later_ones_are_held_to_the_budget)
{
	for (u64 percent = 10; percent <= 80; percent += 10) {
		struct probe probe = { .work = 10000, .handler = 90000 };

		EXPECT_EQ(90, run(&probe, 1, percent, 1));
		EXPECT_EQ(probe.fired, probe.recorded);
		EXPECT_EQ(percent, run(&probe, 1, percent, 4));
		EXPECT_EQ(probe.fired, probe.recorded + probe.meter.usage.skipped);
	}
}

TEST(traps_count_towards_the_budget)
{
	struct probe probe = { .work = 4500, .trap = 1000, .handler = 4000 };

	EXPECT_EQ(53, run(&probe, 1, 50, 1));
	EXPECT_EQ(50, run(&probe, 1, 50, 5));
	EXPECT_LT(0, probe.meter.usage.skipped);
}

TEST(when_traps_use_it_all_a_tenth_still_buys_records)
{
	struct probe probe = { .work = 100, .trap = 1000, .handler = 10000 };
	u64 before;

	run(&probe, 1, 50, 5);
	before = probe.recorded;
	run(&probe, 1, 50, 1);
	EXPECT_EQ(5, ((probe.recorded - before) * probe.handler + PERCENT / 2) / PERCENT);
}

TEST(the_budget_is_for_all_cpus_together)
{
	struct probe probes[MAX_PROBES];

	for (size_t i = 0; i < MAX_PROBES; i++)
		probes[i] = (struct probe){ .work = 980000, .handler = 20000 };
	EXPECT_EQ(128, run(probes, MAX_PROBES, 50, 1));
	EXPECT_EQ(50, run(probes, MAX_PROBES, 50, 4));
}

TEST(a_modest_event_loses_nothing_and_a_greedy_one_gets_the_rest)
{
	struct probe probes[] = {
		{ .work = 1000, .handler = 50000 },
		{ .work = 990000, .handler = 10000 },
		{ .work = 980000, .handler = 20000 },
		{},
	};

	EXPECT_EQ(20, run(probes, 4, 20, 5));
	EXPECT_LT(0, probes[0].meter.usage.skipped);
	EXPECT_EQ(0, probes[1].meter.usage.skipped + probes[2].meter.usage.skipped);
}

TEST(a_probe_that_calms_down_is_let_go)
{
	struct probe probe = { .work = 1000, .handler = 50000 };
	u64 skipped;

	run(&probe, 1, 50, 3);
	EXPECT_NE(0, probe.meter.pace);
	probe.work = 1000000;
	run(&probe, 1, 50, 2);
	EXPECT_EQ(0, probe.meter.pace);
	skipped = probe.meter.usage.skipped;
	run(&probe, 1, 50, 2);
	EXPECT_EQ(skipped, probe.meter.usage.skipped);
}

TEST(events_share_a_budget_once_they_take_one_and_a_half)
{
	const u64 two[] = { 45, 45 }, modest[] = { 40, 35 }, one_greedy[] = { 400, 20, 5 };
	const u64 many[] = { 10, 10, 10, 10, 10, 10, 10, 10 }, held_and_hot[] = { 50, 30 };

	EXPECT_TRUE(rprof_must_share(two, 2, 50));
	EXPECT_TRUE(rprof_must_share(many, 8, 50));
	EXPECT_TRUE(rprof_must_share(held_and_hot, 2, 50));
	EXPECT_FALSE(rprof_must_share(modest, 2, 50));
	EXPECT_FALSE(rprof_must_share(one_greedy, 3, 50));
}

TEST(neither_a_stalled_hit_nor_a_reset_clock_silences_an_event_for_long)
{
	struct rprof_meter meter = { .pace = ~0U };

	rprof_meter_charge(&meter, meter.pace, 100 * SECOND, ~0ULL);
	EXPECT_FALSE(rprof_meter_admits(&meter, 101 * SECOND));
	EXPECT_TRUE(rprof_meter_admits(&meter, 105 * SECOND));
	EXPECT_TRUE(rprof_meter_admits(&meter, SECOND));
	EXPECT_EQ(1, meter.usage.skipped);
}

TEST_HARNESS_MAIN
