// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* --slowest: picks the slowest requests, and gathers their records and those of their usual peers. */
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "report/export/explain.h"
#include "report/export/export.h"

struct slowest {
	const struct requests *requests;
	struct explainer explainer;
	uint32_t *order; /* the selected requests, slowest first */
	uint32_t count; /* of those that are explained */
	uint32_t *ranks; /* for each request: its place among those plus one, or 0 */
	struct breakdown *own; /* by rank */
	struct breakdown *usual; /* by endpoint */
	bool *wanted; /* the same */
};

static int by_duration(const void *left, const void *right, void *list)
{
	const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct served *all = list;

	return compare(all[b].timing.duration_ns, all[a].timing.duration_ns) ?: compare(a, b);
}

static void pick(struct slowest *slowest, uint32_t wanted)
{
	const struct requests *requests = slowest->requests;

	for (uint32_t i = 0; i < requests->count; i++) {
		if (requests->list[i].selected)
			array_append(slowest->order, slowest->count, i);
	}
	if (slowest->count)
		qsort_r(slowest->order, slowest->count, sizeof(*slowest->order), by_duration,
			requests->list);
	slowest->count = MIN(slowest->count, wanted);
	for (uint32_t rank = 0; rank < slowest->count; rank++) {
		const struct served *served = &requests->list[slowest->order[rank]];

		slowest->ranks[slowest->order[rank]] = rank + 1;
		slowest->wanted[served->endpoint] = true;
		breakdown_add(&slowest->own[rank], &served->timing);
	}
}

/* NULL unless @served shows what is usual for a name that needs it. */
static struct breakdown *usual_of(const struct slowest *slowest, const struct served *served)
{
	const struct endpoint *endpoint = &slowest->requests->endpoints[served->endpoint];

	if (!slowest->wanted[served->endpoint] || !served_is_whole(served) ||
	    !is_usual(&endpoint->usual, served->timing.duration_ns))
		return NULL;
	return &slowest->usual[served->endpoint];
}

static void take_piece(void *data, uint32_t index, const struct piece *piece)
{
	struct slowest *slowest = data;
	const struct served *served = &slowest->requests->list[index];
	struct breakdown *usual = usual_of(slowest, served);

	if (slowest->ranks[index])
		breakdown_add_piece(&slowest->explainer, &slowest->own[slowest->ranks[index] - 1],
				    &served->timing, piece);
	if (usual)
		breakdown_add_piece(&slowest->explainer, usual, &served->timing, piece);
}

static void gather(struct slowest *slowest)
{
	const struct requests *requests = slowest->requests;

	for (uint32_t i = 0; i < requests->count; i++) {
		struct breakdown *usual = usual_of(slowest, &requests->list[i]);

		if (usual)
			breakdown_add(usual, &requests->list[i].timing);
	}
	requests_replay(requests, take_piece, slowest);
}

static void print_one(FILE *out, struct slowest *slowest, uint32_t rank)
{
	const struct requests *requests = slowest->requests;
	const struct served *served = &requests->list[slowest->order[rank]];
	const struct endpoint *endpoint = &requests->endpoints[served->endpoint];

	fprintf(out, "%s%u. ", rank ? "\n" : "", rank + 1);
	explain(out, &slowest->explainer,
		&(struct explanation){ served, &slowest->own[rank],
				       &slowest->usual[served->endpoint], endpoint->usual,
				       requests_unix_ns(requests, served),
				       endpoint->has_glimpses });
}

static void slowest_free(struct slowest *slowest)
{
	for (uint32_t i = 0; i < slowest->count; i++)
		sums_free(&slowest->own[i].sums);
	for (uint32_t i = 0; i < slowest->requests->nr_endpoints; i++)
		sums_free(&slowest->usual[i].sums);
	explainer_free(&slowest->explainer);
	free(slowest->order);
	free(slowest->ranks);
	free(slowest->own);
	free(slowest->usual);
	free(slowest->wanted);
}

void print_slowest(const struct report *report, uint32_t count, uint32_t max_frames)
{
	const struct requests *requests = &report->profile->requests;
	struct slowest slowest = {
		.requests = requests,
		.explainer = { &report->profile->capture, &report->profile->roots, max_frames },
		.ranks = xzalloc(requests->count * sizeof(*slowest.ranks)),
		.own = xzalloc(count * sizeof(*slowest.own)),
		.usual = xzalloc(requests->nr_endpoints * sizeof(*slowest.usual)),
		.wanted = xzalloc(requests->nr_endpoints * sizeof(*slowest.wanted)),
	};

	tzset();
	pick(&slowest, count);
	gather(&slowest);
	for (uint32_t rank = 0; rank < slowest.count && !ferror(report->out); rank++)
		print_one(report->out, &slowest, rank);
	if (!slowest.count)
		fputs("no requests are selected\n", report->out);
	slowest_free(&slowest);
}
