// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a session missed, beside the records that it lost, ends up in its capture. */
#define feed_notice take_notice
#include "control/target/losses.c"

#include "harness.h"

static struct config config = { .nr_events = 1 };
static struct rig rig = { .config = &config };
static char notices[256];

void take_notice(struct feed *feed, uint32_t event, uint64_t time_ns, const char *text)
{
	const size_t len = strlen(notices);

	snprintf(notices + len, sizeof(notices) - len, "%d: %s\n", (int)event, text);
}

/* The notices of a session with one event, which wrote 1,000 records. */
static const char *conclude(const struct event_type *type, uint64_t missed, uint64_t unfollowed)
{
	const struct recorder recorder = { .event = &config.events[0],
					   .rig = &rig,
					   .tally = &(struct rprof_event_tally){ .records = 1000 },
					   .losses.missed = missed };

	config.events[0].type = type;
	notices[0] = '\0';
	losses_conclude(&recorder, &(struct rprof_counters){ .unfollowed = unfollowed }, 1);
	return notices;
}

TEST(ticks_of_cpu_are_noted_above_two_percent)
{
	EXPECT_STREQ("", conclude(&cpu_event, 20, 0));
	EXPECT_STREQ("0: missed 21 ticks, so times are too low by that many periods; lower -F\n",
		     conclude(&cpu_event, 21, 0));
}

TEST(ticks_of_wall_lose_no_time)
{
	EXPECT_STREQ("", conclude(&wall_event, 500, 0));
}

TEST(a_single_object_is_noted)
{
	EXPECT_STREQ("", conclude(&alloc_event, 0, 0));
	EXPECT_STREQ("0: 1 objects were not recorded, for want of memory or of a readable page\n",
		     conclude(&alloc_event, 1, 0));
}

TEST(processes_that_were_not_followed_are_noted_for_every_event)
{
	EXPECT_STREQ("-1: 7 processes could not be followed; profile fewer at once\n",
		     conclude(&cpu_event, 0, 7));
}

TEST_HARNESS_MAIN
