// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Shares each wait for the GVL among the ticks that met the process's other threads during it.
 *
 * Most waits that are shorter than a tick meet none. A tick that does meet one stands for more time
 * than that wait has, and so for the others too: they are dealt out to those ticks.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "report/profile/profile.h"

/* A longer wait is judged by this many of its ticks, as a thousand threads may wait at once. */
#define MAX_PARTS 32
/* A thread that runs meets a tick within this many periods. */
#define MAX_GAP_PERIODS 2

/* Marks with the same time come in this order. */
enum sign {
	SIGN_ACQUIRES,
	SIGN_RELEASES,
	SIGN_IN_RUBY, /* a tick of a thread that must hold the lock */
	SIGN_IN_C, /* one of a thread that may have let it go */
};

struct mark {
	uint64_t time_ns;
	uint64_t weight;
	uint32_t process;
	uint32_t tid;
	uint32_t node;
	enum sign sign;
};

struct spare {
	uint32_t node;
	double weight; /* of its tick, beyond the wait that it met */
};

/* One process's waits, in one event. */
struct deal {
	struct profile *profile;
	const struct capture_span *span;
	uint64_t max_gap_ns;
	const struct mark *ticks; /* of the holders, in order of time */
	size_t nr_ticks;
	struct spare *spares;
	size_t nr_spares;
	double spare_weight;
	struct capture_entry *unmet;
	size_t nr_unmet;
	double unmet_weight;
};

static uint64_t start_of(const struct capture_entry *entry)
{
	return entry->time_ns - MIN(entry->weight, entry->time_ns);
}

/* Of the innermost frame that Ruby knows of. A stack without one tells nothing. */
static enum capture_kind innermost_kind(const struct capture *capture, uint32_t node)
{
	for (; node != CAPTURE_ROOT; node = capture->nodes.pairs[node].first) {
		const struct capture_function *function =
			capture_function_of(capture, capture->nodes.pairs[node].second);

		/* Such as IO#read_nonblock, these call C without a frame. */
		if (function->kind == CAPTURE_RUBY && is_built_in(function->path))
			return CAPTURE_CFUNC;
		if (!capture_is_native(function))
			return function->kind;
	}
	return CAPTURE_UNKNOWN;
}

static void add_mark(struct holders *holders, struct mark mark, enum sign sign, uint64_t time_ns)
{
	mark.sign = sign;
	mark.time_ns = time_ns;
	array_append(holders->marks, holders->nr_marks, mark);
}

static void keep_wait(struct holders *holders, struct capture_entry wait, uint32_t process)
{
	const uint32_t values = intern_string(&holders->values, wait.values,
					      sizeof(*wait.values) + wait.values->size);

	wait.values = (const void *)holders->values.strings[values];
	wait.context = context_keep(&holders->contexts, wait.thread, wait.context);
	wait.position = process;
	array_append(holders->waits, holders->nr_waits, wait);
}

void holders_add(struct profile *profile, const struct capture_span *span,
		 struct capture_entry *entry)
{
	struct holders *holders = &profile->holders;
	const struct capture_thread *thread;
	enum capture_kind kind;
	enum wall_state state;
	struct mark mark;

	if (entry->lost)
		profile_add(profile, span, entry, COHORT_SURVIVORS);
	if (entry->lost || !profile_shows(profile, entry->event))
		return;
	thread = &profile->capture.threads[entry->thread];
	mark = (struct mark){
		.weight = entry->weight,
		.process = intern_pair(&holders->processes, entry->event, thread->pid),
		.tid = thread->tid,
		.node = entry->node,
	};
	state = wall_state(profile, entry);
	if (state == WALL_GVL) {
		add_mark(holders, mark, SIGN_ACQUIRES, entry->time_ns);
		keep_wait(holders, *entry, mark.process);
	} else {
		profile->totals[entry->event].left_out++;
	}
	if (state != WALL_CPU && state != WALL_GC && state != WALL_PREEMPTED) {
		add_mark(holders, mark, SIGN_RELEASES, start_of(entry));
		return;
	}
	/* A thread that is preempted keeps the lock, so that counts as a tick in its middle. */
	kind = innermost_kind(&profile->capture, entry->node);
	if (kind != CAPTURE_UNKNOWN && entry->weight)
		add_mark(holders, mark, kind == CAPTURE_CFUNC ? SIGN_IN_C : SIGN_IN_RUBY,
			 state == WALL_PREEMPTED ? start_of(entry) / 2 + entry->time_ns / 2 :
						   entry->time_ns);
}

/* Moves the ticks of holders to the front of @marks, and counts them. */
static size_t keep_holders(struct mark *marks, size_t count, uint64_t max_gap_ns)
{
	struct mark holder = { .sign = SIGN_RELEASES };
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct mark mark = marks[i];
		const bool is_holder = holder.sign != SIGN_RELEASES && holder.tid == mark.tid;
		const bool is_taken = holder.sign != SIGN_RELEASES && !is_holder &&
				      mark.time_ns - holder.time_ns <= max_gap_ns;

		if (is_holder || mark.sign == SIGN_ACQUIRES || mark.sign == SIGN_IN_RUBY)
			holder = mark;
		if (mark.sign == SIGN_IN_RUBY || (mark.sign == SIGN_IN_C && !is_taken))
			marks[kept++] = mark;
	}
	return kept;
}

