// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sums requests by name, and ranks their durations. */
#include <stdlib.h>
#include <sys/param.h>

#include "report/profile/profile.h"

static int by_value(const void *left, const void *right)
{
	return compare(*(const uint64_t *)left, *(const uint64_t *)right);
}

static uint64_t percentile(const uint64_t *sorted, uint32_t count, uint64_t percent)
{
	return sorted[(count * percent + 99) / 100 - 1];
}

struct percentiles percentiles_of(uint64_t *durations, uint32_t count)
{
	if (!count)
		return (struct percentiles){};
	qsort(durations, count, sizeof(*durations), by_value);
	return (struct percentiles){ count,
				     percentile(durations, count, 25),
				     percentile(durations, count, 50),
				     percentile(durations, count, 75),
				     percentile(durations, count, 99),
				     durations[count - 1] };
}

/* It comes before the timing is settled: only the ticks as they were also stand for the unseen. */
static void count_in(struct requests *requests, struct endpoint *endpoint,
		     const struct served *served)
{
	const bool glimpse = timing_is_glimpse(&served->timing);

	requests->nr_shown += !endpoint->seen++;
	endpoint->glimpses += glimpse;
	for (enum cost cost = 0; cost < NR_COSTS; cost++) {
		add_saturating(&endpoint->costs[cost], served->timing.costs[cost]);
		add_saturating(&endpoint->total_ns, served->timing.costs[cost]);
	}
	requests->nr_selected++;
	requests->nr_glimpses += glimpse;
	requests->nr_cut += served->cut;
	requests->nr_lossy += served->lossy;
}

static int by_time(const void *left, const void *right)
{
	const struct endpoint *a = left, *b = right;
	const int order = compare(b->total_ns, a->total_ns) ?: compare(b->seen, a->seen);

	return order ?: strcmp(a->name.data, b->name.data);
}

/* Equal names have one address. */
static uint32_t endpoint_of(struct address_table *names, const struct served *served)
{
	return address_intern(names, (uintptr_t)served->name.data);
}

static void list_endpoints(struct requests *requests)
{
	struct address_table names = {};

	for (struct served *served = requests->list; served < requests->list + requests->count;
	     served++) {
		const uint32_t index = endpoint_of(&names, served);
		struct endpoint *endpoint;

		if (index == requests->nr_endpoints)
			array_append(requests->endpoints, requests->nr_endpoints,
				     (struct endpoint){ .name = served->name });
		endpoint = &requests->endpoints[index];
		if (served->selected)
			count_in(requests, endpoint, served);
		timing_settle(&served->timing, requests->period_ns);
		endpoint->has_glimpses |= timing_is_glimpse(&served->timing);
		endpoint->usual.count += served_is_whole(served);
		if (served->selected && !served_is_whole(served))
			endpoint->longest_part_ns =
				MAX(endpoint->longest_part_ns, served->timing.duration_ns);
	}
	address_table_free(&names);

	qsort(requests->endpoints, requests->nr_endpoints, sizeof(*requests->endpoints), by_time);
	for (uint32_t i = 0; i < requests->nr_endpoints; i++)
		address_intern(&names, (uintptr_t)requests->endpoints[i].name.data);
	for (uint32_t i = 0; i < requests->count; i++)
		requests->list[i].endpoint = endpoint_of(&names, &requests->list[i]);
	address_table_free(&names);
}

/* Each endpoint gets a part of one array, with the selected durations at its start. */
static void rank(struct requests *requests)
{
	uint64_t *durations = xreallocarray(NULL, requests->count, sizeof(*durations));
	struct {
		uint32_t start, selected_end, others_start;
	} *parts = xreallocarray(NULL, requests->nr_endpoints, sizeof(*parts));
	uint32_t used = 0;

	for (uint32_t i = 0; i < requests->nr_endpoints; i++) {
		parts[i].start = used;
		parts[i].selected_end = used;
		used += requests->endpoints[i].usual.count;
		parts[i].others_start = used;
	}
	for (const struct served *served = requests->list;
	     served < requests->list + requests->count; served++) {
		if (served_is_whole(served))
			durations[served->selected ? parts[served->endpoint].selected_end++ :
						     --parts[served->endpoint].others_start] =
				served->timing.duration_ns;
	}
	for (uint32_t i = 0; i < requests->nr_endpoints; i++) {
		struct endpoint *endpoint = &requests->endpoints[i];
		uint64_t *own = durations + parts[i].start;

		endpoint->whole = percentiles_of(own, parts[i].selected_end - parts[i].start);
		endpoint->usual = endpoint->whole.count == endpoint->usual.count ?
					  endpoint->whole :
					  percentiles_of(own, endpoint->usual.count);
	}
	free(parts);
	free(durations);
}

void endpoints_sum(struct requests *requests)
{
	list_endpoints(requests);
	rank(requests);
}
