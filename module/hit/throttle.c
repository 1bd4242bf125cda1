// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Holds events to a share of a CPU. */
#include "hit/throttle.h"

/* A meter saves up for a burst during about a twentieth of a second. */
#define MAX_CREDIT (1ULL << 27)
/* A hypervisor may stall one hit for ever so long. That silences an event for a second or so. */
#define MAX_DEBT (1ULL << 32)

/* Where the traps use up the budget, this part of it still buys some records. */
#define LEAST_ROOM_DIVISOR 10

/* Each pass hands on what the modest meters leave. Stopping early only leaves some unused. */
#define MAX_PASSES 8

bool rprof_meter_admits(struct rprof_meter *meter, u64 now)
{
	/* Further off, the clock has been reset, as by a suspend. */
	if (now >= meter->resume || meter->resume - now > MAX_DEBT)
		return true;
	rprof_write_once(meter->usage.skipped, meter->usage.skipped + 1);
	return false;
}

static u64 credit_at(const struct rprof_meter *meter, u64 now)
{
	if (now < meter->resume && meter->resume - now <= MAX_DEBT)
		return 0;
	return min_t(u64, now - meter->resume, min_t(u64, now, MAX_CREDIT));
}

u32 rprof_meter_strain(const struct rprof_meter *meter, u64 now)
{
	return (MAX_CREDIT - credit_at(meter, now)) * RPROF_MAX_STRAIN / MAX_CREDIT;
}

void rprof_meter_charge(struct rprof_meter *meter, u32 pace, u64 began, u64 spent)
{
	const u64 debt = min_t(u64, spent, MAX_DEBT - 1) * pace / RPROF_PACE_UNIT;
	const u64 credit = credit_at(meter, began);

	rprof_write_once(meter->usage.paced, meter->usage.paced + spent);
	meter->resume = began - credit + min_t(u64, debt, MAX_DEBT);
}

struct rprof_load rprof_load_between(const struct rprof_usage *then, const struct rprof_usage *now,
				     u64 trap, bool paced)
{
	const u64 spent = now->spent - then->spent;
	const u64 flexible = paced ? min_t(u64, now->paced - then->paced, spent) : spent;

	return (struct rprof_load){
		.fixed = (now->hits - then->hits) * trap + spent - flexible,
		.flexible = flexible,
		.held = now->skipped != then->skipped,
	};
}

/* The most that each meter may take, if all together are to take no more than @room. */
static u64 fair_share(const struct rprof_load *loads, size_t count, u64 room)
{
	u64 share = 0;

	for (int pass = 0; pass < MAX_PASSES; pass++) {
		u64 left = room, hungry = 0;

		for (size_t i = 0; i < count; i++) {
			if (loads[i].held || loads[i].flexible > share)
				hungry++;
			else
				left -= loads[i].flexible;
		}
		if (!hungry)
			return share ?: room;
		if (left / hungry == share)
			break;
		share = left / hungry;
	}
	return share;
}

u32 rprof_pace_for(const struct rprof_load *loads, size_t count, u64 budget, u64 window)
{
	u64 fixed = 0, flexible = 0, room = budget / LEAST_ROOM_DIVISOR;
	bool held = false;

	for (size_t i = 0; i < count; i++) {
		fixed += loads[i].fixed;
		flexible += loads[i].flexible;
		held |= loads[i].held;
	}
	if (fixed + flexible <= budget && !held)
		return 0;
	if (fixed + room < budget)
		room = budget - fixed;
	return min_t(u64, window * RPROF_PACE_UNIT / (fair_share(loads, count, room) ?: 1), ~0U);
}

bool rprof_must_share(const u64 *taken, size_t count, u64 budget)
{
	u64 total = 0;

	/* What is over an event's own budget goes anyway, and is no reason to hold the others. */
	for (size_t i = 0; i < count; i++)
		total += min_t(u64, taken[i], budget);
	return total > budget + budget / 2;
}