static size_t ticks_until(const struct deal *deal, uint64_t time_ns)
{
	size_t low = 0, high = deal->nr_ticks;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (deal->ticks[middle].time_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_part(const struct deal *deal, struct capture_entry part, uint32_t holder)
{
	deal->profile->holders.node = holder;
	profile_add(deal->profile, deal->span, &part, COHORT_SURVIVORS);
}

/* Lists the ticks of other threads during @wait, and returns their weight. */
static double find_ticks(const struct deal *deal, const struct capture_entry *wait,
			 const struct mark **ticks, size_t *count)
{
	const uint32_t tid = deal->profile->capture.threads[wait->thread].tid;
	const size_t first = ticks_until(deal, start_of(wait));
	const size_t all = ticks_until(deal, wait->time_ns) - first;
	const size_t wanted = MIN(all, (size_t)MAX_PARTS);
	double weight = 0;

	for (size_t i = 0; i < wanted; i++) {
		const struct mark *tick = &deal->ticks[first + (2 * i + 1) * all / (2 * wanted)];

		if (tick->tid == tid)
			continue;
		ticks[(*count)++] = tick;
		weight += tick->weight;
	}
	return weight;
}

static void add_spare(struct deal *deal, const struct mark *tick, uint64_t spent)
{
	const struct spare spare = { tick->node, tick->weight - spent };

	array_append(deal->spares, deal->nr_spares, spare);
	deal->spare_weight += spare.weight;
}

static void share(struct deal *deal, const struct capture_entry *wait)
{
	const struct mark *ticks[MAX_PARTS];
	struct capture_entry part = *wait;
	uint64_t left = wait->weight;
	size_t count = 0;
	double weight = find_ticks(deal, wait, ticks, &count);

	if (!count && wait->weight > deal->max_gap_ns) {
		add_part(deal, *wait, CAPTURE_ROOT);
	} else if (!count) {
		array_append(deal->unmet, deal->nr_unmet, *wait);
		deal->unmet_weight += wait->weight;
	}
	part.weight = 0;
	for (size_t i = 0; i < count; i++) {
		const double due = left * (ticks[i]->weight / weight);
		const uint64_t own = i + 1 < count && due < left ? (uint64_t)due : left;

		if (ticks[i]->weight > wait->weight)
			add_spare(deal, ticks[i], own);
		weight -= ticks[i]->weight;
		left -= own;
		part.weight += own;
		if (i + 1 < count && ticks[i + 1]->node == ticks[i]->node)
			continue;
		part.time_ns = wait->time_ns - MIN(left, wait->time_ns);
		add_part(deal, part, ticks[i]->node);
		part.weight = 0;
	}
}

/* Both lists are in order of time, so each wait gets a holder from about its own time. */
static void deal_unmet(const struct deal *deal)
{
	const double scale = deal->unmet_weight ? deal->spare_weight / deal->unmet_weight : 0;
	double dealt = 0, passed = 0;
	size_t at = 0;

	for (size_t i = 0; i < deal->nr_unmet; i++) {
		const double weight = scale * deal->unmet[i].weight;

		while (at + 1 < deal->nr_spares &&
		       passed + deal->spares[at].weight < dealt + weight / 2)
			passed += deal->spares[at++].weight;
		dealt += weight;
		add_part(deal, deal->unmet[i],
			 deal->nr_spares ? deal->spares[at].node : CAPTURE_ROOT);
	}
}

static int by_process_and_time(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;
	const int order = compare(a->process, b->process) ?: compare(a->time_ns, b->time_ns);

	return order ?: compare(a->sign, b->sign);
}

static int by_position_and_time(const void *left, const void *right)
{
	const struct capture_entry *a = left, *b = right;

	return compare(a->position, b->position) ?: compare(a->time_ns, b->time_ns);
}

static void deal_all(struct profile *profile, const struct capture_span *span)
{
	const struct holders *holders = &profile->holders;
	size_t mark = 0, wait = 0;

	qsort(holders->marks, holders->nr_marks, sizeof(*holders->marks), by_process_and_time);
	qsort(holders->waits, holders->nr_waits, sizeof(*holders->waits), by_position_and_time);
	for (uint32_t process = 0; process < holders->processes.count; process++) {
		const uint32_t event = holders->processes.pairs[process].first;
		const size_t first = mark;
		struct deal deal = {
			.profile = profile,
			.span = span,
			.max_gap_ns = MAX_GAP_PERIODS * profile->capture.events[event].weight,
			.ticks = holders->marks + first,
		};

		while (mark < holders->nr_marks && holders->marks[mark].process == process)
			mark++;
		deal.nr_ticks = keep_holders(holders->marks + first, mark - first, deal.max_gap_ns);
		for (; wait < holders->nr_waits && holders->waits[wait].position == process; wait++)
			share(&deal, &holders->waits[wait]);
		deal_unmet(&deal);
		free(deal.spares);
		free(deal.unmet);
	}
}

void holders_end_file(struct profile *profile, const struct capture_span *span)
{
	struct holders *holders = &profile->holders;

	if (holders->nr_waits)
		deal_all(profile, span);
	free(holders->marks);
	free(holders->waits);
	pair_table_free(&holders->processes);
	string_table_free(&holders->values);
	context_store_free(&holders->contexts);
	*holders = (struct holders){};
}
